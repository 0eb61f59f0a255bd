"""A structure's trained filters, and what their outputs mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.models.file import Arrays, Saveable, read_model, under

from .filters.dynamics import Size
from .filters.ekf import NeuralEkf
from .filters.examples import Moments
from .filters.markov import NEURAL_STATES, DeepMarkov
from .methods import method_named
from .record import KIND, QUANTITIES, SHIPPED, UNITS, Channel, Parameter
from .scene import Output
from .sensors import Sensors

Filter = NeuralEkf | DeepMarkov
TASKS = ("smoothed", "causal", "forecast")  # each has its own calibration


def new_filter(method: str, size: Size) -> Filter:
    return DeepMarkov(size) if method_named(method).markov else NeuralEkf(size)


@dataclass(eq=False)
class StructureModel(Saveable):
    sensors: Sensors
    parameters: tuple[Parameter, ...]
    filters: dict[str, Filter]  # by method; the first is the default
    # By method, (TASKS, [factor, floor], outputs). A variance v becomes factor v + floor inflation.
    calibration: dict[str, np.ndarray] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)

    def choose(self, method: str | None) -> str:
        if method not in (None, *self.filters):
            raise BeliefscopeError(f"This model has no {method}. It has {', '.join(self.filters)}.")
        return method or next(iter(self.filters))

    def outputs(self, method: str) -> list[Output]:
        """The responses without their noise, the hidden states, and the parameters."""
        sensors, modes = self.sensors, self.filters[method].size.modes
        count, first = len(sensors.responses), len(sensors.inputs)
        scales, offsets = sensors.scales[first:], sensors.offsets[first:]
        outputs = [
            Output(name, unit, "response", c, scales[c], offsets[c])
            for c, (name, unit) in enumerate(sensors.responses)
        ]
        for order, kind in enumerate(QUANTITIES[:2] if modes else ()):
            for c, channel in enumerate(sensors.responses):
                if channel.order not in (order, -1):
                    scale = scales[c] * sensors.rate_hz ** (order - channel.order)
                    row = (order + 1) * count + c
                    outputs.append(Output(f"{channel.name}_{kind}", UNITS[order], kind, row, scale))
        word, latent, start = (
            ("mode", modes, 3 * count) if modes else ("latent", NEURAL_STATES, count)
        )
        outputs += [Output(f"{word}_{m + 1}", "", "latent", start + m) for m in range(latent)]
        rows = range(-len(self.parameters), 0)
        return outputs + [Output(self.parameters[row].name, "", "parameter", row) for row in rows]

    def express(self, method: str, task: str, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        """From a filter's own outputs to calibrated means and deviations, in their units."""
        _, _, _, rows, scales, offsets = map(np.array, zip(*self.outputs(method), strict=True))
        means = moments.means[..., rows] * scales + offsets
        variances = moments.variances[..., rows] * scales**2
        for row in range(-len(self.parameters), 0):
            means[..., row] = self.parameters[row].value(means[..., row])
            variances[..., row] *= (means[..., row] * self.parameters[row].reach) ** 2
        factor, floor = (
            self.calibration[method][TASKS.index(task)] if method in self.calibration else (1, 0)
        )
        return means, np.sqrt(factor * variances.clip(0) + floor * moments.inflation)

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None) -> "StructureModel":
        """By default the one shipped for the frame, which also estimates its parameters."""
        description, arrays = read_model(Path(path or SHIPPED), KIND)
        inputs, responses, rate_hz, offsets, scales, drifting = description["sensors"]
        inputs, responses = (tuple(Channel(*c) for c in each) for each in (inputs, responses))
        filters = {
            method: new_filter(method, Size(*s)) for method, s in description["sizes"].items()
        }
        for method, own in filters.items():
            weights = {name: torch.from_numpy(x) for name, x in under(method, arrays).items()}
            own.eval().requires_grad_(False).load_state_dict(weights)
        return cls(
            Sensors(inputs, responses, rate_hz, tuple(offsets), tuple(scales), drifting),
            tuple(Parameter(*each) for each in description["parameters"]),
            *(filters, under("calibration", arrays), description["training"]),
        )

    def _contents(self) -> tuple[Mapping[str, Any], Arrays]:
        sizes = {method: own.size for method, own in self.filters.items()}
        description = {"domain": KIND, "sensors": self.sensors, "parameters": self.parameters}
        arrays = {f"calibration.{method}": each for method, each in self.calibration.items()}
        for method, own in self.filters.items():
            arrays |= {f"{method}.{name}": x.numpy() for name, x in own.state_dict().items()}
        return description | {"sizes": sizes, "training": self.training}, arrays

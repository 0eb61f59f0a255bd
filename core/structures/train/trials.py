"""A filter's tasks on held-out windows, kept apart. They give its calibration, and its scores."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import detrend

from beliefscope.core.structures import scores
from beliefscope.core.structures.filters.ekf import NeuralEkf
from beliefscope.core.structures.filters.examples import Moments
from beliefscope.core.structures.model import TASKS, StructureModel
from beliefscope.core.structures.scene import BAND, REACH, Output
from beliefscope.core.structures.sensors import Signals

WINDOW = 200  # samples
WARM_UP = 20
LEAST_FACTOR = 0.25  # on a variance that is judged against noisy measurements
LEAST_VARIANCE = 1e-30
LEAST_ERROR = 0.05  # of a hidden state's RMS, where no truth can say; the frame's is about this


class Trial(NamedTuple):
    mean: np.ndarray  # (windows, samples, outputs)
    deviation: np.ndarray
    truth: np.ndarray  # NaN where unknown; for a response, the measurement if there is no better
    inflation: np.ndarray
    noise: np.ndarray  # (outputs,) the variance of the noise in that truth

    def cut(self, samples: slice) -> "Trial":
        mean, deviation, truth, inflation = (each[:, samples] for each in self[:4])
        return Trial(mean, deviation, truth, inflation, self.noise)

    def nrmse(self, columns: Sequence[int], trend: str | None = None) -> float:
        """Over all windows, with any `trend` taken out of each."""
        mean = self.mean[..., columns]
        truth = self.truth[..., columns]
        if trend and np.isfinite(truth).any():
            mean = detrend(mean, axis=1, type=trend)
            truth = detrend(truth, axis=1, type=trend)
        return scores.nrmse(mean, truth)

    def coverage(self, columns: Sequence[int]) -> float:
        deviation = np.sqrt(self.deviation**2 + self.noise)
        return scores.coverage(*(x[..., columns] for x in (self.mean, deviation, self.truth)))


def run_trial(model: StructureModel, method: str, task: str, held: Sequence[Signals]) -> Trial:
    """Every window starts from the prior. A forecast sees its warm-up, and then only the inputs.

    Where there are parameters to find, the warm-up is a window longer.
    """
    own = model.filters[method]
    outputs = model.outputs(method)
    seen = length = WINDOW
    if task == "forecast":
        seen = WARM_UP + WINDOW if model.parameters else WARM_UP
        length = seen + WINDOW - WARM_UP

    def windows(parts: Iterable[np.ndarray]) -> np.ndarray:
        whole = np.concatenate([x[: len(x) // length * length] for x in parts])
        return whole.reshape(-1, length, whole.shape[1])

    def truth(signals: Signals) -> np.ndarray:
        unknown = np.full(len(signals.time_s), np.nan)
        columns = [
            signals.measured[:, o.row] * o.scale + o.offset if o.kind == "response" else unknown
            for o in outputs
        ]
        return np.column_stack(
            [signals.truth.get(o.name, x) for o, x in zip(outputs, columns, strict=True)]
        )

    if task == "causal" and isinstance(own, NeuralEkf):  # as it runs live
        runs = own.follow([s.inputs for s in held], [s.measured for s in held])
        raw = Moments(*map(windows, zip(*runs, strict=True)))
    else:
        inputs = windows(s.inputs for s in held)
        measured = windows(s.measured for s in held)
        raw = own.estimate(inputs, measured[:, :seen])
    noise = np.zeros(len(outputs))
    if isinstance(own, NeuralEkf):  # which has learned its sensors' noise
        for index, output in enumerate(outputs):
            if _only_measured(output, held):
                noise[index] = own.sensors.numpy()[output.row] * output.scale**2
    mean, deviation = model.express(method, task, raw)
    trial = Trial(mean, deviation, windows(map(truth, held)), raw.inflation, noise)
    return trial.cut(slice(seen, None)) if task == "forecast" else trial


def _only_measured(output: Output, held: Sequence[Signals]) -> bool:
    """Whether its noisy measurement has to stand for its truth."""
    return output.kind == "response" and output.name not in held[0].truth


def calibrate(model: StructureModel, method: str, held: Sequence[Signals]) -> None:
    """Make each output's band hold its share of the truth.

    A band that is too wide is scaled down. One that is too narrow has missed an error in the
    model, which more sensors would not remove, so it is given a floor. That grows with the
    inflation of the filter's process noise.
    """
    model.calibration.pop(method, None)
    outputs = model.outputs(method)
    table = np.zeros((len(TASKS), 2, len(outputs)))
    for task, (factors, floors) in zip(TASKS, table, strict=True):
        mean, deviation, truth, inflation, noise = run_trial(model, method, task, held)
        factors[:] = 1
        for index, output in enumerate(outputs):
            known = np.isfinite(truth[..., index])
            # An estimate has seen the measurement's noise, so only a forecast can be held to it.
            if known.any() and (task == "forecast" or not _only_measured(output, held)):
                needed = ((mean - truth)[..., index][known] / REACH) ** 2 - noise[index]
                variance = deviation[..., index][known] ** 2 + LEAST_VARIANCE
                least = LEAST_FACTOR if noise[index] else 0
                factors[index] = np.clip(np.quantile(needed / variance, BAND), least, 1)
                shortfall = (needed - variance) / inflation[known, 0]
                floors[index] = max(np.quantile(shortfall, BAND), 0)
            elif output.kind in ("displacement", "velocity"):
                floors[index] = LEAST_ERROR**2 * mean[..., index].var()
    model.calibration[method] = table


def columns_of(model: StructureModel, method: str, kind: str) -> list[int]:
    return [index for index, output in enumerate(model.outputs(method)) if output.kind == kind]

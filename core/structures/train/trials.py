"""A filter's tasks on held-out windows, kept apart. They give its calibration, and its scores."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import detrend

from beliefscope.core.structures.filters.ekf import NeuralEkf
from beliefscope.core.structures.filters.examples import Moments
from beliefscope.core.structures.model import TASKS, StructureModel
from beliefscope.core.structures.scene import BAND, REACH
from beliefscope.core.structures.sensors import Signals

WINDOW, WARM_UP = 200, 20  # samples
LEAST_ERROR = 0.05  # of a hidden state's RMS, where no truth can say; the frame's is about this


class Trial(NamedTuple):
    mean: np.ndarray  # (windows, samples, outputs)
    deviation: np.ndarray
    truth: np.ndarray  # NaN where unknown; for a response, the measurement if there is no better
    doubt: np.ndarray
    noise: np.ndarray  # (outputs,) the variance of the noise in that truth

    def cut(self, samples: slice) -> "Trial":
        mean, deviation, truth, doubt = (each[:, samples] for each in self[:4])
        return Trial(mean, deviation, truth, doubt, self.noise)


def attempt(model: StructureModel, method: str, task: str, held: Sequence[Signals]) -> Trial:
    """Every window starts from the prior. A forecast sees its warm-up, and then only the inputs.

    Where there are parameters to find, the warm-up is a window longer.
    """
    own, outputs = model.filters[method], model.outputs(method)
    seen = WARM_UP + WINDOW * bool(model.parameters) if task == "forecast" else WINDOW
    length = seen + (WINDOW - WARM_UP) * (task == "forecast")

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
        inputs, measured = windows(s.inputs for s in held), windows(s.measured for s in held)
        raw = own.estimate(inputs, measured[:, :seen])
    sensors = own.sensors.numpy() if isinstance(own, NeuralEkf) else None
    noise = [
        0.0
        if o.kind != "response" or o.name in held[0].truth or sensors is None
        else sensors[o.row] * o.scale**2
        for o in outputs
    ]
    trial = Trial(
        *model.express(method, task, raw), windows(map(truth, held)), raw.doubt, np.array(noise)
    )
    return trial.cut(slice(seen if task == "forecast" else 0, None))


def calibrate(model: StructureModel, method: str, held: Sequence[Signals]) -> None:
    """Make each output's band hold its share of the truth.

    A band that is too wide is scaled down. One that is too narrow has missed an error in the
    model, which more sensors would not remove, so it is given a floor. That grows with the
    filter's doubt.
    """
    model.calibration.pop(method, None)
    table, outputs = np.zeros((len(TASKS), 2, len(model.outputs(method)))), model.outputs(method)
    for task, (factors, floors) in zip(TASKS, table, strict=True):
        mean, deviation, truth, doubt, noise = attempt(model, method, task, held)
        factors[:] = 1
        for index, output in enumerate(outputs):
            known = np.isfinite(truth[..., index])
            # An estimate has seen the measurement's noise, so only a forecast can be held to it.
            measured = output.kind == "response" and output.name not in held[0].truth
            if known.any() and (task == "forecast" or not measured):
                needed = ((mean - truth)[..., index][known] / REACH) ** 2 - noise[index]
                variance = deviation[..., index][known] ** 2 + 1e-30
                factors[index] = np.clip(
                    np.quantile(needed / variance, BAND), 0.25 * bool(noise[index]), 1
                )
                floors[index] = max(np.quantile((needed - variance) / doubt[known, 0], BAND), 0)
            elif output.kind in ("displacement", "velocity"):
                floors[index] = LEAST_ERROR**2 * mean[..., index].var()
    model.calibration[method] = table


def nrmse(trial: Trial, columns: Sequence[int], trend: str | None = None) -> float:
    """The RMSE over all windows, as a share of each column's RMS, averaged over the columns."""
    mean, truth = trial.mean[..., columns], trial.truth[..., columns]
    if not len(columns) or np.isnan(truth).all():
        return np.nan
    if trend:
        mean, truth = (detrend(each, axis=1, type=trend) for each in (mean, truth))
    ratios = np.nanmean((mean - truth) ** 2, axis=(0, 1)) / np.nanmean(truth**2, axis=(0, 1))
    return float(np.sqrt(ratios).mean())


def coverage(trial: Trial, columns: Sequence[int]) -> float:
    """The share of the truth that lies inside the 90% bands."""
    reach = REACH * np.sqrt(trial.deviation**2 + trial.noise)
    misses = (np.abs(trial.mean - trial.truth) - reach)[..., columns]
    misses = misses[np.isfinite(misses)]
    return float(np.mean(misses <= 0)) if len(misses) else np.nan


def columns_of(model: StructureModel, method: str, kind: str) -> list[int]:
    return [index for index, output in enumerate(model.outputs(method)) if output.kind == kind]

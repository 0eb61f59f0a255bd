"""A whole record through one of a model's filters, a piece at a time."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.signal import lfilter

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.tables import Flag
from beliefscope.core.io.noise import Noise, NoiseKind, add_white
from beliefscope.core.io.source import Source
from beliefscope.core.progress import Progress, silent

from .filters.ekf import NeuralEkf
from .filters.examples import Moments
from .model import Filter, StructureModel
from .motion import Motion
from .record import Record

SAMPLES_AT_ONCE = 2**14
MOST_DOUBT, MOST_RESIDUAL, MEMORY = 2e3, 0.5, 0.02  # the second is a share of the RMS in training


NOISE_KINDS = (NoiseKind("white", "Sensor noise", "of the RMS", 1.0, add_white),)


class Flagger:
    """A row is an artefact with no input or no response. It is unfamiliar when the filter has had
    to doubt its own dynamics, or when most sensors have lately been far from its estimate."""

    def __init__(self, channels: int) -> None:
        self._memory = np.zeros((1, channels))

    def flag(self, inputs: np.ndarray, measured: np.ndarray, moments: Moments) -> np.ndarray:
        present, lost = np.isfinite(measured), ~np.isfinite(moments.means).all(axis=1)
        squares = np.nan_to_num((measured - moments.means[:, : measured.shape[1]]) ** 2).clip(0, 25)
        lately, self._memory = lfilter([MEMORY], [1, MEMORY - 1], squares, 0, self._memory)
        far = 2 * np.sum(present & (lately > MOST_RESIDUAL**2), axis=1) > present.sum(axis=1)
        flags = np.where(
            far | lost | (moments.inflation[:, 0] > MOST_DOUBT), Flag.UNFAMILIAR, Flag.NONE
        )
        blind = np.isnan(inputs).any(axis=1) | ~present.any(axis=1)
        return np.where(blind, Flag.ARTEFACT, flags).astype(np.int8)


def estimate_structure(
    source: Source,
    model: StructureModel | None = None,
    method: str | None = None,
    *,
    causal: bool = False,
    noise: Mapping[str, float] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Motion:
    """Smoothed over the record, unless `causal`."""
    record, model = Record.of(source), model or StructureModel.load()
    own, outputs = model.filters[method := model.choose(method)], model.outputs(method)
    if causal and not isinstance(own, NeuralEkf):
        raise BeliefscopeError(f"{method} reads whole windows, so it cannot be causal.")
    time_s, inputs, measured, _ = model.sensors.signals(record, causal)
    measured = Noise(NOISE_KINDS, noise or {}, seed).apply(measured, 0, model.sensors.rate_hz)
    mean, deviation = np.empty((2, len(time_s), len(outputs)), np.float32)
    flag, flagger, done = np.empty(len(time_s), np.int8), Flagger(measured.shape[1]), 0
    for part in (_followed if causal else _smoothed)(own, inputs, measured):
        rows = slice(done, done := done + len(part.means))
        mean[rows], deviation[rows] = model.express(
            method, "causal" if causal else "smoothed", part
        )
        flag[rows] = flagger.flag(inputs[rows], measured[rows], part)
        progress(f"Analysing {record.info.name}", done / len(time_s))
    names = tuple(output.name for output in outputs)
    units = tuple(output.unit for output in outputs)
    return Motion(time_s, flag, mean, deviation, names, units, smoothed=not causal)


def motion_facts(motion: Motion, record: Record, model: StructureModel) -> dict[str, Any]:
    """For the summary of a batch."""
    sensors = model.sensors
    row: dict[str, Any] = {}
    notes = []
    shares = np.isnan(sensors.columns(record)).mean(axis=0)[len(sensors.inputs) :]
    pairs = zip(sensors.responses, shares, strict=True)
    if dead := [f"{channel.name} {share:.0%}" for channel, share in pairs if share > 0.01]:
        notes.append(f"missing or stuck: {', '.join(dead)}")
    if len(trusted := motion[motion.flag == Flag.NONE]):
        swaying = [name for name in motion.names if name.endswith("_displacement")]
        if peaks := {name: float(np.abs(trusted[name][0]).max()) for name in swaying}:
            largest = max(peaks, key=peaks.__getitem__)
            row["largest_displacement_m"] = peaks[largest]
            notes.append(f"largest: {largest}, {1000 * peaks[largest]:.3g} mm")
        for parameter in model.parameters:
            row[parameter.name] = float(np.median(trusted[parameter.name][0]))
            notes.append(f"{parameter.title}: {row[parameter.name]:.3f}")
    return row | {"noun": "sample", "notes": notes}


def _followed(own: Filter, inputs: np.ndarray, measured: np.ndarray) -> Iterator[Moments]:
    state: Any = None
    for start in range(0, len(inputs), SAMPLES_AT_ONCE):
        rows = slice(start, start + SAMPLES_AT_ONCE)
        state, moments = own.step(state, inputs[rows], measured[rows])
        yield moments


def _smoothed(own: Filter, inputs: np.ndarray, measured: np.ndarray) -> Iterator[Moments]:
    """Pieces overlap, and the margins, where each knows least, are dropped."""
    size, last = min(own.window, len(inputs)), max(len(inputs) - own.window, 0)
    margin = own.window // 16
    starts = np.array([*range(0, last, own.window - 2 * margin), last])
    stops, done = [*starts[:-1] + size - margin, len(inputs)], 0
    for first in range(0, len(starts), count := SAMPLES_AT_ONCE // own.window):
        rows = starts[first : first + count, None] + np.arange(size)
        batch = own.estimate(inputs[rows], measured[rows])
        for index, (start, stop) in enumerate(zip(rows[:, 0], stops[first:], strict=False)):
            yield Moments(*(each[index, done - start : stop - start] for each in batch))
            done = stop

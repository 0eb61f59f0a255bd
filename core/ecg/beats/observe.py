"""From located beats to observations in one lead, one after another, adapting to the patient."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from beliefscope.core.ecg.resampling import RATE_HZ
from beliefscope.core.inference.records import as_matrix
from beliefscope.core.jit import jit

from . import context as ctx
from .families import SHAPE_MEMORY, Families, admit, found_family, nearest, normal_family
from .windows import LEFT, LENGTH, QRS_FROM, QRS_TO, cut, height

LONGEST_WAIT = 1.4 * RATE_HZ  # samples to wait for the next beat; longer intervals count as this
LONGEST_INTERVAL = 3.0 * RATE_HZ  # after a longer silence the belief starts afresh
SMALLEST_MV, LARGEST_MV = 0.05, 20.0  # of a QRS complex, from peak to peak
DEAD_MV = 0.005  # a lead that moves less than this during a beat is not connected
SPREAD_FLOOR = 0.004  # of the normal beat's height: about one step of a Holter's converter
NOISIEST = 0.3  # noise beyond this share of the normal beat's height is suspect
LEAST_ALIKE = 0.3  # as is a stretch whose beats typically differ this much from all before them
LEAST_CONFIDENCE = 0.68  # of the detector, in the better of the latest beats
ATRIAL = LEFT - 8  # the samples of a window in which the P wave lies
# What the rhythm reader sees of a beat in a lead: these three, the context, and then the waves.
PRESENT, SUSPECT, CONFIDENCE = range(3)
SEEN = 3 + ctx.CONTEXT_SIZE + 3 * LENGTH + LENGTH // 2 + 2 * ATRIAL


class Rows(NamedTuple):
    """One lead's columns of Observations, and what the rhythm reader sees of it."""

    value: np.ndarray
    anchor: np.ndarray
    spread: np.ndarray
    context: np.ndarray
    noise: np.ndarray  # NaN where the lead has no signal
    suspect: np.ndarray  # whether the latest beats look like noise, as a hint to the reader
    restart: np.ndarray
    placing: np.ndarray  # (T, [middle in s, scale, level and slope in mV]) of the window
    seen: np.ndarray

    @classmethod
    def blank(cls, leads: int, count: int) -> "Rows":
        """With a first axis for the leads."""

        def zeros(*width: int, dtype: DTypeLike = np.float32) -> np.ndarray:
            return np.zeros((leads, count, *width), dtype)

        shapes = zeros(LENGTH), zeros(LENGTH), zeros(LENGTH), zeros(dtype=ctx.CONTEXT), zeros()
        flags = zeros(dtype=bool), zeros(dtype=bool)
        return cls(*shapes, *flags, zeros(4, dtype=np.float64), zeros(SEEN))


class Observer:
    """Holds all that has been learnt about the patient so far, in one lead."""

    def __init__(self) -> None:
        self._families = Families.empty()
        self._history = np.full((ctx.MEMORY, ctx.COLUMNS), np.nan)
        self._late = np.zeros(ATRIAL + 1)  # see _show
        self._last_middle = -np.inf

    def observe(
        self,
        signal: np.ndarray,
        origin: int,
        beats: np.ndarray,
        p_chance: np.ndarray,
        next_middle: float,
        rows: Rows,
    ) -> None:
        """`beats` is what `locate` returns; `next_middle` follows them, and may be infinite."""
        middles = np.concatenate([[self._last_middle], beats[:, 0], [next_middle]])
        memory = self._families, self._history, self._late
        _observe(signal, origin, middles, beats[:, 2].copy(), p_chance.copy(), *memory, rows)
        rows.seen[:, 3 : 3 + ctx.CONTEXT_SIZE] = as_matrix(rows.context)
        self._last_middle = middles[-2]


@jit
def _log_interval(signal: np.ndarray, origin: int, start: float, stop: float) -> float:
    """Log seconds from `start` to `stop`, or NaN if signal is missing between them."""
    for sample in range(int(start) - origin, int(stop) - origin):
        if signal[sample] != signal[sample]:
            return np.nan
    return float(np.log(max(stop - start, 16) / RATE_HZ))


@jit
def _observe(
    signal: np.ndarray,
    origin: int,
    middles: np.ndarray,
    confidences: np.ndarray,
    p_chance: np.ndarray,
    families: Families,
    history: np.ndarray,
    late: np.ndarray,
    rows: Rows,
) -> None:
    window = np.empty(LENGTH)
    for row in range(len(middles) - 2):
        last, middle = middles[row], middles[row + 1]
        before = _log_interval(signal, origin, max(last, middle - LONGEST_INTERVAL), middle)
        after = _log_interval(signal, origin, middle, min(middles[row + 2], middle + LONGEST_WAIT))
        rows.restart[row] = before != before or middle - last > LONGEST_INTERVAL
        if last == -np.inf:
            before = np.nan

        level, slope = cut(signal, origin, middle, window)
        normal, family, unlike = normal_family(families), -1, np.nan
        closest = normal
        if level == level and families.members[normal]:
            closest, unlike, slide = nearest(families, window, normal)
            # In noise even a normal beat differs from its family, so the tolerance follows it.
            if unlike < 0.07 + 1.5 * min(ctx.quantile(history[:9, ctx.UNLIKE], 0.4, 0.03), 0.2):
                family, middle = closest, middle + slide
                level, slope = cut(signal, origin, middle, window)
        if level != level or not DEAD_MV < abs(height(window)) < LARGEST_MV:
            rows.placing[row, 0], rows.placing[row, 2] = middle / RATE_HZ, np.nan
            rows.noise[row] = np.nan
            for i in range(LENGTH):
                rows.spread[row, i] = 1
            continue

        residual, noise = _write_shape(window, families, normal, closest, history, rows, row)
        rows.placing[row, 0] = middle / RATE_HZ
        rows.placing[row, 2], rows.placing[row, 3] = level, slope
        if family < 0:
            family = found_family(families, normal)
        ctx.describe(history, families, family, normal, before, after, noise, rows.context[row])
        usual = ctx.known(before, ctx.known(after, ctx.ORDINARY_INTERVAL))
        previous = ctx.known(history[0, ctx.INTERVAL], usual)
        intervals = previous, usual, ctx.known(after, usual)
        admit(families, family, normal, window, intervals, p_chance[row])
        _remember(history, before, family, family == normal, unlike, residual)
        history[0, ctx.CONFIDENCE] = confidences[row]
        # Noise, too, has peaks. A heart's repeat, and most of them are plain to the detector.
        rows.suspect[row] |= ctx.quantile(history[:8, ctx.UNLIKE], 0.3, 2.0) > LEAST_ALIKE
        rows.suspect[row] |= ctx.quantile(history[:7, ctx.CONFIDENCE], 0.75, 1.0) < LEAST_CONFIDENCE
        is_late = family == normal and rows.context[row]["against_long"] > -0.25
        _show(window, families.shape[family], late, is_late, confidences[row], rows, row)


@jit
def _show(
    window: np.ndarray,
    kin: np.ndarray,
    late: np.ndarray,
    is_late: bool,
    confidence: float,
    rows: Rows,
    row: int,
) -> None:
    """Fill in what the reader sees. `kin` is the mean of this beat's family.

    `late` is the mean P wave of normal beats that end the longer intervals, and then their count.
    Those are sinus beats even where most beats are atrial.
    """
    seen, value, anchor, scale = (
        rows.seen[row],
        rows.value[row],
        rows.anchor[row],
        rows.placing[row, 1],
    )
    seen[PRESENT], seen[SUSPECT], seen[CONFIDENCE] = 1, rows.suspect[row], 2 * confidence - 1.5
    waves = seen[3 + ctx.CONTEXT_SIZE :]
    for i in range(LENGTH):
        waves[i], waves[LENGTH + i] = _squash(5 * value[i]), _squash(5 * anchor[i])
        waves[2 * LENGTH + i] = _squash((value[i] - anchor[i]) / rows.spread[row, i]) / 3
    for i in range(LENGTH // 2):
        waves[3 * LENGTH + i] = _squash(5 * (kin[2 * i] / scale - anchor[2 * i]))
    level = slope = 0.0
    for i in range(ATRIAL):
        level += window[i] / ATRIAL
        slope += window[i] * (i - (ATRIAL - 1) / 2) * 12 / (ATRIAL**3 - ATRIAL)
    late[ATRIAL] += is_late
    for i in range(ATRIAL):
        wave = window[i] - level - slope * (i - (ATRIAL - 1) / 2)
        waves[-1 - i] = _squash(25 * (wave - late[i]) / scale)
        waves[-1 - ATRIAL - i] = _squash(25 * late[i] / scale)
        if is_late:
            late[i] += (wave - late[i]) / min(late[ATRIAL], SHAPE_MEMORY)


@jit
def _squash(number: float) -> float:
    """Linear near zero, and a square root far from it."""
    return float(number / np.sqrt(1 + abs(number)))


@jit
def _write_shape(
    window: np.ndarray,
    families: Families,
    normal: int,
    closest: int,
    history: np.ndarray,
    rows: Rows,
    row: int,
) -> tuple[float, tuple[float, float]]:
    """Fill a row in units of the normal beat's height, and the same way up in any lead.

    Returns this beat's residual in mV, and (running noise, this beat's hiss) in those units.
    The running noise comes from earlier beats alone, so a strange beat cannot excuse itself.
    """
    started = families.members[normal] > 0
    signed_height = height(families.shape[normal] if started else window)
    size = max(abs(signed_height), SMALLEST_MV)
    scale = size if signed_height >= 0 else -size
    noise = ctx.quantile(history[:7, ctx.RESIDUAL], 0.5, 0.05 * size)
    residual = hiss = 0.0
    for i in range(LENGTH):
        variance = 0.0
        for near in range(i - 1, i + 2):
            variance += families.variance[normal, min(max(near, 0), LENGTH - 1)] / 3
        rows.value[row, i] = window[i] / scale
        rows.anchor[row, i] = families.shape[normal, i] / scale
        rows.spread[row, i] = np.sqrt((variance + noise**2) / 2 / size**2 + SPREAD_FLOOR**2)
        residual += abs(window[i] - families.shape[closest, i])
        if 0 < i < QRS_FROM or QRS_TO <= i < LENGTH - 1:
            hiss += abs(window[i - 1] - 2 * window[i] + window[i + 1]) / LENGTH
    rows.noise[row] = noise
    rows.placing[row, 1] = scale
    rows.suspect[row] = noise > NOISIEST * size
    deviation = np.sqrt(np.pi / 2) * residual / LENGTH  # a Gaussian's, from its mean size
    return (deviation if started else np.nan), (noise / size, hiss / size)


@jit
def _remember(
    history: np.ndarray, interval: float, family: int, normal: bool, unlike: float, residual: float
) -> None:
    trend = ctx.known(history[0, ctx.TREND], interval)
    steady = interval if normal and history[0, ctx.IS_NORMAL] == 1 else np.nan
    for age in range(ctx.MEMORY - 1, 0, -1):
        for column in range(ctx.COLUMNS):
            history[age, column] = history[age - 1, column]
    history[0, ctx.INTERVAL], history[0, ctx.STEADY] = interval, steady
    history[0, ctx.FAMILY], history[0, ctx.IS_NORMAL] = family, normal
    history[0, ctx.UNLIKE], history[0, ctx.RESIDUAL] = unlike, residual
    history[0, ctx.TREND] = trend + (ctx.known(interval, trend) - trend) / ctx.MEMORY

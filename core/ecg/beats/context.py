"""The context of a beat: the recent rhythm, the pattern of shapes, and the noise."""

import numpy as np

from beliefscope.core.jit import jit

from .families import Families
from .windows import LEFT, height, width

# The history is a table of the latest beats, newest first, with these columns.
MEMORY = 48
INTERVAL, FAMILY, IS_NORMAL, STEADY, UNLIKE, RESIDUAL, TREND, CONFIDENCE = range(8)
COLUMNS = 8
CONTEXT = 42
# The columns of the context that others read.
BEFORE, EARLINESS, PAUSE, SHORTNESS, USUAL, IRREGULARITY = 0, 2, 5, 8, 14, 19
BREADTH, NOISE, UNLIKENESS = 36, 39, 41
ORDINARY_INTERVAL = float(np.log(0.8))


@jit
def quantile(values: np.ndarray, share: float, default: float) -> float:
    """Of the values that are not NaN, or `default` if there is none. For short arrays."""
    ranked, count = np.empty(len(values)), 0
    for value in values:
        if value == value:
            slot = count
            while slot and ranked[slot - 1] > value:
                ranked[slot] = ranked[slot - 1]
                slot -= 1
            ranked[slot] = value
            count += 1
    if not count:
        return default
    position = share * (count - 1)
    low = int(position)
    return float(ranked[low] + (position - low) * (ranked[min(low + 1, count - 1)] - ranked[low]))


@jit
def known(value: float, default: float) -> float:
    return value if value == value else default


@jit
def _ratio(log_ratio: float) -> float:
    """Magnify differences of a few per cent, which is what tells an early beat."""
    return float(np.arcsinh(log_ratio / 0.08) / 2) if log_ratio == log_ratio else 0.0


@jit
def _irregularity(intervals: np.ndarray, lag: int, share: float) -> float:
    changes = np.empty(len(intervals) - lag)
    for index in range(len(changes)):
        changes[index] = abs(intervals[index] - intervals[index + lag])
    return float(np.log(quantile(changes, share, 0.04) + 0.004) + 3.2)


@jit
def _p_wave(families: Families, normal: int) -> tuple[float, float]:
    """The normal beat's P wave, beside its QRS and beside the scatter there. AF has none."""
    shape = families.shape[normal]
    bump = scatter = 1e-6
    for i in range(LEFT - 28, LEFT - 12):
        bump = max(bump, abs(shape[i] - (shape[i - 5] + shape[i + 5]) / 2))
        scatter += families.variance[normal, i] / 16
    beside_qrs = np.log(bump / (abs(height(shape)) + 1e-3) + 0.003) + 3
    return float(beside_qrs), float(np.log(bump / (np.sqrt(scatter) + 0.003) + 0.1))


@jit
def describe(
    history: np.ndarray,
    families: Families,
    family: int,
    normal: int,
    before: float,
    after: float,
    noise: tuple[float, float],
    out: np.ndarray,
) -> None:
    """Write CONTEXT numbers of order one. `before` and `after` are log intervals, or NaN."""
    intervals, steady = history[:, INTERVAL], history[:, STEADY]
    recent = quantile(intervals[:9], 0.5, known(before, known(after, ORDINARY_INTERVAL)))
    sinus = quantile(steady[:16], 0.5, recent)
    seen = shorter = alike = 0.0
    for interval in intervals:
        seen += interval == interval
        shorter += interval < before
        alike += abs(interval - before) < 0.05
    has_members = families.members[family] > 0
    p_size, p_clarity = _p_wave(families, normal)
    numbers = (
        # This beat's timing.
        2 * known(before, recent) + 0.5,
        2 * known(after, recent) + 0.5,
        _ratio(before - recent),
        _ratio(before - sinus),
        _ratio(after - sinus),
        _ratio(after - before),
        _ratio(before - intervals[0]),
        _ratio(before - history[0, TREND]),
        _ratio(before - quantile(intervals, 0.85, recent)),
        _ratio(before - quantile(intervals, 0.15, recent)),
        2 * shorter / max(seen, 1),
        2 * alike / max(seen, 1),
        1.0 * (before != before),
        1.0 * (after != after),
        # The rhythm that led to it.
        2 * sinus + 0.5,
        _ratio(intervals[0] - sinus),
        _ratio(intervals[1] - sinus),
        _ratio(intervals[2] - sinus),
        _ratio(intervals[3] - sinus),
        _irregularity(intervals[:10], 1, 0.5),
        _irregularity(steady[:20], 1, 0.5),
        _irregularity(steady, 1, 0.5),
        _irregularity(steady, 1, 0.2),
        _irregularity(intervals[:24], 2, 0.35),
        _irregularity(intervals[:24], 3, 0.35),
        float(np.exp(-seen / 6)),
        # The pattern of shape families.
        known(history[0, IS_NORMAL], 1.0),
        known(history[1, IS_NORMAL], 1.0),
        known(history[2, IS_NORMAL], 1.0),
        1.0 * (history[0, FAMILY] == family),
        1.0 * (family == normal),
        1.0 * has_members,
        float(np.sqrt(families.share[family])),
        float(np.sqrt(families.share[normal])),
        _ratio(families.timing[family, 1]) * has_members,
        _ratio(families.timing[family, 2]) * has_members,
        3 * width(families.shape[normal]) - 1.5,
        p_size,
        p_clarity,
        # The noise, as a share of the normal beat's height.
        float(np.log(noise[0] + 0.003) + 3.5),
        float(np.log(noise[1] + 0.001) + 4.5),
        float(np.log(quantile(history[:9, UNLIKE], 0.5, 0.05) + 0.005) + 3.5),
    )
    for index in range(CONTEXT):
        out[index] = numbers[index]

"""The context of a beat: the recent rhythm, the pattern of shapes, and the noise."""

import numpy as np

from beliefscope.core.jit import jit

from .families import Families
from .windows import LEFT, height, width

# The history is a table of the latest beats, newest first, with these columns.
MEMORY = 48
INTERVAL, FAMILY, IS_NORMAL, STEADY, UNLIKE, RESIDUAL, TREND, CONFIDENCE = range(8)
COLUMNS = 8

# Every number is of order one. The networks were trained on them in this order.
CONTEXT = np.dtype(
    [
        # This beat's timing. An interval is given as 2 log(seconds) + 0.5.
        ("interval_before", "f4"),
        ("interval_after", "f4"),
        ("prematurity", "f4"),  # the interval before, against the recent median
        ("before_against_sinus", "f4"),
        ("after_against_sinus", "f4"),
        ("pause", "f4"),  # the interval after, against the one before
        ("against_previous", "f4"),  # the interval before, against other intervals
        ("against_trend", "f4"),
        ("against_long", "f4"),
        ("against_short", "f4"),
        ("share_shorter", "f4"),  # of the remembered intervals
        ("share_alike", "f4"),
        ("before_is_missing", "f4"),
        ("after_is_missing", "f4"),
        # The rhythm that led to it.
        ("sinus_interval", "f4"),
        ("earlier_intervals", "f4", (4,)),  # against the sinus interval, newest first
        ("irregularity", "f4"),
        ("sinus_irregularity", "f4", (3,)),  # recent, overall and at its least
        ("bigeminy_irregularity", "f4"),  # of every second interval
        ("trigeminy_irregularity", "f4"),  # of every third
        ("newness", "f4"),  # falls from one as the history fills
        # The pattern of shape families.
        ("earlier_are_normal", "f4", (3,)),
        ("same_as_previous", "f4"),
        ("is_normal", "f4"),
        ("is_known", "f4"),
        ("family_share", "f4"),
        ("normal_share", "f4"),
        ("family_timing", "f4", (2,)),
        ("normal_width", "f4"),
        ("p_size", "f4"),
        ("p_clarity", "f4"),
        # The noise, as the log of a share of the normal beat's height.
        ("noise", "f4"),
        ("high_frequency_noise", "f4"),
        ("mismatch", "f4"),  # of the latest beats with their families
    ]
)
CONTEXT_SIZE = CONTEXT.itemsize // 4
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
    out: np.void,
) -> None:
    """Fill a CONTEXT record. `before` and `after` are log intervals, or NaN."""
    intervals, steady = history[:, INTERVAL], history[:, STEADY]
    recent = quantile(intervals[:9], 0.5, known(before, known(after, ORDINARY_INTERVAL)))
    sinus = quantile(steady[:16], 0.5, recent)
    seen = shorter = alike = 0.0
    for interval in intervals:
        seen += interval == interval
        shorter += interval < before
        alike += abs(interval - before) < 0.05

    out["interval_before"] = 2 * known(before, recent) + 0.5
    out["interval_after"] = 2 * known(after, recent) + 0.5
    out["prematurity"] = _ratio(before - recent)
    out["before_against_sinus"] = _ratio(before - sinus)
    out["after_against_sinus"] = _ratio(after - sinus)
    out["pause"] = _ratio(after - before)
    out["against_previous"] = _ratio(before - intervals[0])
    out["against_trend"] = _ratio(before - history[0, TREND])
    out["against_long"] = _ratio(before - quantile(intervals, 0.85, recent))
    out["against_short"] = _ratio(before - quantile(intervals, 0.15, recent))
    out["share_shorter"] = 2 * shorter / max(seen, 1)
    out["share_alike"] = 2 * alike / max(seen, 1)
    out["before_is_missing"] = np.isnan(before)
    out["after_is_missing"] = np.isnan(after)

    out["sinus_interval"] = 2 * sinus + 0.5
    for age in range(4):
        out["earlier_intervals"][age] = _ratio(intervals[age] - sinus)
    out["irregularity"] = _irregularity(intervals[:10], 1, 0.5)
    out["sinus_irregularity"][0] = _irregularity(steady[:20], 1, 0.5)
    out["sinus_irregularity"][1] = _irregularity(steady, 1, 0.5)
    out["sinus_irregularity"][2] = _irregularity(steady, 1, 0.2)
    out["bigeminy_irregularity"] = _irregularity(intervals[:24], 2, 0.35)
    out["trigeminy_irregularity"] = _irregularity(intervals[:24], 3, 0.35)
    out["newness"] = np.exp(-seen / 6)

    is_known = families.members[family] > 0
    for age in range(3):
        out["earlier_are_normal"][age] = known(history[age, IS_NORMAL], 1.0)
    out["same_as_previous"] = history[0, FAMILY] == family
    out["is_normal"] = family == normal
    out["is_known"] = is_known
    out["family_share"] = np.sqrt(families.share[family])
    out["normal_share"] = np.sqrt(families.share[normal])
    for side in range(2):
        out["family_timing"][side] = _ratio(families.timing[family, 1 + side]) if is_known else 0
    out["normal_width"] = 3 * width(families.shape[normal]) - 1.5
    out["p_size"], out["p_clarity"] = _p_wave(families, normal)

    out["noise"] = np.log(noise[0] + 0.003) + 3.5
    out["high_frequency_noise"] = np.log(noise[1] + 0.001) + 4.5
    out["mismatch"] = np.log(quantile(history[:9, UNLIKE], 0.5, 0.05) + 0.005) + 3.5

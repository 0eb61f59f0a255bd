"""Indications: stretches of a build in which the risk of a fault was high."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.tracks import Table

COLUMNS = ("start_s", "stop_s", "layer", "x_mm", "y_mm", "z_mm", "probability", "kind")


@dataclass(frozen=True)
class AlarmRule:
    threshold: float = 0.8  # the risk that raises an alarm
    hysteresis: float = 0.3  # how far below that it must fall to end it
    merge: int = 3  # alarms with this many windows between them, or fewer, are one

    @classmethod
    def of(cls, limits: Mapping[str, float]) -> "AlarmRule":
        return cls(limits.get("risk", cls.threshold), limits.get("hysteresis", cls.hysteresis))

    def __post_init__(self) -> None:
        if not (0 < self.threshold <= 1 and 0 <= self.hysteresis < 1 and self.merge >= 0):
            raise BeliefscopeError("The alarm threshold and hysteresis must be from 0 to 1.")


@dataclass(frozen=True)
class BuildLog(Table):
    """The few numbers for each window that maps and alarms need."""

    risk: np.ndarray  # (T,) that the state is any but the first; NaN if the row is flagged
    state: np.ndarray  # (T,) the most probable of those states
    flag: np.ndarray
    position: np.ndarray  # (T, [x, y, z, layer])

    @classmethod
    def of(cls, estimates: Estimates, position: np.ndarray) -> "BuildLog":
        belief = estimates.belief
        risk = np.where(estimates.flag == Flag.NONE, 1 - belief[:, 0], np.nan).astype(np.float32)
        state = (1 + belief[:, 1:].argmax(axis=1)).astype(np.int8)
        return cls(estimates.time_s, risk, state, estimates.flag, position)


@dataclass(frozen=True)
class Indications(Table):
    """`time_s` is each one's first window, and `worst` its riskiest."""

    stop_s: np.ndarray  # its last window
    worst: BuildLog

    def __getitem__(self, rows: slice | np.ndarray) -> "Indications":
        return Indications(self.time_s[rows], self.stop_s[rows], self.worst[rows])

    def kinds(self, states: tuple[str, ...]) -> list[str]:
        rows = zip(self.worst.flag.tolist(), self.worst.state.tolist(), strict=True)
        return [Flag(flag).word or states[state] for flag, state in rows]


def find_indications(log: BuildLog, rule: AlarmRule, window_s: float) -> Indications:
    """An unfamiliar window raises an alarm too, since nothing says that it is sound.

    An alarm never runs on into another layer, or across a stretch that was not observed.
    """
    level = np.where(log.flag == Flag.UNFAMILIAR, rule.threshold, np.nan_to_num(log.risk, nan=-1))
    held = np.flatnonzero(level > max(rule.threshold - rule.hysteresis, 0) - 1e-9)
    if not len(held):
        return Indications(log.time_s[:0], log.time_s[:0], log[:0])

    def breaks(rows: np.ndarray, windows: int) -> np.ndarray:
        apart = np.diff(log.time_s[rows], prepend=-np.inf) > (windows + 1.5) * window_s
        return apart | (np.diff(np.nan_to_num(log.position[rows, 3]), prepend=0) != 0)

    # Within each unbroken stretch above the lower level, the alarm is on from its first high row.
    index = np.arange(len(held))
    began = np.maximum.accumulate(np.where(breaks(held, 0), index, 0))
    raised = np.maximum.accumulate(np.where(level[held] >= rule.threshold, index, -1))
    on = held[raised >= began]
    new = breaks(on, rule.merge)
    starts = np.flatnonzero(new)
    worst = on[np.lexsort((-level[on], new.cumsum()))[starts]]
    last = on[np.append(starts[1:], len(on))[: len(starts)] - 1]
    return Indications(log.time_s[on[starts]], log.time_s[last], log[worst])


def indication_rows(found: Indications, states: tuple[str, ...]) -> list[list[str]]:
    """One row of text under COLUMNS for each. What is not known is left empty."""
    x, y, z, layer = found.worst.position.T
    numbers = (
        (found.time_s, 6),
        (found.stop_s, 6),
        (layer, 0),
        (x, 3),
        (y, 3),
        (z, 3),
        (found.worst.risk, 3),
    )
    columns = [
        ["" if math.isnan(n) else f"{n:.{places}f}" for n in column.tolist()]
        for column, places in numbers
    ]
    return [list(row) for row in zip(*columns, found.kinds(states), strict=True)]

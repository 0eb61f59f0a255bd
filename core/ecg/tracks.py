"""An ECG's tracks, beside that of its beats."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from beliefscope.core.tracks import Table

from .classes import RHYTHMS


@dataclass(frozen=True)
class PWaves(Table):
    """Each one's peak, whether or not a beat follows it."""

    probability: np.ndarray


@dataclass(frozen=True)
class Rhythms(Table):
    """A row for each second, timed at its middle. The columns of each array follow RHYTHMS."""

    belief: np.ndarray  # (T, R)
    evidence: np.ndarray  # (T, [of this second, of an earlier one], R) the network's, as logs
    smoothed: bool = False

    @classmethod
    def empty(cls) -> Self:
        count = len(RHYTHMS)
        return cls(np.empty(0), np.empty((0, count), "f4"), np.empty((0, 2, count), "f2"))

    def check(self) -> None:
        if self.belief.shape != (len(self), len(RHYTHMS)):
            raise ValueError(f"belief has the shape {self.belief.shape}")

    def probability(self, *rhythms: str) -> np.ndarray:
        """(T,) of any of these."""
        return self.belief[:, [RHYTHMS.index(rhythm) for rhythm in rhythms]].sum(axis=1)

    def at(self, time_s: np.ndarray) -> np.ndarray:
        """(times, R) the belief then, or the nearest that there is."""
        if not len(self):
            return np.full((len(time_s), len(RHYTHMS)), 1 / len(RHYTHMS))
        return self.belief.take(np.searchsorted(self.time_s, time_s - 0.5), axis=0, mode="clip")


def rhythms_in(tracks: Mapping[str, Table]) -> Rhythms:
    """A run of format 1 has none."""
    rhythms = tracks.get("rhythm")
    return rhythms if isinstance(rhythms, Rhythms) else Rhythms.empty()

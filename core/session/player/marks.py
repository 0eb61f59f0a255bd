"""The whole recording in a few bins, for the timeline."""

import numpy as np

from .snapshot import MARKS, NOT_ANALYSED

LABELLED, ESTIMATED = range(2)


class Marks:
    """The highest state in each bin."""

    def __init__(self, reach_s: float) -> None:
        self.reach_s = reach_s or 1
        self.bins = np.zeros((2, MARKS), np.int64)
        self.bins[ESTIMATED] = NOT_ANALYSED

    def grow(self, duration_s: float) -> None:
        while self.reach_s < duration_s:
            halved = self.bins.reshape(2, -1, 2).max(axis=2)
            self.bins = np.hstack([halved, Marks(1).bins[:, : MARKS // 2]])
            self.reach_s *= 2

    def add(self, row: int, time_s: np.ndarray, state: np.ndarray) -> None:
        np.maximum.at(self.bins[row], self._bins_at(time_s), state)

    def cover(self, start_s: float, stop_s: float) -> None:
        """That stretch has been analysed."""
        first, last = self._bins_at(np.array([start_s, stop_s]))
        covered = self.bins[ESTIMATED, first : last + 1]
        covered[covered == NOT_ANALYSED] = 0

    def _bins_at(self, time_s: np.ndarray) -> np.ndarray:
        return (time_s / self.reach_s * MARKS).astype(int).clip(0, MARKS - 1)

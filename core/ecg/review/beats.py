"""A recording's beats as they stand after review, and the intervals between them."""

from dataclasses import dataclass

import numpy as np

from beliefscope.core.ecg.classes import RATE_BEATS
from beliefscope.core.tracks import Table


@dataclass(frozen=True)
class Beats(Table):
    state: np.ndarray  # (T,) or -1 for artefact
    belief: np.ndarray  # (T, K)
    decided: np.ndarray  # (T,) whether the reviewer gave the state
    shape: np.ndarray  # (T,)
    interval_s: np.ndarray  # (T,) from the beat before; NaN if anything unreadable lies between
    exact: np.ndarray  # (T,) whether both ends of that were measured in one lead

    @property
    def doubt(self) -> np.ndarray:
        """(T,) the probability that the state is wrong. Artefact has none."""
        return np.where(self.state < 0, 0, 1 - self.belief.max(axis=1))

    def rates(self) -> np.ndarray:
        """(T,) beats a minute over the intervals that end at each beat, or NaN."""
        if len(self) < RATE_BEATS:
            return np.full(len(self), np.nan)
        sums = np.convolve(self.interval_s, np.ones(RATE_BEATS), mode="valid")
        return np.append(np.full(RATE_BEATS - 1, np.nan), 60 * RATE_BEATS / sums)

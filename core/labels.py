"""The ground truth of a recording."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from .spans import within


@dataclass(frozen=True)
class Labels:
    """They are for scoring and display: no filter reads them."""

    time_s: np.ndarray  # (N,) increasing
    state: np.ndarray  # (N,) indices into the states
    unscored: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # (M, 2) spans in order
    states: tuple[str, ...] = ()  # the states' names, where the recording chooses them
    episodes: Mapping[str, np.ndarray] = field(default_factory=dict)  # more spans, by name

    def between(self, start_s: float, stop_s: float) -> "Labels":
        rows = slice(*np.searchsorted(self.time_s, [start_s, stop_s]))
        return replace(self, time_s=self.time_s[rows], state=self.state[rows])

    def moved(self, origin_s: float, speed: float) -> "Labels":
        """For the recording played from `origin_s` at another speed."""
        return replace(
            self,
            time_s=(self.time_s - origin_s) / speed,
            unscored=(self.unscored - origin_s) / speed,
            episodes={name: (spans - origin_s) / speed for name, spans in self.episodes.items()},
        )

    def same_as(self, other: "Labels") -> bool:
        return np.array_equal(self.time_s, other.time_s) and np.array_equal(self.state, other.state)

    def during(self, episode: str, time_s: np.ndarray) -> np.ndarray:
        return within(self.episodes.get(episode, np.empty((0, 2))), time_s)

    def scored(self, time_s: np.ndarray) -> np.ndarray:
        """Which of these times lie outside every unscored span."""
        return ~within(self.unscored, time_s)

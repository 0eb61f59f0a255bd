"""What every recording offers to the pipeline, whatever its domain or format."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Labels:
    """The ground truth of a recording. It is for scoring and display: no filter reads it."""

    time_s: np.ndarray  # (N,) increasing
    state: np.ndarray  # (N,) indices into the domain's states
    unscored: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # (M, 2) spans, s

    def between(self, start_s: float, stop_s: float) -> "Labels":
        rows = slice(*np.searchsorted(self.time_s, [start_s, stop_s]))
        return Labels(self.time_s[rows], self.state[rows], self.unscored)

    def scored(self, time_s: np.ndarray) -> np.ndarray:
        """Which of these times lie outside every unscored span."""
        start, stop = self.unscored.T
        return ~((time_s[:, None] >= start) & (time_s[:, None] <= stop)).any(axis=1)


@dataclass(frozen=True)
class SourceInfo:
    kind: str  # the domain's name
    name: str  # short, and fit for a file name
    address: str  # opens this source again
    rate_hz: float
    samples: int
    unit: str
    channel: str
    channels: tuple[str, ...]  # those that the domain can use
    simulated: bool = False
    note: str = ""  # anything that a viewer should be told

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz


class Source(Protocol):
    info: SourceInfo
    labels: Labels | None

    def read(self, start: int, stop: int) -> np.ndarray:
        """Samples [start, stop) of the chosen channel, as float32. NaN marks a gap."""


@dataclass
class ArraySource:
    """A recording that is already in memory."""

    info: SourceInfo
    samples: np.ndarray
    labels: Labels | None = None

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.samples[start:stop].astype(np.float32)


def chunks(source: Source, size: int = 2**20) -> Iterator[np.ndarray]:
    """The whole recording, `size` samples at a time."""
    for start in range(0, source.info.samples, size):
        yield source.read(start, min(start + size, source.info.samples))


def fingerprint(source: Source) -> str:
    """Identify a channel by its rate, its length and 16 stretches of its samples.

    It costs the same at any length, and survives renaming and lossless conversion.
    """
    info = source.info
    digest = hashlib.sha256(f"{info.rate_hz:.4f} {info.samples}".encode())
    for start in np.linspace(0, max(info.samples - 1024, 0), 16, dtype=int).tolist():
        stretch = source.read(start, min(start + 1024, info.samples))
        digest.update(np.rint(np.nan_to_num(stretch) * 1000).astype("<i8").tobytes())
    return digest.hexdigest()[:16]

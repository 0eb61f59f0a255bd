"""What every recording offers to the pipeline, whatever its domain or format."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from beliefscope.core.labels import Labels

from .gaps import NO_GAPS, Gaps, blank
from .stamps import Stamps


@dataclass(frozen=True)
class SourceInfo:
    kind: str  # the domain's name
    name: str  # short, and fit for a file name
    address: str  # opens this source again
    rate_hz: float
    samples: int
    unit: str
    channel: str  # those in use, joined by commas
    channels: tuple[str, ...]  # those that the domain can use
    simulated: bool = False
    note: str = ""  # anything that a viewer should be told
    frame_shape: tuple[int, ...] = ()  # of one sample: (leads,), or (rows, columns) for video
    bit_depth: int = 0  # 0 where it does not apply
    pixel_um: float = 0.0  # 0 where it is not known
    given_unit: str = ""  # the unit that the user said the file is in
    live: bool = False  # whether more samples are still to come
    start: str = ""  # the first sample's local date and time, or time alone, in ISO 8601
    dataset: str = ""  # which shipped model suits it, in a domain that has several
    units: tuple[str, ...] = ()  # of each channel, in a domain where they differ

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz

    def samples_in(self, values: int) -> int:
        """How many samples, one at least, hold about this many values."""
        return max(values // math.prod(self.frame_shape), 1)


@dataclass(frozen=True)
class Hints:
    """What a user may have to say about a recording that it does not say itself."""

    channel: str | None = None  # leads or inputs, joined by commas; or an HDF5 dataset
    rate_hz: float | None = None
    pixel_um: float | None = None
    labels: Path | None = None  # a CSV file
    unit: str | None = None
    kind: str | None = None  # the domain, where a command or a model settles it


class Source(ABC):
    info: SourceInfo
    labels: Labels | None = None
    position: np.ndarray | None = None  # (samples, [x, y, z in mm, layer]) where each was taken
    diary: Sequence[tuple[float, str]] = ()  # marks: a time and a text
    gaps: Gaps = NO_GAPS  # stretches that are known to hold no samples, and need not be read
    whole: "Source | None" = None  # the recording, if this is some of its channels
    stamps: Stamps = Stamps()  # of the files that hold its samples
    identity: str = ""  # its fingerprint, once known. A capture's is random, because it grows.
    generated_from: str = ""  # all that a simulation depends on, which spares reading it

    @abstractmethod
    def read(self, start: int, stop: int) -> np.ndarray:
        """Samples [start, stop) of the chosen channels. NaN marks a gap."""


@dataclass
class ArraySource(Source):
    """A recording that is already in memory."""

    info: SourceInfo
    samples: np.ndarray
    labels: Labels | None = None
    position: np.ndarray | None = None

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.samples[start:stop].copy()


class AbsentSource(Source):
    """Stands in for a recording that is not at hand. All of it is a gap."""

    def __init__(self, info: SourceInfo, identity: str) -> None:
        self.info = info
        self.identity = identity
        self.gaps = Gaps([(0, info.samples)])

    def read(self, start: int, stop: int) -> np.ndarray:
        dtype = np.dtype(np.uint8 if self.info.bit_depth else np.float32)
        return blank(max(min(stop, self.info.samples) - start, 0), self.info.frame_shape, dtype)


def chunks(source: Source, size: int = 2**20) -> Iterator[np.ndarray]:
    """The whole recording, `size` samples at a time."""
    for start in range(0, source.info.samples, size):
        yield source.read(start, min(start + size, source.info.samples))


def nowhere(count: int) -> np.ndarray:
    """Positions that are not known."""
    return np.full((count, 4), np.nan, np.float32)


def position_at(source: Source, time_s: np.ndarray) -> np.ndarray:
    """(T, 4) rows of `source.position`, or NaN if it has none."""
    if source.position is None:
        return nowhere(len(time_s))
    return source.position.take(np.rint(time_s * source.info.rate_hz).astype(int), 0, mode="clip")

"""The latest samples, in memory of a fixed size. One thread writes, and any may read."""

import math
import threading
import time

import numpy as np

from beliefscope.core.io.gaps import Gaps, blank
from beliefscope.core.io.source import SourceInfo

LARGEST_BYTES, LONGEST_S, FEWEST = 2**28, 3600, 16


class Ring:
    """The writer waits rather than overwrite what a reader has asked it to hold."""

    def __init__(self, info: SourceInfo, dtype: np.dtype) -> None:
        self.sample_bytes = math.prod(info.frame_shape) * dtype.itemsize
        fitting = min(LARGEST_BYTES // self.sample_bytes, round(LONGEST_S * info.rate_hz))
        self.capacity = max(fitting, FEWEST)
        self._slots = np.empty((self.capacity, *info.frame_shape), dtype)
        self.head = 0  # the length of the time axis
        self.tail = -self.capacity  # samples from here on are still in memory
        self.arrived_at = time.monotonic()
        self.gaps, self.closed = Gaps(), False
        self._holds: dict[str, float] = {}
        self._changed = threading.Condition()

    def put(self, samples: np.ndarray) -> None:
        for start in range(0, len(samples), step := self.capacity // 8):
            piece = samples[start : start + step]
            with self._changed:
                self._changed.wait_for(lambda: self._room >= len(piece))  # noqa: B023
                at = self.head % self.capacity
                fitting = min(len(piece), self.capacity - at)
                self._slots[at : at + fitting] = piece[:fitting]
                self._slots[: len(piece) - fitting] = piece[fitting:]
                self.head, self.arrived_at = self.head + len(piece), time.monotonic()
                self.tail = self.head - self.capacity
                self._changed.notify_all()

    def skip(self, count: int) -> None:
        with self._changed:
            self.gaps.add(self.head, self.head + count)
            self.head += count
            self._changed.notify_all()

    def read(self, start: int, stop: int) -> np.ndarray:
        """Gaps, and samples that are gone, are blank."""
        out = blank(max(stop - start, 0), self._slots.shape[1:], self._slots.dtype)
        with self._changed:
            for first, last, held in self.gaps.split(
                max(start, self.tail, 0), min(stop, self.head)
            ):
                if held is not None:
                    slots = np.arange(first, last) % self.capacity
                    self._slots.take(slots, 0, out[first - start : last - start], "clip")
        return out

    def hold(self, reader: str, start: float) -> None:
        """Keep all from `start` on. Infinity lets go."""
        with self._changed:
            self._holds[reader] = start
            self._changed.notify_all()

    def wait(self, beyond: float, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.head > beyond or self.closed, timeout)

    def close(self) -> None:
        """No more will come."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    @property
    def _room(self) -> float:
        return self.capacity - self.head + min(self._holds.values(), default=math.inf)

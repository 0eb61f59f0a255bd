"""The stretches of a time axis that hold no samples."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

import numpy as np


class Gaps:
    """One thread may add gaps, in order, while others read."""

    def __init__(self, spans: Iterable[tuple[int, int]] = ()) -> None:
        self._rows = [(0, 0, 0)]  # start, stop, and the samples missing up to that stop
        for start, stop in spans:
            self.add(int(start), int(stop))

    def add(self, start: int, stop: int) -> None:
        first, last, missing = self._rows[-1]
        if start == last > first:
            self._rows[-1] = first, stop, missing + stop - start
        elif stop > start:
            self._rows.append((start, stop, missing + stop - start))

    def split(self, start: int, stop: int) -> Iterator[tuple[int, int, int | None]]:
        """[start, stop) in pieces: (start, stop, the samples held before it, or None in a gap)."""
        row = bisect_right(self._rows, start, key=lambda gap: gap[1])
        while start < stop:
            gap_start, gap_stop = self._rows[row][:2] if row < len(self._rows) else (stop, stop)
            end = min(gap_start, stop)
            if start < end:
                yield start, end, start - self._rows[row - 1][2]
            if max(start, end) < stop:
                yield max(start, end), min(gap_stop, stop), None
            start = gap_stop
            row += 1


NO_GAPS = Gaps()


def blank(count: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """What a gap reads as: NaN, or black where the samples are integers."""
    return np.full((count, *shape), np.nan if dtype.kind == "f" else 0, dtype)

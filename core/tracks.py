"""Tables on the time axis, and the tracks of a document that they fill."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np

from .spans import union

LARGEST_PART = 2**16  # rows; a part of a track that has this many is never copied to add more


@dataclass(frozen=True)
class Table:
    """Arrays that share their first axis. Indexing by slice, mask or index array picks rows."""

    time_s: np.ndarray  # (T,) increasing

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return replace(self, **{name: column[rows] for name, column in self.columns().items()})

    def columns(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @property
    def row_bytes(self) -> int:
        columns = self.columns().values()
        return sum(column.itemsize * math.prod(column.shape[1:]) for column in columns)

    def check(self) -> None:
        """Raise ValueError if it has come from a damaged file."""
        if self.time_s.ndim != 1:
            raise ValueError(f"time_s has the shape {self.time_s.shape}")

    def between(self, start_s: float, stop_s: float) -> Self:
        return self[slice(*np.searchsorted(self.time_s, [start_s, stop_s]))]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One table from consecutive ones."""
        names = parts[0].columns()
        return replace(
            parts[-1], **{name: np.concatenate([getattr(p, name) for p in parts]) for name in names}
        )


Rows = TypeVar("Rows", bound=Table)


@dataclass(frozen=True, eq=False)
class Track(Generic[Rows]):
    """A table, and the stretches that it covers. Outside them, no rows means no analysis.

    It never changes, so any thread may hold it. Filling it gives a new track that shares most
    of its parts, which keeps a step cheap however long the track has grown.
    """

    parts: tuple[Rows, ...]  # in order; there is always one, though it may have no rows
    covered: np.ndarray  # (M, 2) starts and stops in seconds, in order

    @classmethod
    def of(cls, rows: Rows, start_s: float, stop_s: float) -> Self:
        return cls((rows,), np.array([[start_s, stop_s]], float))

    @cached_property
    def rows(self) -> Rows:
        return self.parts[0] if len(self.parts) == 1 else self.parts[0].join(self.parts)

    @property
    def covered_s(self) -> float:
        return float(np.diff(self.covered).sum())

    def between(self, start_s: float, stop_s: float) -> Rows:
        return self.parts[0].join([self.parts[0][:0], *self._parts_between(start_s, stop_s)])

    def filled(self, rows: Rows, start_s: float, stop_s: float) -> Self:
        """With these rows in place of those that it had from `start_s` up to `stop_s`."""
        before = self._parts_between(-np.inf, start_s)
        while before and len(before[-1]) <= len(rows) < LARGEST_PART:
            rows = rows.join([before.pop(), rows])
        parts = (*before, rows, *self._parts_between(stop_s, np.inf))
        return type(self)(parts, union(np.vstack([self.covered, [start_s, stop_s]])))

    def clipped(self, start_s: float, stop_s: float) -> Self:
        """Without anything outside that stretch."""
        parts = self._parts_between(start_s, stop_s) or [self.parts[0][:0]]
        covered = self.covered.clip(start_s, stop_s)
        return type(self)(tuple(parts), covered[covered[:, 0] < covered[:, 1]])

    def trimmed(self, most: int, near_s: float) -> Self:
        """Once it has more than `most` rows, only the half of that many around that time."""
        if sum(map(len, self.parts)) <= most:
            return self
        time_s = np.concatenate([[-np.inf], *(part.time_s for part in self.parts), [np.inf]])
        last = min(int(np.searchsorted(time_s, near_s)) + most // 4, len(time_s) - 1)
        return self.clipped(time_s[max(last - most // 2, 0)], time_s[last])

    def _parts_between(self, start_s: float, stop_s: float) -> list[Rows]:
        parts = []
        for part in filter(len, self.parts):
            first_s, last_s = part.time_s[0], part.time_s[-1]
            if start_s <= first_s and last_s < stop_s:
                parts.append(part)
            elif start_s <= last_s and first_s < stop_s:
                parts.append(part.between(start_s, stop_s))
        return parts

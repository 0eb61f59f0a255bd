"""Tables on the time axis."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np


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

    def between(self, start_s: float, stop_s: float) -> Self:
        return self[slice(*np.searchsorted(self.time_s, [start_s, stop_s]))]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One table from consecutive ones."""
        names = parts[0].columns()
        return replace(
            parts[-1], **{name: np.concatenate([getattr(p, name) for p in parts]) for name in names}
        )

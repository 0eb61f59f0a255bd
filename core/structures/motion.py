"""A record's estimated motion, as a track, as a CSV table and in a few figures."""

from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np

from beliefscope.core.inference.tables import Flag
from beliefscope.core.tracks import Table

ROWS_AT_ONCE = 2**12


@dataclass(frozen=True)
class Motion(Table):
    flag: np.ndarray  # (T,) of Flag
    mean: np.ndarray  # (T, names)
    deviation: np.ndarray
    names: tuple[str, ...]
    units: tuple[str, ...]
    smoothed: bool

    def __getitem__(self, key: Any) -> Any:
        """Some rows or, by its name, one quantity's means and deviations."""
        if not isinstance(key, str):
            return super().__getitem__(key)
        column = self.names.index(key)
        return self.mean[:, column], self.deviation[:, column]

    def check(self) -> None:
        super().check()
        if not self.mean.shape == self.deviation.shape == (len(self), len(self.names)):
            raise ValueError(f"mean has the shape {self.mean.shape}")

    def write_csv(self, file: TextIO) -> None:
        words = np.array([flag.word for flag in Flag], object)
        layout = "%.6f,%s" + ",%.6g,%.3g" * len(self.names) + "\n"
        print("time_s,flag", *(f"{name},{name}_sd" for name in self.names), sep=",", file=file)
        for start in range(0, len(self), ROWS_AT_ONCE):
            part = self[start : start + ROWS_AT_ONCE]
            pairs = np.dstack([part.mean, part.deviation]).reshape(len(part), -1)
            cells = np.column_stack([part.time_s, words[part.flag], pairs])
            file.write(layout * len(part) % tuple(cells.ravel()))

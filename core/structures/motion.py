"""A record's estimated motion, and its pair of files."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from beliefscope.core.inference.tables import Flag
from beliefscope.core.io.runfile import FORMAT, MARK, NOTE
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.export import pair

ROWS_AT_ONCE = 2**12


@dataclass(frozen=True)
class Motion:
    source: SourceInfo
    facts: dict[str, Any]  # what produced it
    smoothed: bool
    names: tuple[str, ...]
    units: tuple[str, ...]
    time_s: np.ndarray  # (T,)
    flag: np.ndarray  # (T,) of Flag
    mean: np.ndarray  # (T, names)
    deviation: np.ndarray

    def __getitem__(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """One quantity's means and deviations."""
        column = self.names.index(name)
        return self.mean[:, column], self.deviation[:, column]

    def export(self, table: Path, run_file: Path, note: Mapping[str, Any] | None = None) -> None:
        with pair(table, run_file) as (store, file):
            description = json.dumps({"source": asdict(self.source), **self.facts})
            store.attrs.update(
                {MARK: FORMAT, "description": description, NOTE: json.dumps(note or {})}
            )
            group = store.create_group("estimates")
            group.attrs.update(names=self.names, units=self.units, smoothed=self.smoothed)
            group.update(
                {key: getattr(self, key) for key in ("time_s", "flag", "mean", "deviation")}
            )
            words = np.array([flag.word for flag in Flag], object)
            layout = "%.6f,%s" + ",%.6g,%.3g" * len(self.names) + "\n"
            print("time_s,flag", *(f"{name},{name}_sd" for name in self.names), sep=",", file=file)
            for start in range(0, len(self.time_s), ROWS_AT_ONCE):
                rows = slice(start, start + ROWS_AT_ONCE)
                pairs = np.dstack([self.mean[rows], self.deviation[rows]]).reshape(
                    -1, 2 * len(self.names)
                )
                cells = np.column_stack([self.time_s[rows], words[self.flag[rows]], pairs])
                file.write(layout * len(cells) % tuple(cells.ravel()))

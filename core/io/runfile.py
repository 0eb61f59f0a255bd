"""The HDF5 layout of a run file: a description, and a group of columns for each track.

A file that holds its own samples also has the group `capture`. Its tables may still be growing, and
only the rows that `capture/committed` counts are read, so a crash cannot show half-written ones.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.tracks import Table

from .events import Event
from .source import SourceInfo

FORMAT = 2
MARK = "beliefscope_run"  # the attribute that holds the format's version
COMMITTED = "capture/committed"
# In `committed`. Those of any other tracks follow, as the attribute `capture/tracks` names them.
COUNTS = ("length", "estimates", "conditions", "events", "gaps", "files")
EVENT = np.dtype([("time_s", "<f8"), ("stop_s", "<f8"), ("kind", "S16"), ("text", "S240")])
FILE = np.dtype([("name", "S255"), ("first", "<i8"), ("frames", "<i8")])
DAMAGE = (OSError, LookupError, RuntimeError, TypeError, ValueError, AttributeError)
BEST_COMPRESSION = 1100  # gzip's is 1032 to 1


class RunFile:
    """An open run file, as it was at one commit.

    A recorder writes rows first and their counts after. So a reader takes the counts first, once,
    and only then looks at how large each table is, as HDF5's single-writer mode requires.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.file = file = h5py.File(path, "r", swmr=True)
        self.format = int(file.attrs[MARK])
        if self.format > FORMAT:
            raise BeliefscopeError(f"{path} is from a later Beliefscope. Upgrade to open it.")
        self.counts: dict[str, int] = {}
        if "capture" in file:
            names = *COUNTS, *file["capture"].attrs.get("tracks", "").split()
            self.counts = dict(zip(names, self.array(COMMITTED).tolist(), strict=True))
        self.description: dict[str, Any] = json.loads(file.attrs["description"])
        self.source_fingerprint: str = self.description.pop("source_fingerprint")
        self.source = self._source_info(self.description.pop("source"))

    @property
    def captured(self) -> bool:
        """Whether it holds its own samples."""
        return bool(self.counts)

    @property
    def is_original(self) -> bool:
        """Whether it holds samples or edits, which no analysis could make again."""
        return self.captured or "journal" in self.file.attrs

    def json(self, name: str) -> dict[str, Any]:
        """An attribute, which is empty if the file has none."""
        return dict(json.loads(self.file.attrs.get(name, "{}")))

    def dataset(self, name: str, rows: int | None = None) -> h5py.Dataset:
        """With at least so many rows, if they have been committed.

        One that claims more than the file could hold is refused before memory goes to it.
        """
        dataset = self.file[name]
        # Readers in one process share what they have seen, which may be out of date. Refreshing a
        # dataset that another has open can upset HDF5, so it is done only when it has to be.
        if name == COMMITTED or (rows or 0) > len(dataset):
            dataset.refresh()
        if dataset.size * dataset.dtype.itemsize > BEST_COMPRESSION * self.path.stat().st_size:
            raise ValueError(f"{name} claims {dataset.size:,} values")
        return dataset

    def array(self, name: str, rows: int | None = None) -> np.ndarray:
        values: np.ndarray = self.dataset(name, rows)[:rows]
        if rows not in (None, len(values)):
            raise ValueError(f"{name} has {len(values):,} of its {rows:,} rows")
        return values

    def columns(self, track: str) -> dict[str, np.ndarray]:
        rows = self.counts.get(track)
        columns = {name: self.array(f"{track}/{name}", rows) for name in self.file[track]}
        if len({len(column) for column in columns.values()}) > 1:
            raise ValueError(f"the columns of {track} differ in length")
        return columns

    def facts(self, track: str) -> dict[str, Any]:
        """Those fields of a track's table that are not columns."""
        facts = {name: np.asarray(value).tolist() for name, value in self.file[track].attrs.items()}
        return {name: tuple(x) if isinstance(x, list) else x for name, x in facts.items()}

    def events(self) -> tuple[Event, ...]:
        if not self.captured:
            return ()
        rows = self.array("capture/events", self.counts["events"]).tolist()
        return tuple(
            Event(start_s, stop_s, kind.decode(), text.decode(errors="ignore"))
            for start_s, stop_s, kind, text in rows
        )

    def _source_info(self, stored: dict[str, Any]) -> SourceInfo:
        stored = {name: tuple(x) if isinstance(x, list) else x for name, x in stored.items()}
        stored["samples"] = self.counts.get("length", stored["samples"])
        return SourceInfo(**stored)


def is_run_file(path: str | Path) -> bool:
    try:
        with h5py.File(path, "r", swmr=True) as file:
            return MARK in file.attrs
    except DAMAGE:
        return False


@contextmanager
def opened(path: str | Path) -> Iterator[RunFile]:
    try:
        with (stored := RunFile(path)).file:
            yield stored
    except DAMAGE as error:
        raise BeliefscopeError(f"{path} is damaged or is not a run file ({error}).") from error


def write_description(file: h5py.File, description: Mapping[str, Any]) -> None:
    file.attrs.update({MARK: FORMAT, "description": json.dumps(description)})


def write_facts(file: h5py.File, track: str, table: Table) -> h5py.Group:
    """A track's group, without its columns."""
    group = file.create_group(track)
    for field in fields(table):
        if field.name not in table.columns():
            group.attrs[field.name] = getattr(table, field.name)
    return group


def name_counts(capture: h5py.Group, tracks: Mapping[str, Table]) -> tuple[str, ...]:
    """What each number in `committed` counts."""
    others = [name for name in tracks if name not in COUNTS]
    capture.attrs["tracks"] = " ".join(others)
    return *COUNTS, *others


def event_rows(events: Sequence[Event]) -> np.ndarray:
    rows = [(each.time_s, each.stop_s, each.kind.encode(), each.text.encode()) for each in events]
    return np.array(rows, EVENT)

"""A run file that grows, written so that a crash at any moment leaves it readable."""

import os
from pathlib import Path

import h5py
import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.events import Event
from beliefscope.core.io.gaps import Gaps
from beliefscope.core.io.runfile import COMMITTED, EVENT, FILE, event_rows, name_counts
from beliefscope.core.session.captured import fetcher, fill
from beliefscope.core.session.run import Run
from beliefscope.core.session.runfiles import write_head
from beliefscope.core.tracks import Table

CHUNK_BYTES = {"samples": 2**20}  # and 16 kB for the small tables


class CaptureFile:
    """HDF5's single-writer mode orders its writes, and `commit` says how much of them to trust."""

    def __init__(self, path: Path, run: Run, dtype: np.dtype, folder: Path | None) -> None:
        # Where an open file can be renamed, it gets its name only once it is fit to be read.
        draft = path if os.name == "nt" else path.with_name(f".{path.name}.{os.getpid()}.draft")
        # Without a cache, a chunk is written as it fills, and not again whole at each flush.
        self._file = file = h5py.File(draft, "x", libver=("v110", "v110"), rdcc_nbytes=0)
        write_head(file, run)
        file.create_group("capture").attrs["folder"] = str(folder or "")
        empty = {
            "capture/samples": np.empty((0, *run.source.frame_shape), dtype),
            "capture/gaps": np.empty((0, 2), np.int64),
            "capture/events": np.empty(0, EVENT),
            "capture/files": np.empty(0, FILE),
        }
        for track, table in run.tracks.items():
            empty |= {f"{track}/{name}": column for name, column in table.columns().items()}
        self._tables = {name: _growing(file, name, column) for name, column in empty.items()}
        self._rows = dict.fromkeys(empty, 0)
        counted = name_counts(file["capture"], run.tracks)
        self._committed = file.create_dataset(COMMITTED, data=np.zeros(len(counted), "i8"))
        self._counted = [f"{n}/time_s" if n in run.tracks else f"capture/{n}" for n in counted[1:]]
        file.swmr_mode = True
        self.gaps = Gaps()
        self.length = 0
        self._channel = run.source.channel
        self._fetch = 0, fetcher(file, 0, self._channel)
        if draft != path:
            try:
                path.touch(exist_ok=False)
                draft.replace(path)
            except OSError:
                file.close()
                draft.unlink()
                raise

    def add_samples(self, samples: np.ndarray) -> None:
        self._append("capture/samples", samples)
        self.add_referred(len(samples))

    def add_referred(self, count: int) -> None:
        """Samples that are in other files."""
        self.length += count

    def add_gap(self, count: int) -> None:
        self.gaps.add(self.length, self.length + count)
        self._append("capture/gaps", np.array([[self.length, self.length + count]]))
        self.length += count

    def add_table(self, group: str, table: Table) -> None:
        for name, column in table.columns().items():
            self._append(f"{group}/{name}", column)

    def add_events(self, events: list[Event]) -> None:
        self._append("capture/events", event_rows(events))

    def add_files(self, files: list[tuple[str, int, int]]) -> None:
        rows = [(os.fsencode(name), *frames) for name, *frames in files]
        self._append("capture/files", np.array(rows, FILE))

    def commit(self) -> None:
        """First the rows reach the disk, and then the counts that make them visible."""
        self._file.flush()
        os.fsync(self._file.id.get_vfd_handle())
        self._committed[:] = [self.length, *(self._rows[name] for name in self._counted)]
        self._file.flush()

    def read_into(self, out: np.ndarray, start: int) -> None:
        """For any thread."""
        if self._fetch[0] != (files := self._rows["capture/files"]):
            self._fetch = files, fetcher(self._file, files, self._channel)
        fill(out[: max(self.length - start, 0)], start, self.gaps, self._fetch[1])

    def close(self) -> None:
        self._file.close()

    def _append(self, name: str, rows: np.ndarray) -> None:
        if len(rows):
            table, start = self._tables[name], self._rows[name]
            table.resize(start + len(rows), axis=0)
            table[start:] = rows
            self._rows[name] += len(rows)


def check_free(path: Path) -> None:
    if path.suffix.lower() not in (".h5", ".hdf5"):
        raise BeliefscopeError(f"A recording is an HDF5 file. Name it {path.stem}.h5")
    if os.path.lexists(path):
        raise BeliefscopeError(f"{path} exists, and is never overwritten. Choose another name.")


def _growing(file: h5py.File, name: str, like: np.ndarray) -> h5py.Dataset:
    shape = like.shape[1:]
    row_bytes = max(int(np.prod(shape)) * like.itemsize, 1)
    rows = max(CHUNK_BYTES.get(name.partition("/")[2], 2**14) // row_bytes, 1)
    return file.create_dataset(
        name,
        like.shape,
        like.dtype,
        maxshape=(None, *shape),
        chunks=(rows, *shape),
        fill_time="never",
    )

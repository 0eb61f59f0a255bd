"""The samples that a run file holds, as a source."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from beliefscope.core.errors import SourceChangedError, explained
from beliefscope.core.io.gaps import Gaps, blank
from beliefscope.core.io.runfile import RunFile
from beliefscope.core.io.source import Source

from .addresses import driver

Fetch = Callable[[int, int], np.ndarray]  # takes a range of the samples that are held
HEAD_BYTES = 2**20  # a file's fingerprint is somewhere in these


class CapturedSource(Source):
    """Its file may still be growing, so a change to it is no sign that it has been overwritten.
    The loss of its fingerprint is."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._problem = f"{path} is damaged, or files that it refers to are missing"
        with explained(self._problem):
            stored = RunFile(path)
            gaps = stored.array("capture/gaps", stored.counts["gaps"])
            self.gaps = Gaps(gaps)
            held = stored.counts["length"] - int(np.diff(gaps).sum())
            self._dtype = stored.dataset("capture/samples", held).dtype
            stored.dataset("capture/files", stored.counts["files"])
            self._fetch = fetcher(stored.file, stored.counts["files"], stored.source.channel)
            self.diary = [(e.time_s, e.text) for e in stored.events() if e.kind == "mark"]
            self.identity = stored.source_fingerprint
            self._offset = self._bytes(0, HEAD_BYTES).find(self.identity.encode())
        self.info = replace(stored.source, name=path.stem, address=str(self._path))

    def read(self, start: int, stop: int) -> np.ndarray:
        stop = max(min(stop, self.info.samples), start)
        out = blank(stop - start, self.info.frame_shape, self._dtype)
        self._check()  # HDF5 would wait for ever for a bad checksum to come right
        with explained(self._problem):
            fill(out, start, self.gaps, self._fetch)
        self._check()
        return out

    def _check(self) -> None:
        known = self.identity.encode()
        if self._offset >= 0 and self._bytes(self._offset, len(known)) != known:
            raise SourceChangedError(self._path)

    def _bytes(self, offset: int, count: int) -> bytes:
        with suppress(OSError), self._path.open("rb", buffering=0) as file:
            file.seek(offset)
            return file.read(count)
        return b""


def fill(out: np.ndarray, start: int, gaps: Gaps, fetch: Fetch) -> None:
    for first, last, held in gaps.split(start, start + len(out)):
        if held is not None:
            out[first - start : last - start] = fetch(held, held + last - first)


def fetcher(file: h5py.File, files: int, channel: str) -> Fetch:
    """Reads the file's own samples, or else the first `files` of those that it refers to."""
    if not (folder := file["capture"].attrs["folder"]):
        return lambda start, stop: file["capture/samples"][
            start:stop
        ]  # left closed, to be refreshed
    return driver("watch").referred(Path(folder), file["capture/files"][:files], channel)

"""The raw samples in a live capture's run file, as a source."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from beliefscope.core.errors import explained
from beliefscope.core.io.gaps import Gaps, blank
from beliefscope.core.io.runfile import check_sizes, committed, describe, read_events
from beliefscope.core.io.source import Source

from .addresses import driver

Fetch = Callable[[int, int], np.ndarray]  # takes a range of the samples that are held


class CapturedSource(Source):
    def __init__(self, path: Path) -> None:
        self._problem = f"{path} is damaged, or files that it refers to are missing"
        with explained(self._problem):
            check_sizes(file := h5py.File(path, "r", swmr=True))
            counts, description = committed(file), describe(file)
            self.gaps = Gaps(file["capture/gaps"][: counts["gaps"]])
            self._fetch, self._dtype = fetcher(file, counts["files"]), file["capture/samples"].dtype
            self.diary = [(e.time_s, e.text) for e in read_events(file) if e.kind == "mark"]
        self.identity = description["source_fingerprint"]
        self.info = replace(description["source"], name=path.stem, address=str(path.resolve()))

    def read(self, start: int, stop: int) -> np.ndarray:
        stop = max(min(stop, self.info.samples), start)
        out = blank(stop - start, self.info.frame_shape, self._dtype)
        with explained(self._problem):
            fill(out, start, self.gaps, self._fetch)
        return out


def fill(out: np.ndarray, start: int, gaps: Gaps, fetch: Fetch) -> None:
    for first, last, held in gaps.split(start, start + len(out)):
        if held is not None:
            out[first - start : last - start] = fetch(held, held + last - first)


def fetcher(file: h5py.File, files: int) -> Fetch:
    """Reads the file's own samples, or else the first `files` of those that it refers to."""
    samples, folder = file["capture/samples"], file["capture"].attrs["folder"]
    if not folder:
        return lambda start, stop: samples[start:stop]
    return driver("watch").referred(
        Path(folder), file["capture/files"][:files], describe(file)["source"].channel
    )

"""A capture in progress, as a source that grows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from beliefscope.core.io.gaps import Gaps
from beliefscope.core.io.source import Source, SourceInfo

from .capture_file import CaptureFile
from .ring import Ring


class LiveSource(Source):
    """The latest samples come from memory, and earlier ones from the recording, if there is one."""

    file: CaptureFile | None = None

    def __init__(
        self, info: SourceInfo, identity: str, ring: Ring, diary: list[tuple[float, str]]
    ) -> None:
        self._info, self.identity, self._ring, self.diary = info, identity, ring, diary
        self.gaps = _Absent(self, ring)

    @property
    def info(self) -> SourceInfo:  # type: ignore[override]
        return replace(self._info, samples=self._ring.head, live=True)

    def read(self, start: int, stop: int) -> np.ndarray:
        out = self._ring.read(start, min(stop, self._ring.head))
        if self.file and start < (tail := self._ring.tail):
            self.file.read_into(out[: tail - start], start)
        return out


class _Absent(Gaps):
    """What never came, and what has left memory without being recorded."""

    def __init__(self, source: LiveSource, ring: Ring) -> None:
        self._source, self._ring = source, ring

    def split(self, start: int, stop: int) -> Iterator[tuple[int, int, int | None]]:
        file, edge = self._source.file, min(max(self._ring.tail, start), stop)
        recorded = min(max(file.length, start), edge) if file else start
        yield from file.gaps.split(start, recorded) if file else ()
        yield from [(recorded, edge, None)] * (recorded < edge)
        yield from self._ring.gaps.split(edge, stop)

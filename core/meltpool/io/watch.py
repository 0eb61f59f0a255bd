"""A folder that a camera fills with stills or clips: `watch://FOLDER`. Nothing is copied."""

import os
import re
import time
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from beliefscope.core.errors import BeliefscopeError, UnknownRateError
from beliefscope.core.io.source import Hints
from beliefscope.core.progress import Progress
from beliefscope.core.session.live.device import WAIT_S, Device, Packet, live_info

from .readers import READERS, STILLS, Frames, natural_order, open_frames
from .video import check_video, monochrome

SETTLED_S = 0.3  # a file is read once it has not changed for this long
GIVE_UP_S = 5.0  # on an unreadable or missing file, once a later one has been there this long
SUFFIXES = {*READERS, *STILLS} - {".cihx", ".cih"}  # Photron's frames are in the .mraw
MOST_SKIPPED = 1000  # a greater leap in the numbers is a new series, not lost stills
VALUES_AT_ONCE = 2**22


class Folder(Device):
    """Files are taken in the order of the numbers in their names, starting with those there now."""

    waits = True

    def __init__(self, address: str, hints: Hints) -> None:
        folder = Path(address.partition("://")[2]).expanduser().resolve()
        if not folder.is_dir():
            raise BeliefscopeError(f"The folder {folder} does not exist.")
        self.folder: Path = folder
        self._hints = hints
        self._seen: set[str] = set()
        self._queue: deque[tuple[Path, float]] = deque()  # with when each was first seen
        self._sizes: dict[Path, tuple[object, float]] = {}  # and since when they have held
        self._clip: tuple[Path, Frames, object] | None = None  # and its size when it was read
        self._taken = self._position = 0  # frames of the clip, and of the whole
        self._still: tuple[str | None, int] = None, 0  # the last one's series, and its number
        self._form: tuple[object, ...] = ()
        self._listed = 0.0

    def prepare(self, progress: Progress) -> None:
        folder = self.folder
        hints = self._hints
        while not self._open_next():
            progress(f"Waiting for the first file in {folder}", 0)
            time.sleep(WAIT_S)
        assert self._clip
        path, frames, _ = self._clip
        if not (rate_hz := hints.rate_hz or frames.rate_hz):
            raise UnknownRateError(f"{path} does not state its frame rate. Give it with --fps.")
        first = monochrome(frames.read(0, 1))
        self.dtype = first.dtype
        self._form = (first.shape, first.dtype)
        self.info = live_info(
            f"watch://{folder}",
            rate_hz,
            first.shape[1:],
            channel=frames.channel,
            bit_depth=frames.bit_depth or 8 * first.itemsize,
            pixel_um=float(hints.pixel_um or frames.extras.get("pixel_um", 0)),
            simulated=bool(frames.extras.get("simulated", False)),
        )
        check_video(self.info)

    def read(self) -> Packet | None:
        assert self._clip
        try:
            if self._taken >= self._clip[1].count and not (self._has_grown() or self._open_next()):
                time.sleep(WAIT_S / 4)
                return None
        except OSError:  # a network folder that has gone away may come back
            time.sleep(WAIT_S)
            return None
        path, frames, _ = self._clip
        start = self._taken
        self._taken = min(start + self.info.samples_in(VALUES_AT_ONCE), frames.count)
        stamps = (self._position + np.arange(self._taken - start)) / self.info.rate_hz
        self._position += self._taken - start
        try:
            return Packet(monochrome(frames.read(start, self._taken)), stamps, (path.name, start))
        except Exception:  # whichever library reads it, these frames are a gap
            return None

    def _has_grown(self) -> bool:
        """A clip can be whole, and then get more frames."""
        assert self._clip
        path = self._clip[0]
        if not path.exists() or _size(path) == self._clip[2]:
            return False
        if frames := self._whole(path):
            self._clip = path, frames, self._sizes[path][0]
        return self._taken < self._clip[1].count

    def _open_next(self) -> bool:
        now = time.monotonic()
        if now - self._listed > WAIT_S + 2e-5 * len(self._seen):
            self._list(now)
        while self._queue:
            path, since = self._queue[0]
            later = len(self._queue) > 1
            frames = self._whole(path)
            series, number = _numbered(path)
            is_next_still = (not frames or frames.count == 1) and series == self._still[0]
            skipped = number - self._still[1] - 1 if is_next_still else 0
            if abs(skipped) > MOST_SKIPPED:
                skipped = 0
            if not frames:  # it may still be written for as long as it is the last
                since = max(self._queue[1][1], self._sizes.get(path, (0, 0))[1]) if later else now
            if (not frames or skipped > 0) and now - since < GIVE_UP_S:
                return False
            self._queue.popleft()
            if skipped >= 0:  # or else it has come too late, and its place is a gap
                self._position += skipped if frames else skipped + 1
                self._still = (series if not frames or frames.count == 1 else None), number
                if frames:
                    self._clip = (path, frames, self._sizes.pop(path)[0])
                    self._taken = 0
                    return True
        return False

    def _list(self, now: float) -> None:
        new = {name for name in os.listdir(self.folder) if name not in self._seen}  # noqa: PTH208
        self._seen |= new
        self._listed = now
        paths = (self.folder / name for name in new if not name.startswith("."))
        arrivals = [(path, now) for path in paths if path.suffix.lower() in SUFFIXES]
        if arrivals:
            self._queue = deque(
                sorted([*self._queue, *arrivals], key=lambda e: natural_order(e[0]))
            )

    def _whole(self, path: Path) -> Frames | None:
        """Its frames, if it has stopped changing, reads to its end, and is like the others."""
        try:
            size = _size(path)
            now = time.monotonic()
            if self._sizes.get(path, (None,))[0] != size:
                age_s = min(max(time.time() - path.stat().st_mtime, 0), GIVE_UP_S)
                self._sizes[path] = size, now - age_s
            if now - self._sizes[path][1] < SETTLED_S:
                return None
            frames = open_frames(path, self._hints.channel)
            last = monochrome(frames.read(frames.count - 1, frames.count))
        except Exception:  # any reader may fail in any way on half of a file
            return None
        if not len(last) or self._form not in ((), (last.shape, last.dtype)):
            return None
        return frames


def connect(address: str, hints: Hints) -> Device:
    return Folder(address, hints)


def referred(folder: Path, files: np.ndarray, dataset: str) -> Callable[[int, int], np.ndarray]:
    """Reads, as one sequence, the stretches that rows of (name, first frame, frames) refer to."""
    ends = files["frames"].cumsum()
    opened = lru_cache(2)(lambda name: open_frames(folder / os.fsdecode(name), dataset))

    def fetch(start: int, stop: int) -> np.ndarray:
        parts = []
        while start < stop:
            row = int(np.searchsorted(ends, start, side="right"))
            name, first, count = files[row].tolist()
            end = int(ends[row])
            first = first + start - (end - count)
            count = min(stop, end) - start
            parts.append(monochrome(opened(name).read(first, first + count)))
            start += count
        return np.concatenate(parts)

    return fetch


def _numbered(path: Path) -> tuple[str, int]:
    """A still's series and its number. A name that ends in a date or a time is a series alone."""
    parts = re.fullmatch(r"(|.*?\D)(\d{1,8})", path.stem)
    return (parts[1], int(parts[2])) if parts else (path.name, 0)


def _size(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns

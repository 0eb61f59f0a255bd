"""The thread that moves a capture from memory to its file, for as long as there is room."""

import math
import os
import re
import tempfile
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.runfile import DAMAGE
from beliefscope.core.session.alarms import EventLog
from beliefscope.core.session.run import Run
from beliefscope.core.tracks import Table

from .acquisition import Acquisition
from .capture_file import CaptureFile
from .device import Device
from .disk import AMPLE_S, WORTHWHILE_S, Disk, spell

COMMIT_S = 0.25
BYTES_AT_ONCE = 2**20  # other threads wait while these are written
BALLAST_BYTES = 2**19  # held, and freed to finish the file if another program fills the disk
LEAST_ROOM = 2**21  # beyond the next write, for the tables and HDF5's own records
Item = TypeVar("Item")


class Recorder(threading.Thread):
    """`around` is how many samples to keep on each side of an alarm, when not all can be."""

    def __init__(
        self,
        path: Path,
        run: Run,
        device: Device,
        acquisition: Acquisition,
        log: EventLog,
        around: int,
        duration_s: float,
    ) -> None:
        super().__init__(name="recorder", daemon=True)
        self._acquisition, self._ring, self._log = acquisition, acquisition.ring, log
        self._rate_hz, self._device = run.source.rate_hz, device
        self._thins = len(run.source.frame_shape) == 2 and not device.folder
        self._around = min(around, self._ring.capacity // 8)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._disk = Disk(path.parent, self._thins)
            if self._disk.room() < 2 * LEAST_ROOM + len(run.model_file):
                raise BeliefscopeError(f"The disk of {path} is nearly full. Record elsewhere.")
            self._ballast = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
            self._ballast.write(os.urandom(BALLAST_BYTES))
            self._ballast.flush()
            self.file = CaptureFile(path, run, device.dtype, device.folder)
        except (OSError, RuntimeError) as error:
            raise BeliefscopeError(f"Cannot write {path} ({_cause(error)}).") from error
        self.results: deque[Mapping[str, Table]] = deque()  # new rows of each track
        self.alarms: deque[int] = deque()  # the samples at which they were raised, in order
        self.filtered: float = 0  # no alarm will be raised before this sample
        self.failure, self._ended, self._path = "", threading.Event(), path
        self._events, self._began = log.subscribe("recorder"), time.monotonic()
        self._sample_bytes = 1 if device.folder else self._ring.sample_bytes
        self.left_s = self._disk.raw_room() / (self._sample_bytes * self._rate_hz)
        self.keeps_all = not self._thins or self.left_s >= min(duration_s, WORTHWHILE_S)
        self.warning = ""
        if self._thins and self.left_s < min(duration_s, AMPLE_S):
            self.warning = (
                f"Raw video would fit for only {spell(self.left_s)}. "
                f"{'After that, the' if self.keeps_all else 'The'} recording keeps all estimates, "
                "and only the frames around alarms."
            )
        self._ring.hold("recorder", 0)

    def finish(self) -> None:
        """Call it once the ring is closed and the last results are in."""
        self.filtered = math.inf
        self._ended.set()
        self.join()

    def run(self) -> None:
        try:
            while not self._ended.is_set():
                self._ring.wait(self.file.length + self._ring.capacity // 4, COMMIT_S)
                if not self._write():
                    self._ended.wait(0.01)
            self._write()
        except Exception as error:  # the capture goes on, and the user must know that this did not
            self._ballast.close()
            self.failure = f"Recording has stopped: {_cause(error)}"
            self._log.set("recording", self.file.length / self._rate_hz, self.failure)
            if isinstance(error, BeliefscopeError):  # it stopped in time, so it can say so there
                with suppress(*DAMAGE):
                    self.file.add_events(_drained(self._events)[-100:])
                    self.file.commit()
        finally:
            self._ballast.close()
            self._ring.hold("recorder", math.inf)

    def _write(self) -> bool:
        """Returns whether there were samples."""
        ring, file, before = self._ring, self.file, self.file.length
        results, head = _drained(self.results), ring.head
        self._need(0)
        file.add_files(_drained(self._acquisition.files))
        committed_at, step = time.monotonic(), max(BYTES_AT_ONCE // self._sample_bytes, 1)
        while file.length < (end := self._decided(head)):
            start, stop, held = next(ring.gaps.split(file.length, end))
            wanted = held is not None
            if wanted:
                stop, wanted = self._wanted(start, min(stop, start + step), stop)
            if not wanted:
                file.add_gap(stop - start)
            elif self._device.folder:
                file.add_referred(stop - start)
            else:
                self._need((stop - start) * self._sample_bytes)
                file.add_samples(ring.read(start, stop))
            ring.hold("recorder", stop)
            if time.monotonic() - committed_at > COMMIT_S:
                file.commit()
                committed_at = time.monotonic()
        for name in {name for tracks in results for name in tracks}:
            file.add_table(name, Table.join([tracks[name] for tracks in results if name in tracks]))
        file.add_events(_drained(self._events))
        file.commit()
        self._forecast()
        return file.length > before

    def _decided(self, head: int) -> int:
        """How far it is known which samples to keep."""
        return head if self.keeps_all else int(min(head, self.filtered - self._around))

    def _forecast(self) -> None:
        """From the raw samples' rate, or from how fast the file has grown if that is faster."""
        grown = self._path.stat().st_size - LEAST_ROOM
        rate = max(grown / (time.monotonic() - self._began), 1)
        if self.keeps_all:
            self.left_s = self._disk.raw_room() / max(rate, self._sample_bytes * self._rate_hz)
        else:
            self.left_s = self._disk.room() / rate

    def _wanted(self, start: int, stop: int, furthest: int) -> tuple[int, bool]:
        """Where the samples from `start` stop being kept, or stop being left out, and which."""
        while self.alarms and self.alarms[0] + self._around <= start:
            self.alarms.popleft()
        if self.keeps_all:
            return stop, True
        first = self.alarms[0] - self._around if self.alarms else furthest
        if first > start:
            return min(first, furthest), False
        return min(stop, first + 2 * self._around), True

    def _need(self, size: int) -> None:
        """Thin the video, or stop, while there is still room to close the file."""
        if self._disk.room() < size + LEAST_ROOM:
            raise BeliefscopeError("the disk is nearly full. All up to now is saved.")
        if self._thins and self.keeps_all:
            behind = self._ring.head - self.file.length > 0.85 * self._ring.capacity
            slow = behind and not self._device.waits and not self._ring.closed
            if slow or self._disk.raw_room() < size:
                self.keeps_all, now_s = False, self.file.length / self._rate_hz
                cause = "is too slow for raw video" if slow else "has no more room for raw video"
                text = f"The disk {cause}. Only the frames around alarms are kept."
                self._log.add("alarm", now_s, now_s, text)


def _cause(error: Exception) -> str:
    """HDF5 wraps the system's few words in many of its own."""
    number = re.search(r"errno = (\d+)", str(error))
    return os.strerror(int(number[1])) if number else getattr(error, "strerror", "") or str(error)


def _drained(queue: deque[Item]) -> list[Item]:
    return [queue.popleft() for _ in range(len(queue))]

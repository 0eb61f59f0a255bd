"""A recording, played as if it were a device."""

import math
import time
from dataclasses import replace

from beliefscope.core.io.source import Source

from .device import WAIT_S, Device, Packet

STEP_S = 0.02


class Playback(Device):
    """It never loses a sample: if it is not read in time, it comes later."""

    waits = True

    def __init__(self, source: Source, speed: float = 1.0) -> None:
        self._source, self._rate_hz = source, source.info.rate_hz * speed
        self.info, self.dtype = replace(source.info, samples=0), source.read(0, 1).dtype
        self._next, self._started = 0, math.nan

    def read(self) -> Packet | None:
        info = self._source.info
        if self._next >= info.samples:
            raise EOFError
        if math.isnan(self._started):
            self._started = time.monotonic()
        time.sleep(
            min(max(self._started + (self._next + 1) / self._rate_hz - time.monotonic(), 0), WAIT_S)
        )
        due = (time.monotonic() - self._started + 1e-9) * self._rate_hz
        if due < self._next + STEP_S * self._rate_hz < math.inf:
            time.sleep(STEP_S)
        stop = int(min(due, info.samples, self._next + min(info.samples_in(2**22), 2**16)))
        start, self._next = self._next, max(stop, self._next)
        return Packet(self._source.read(start, stop)) if stop > start else None

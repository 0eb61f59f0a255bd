"""The thread that reads a device into the ring, and reconnects when it is lost."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.session.addresses import redacted
from beliefscope.core.session.alarms import EventLog

from .clock import Clock
from .device import Device, Packet
from .ring import Ring

RETRY_S = 0.5
PATIENCE_S = 10.0  # a connection that is silent for this long is made again


class Acquisition(threading.Thread):
    def __init__(
        self, device: Device, reconnect: Callable[[], Device], log: EventLog, duration_s: float
    ) -> None:
        super().__init__(name="acquisition", daemon=True)
        self.ring = Ring(device.info, device.dtype)
        self.clock = Clock(device.info.rate_hz, device.slack_s, paced=not device.waits)
        self.files: deque[tuple[str, int, int]] = deque()  # name, first frame, frames
        self.problem = ""  # why there is no connection
        self._first, self._reconnect, self._log = device, reconnect, log
        self._limit = duration_s * device.info.rate_hz
        self._stopping, self._writing = threading.Event(), threading.Lock()

    def stop(self) -> None:
        """A driver may be blocked for seconds, so this waits for it only briefly."""
        self._stopping.set()
        self.join(0.5)
        self._finish()

    def run(self) -> None:
        device: Device | None = self._first
        heard, patience_s = time.monotonic(), PATIENCE_S + 3 / self._first.info.rate_hz
        while not self._stopping.is_set() and self._due() < self._limit - 0.5:
            try:
                if not device:
                    device, heard = self._again(), time.monotonic()
                self._take(packet := device.read())
                if packet:
                    heard, self.problem = time.monotonic(), ""
                elif not device.waits and time.monotonic() - heard > patience_s:
                    raise BeliefscopeError("It has gone silent.")
            except EOFError:
                break
            except Exception as error:  # each driver's library has errors of its own
                self.problem = redacted(str(error)) or type(error).__name__
                if self._first.waits:  # opened again, it would start from its beginning
                    now_s = self.ring.head / self._first.info.rate_hz
                    self._log.set("source", now_s, f"Signal lost. {self.problem}")
                    break
                _close(device)
                device = None
                self._take(None)
                self.clock.interrupt()
                self._stopping.wait(RETRY_S)
        self._finish()
        _close(device)

    def _take(self, packet: Packet | None) -> None:
        with self._writing:
            for missing, samples in self.clock.place(packet, time.monotonic()):
                self._skip(missing)
                samples = samples[: round(min(self._limit - self.ring.head, len(samples)))]
                if not self.ring.closed:
                    if packet and packet.file:
                        self.files.append((*packet.file, len(samples)))
                    self.ring.put(samples)

    def _due(self) -> int:
        """Where the axis would be, had a silence of over a second been marked already."""
        missing = self.clock.silence(time.monotonic())
        return self.ring.head + missing * (missing > self._first.info.rate_hz + 3)

    def _finish(self) -> None:
        self._take(None)
        with self._writing:
            self._skip(self._due() - self.ring.head)
            self.ring.close()

    def _skip(self, count: int) -> None:
        start, rate_hz = self.ring.head, self._first.info.rate_hz
        if (count := round(min(count, self._limit - start))) > 0 and not self.ring.closed:
            self._log.add("gap", start / rate_hz, (start + count) / rate_hz, "No samples came")
            self.ring.skip(count)

    def _again(self) -> Device:
        def essentials(each: Device) -> tuple[object, ...]:
            info = each.info
            return each.identity, each.dtype, info.frame_shape, info.channel, round(info.rate_hz)

        device = self._reconnect()
        if essentials(device) != essentials(self._first):
            _close(device)
            raise BeliefscopeError("Another device, or another format, is at that address now.")
        return device


def _close(device: Device | None) -> None:
    with suppress(Exception):  # it may be the very thing that has failed
        if device:
            device.close()

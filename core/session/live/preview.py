"""A look at a device before it is recorded."""

import math
import threading

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Hints, SourceInfo
from beliefscope.core.session.addresses import redacted
from beliefscope.core.session.alarms import EventLog

from .acquisition import Acquisition
from .connection import connect

SHOWN_S = 4.0


class Preview(threading.Thread):
    """The thread ends once the device has been let go of, or has refused."""

    def __init__(self, address: str, hints: Hints) -> None:
        super().__init__(name="preview", daemon=True)
        self.address, self.hints = address, hints
        self.info: SourceInfo | None = None
        self.error: BeliefscopeError | None = None
        self.task = "Connecting"
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def latest(self) -> np.ndarray:
        """The last frame, or the last seconds. Call it once there is `info`."""
        assert self.info
        count = 1 if len(self.info.frame_shape) == 2 else round(SHOWN_S * self.info.rate_hz)
        return self._ring.read((head := self._ring.head) - count, head)

    def run(self) -> None:
        try:
            device = connect(self.address, self.hints, self._progress)
        except Exception as error:  # whatever it was, it must reach the screen
            known = isinstance(error, BeliefscopeError)
            self.error = error if known else BeliefscopeError(redacted(str(error)))  # type: ignore[assignment]
            return
        reading = Acquisition(
            device, lambda: connect(self.address, self.hints), EventLog(), math.inf
        )
        self._ring, self.info = reading.ring, device.info
        reading.start()
        self._stopping.wait()
        reading.stop()
        reading.join()

    def _progress(self, task: str, done: float, loss: float | None = None) -> None:
        self.task = task
        if self._stopping.is_set():
            raise BeliefscopeError("Cancelled.")

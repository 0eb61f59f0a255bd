"""A review tab's two threads: one analyses and applies edits, and the other reads samples."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QThread, Signal

from beliefscope.app.shell.thread import Cancelled, for_the_user
from beliefscope.app.shell.worker import Controls
from beliefscope.core.ecg.review.trends import Trends
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Source

if TYPE_CHECKING:
    from beliefscope.core.ecg.review.review import Review
    from beliefscope.core.io.runfile import Run


class Analyst(QThread):
    found = Signal(object, bool)  # Trends, and whether they are of the whole recording
    progressed = Signal(str, float)
    performed = Signal(str)
    refused = Signal(str)

    def __init__(self, source: Source, controls: Controls, parent: QObject) -> None:
        super().__init__(parent)
        self.review: Review | None = None
        self.halted = False
        self._source, self._controls = source, controls
        self._tasks: queue.SimpleQueue[Callable[[Review], str] | None] = queue.SimpleQueue()

    def perform(self, task: Callable[[Review], str] | None = None) -> None:
        """Bring the findings up to date with the edits, and then do the task."""
        self._tasks.put(task)

    def stop(self) -> None:
        self.requestInterruption()
        self.perform()

    def run(self) -> None:
        self._guarded(self._open)
        self.halted = not self.review
        while self.review and not (self.isInterruptionRequested() and self._tasks.empty()):
            self._guarded(self._serve)

    def _open(self) -> None:
        self._progress("Preparing the analysis", -1)
        import torch

        from beliefscope.core.ecg.review.opening import open_review
        from beliefscope.core.ecg.review.review import Review

        def partial(run: Run) -> None:
            self._publish(Review(run), False)

        torch.set_flush_denormal(True)
        controls, model = self._controls, self._controls.model_for("ecg")
        self.review = open_review(
            self._source, controls.address, model, controls.settings, self._progress, partial
        )
        self._publish(self.review, True)

    def _serve(self) -> None:
        assert self.review
        task = self._tasks.get()
        if self.review.stale and (task or not self.isInterruptionRequested()):
            self.review.refresh()
            self._publish(self.review, True)
        if task:
            self.performed.emit(task(self.review))

    def _publish(self, review: Review, whole: bool) -> None:
        _ = review.findings.families  # worked out here, not in the window's thread
        self.found.emit(Trends(review.findings), whole)

    def _progress(self, task: str, done: float, loss: float | None = None) -> None:
        if self.isInterruptionRequested():
            raise Cancelled
        self.progressed.emit(task, done)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Cancelled:
            pass
        except Exception as error:
            self.refused.emit(str(for_the_user(error, "The review failed")))
        self.progressed.emit("", 0)


class Reader(QThread):
    """Each client has at most one request waiting, and the latest to be made goes first."""

    _answered = Signal(object, object)
    refused = Signal(str)

    def __init__(self, source: Source, parent: QObject) -> None:
        super().__init__(parent)
        self._source, self._changed = source, threading.Condition()
        self._requests: dict[Callable[[Any], None], Callable[[Source], Any]] = {}
        self._answered.connect(self._deliver)
        self.owed = 0

    def ask(self, client: Callable[[Any], None], read: Callable[[Source], Any]) -> None:
        """`client` is called with the result, in the window's thread."""
        with self._changed:
            self.owed += self._requests.pop(client, None) is None
            self._requests[client] = read
            self._changed.notify()

    def stop(self) -> None:
        self.requestInterruption()
        with self._changed:
            self._changed.notify()
        self.wait()

    def run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._requests or self.isInterruptionRequested())
                if self.isInterruptionRequested():
                    return
                client, read = self._requests.popitem()
            try:
                self._answered.emit(client, read(self._source))
            except BeliefscopeError as error:
                self.refused.emit(str(error))
                self._answered.emit(None, None)

    def _deliver(self, client: Callable[[Any], None] | None, result: object) -> None:
        self.owed -= 1
        if client:
            client(result)

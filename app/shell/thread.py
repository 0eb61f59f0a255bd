"""A thread that carries out commands and runs a clock, keeping step with the window's frames."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from PySide6.QtCore import QObject, QThread, Signal

from beliefscope.core.errors import BeliefscopeError

LONGEST_FRAME_S = 0.05  # if the window takes longer to draw, the clock moves on without it


class Cancelled(Exception):
    pass


def for_the_user(error: Exception, what: str, advice: str = "") -> BeliefscopeError:
    """Whatever it was, it must reach the screen. One that was not foreseen is logged too."""
    if isinstance(error, BeliefscopeError):
        return error
    logging.getLogger("beliefscope").error(what, exc_info=error)
    return BeliefscopeError(f"{what} ({type(error).__name__}: {error}).{advice}")


class CommandThread(QThread):
    """Methods without an underscore are for the GUI thread, and return at once.

    torch and the readers are imported here, when first needed, and never on the GUI thread.
    """

    failed = Signal(object)  # BeliefscopeError
    progressed = Signal(str, float)  # what is being done, or "", and its share done, or -1
    performed = Signal(str)
    refused = Signal(str)  # a task could not be done, and the clock runs on

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.asked = self._answered = 0
        self._commands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._drawn = threading.Event()
        self._cancelled = self._halted = False
        self._task = ""

    def perform(self, task: Callable[[], str]) -> None:
        """Run long work. It can be cancelled, and returns what to say."""
        self._cancelled = False
        self._ask(lambda: self._perform(task))

    def drawn(self) -> None:
        """What was published is on screen. Working between frames, not during them, spares both
        threads a fight for the GIL."""
        self._drawn.set()

    def cancel(self) -> None:
        self._cancelled = True

    def stop(self) -> None:
        """Ask the thread to end. `wait` for it before letting go of it."""
        self.requestInterruption()
        self._ask(lambda: None)

    def run(self) -> None:
        ticked = time.perf_counter()
        while not self.isInterruptionRequested():
            try:
                moving = self._serve()
                before, ticked = ticked, time.perf_counter()
                if not self.isInterruptionRequested():
                    self._tick(min(ticked - before, 0.25) if moving else 0)
            except Cancelled:
                self._report("")
                self._abandon()
            except Exception as error:
                self._fail(error)

    @property
    def _moving(self) -> bool:
        """Whether the clock runs."""
        raise NotImplementedError

    @property
    def _busy(self) -> bool:
        """Whether there is work to do even while it stands."""
        return False

    def _tick(self, elapsed_s: float) -> None:
        """Move on, and publish."""
        raise NotImplementedError

    def _abandon(self) -> None:
        """Some work was cancelled."""

    def _ask(self, command: Callable[[], None]) -> None:
        self.asked += 1
        self._commands.put(command)
        self._drawn.set()

    def _serve(self) -> bool:
        """Wait for the next frame or command, then carry out all commands, so bursts cost one run.

        Returns whether the clock was running meanwhile.
        """
        if moving := self._moving and not self._halted:
            self._drawn.wait(LONGEST_FRAME_S)
        self._drawn.clear()
        try:
            command = self._commands.get(block=not (moving or (self._busy and not self._halted)))
            while not self.isInterruptionRequested():
                self._answered += 1
                self._halted = False
                command()
                command = self._commands.get_nowait()
        except queue.Empty:
            pass
        return moving and self._moving

    def _use_torch(self) -> None:
        import torch

        torch.set_num_threads(max(QThread.idealThreadCount() // 2, 1))  # the rest is the GUI's
        torch.set_flush_denormal(True)

    def _perform(self, task: Callable[[], str]) -> None:
        try:
            message = task()
        except (BeliefscopeError, OSError) as error:
            self._report("")
            self.refused.emit(str(error))
        else:
            self._report("")
            self.performed.emit(message)

    def _progress(self, task: str, done: float, loss: float | None = None) -> None:
        if self._cancelled or self.isInterruptionRequested():
            raise Cancelled
        self._report(task, done)

    def _report(self, task: str, done: float = -1) -> None:
        if task or self._task:
            self._task = task
            self.progressed.emit(task, done)

    def _fail(self, error: Exception) -> None:
        """Stop the clock until the next command."""
        self._halted = True
        self._report("")
        self.failed.emit(for_the_user(error, "The filter stopped", " Press Play to retry."))

"""A thread that carries out commands and runs a clock, keeping step with the window's frames."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from PySide6.QtCore import QObject, QThread, Signal

from beliefscope.core.errors import BeliefscopeError, SourceChangedError

LONGEST_FRAME_S = 0.05  # if the window takes longer to draw, the clock moves on without it
IDLE_S = 0.5  # how often a thread with nothing to do looks for news


class Cancelled(Exception):
    pass


class Command(NamedTuple):
    do: Callable[[], None]
    saves: bool = False  # whether it is carried out even if the thread is asked to end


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
        self.asked = 0
        self._answered = 0
        self._commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._drawn = threading.Event()
        self._cancelled = False
        self._halted = False
        self._saving = False
        self._task = ""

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
        while not self._commands.empty():
            if (command := self._commands.get()).saves:
                self._carry_out(command)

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

    def _has_news(self) -> bool:
        """Whether something has changed that no command told of."""
        return False

    def _ask(self, do: Callable[[], None], saves: bool = False) -> None:
        self.asked += 1
        self._commands.put(Command(do, saves))
        self._drawn.set()

    def _serve(self) -> bool:
        """Wait for the next frame or command, then carry out all commands, so bursts cost one run.

        Returns whether the clock was running meanwhile.
        """
        if moving := self._moving and not self._halted:
            self._drawn.wait(LONGEST_FRAME_S)
        self._drawn.clear()
        idle = not (moving or (self._busy and not self._halted))
        while idle and not self.isInterruptionRequested():
            with suppress(queue.Empty):
                self._carry_out(self._commands.get(timeout=IDLE_S))
                break
            idle = self._halted or not self._has_news()
        while not (self._commands.empty() or self.isInterruptionRequested()):
            self._carry_out(self._commands.get())
        return moving and self._moving

    def _carry_out(self, command: Command) -> None:
        self._answered += 1
        self._halted = False
        self._saving = command.saves
        try:
            command.do()
        finally:
            self._saving = False

    def _perform(self, task: Callable[[], str]) -> None:
        """Long work, which can be cancelled, and returns what to say."""
        try:
            message = task()
        except SourceChangedError as error:
            self._fail(error)
        except (BeliefscopeError, OSError) as error:
            self._report("")
            self.refused.emit(str(error))
        except Cancelled:
            self._report("")
        else:
            self._report("")
            if message:
                self.performed.emit(message)

    def _progress(self, task: str, done: float, loss: float | None = None) -> None:
        if self._cancelled or (self.isInterruptionRequested() and not self._saving):
            self._cancelled = False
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

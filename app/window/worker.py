"""The thread that owns a recording and its filter. Commands go in; snapshots come out."""

from __future__ import annotations

import gc
import logging
import queue
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QThread, Signal

from core.domains import Domain, get_domain
from core.errors import BeliefscopeError
from core.filtering.settings import FilterSettings
from core.streams.snapshot import Snapshot
from core.streams.source import Source, SourceInfo

if TYPE_CHECKING:
    from core.streams.replay import Replay

TICK_S = 1 / 60


@dataclass(frozen=True)
class Controls:
    """Where every control stands. The worker compares it with the last to see what to do."""

    address: str
    channel: str | None = None
    model: Path | None = None
    settings: FilterSettings = field(default_factory=FilterSettings)
    noise: Mapping[str, float] = field(default_factory=dict)
    span_s: float = 0.0  # 0 is the domain's default
    speed: float = 1.0  # infinite is flat out
    playing: bool = True


@dataclass(frozen=True)
class Opened:
    info: SourceInfo
    domain: Domain
    settings: FilterSettings | None  # those stored in a run file


@dataclass(frozen=True)
class Published:
    snapshot: Snapshot
    answers: int  # how many commands had been carried out
    speed: float  # achieved, in seconds of signal per second


class Cancelled(Exception):
    pass


class Worker(QThread):
    """Methods without an underscore are for the GUI thread, and return at once.

    torch and the readers are imported here, when first needed, and never on the GUI thread.
    """

    opened = Signal(object)  # Opened
    failed = Signal(str)
    progressed = Signal(str, float)  # what is being done, or "", and its share done, or -1
    exported = Signal(str)

    def __init__(self, controls: Controls, parent: QObject) -> None:
        super().__init__(parent)
        self.latest: Published | None = None  # replaced whole, so it is safe to read
        self.asked = 0
        self._commands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._cancelled = self._halted = False
        self._answered = 0
        self._controls = controls
        self._source: Source | None = None
        self._replay: Replay | None = None
        self._position_s: float | None = None  # where a new replay should start
        self._speed, self._task = 0.0, ""
        self.control(controls)

    def control(self, controls: Controls) -> None:
        self._ask(lambda: self._control(controls))

    def seek(self, position_s: float) -> None:
        self._ask(lambda: self._ready().seek(position_s))

    def step(self, forward: bool) -> None:
        self._ask(lambda: self._ready().step(forward))

    def export(self, folder: Path) -> None:
        self._cancelled = False
        self._ask(lambda: self._export(folder))

    def cancel(self) -> None:
        self._cancelled = True

    def stop(self) -> None:
        """Ask the thread to end. `wait` for it before letting go of it."""
        self.requestInterruption()
        self._ask(lambda: None)

    def _ask(self, command: Callable[[], None]) -> None:
        self.asked += 1
        self._commands.put(command)

    def run(self) -> None:
        ticked = time.perf_counter()
        while not self.isInterruptionRequested():
            try:
                moving = self._serve(ticked)
                before, ticked = ticked, time.perf_counter()
                self._tick(min(ticked - before, 0.25) if moving else 0)
            except Cancelled:
                self._report("")
            except Exception as error:  # whatever it was, it must reach the screen
                self._fail(error)
        self._source = self._replay = None

    def _serve(self, ticked: float) -> bool:
        """Wait for the next tick or command, then carry out all commands, so bursts cost one run.

        Returns whether the clock was running meanwhile.
        """
        replay = None if self._halted else self._replay
        moving = bool(replay and self._controls.playing and not replay.finished)
        timeout: float | None = None
        if (replay and replay.busy) or (moving and self._controls.speed == float("inf")):
            timeout = 0
        elif moving:
            timeout = max(ticked + TICK_S - time.perf_counter(), 0)
        try:
            command = self._commands.get(timeout=timeout)
            while True:
                self._answered += 1
                self._halted = False
                command()
                command = self._commands.get_nowait()
        except queue.Empty:
            return moving and self._controls.playing

    def _tick(self, elapsed_s: float) -> None:
        if self._source and not self.isInterruptionRequested():
            replay = self._ready()
            before_s = replay.position_s
            replay.advance(elapsed_s and elapsed_s * self._controls.speed)
            if elapsed_s:
                reached = (replay.position_s - before_s) / elapsed_s
                self._speed += (reached - self._speed) * min(3 * elapsed_s, 1)
            self.latest = Published(replay.snapshot(), self._answered, self._speed)
            self._report("")

    def _control(self, controls: Controls) -> None:
        old, self._controls = self._controls, controls
        if (old.channel, old.model) != (controls.channel, controls.model):
            self._position_s = self._replay.position_s if self._replay else self._position_s
            self._source = self._replay = self.latest = None
        if not self._source:
            self._open()
        elif self._replay:
            self._replay.configure(controls.settings, controls.noise, self._span_s())

    def _open(self) -> None:
        self._report("Opening")
        from core.inputs import open_source
        from core.streams.runfile import is_run_file, read_run

        controls, stored = self._controls, None
        self._source = open_source(controls.address, controls.channel)
        if not controls.channel and is_run_file(Path(controls.address)):
            stored = replace(read_run(controls.address).settings, device=controls.settings.device)
        self.opened.emit(Opened(self._source.info, get_domain(self._source.info.kind), stored))

    def _ready(self) -> Replay:
        if not self._source:
            raise BeliefscopeError("No recording is open.")
        if not self._replay:
            self._report("Preparing the filter")
            import torch

            from core.inputs import load_model
            from core.streams.replay import Replay

            torch.set_num_threads(max(QThread.idealThreadCount() // 2, 1))  # the rest is the GUI's
            torch.set_flush_denormal(True)
            gc.freeze()  # or every full collection would walk through all that was just imported
            controls = self._controls
            model = load_model(controls.model, self._source.info.kind)
            self._replay = Replay(self._source, model, controls.settings, self._span_s())
            self._replay.configure(controls.settings, controls.noise, self._span_s())
            if self._position_s is not None:
                self._replay.seek(self._position_s)
        return self._replay

    def _span_s(self) -> float:
        assert self._source
        return self._controls.span_s or get_domain(self._source.info.kind).span_s

    def _export(self, folder: Path) -> None:
        """The whole recording, smoothed, and without the sliders' noise."""
        from core.analysis import analyze
        from core.streams.export import claim_outputs, export

        def progress(task: str, done: float) -> None:
            if self._cancelled or self.isInterruptionRequested():
                raise Cancelled
            self._report(task, done)

        replay = self._ready()
        table, run_file = claim_outputs(replay.source, folder, replay.source.info.name)
        if run_file.resolve() == Path(self._controls.address).resolve():
            raise BeliefscopeError(f"{run_file} is the file that is open. Choose another folder.")
        run = analyze(replay.source, replay.model, self._controls.settings, progress=progress)
        export(run, table, run_file)
        self._report("")
        self.exported.emit(f"Saved {table.name} and {run_file.name} in {folder}")

    def _report(self, task: str, done: float = -1) -> None:
        if task or self._task:
            self._task = task
            self.progressed.emit(task, done)

    def _fail(self, error: Exception) -> None:
        """Stop the clock until the next command, which starts afresh from the same moment."""
        message = str(error)
        if not isinstance(error, BeliefscopeError):
            logging.getLogger("beliefscope").error("The filter stopped", exc_info=error)
            message = f"The filter stopped ({type(error).__name__}: {error}). Press Play to retry."
        if self._replay:
            self._replay.seek(self._replay.position_s)
        self._halted, self.latest = True, None
        self._report("")
        self.failed.emit(message)

"""The thread that owns a structure's playback."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from beliefscope.app.shell.tasks import save_run
from beliefscope.app.shell.thread import CommandThread
from beliefscope.app.shell.worker import Controls
from beliefscope.core.io.source import Source
from beliefscope.core.structures.record import KIND, Record
from beliefscope.core.structures.scene import PlaybackSettings, Scene

if TYPE_CHECKING:
    from beliefscope.core.structures.playback import Playback


class Runner(CommandThread):
    opened = Signal(object, bool)  # a StructureModel, and whether the frame is being simulated

    def __init__(
        self, source: Source, controls: Controls, knobs: PlaybackSettings, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.latest: tuple[Scene, int, float] | None = None  # with its answers, and its speed
        self._source, self._controls, self._knobs = source, controls, knobs
        self._playback: Playback | None = None
        self._speed = self._achieved = 0.0
        self._wanted_s: float | None = None
        self._ask(self._open)

    def turn(self, knobs: PlaybackSettings, speed: float) -> None:
        """A speed of 0 pauses. Only the last of a burst is carried out."""
        self._knobs, self._speed = knobs, speed
        self._ask(lambda: None)

    def seek(self, position_s: float) -> None:
        self._wanted_s = position_s
        self._ask(self._seek)

    def step(self) -> None:
        self._then(lambda playback: playback.advance(playback.block))

    def export(self, folder: Path) -> None:
        self.perform(partial(self._export, folder))

    @property
    def _moving(self) -> bool:
        return bool(self._speed and self._playback and not self._playback.finished)

    def _tick(self, elapsed_s: float) -> None:
        if playback := self._playback:
            before_s, answered = playback.position_s, self._answered
            playback.turn(self._knobs, bool(self._speed))
            playback.advance(elapsed_s and elapsed_s * self._speed * playback.rate_hz)
            if elapsed_s:
                reached = (playback.position_s - before_s) / elapsed_s
                self._achieved += (reached - self._achieved) * min(elapsed_s, 1)
            self.latest = playback.scene(), answered, self._achieved
            self._report("")

    def _then(self, command: Callable[[Playback], None]) -> None:
        self._ask(lambda: command(self._playback) if self._playback else None)

    def _seek(self) -> None:
        wanted_s, self._wanted_s = self._wanted_s, None
        if self._playback and wanted_s is not None:
            self._playback.seek(wanted_s)

    def _open(self) -> None:
        self._report("Preparing the filter")
        self._use_torch()
        from beliefscope.core.structures.model import StructureModel
        from beliefscope.core.structures.playback import Playback

        model = StructureModel.load(self._controls.model_for(KIND))
        self._playback = Playback(Record.of(self._source), model, self._knobs)
        self.opened.emit(model, self._playback.simulated)

    def _export(self, folder: Path) -> str:
        """Of the record as it is, without the sliders and the switches."""
        from beliefscope.core.structures.estimation import estimate_structure

        assert self._playback
        model, method = self._playback.model, self._knobs.method

        def write(table: Path, run_file: Path) -> None:
            motion = estimate_structure(self._source, model, method, progress=self._progress)
            motion.export(table, run_file)

        return save_run(self._controls, folder, self._source, write)

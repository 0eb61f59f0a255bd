"""One document in the window: its worker, its status bar, and the view that draws it."""

import gc
import importlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.progress import Progress
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.domains import DOMAINS
from beliefscope.core.session.player.player import Player

from .status import Status, plain_label
from .view import View
from .worker import Opening, Published, Worker

FRAME_MS = 16
UNCLAIMED = (
    "An earlier Beliefscope saved edits that may be for this recording or for another. "
    "If they are for this one, choose Tools > Take over the earlier edits."
)


class Tab(QMainWindow):
    """The view appears once the document is open, since its domain decides what that is."""

    opened = Signal()
    retitled = Signal()
    refused = Signal(str)  # something could not be done, or the user has to know
    failed = Signal(object)  # a BeliefscopeError that has stopped the worker
    wanted = Signal(object, float)  # another tab: its Controls, and the time to seek or NaN
    model_chosen = Signal(object)  # a Path
    stopped = Signal(object)  # the user has ended a capture: the path of its file, if any

    def __init__(self, controls: Controls, memory: QSettings | None) -> None:
        super().__init__()
        self.controls = controls
        self.memory = memory
        self.view: View | None = None
        self.shown: Published | None = None
        self.renewed_at = time.monotonic()
        self.halted = False  # by an error, until the worker answers again
        self._stale = False
        self.status = Status()
        self.setStatusBar(self.status)
        self.waiting = plain_label("Opening…")
        self.waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setCentralWidget(self.waiting)

        self.worker = worker = Worker(controls, self)
        worker.opened.connect(self._build)
        worker.failed.connect(self.halt)
        worker.hurried.connect(self._hurry)
        worker.progressed.connect(self.status.show_progress)
        worker.performed.connect(self.status.note.setText)
        worker.refused.connect(self.refused)
        self.status.cancel.clicked.connect(lambda: worker.cancel())
        self._claim = QAction("Take over the earlier edits", self, visible=False)
        self._claim.triggered.connect(lambda: worker.claim())

        self.timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.refresh)
        self.timer.start()
        self._painted = QTimer(self, singleShot=True, interval=0)  # it fires after the repaints
        self._painted.timeout.connect(lambda: worker.drawn())

    @property
    def title(self) -> str:
        """Empty until it is open."""
        if not (view := self.view):
            return ""
        warning = "⚠ " if view.alarming else ""
        simulated = " (simulated)" if view.info.simulated else ""
        return f"{warning}{view.info.name}{simulated}{view.suffix}"

    @property
    def tools(self) -> list[QAction]:
        return [*self.view.tools, self._claim] if self.view else []

    @property
    def settled(self) -> bool:
        return bool(self.view and self.view.settled)

    def change(self, **changes: Any) -> None:
        self.controls = replace(self.controls, **changes)
        self.worker.control(self.controls)

    def refresh(self) -> None:
        """Draw the worker's latest snapshot, if it is new."""
        latest, before = self.worker.latest, self.shown
        if not (latest and self.view) or (latest is before and not self._stale):
            return
        self._painted.start()
        self.renewed_at = time.monotonic()
        if not self.isVisible():
            return
        steady = self.controls.playing and bool(before and before.answers == latest.answers)
        self.shown = latest
        self.halted = False
        self.view.display(latest, steady and not self._stale)
        self._stale = False
        if latest.unclaimed and not self._claim.isVisible():
            self.refused.emit(UNCLAIMED)
        self._claim.setVisible(latest.unclaimed)

    def redraw(self) -> None:
        self._stale = True

    def export(self, folder: Path) -> None:
        """The untouched signal's estimates, as `analyze` writes them."""
        address = self.controls.address

        def task(player: Player, progress: Progress) -> str:
            from beliefscope.core.session.export import claim_outputs, export

            source = player.document.source
            table, run_file = claim_outputs(source, folder, source.info.name, address)
            export(player.whole(progress), table, run_file)
            return f"Saved {table.name} and {run_file.name} in {folder}"

        self.worker.work_on(task)

    def hand_over(self, path: Path) -> None:
        def task(player: Player, progress: Progress) -> str:
            from beliefscope.core.session.handover import check_handover_path, hand_over

            check_handover_path(path)
            whole = hand_over(player.document, player.whole(progress), path, progress)
            lack = "" if whole else ", without the recording itself, which is too large"
            return f"Saved {path.name} in {path.parent}{lack}"

        if self.view and self.view.save():
            self.worker.work_on(task, saves=True)

    def halt(self, error: BeliefscopeError) -> None:
        self.halted = True
        if self.view:
            self.view.halt()
        self.failed.emit(error)

    def shut_down(self) -> None:
        """Ask the worker to end."""
        self.timer.stop()
        if self.view:
            self.view.shut_down()
        self.worker.stop()

    def _build(self, opening: Opening) -> None:
        if not self.timer.isActive():  # the tab was closed while it opened
            return
        opened = opening.opened
        self.status.describe(opened.info, opened.caveat)
        if self.view and self.view.renew(opening):
            return
        if self.view:
            self.view.shut_down()
        else:
            self.controls = opening.controls
        views = importlib.import_module(f"beliefscope.app.{DOMAINS[opened.info.kind]}.views").VIEWS
        self.shown = None
        self.view = view = views[opening.view](self, opening)
        self.setCentralWidget(view)
        view.show()
        view.setFocus()
        if not gc.get_freeze_count():
            gc.freeze()  # or each full collection would walk through all that torch has loaded
        if opened.caveat:
            self.refused.emit(opened.caveat)
        self.opened.emit()

    def _hurry(self) -> None:
        if self.timer.isActive():
            self.refresh()
            self.timer.start()

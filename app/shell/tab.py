"""What the window asks of any tab."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QThread, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMainWindow

if TYPE_CHECKING:
    from .layout import Layout
    from .status import Status
    from .thread import CommandThread
    from .worker import Controls

FRAME_MS = 16


class Tab(QMainWindow):
    refused = Signal(str)  # something could not be done
    play_wanted = Signal(float)  # a tab that plays this recording from a given time
    close_wanted = Signal()
    worker: QThread  # the window starts it, and keeps the tab until it has ended
    controls: Controls
    arrangement: Layout | None = None  # of its docks, if it has any

    @property
    def docks(self) -> dict[str, QDockWidget]:
        return self.arrangement.docks if self.arrangement else {}

    @property
    def kind(self) -> str:
        """The domain whose model the user may change here, if any."""
        return ""

    @property
    def title(self) -> str:
        """Empty until it is open."""
        raise NotImplementedError

    @property
    def tools(self) -> list[QAction]:
        raise NotImplementedError

    @property
    def settled(self) -> bool:
        """Whether it shows the answer to every command so far."""
        raise NotImplementedError

    @property
    def halted(self) -> bool:
        """By an error."""
        raise NotImplementedError

    def listen(self, worker: CommandThread, status: Status) -> None:
        worker.progressed.connect(status.show_progress)
        worker.performed.connect(status.note.setText)
        worker.refused.connect(self.refused)
        status.cancel.clicked.connect(lambda: worker.cancel())

    def reset_layout(self) -> None:
        if self.arrangement:
            self.arrangement.reset()

    def export(self, folder: Path) -> None:
        raise NotImplementedError

    def shut_down(self) -> None:
        """Ask the worker to end."""
        raise NotImplementedError

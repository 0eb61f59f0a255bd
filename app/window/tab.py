"""What the window asks of any tab."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QThread, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow

if TYPE_CHECKING:
    from .worker import Controls


class Tab(QMainWindow):
    refused = Signal(str)  # something could not be done
    play_wanted = Signal(float)  # a tab that plays this recording from a given time
    worker: QThread  # the window starts it, and keeps the tab until it has ended
    controls: Controls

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

    def export(self, folder: Path) -> None:
        raise NotImplementedError

    def shut_down(self) -> None:
        """Ask the worker to end."""
        raise NotImplementedError

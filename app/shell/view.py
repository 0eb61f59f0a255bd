"""One way of showing a document.

Each domain has a module `app.<package>.views`, whose VIEWS holds its views by their players' names.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QFileDialog, QMainWindow

from beliefscope.core.session.controls import Controls

from .layout import Layout
from .worker import Opening, Published

if TYPE_CHECKING:
    from .tab import Tab


class View(QMainWindow):
    suffix = ""  # of the tab's title
    arrangement: Layout | None = None  # of its docks, if it has any

    def __init__(self, tab: Tab, opening: Opening) -> None:
        super().__init__()
        self.setDockNestingEnabled(True)
        self.resize(tab.size())  # the docks are given shares of it
        self.tab = tab
        self.worker = tab.worker
        self.status = tab.status
        self.info = opening.opened.info
        self.tools: list[QAction] = []  # for the menus of these names
        self.lab_tools: list[QAction] = []

    @property
    def controls(self) -> Controls:
        return self.tab.controls

    @property
    def snapshot(self) -> Any:
        """The one on screen."""
        return self.tab.shown and self.tab.shown.snapshot

    @property
    def docks(self) -> dict[str, QDockWidget]:
        return self.arrangement.docks if self.arrangement else {}

    @property
    def settled(self) -> bool:
        """Whether it shows the answer to every command so far."""
        shown = self.tab.shown
        return bool(shown and shown.answers == self.worker.asked)

    @property
    def alarming(self) -> bool:
        return False

    def change(self, **changes: Any) -> None:
        self.tab.change(**changes)

    def display(self, published: Published, steady: bool) -> None:
        """`steady` means that the clock alone has moved since the last."""
        raise NotImplementedError

    def renew(self, opening: Opening) -> bool:
        """Go on with another source. Returns False if a new view has to be built for it."""
        return False

    def catch_up(self) -> None:
        """Bring up to date whatever is drawn at a slower pace than the frames."""

    def halt(self) -> None:
        """The worker has failed, and has stopped its clock."""

    def save(self) -> bool:
        """Whatever has been typed. Returns whether all of it is safe."""
        return True

    def reset_layout(self) -> None:
        if self.arrangement:
            self.arrangement.reset()

    def shut_down(self) -> None:
        if self.arrangement:
            self.arrangement.remember()

    def choose_file(self, title: str, suffix: str, stem: str = "") -> Path | None:
        """To save to. Whether an existing file may be replaced is decided by what it holds."""
        name = f"{stem or self.info.name}{suffix}"
        kinds = f"{title} (*{suffix})"
        path = QFileDialog.getSaveFileName(self, title, name, kinds)[0]
        return Path(path if Path(path).suffix else path + suffix) if path else None

"""A panel that paints itself from the latest snapshot."""

from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .backdrop import Backdrop


class Painted(QWidget):
    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self.profile = profile
        self.snapshot: Snapshot | None = None
        self._shown: object = None
        self._backdrop = Backdrop()

    def display(self, snapshot: Snapshot) -> None:
        """Repaints only if what this panel shows has changed."""
        self.snapshot = snapshot
        if (content := self._content(snapshot)) != self._shown:
            self._shown = content
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if snapshot := self.snapshot:

            def draw(onto: QPainter) -> None:
                onto.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._paint(onto, snapshot)

            with QPainter(self) as painter:
                self._backdrop.paint(self, painter, draw, self._shown)

    def _content(self, snapshot: Snapshot) -> object:
        raise NotImplementedError

    def _paint(self, painter: QPainter, snapshot: Snapshot) -> None:
        raise NotImplementedError

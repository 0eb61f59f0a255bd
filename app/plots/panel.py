"""A canvas that is given the latest snapshot on every frame, and draws it only when it must."""

from typing import Any

from PySide6.QtGui import QPaintEvent, QResizeEvent

from .canvas import Canvas
from .timeaxis import TimeLink


class Panel(Canvas):
    """While it is out of sight, as behind another dock, its items wait for their data."""

    shown: Any = None
    link: TimeLink | None = None  # whose range its plots take when they are drawn
    _summary: object = None
    _stale = False

    def display(self, shown: Any) -> None:
        self.shown = shown
        summary = self.summary(shown)
        if summary is None or summary != self._summary:
            self._summary = summary
            self._stale = True
            if not self.viewport().visibleRegion().isEmpty():
                self._catch_up()

    def summary(self, shown: Any) -> object:
        """All that the drawing depends on, for a panel that seldom changes."""
        return None

    def draw(self, shown: Any) -> None:
        """Give the items their data."""
        raise NotImplementedError

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._stale = self.shown is not None

    def paintEvent(self, event: QPaintEvent) -> None:
        self._catch_up()
        super().paintEvent(event)

    def _catch_up(self) -> None:
        if self._stale:
            self._stale = False
            if self.link:
                for plot in self.plots:
                    plot.view.set_range(self.link.range)
            self.draw(self.shown)

"""Painting from a copy, since text is slow to draw and Qt repaints more than has changed."""

from collections.abc import Callable

from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtWidgets import QWidget

from .theme import colour, theme


class Backdrop:
    def __init__(self) -> None:
        self._key: object = None
        self._copy = QPixmap()

    def paint(
        self,
        widget: QWidget,
        painter: QPainter,
        draw: Callable[[QPainter], None],
        *depends_on: object,
    ) -> None:
        """Cover the widget. `draw` runs only if its size, the theme or `depends_on` has changed."""
        ratio = widget.devicePixelRatio()
        if self._key != (key := (widget.size(), ratio, theme(), depends_on)):
            self._key, self._copy = key, QPixmap(widget.size() * ratio)
            self._copy.setDevicePixelRatio(ratio)
            self._copy.fill(colour(theme().panel))
            with QPainter(self._copy) as onto:
                onto.setFont(widget.font())
                draw(onto)
        painter.drawPixmap(0, 0, self._copy)

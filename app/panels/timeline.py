"""The whole recording as one bar: click or drag to seek."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from core.streams.snapshot import MARKS, Snapshot

from ..window.theme import colour, state_colour, theme
from .timeplot import rectangles


class Timeline(QWidget):
    sought = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.duration_s = 1.0
        self._marks, self._share = np.zeros((2, MARKS), int), 0.0
        self.setMinimumSize(120, 24)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Timeline")
        self.setToolTip("Click or drag to seek. Events: estimated above, labelled below.")

    def display(self, snapshot: Snapshot) -> None:
        share = snapshot.position_s / self.duration_s
        moved = round(share * self.width()) != round(self._share * self.width())
        if moved or not np.array_equal(snapshot.marks, self._marks):
            self._marks, self._share = snapshot.marks, share
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, height = self.width(), self.height()
        edges = np.linspace(0, width, MARKS + 1)
        with QPainter(self) as painter:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.fillRect(QRectF(0, 3, width, height - 6), colour(theme().line, 0.6))
            painter.fillRect(
                QRectF(0, 3, self._share * width, height - 6), colour(theme().accent, 0.25)
            )
            for top, marks in zip((height / 2 + 1, 5), self._marks, strict=True):
                for state in np.unique(marks[marks > 0]).tolist():
                    left, right = edges[:-1][marks == state], edges[1:][marks == state]
                    painter.setBrush(state_colour(state))
                    painter.drawRects(rectangles(left, top, np.maximum(right, left + 1), top + 6))
            painter.fillRect(QRectF(self._share * (width - 3), 0, 3, height), colour(theme().text))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.sought.emit(event.position().x() / self.width() * self.duration_s)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

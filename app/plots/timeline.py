"""The whole recording as one bar: click or drag to seek."""

from typing import Protocol

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from beliefscope.core.session.player.snapshot import MARKS

from .drawing import fill
from .theme import colour, state_colour, theme


class Progressed(Protocol):
    """How far a recording has got, as a Snapshot says it."""

    @property
    def position_s(self) -> float: ...
    @property
    def marks(self) -> np.ndarray: ...
    @property
    def marks_s(self) -> float: ...


class Timeline(QWidget):
    sought = Signal(float)
    spanned = Signal(float, float)  # by dragging with Shift

    def __init__(self) -> None:
        super().__init__()
        self.duration_s = 1.0
        self._marks, self._share = np.zeros((2, MARKS), int), 0.0
        self._dragged: list[float] = []  # the ends of the span being dragged, as shares
        self.setMinimumSize(120, 24)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Timeline")
        self.setToolTip("Click or drag to seek. Events: estimated above, labelled below.")

    def display(self, snapshot: Progressed) -> None:
        self.duration_s = snapshot.marks_s
        share = snapshot.position_s / self.duration_s
        moved = round(share * self.width()) != round(self._share * self.width())
        if moved or not np.array_equal(snapshot.marks, self._marks):
            self._marks, self._share = snapshot.marks, share
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, height = self.width(), self.height()
        edges = np.linspace(0, width, MARKS + 1)
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, 3, width, height - 6), colour(theme().line, 0.6))
            painter.fillRect(
                QRectF(0, 3, self._share * width, height - 6), colour(theme().accent, 0.25)
            )
            for top, marks in zip((height / 2 + 1, 5), self._marks, strict=True):
                for state in np.unique(marks[marks > 0]).tolist():
                    left, right = edges[:-1][marks == state], edges[1:][marks == state]
                    fill(
                        painter,
                        state_colour(state),
                        left,
                        top,
                        np.maximum(right, left + 1),
                        top + 6,
                    )
            painter.fillRect(QRectF(self._share * (width - 3), 0, 3, height), colour(theme().text))

            if self._dragged:
                start, stop = self._dragged
                painter.fillRect(
                    QRectF(start * width, 0, (stop - start) * width, height),
                    colour(theme().text, 0.35),
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._dragged = [event.position().x() / self.width()] * 2
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = min(max(event.position().x() / self.width(), 0), 1)
        if self._dragged:
            self._dragged[1] = share
            self.update()
        else:
            self.sought.emit(share * self.duration_s)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        ends, self._dragged = sorted(self._dragged), []
        if ends:
            self.spanned.emit(*(share * self.duration_s for share in ends))
        self.update()

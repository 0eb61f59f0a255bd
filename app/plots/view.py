"""The gestures that every plot shares."""

import math
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtWidgets import QGraphicsSceneWheelEvent

from .theme import Ink, ink_colour

Range = tuple[float, float]
ZOOM_PER_NOTCH = 1.25
PAN_PER_NOTCH = 0.1  # of the width
NOTCH = 120  # Qt's units of turning the wheel
MOST_MAGNIFIED = 200  # times its home, unless a view is given `spans`


class View(pg.ViewBox):
    """The wheel zooms about the pointer, a drag pans, a click picks and a double click resets.

    A drag with Shift selects a stretch. One with Ctrl, or with the right button, measures. A
    sideways wheel, or the wheel with Shift, pans. Only x moves, unless `setMouseEnabled` frees y
    too. The range never follows the data: give it with `set_range` or `set_home`.
    """

    moved = Signal()  # by the user
    reset = Signal()
    hovered = Signal(object)  # a QPointF in data coordinates, or None
    picked = Signal(QPointF)
    dragged = Signal(QPointF)  # where the pointer has got to, in a view that cannot move
    selected = Signal(float, float, bool)  # the lower x, the higher, and whether the drag is over
    measured = Signal(QPointF, QPointF, bool)  # from, to, and whether the drag is over

    def __init__(self, ground: Ink | None = "window") -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.spans: Range | None = None  # the least and the most of x that the wheel may show
        self.at_home = True
        self._home: tuple[Range, Range] | None = None
        self._ground = ground
        self._dragged_from = QRectF()
        self._modifiers = Qt.KeyboardModifier.NoModifier
        self.disableAutoRange()
        self.setMouseEnabled(x=True, y=False)
        self.restyle()

    @property
    def x_range(self) -> Range:
        low, high = self.viewRange()[0]
        return low, high

    @property
    def x_per_pixel(self) -> float:
        low, high = self.x_range
        return (high - low) / max(self.width(), 1)

    def set_range(self, x: Range | None = None, y: Range | None = None) -> None:
        self.setRange(xRange=x, yRange=y, padding=0, disableAutoRange=False)
        self.updateMatrix()  # left until painting, it would cause a second painting

    def set_home(self, x: Range, y: Range) -> None:
        """The range that a double click returns to. It is shown unless the user has moved away."""
        if (x, y) != self._home:
            self._home = x, y
            if self.at_home:
                self.set_range(x, y)

    def go_home(self) -> None:
        self.at_home = True
        if self._home:
            self.set_range(*self._home)
        self.reset.emit()

    def zoom(self, factor: float, about: QPointF) -> None:
        """Multiply the range by `factor`, as far as the limits allow. That point stays still."""
        box = self.viewRect()
        least, most = self._span_limits()
        factor = min(max(factor, min(least / box.width(), 1)), max(most / box.width(), 1))
        corner = about + (box.topLeft() - about) * factor
        self._move(QRectF(corner, box.size() * factor))

    def restyle(self) -> None:
        self.setBackgroundColor(None if self._ground is None else ink_colour(self._ground))

    def wheelEvent(self, event: QGraphicsSceneWheelEvent, axis: int | None = None) -> None:
        if not any(self.mouseEnabled()):
            event.ignore()
            return
        event.accept()
        notches = event.delta() / NOTCH
        sideways = event.orientation() == Qt.Orientation.Horizontal
        if sideways or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            box = self.viewRect()
            self._move(box.translated(-notches * PAN_PER_NOTCH * box.width(), 0))
        else:
            self.zoom(ZOOM_PER_NOTCH**-notches, self.mapSceneToView(event.scenePos()))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        if event.isStart():
            self._dragged_from = self.viewRect()
            self._modifiers = event.modifiers()
        start = self.mapSceneToView(event.buttonDownScenePos())
        stop = self.mapSceneToView(event.scenePos())
        right_button = event.button() == Qt.MouseButton.RightButton
        if self._modifiers & Qt.KeyboardModifier.ShiftModifier:
            self.selected.emit(*sorted([start.x(), stop.x()]), event.isFinish())
        elif right_button or self._modifiers & Qt.KeyboardModifier.ControlModifier:
            self.measured.emit(start, stop, event.isFinish())
        elif any(self.mouseEnabled()):
            self._move(self._dragged_from.translated(start - stop))
        else:
            self.dragged.emit(stop)

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            if event.double():
                self.go_home()
            else:
                self.picked.emit(self.mapSceneToView(event.scenePos()))

    def hoverEvent(self, event: Any) -> None:
        self.hovered.emit(None if event.isExit() else self.mapSceneToView(event.scenePos()))

    def _span_limits(self) -> Range:
        if self.spans:
            return self.spans
        if not self._home:
            return 0, math.inf
        low, high = self._home[0]
        return (high - low) / MOST_MAGNIFIED, (high - low) * 4

    def _move(self, box: QRectF) -> None:
        self.at_home = False
        y_is_free = self.mouseEnabled()[1]
        self.set_range((box.left(), box.right()), (box.top(), box.bottom()) if y_is_free else None)
        self.moved.emit()

"""The plots that share the time axis and its cursor."""

from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QLineF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QMouseEvent,
    QPainter,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)

from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .backdrop import Backdrop
from .theme import colour, theme

GUTTER, MARGIN = 124, 8  # pixels to the left and right of the time axis


class Layer(pg.GraphicsObject):
    """Lets a plot paint in pixels, under or over its curves."""

    def __init__(self, plot: "TimePlot", draw: Callable[[QPainter], None], depth: int) -> None:
        super().__init__()
        self._plot, self._draw = plot, draw
        self.setZValue(depth)

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, 16384, 16384)

    def paint(self, painter: QPainter, *_: Any) -> None:
        if self._plot.snapshot:
            painter.save()
            painter.setFont(self._plot.font())
            self._draw(painter)
            painter.restore()


class TimePlot(pg.GraphicsView):
    """Shows a snapshot's span of time. Subclasses paint `_under` and `_over` their curves."""

    hovered = Signal(object)  # seconds, or None
    picked = Signal(float)
    zoomed = Signal(bool)  # in, or out
    spanned = Signal(float, float)  # by dragging with Shift
    snapshot: Snapshot | None = None
    _anchor_s: float | None = None

    def __init__(self, profile: Profile, info: SourceInfo) -> None:
        super().__init__(background=None)
        self.profile, self.info = profile, info
        self._backdrop = Backdrop()
        self.cursor_s: float | None = None
        self.selected_s: float | None = None
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.scene().setItemIndexMethod(self.scene().ItemIndexMethod.NoIndex)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        # Kept here because a scene does not keep its Python items alive.
        self._layers = [
            Layer(self, self._under, -1),
            Layer(self, self._over, 1),
            Layer(self, self._cursors, 2),
        ]
        for layer in self._layers:
            self.addItem(layer)

    def display(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.viewport().update()

    def mark(self, cursor_s: float | None, selected_s: float | None) -> None:
        self.cursor_s, self.selected_s = cursor_s, selected_s
        self.viewport().update()

    @property
    def area(self) -> QRectF:
        """The pixels that the time axis spans."""
        return QRectF(GUTTER, 0, max(self.width() - GUTTER - MARGIN, 1), self.height())

    def x_of(self, time_s: Any) -> Any:
        assert self.snapshot
        area = self.area
        return (
            area.right() + (time_s - self.snapshot.position_s) * area.width() / self.snapshot.span_s
        )

    def time_transform(self, pixels_per_unit: float, zero_y: float) -> QTransform:
        """From (seconds before now, value) to pixels."""
        assert self.snapshot
        area = self.area
        per_second = area.width() / self.snapshot.span_s
        return QTransform(per_second, 0, 0, -pixels_per_unit, area.right(), zero_y)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.snapshot:
            self.display(self.snapshot)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.hovered.emit(self._time_at(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (at := self._time_at(event)) is not None:
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self._anchor_s = self.cursor_s = at
            else:
                self.picked.emit(at)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        start_s, stop_s, self._anchor_s = self._anchor_s, self._time_at(event), None
        if start_s is not None and stop_s is not None:
            self.spanned.emit(min(start_s, stop_s), max(start_s, stop_s))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if steps := event.angleDelta().y():
            self.zoomed.emit(steps > 0)

    def _time_at(self, event: QMouseEvent) -> float | None:
        if not self.snapshot or not self.area.contains(event.position()):
            return None
        share = (self.area.right() - event.position().x()) / self.area.width()
        return self.snapshot.position_s - share * self.snapshot.span_s

    def _under(self, painter: QPainter) -> None:
        raise NotImplementedError

    def _over(self, painter: QPainter) -> None:
        """Nothing, unless a subclass has curves to label."""

    def _cursors(self, painter: QPainter) -> None:
        painter.setClipRect(self.area)
        if self._anchor_s is not None and self.cursor_s is not None:
            left, right = self.x_of(self._anchor_s), self.x_of(self.cursor_s)
            painter.fillRect(
                QRectF(left, 0, right - left, self.height()), colour(theme().text, 0.25)
            )
        for time_s, shade in ((self.selected_s, theme().text), (self.cursor_s, theme().muted)):
            if time_s is not None:
                painter.setPen(colour(shade, 0.8))
                painter.drawLine(QLineF(x := self.x_of(time_s), 0, x, self.height()))

"""The whole recording, which zooms down to one beat."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent

from beliefscope.app.plots.backdrop import Backdrop
from beliefscope.app.plots.drawing import pen, stroke
from beliefscope.app.plots.theme import colour, theme

from .focus import Focus, View
from .strips import Stretch
from .trends import frame, plot_area, rate_area

NARROWEST_S, SIGNAL_S = 1.2, 45  # below the latter, the ECG itself takes the rate's place
ZOOM = 0.997  # for each unit of the wheel, which has 120 to a notch


class Overview(View):
    def __init__(self, focus: Focus) -> None:
        super().__init__(focus)
        self.start_s, self.span_s = 0.0, focus.info.duration_s
        self._backdrop = Backdrop()
        self._stretch: Stretch | None = None
        self._pressed_s = 0.0
        self.setMinimumHeight(135)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Overview")
        self.setToolTip(
            "Click or drag to go there, and turn the wheel to zoom. Double-click shows it all."
        )
        focus.moved.connect(self._follow)

    def zoom(self, factor: float, about_s: float) -> None:
        duration_s = self.focus.info.duration_s
        span_s = min(max(self.span_s * factor, NARROWEST_S), duration_s)
        self._set(about_s - (about_s - self.start_s) * span_s / self.span_s, span_s)

    def paintEvent(self, event: QPaintEvent) -> None:
        focus, area = self.focus, plot_area(self._box)
        with QPainter(self) as painter:
            self._backdrop.paint(
                self,
                painter,
                self._lanes,
                self.start_s,
                self.span_s,
                focus.trends,
                id(self._stretch),
            )
            painter.setClipRect(area)
            if focus.span:
                left, right = map(self._x_of, focus.span)
                painter.fillRect(
                    QRectF(left, area.top(), right - left, area.height()),
                    colour(theme().accent, 0.25),
                )
            painter.fillRect(
                QRectF(self._x_of(focus.middle_s) - 1, area.top(), 2, area.height()),
                colour(theme().text),
            )

    def wheelEvent(self, event: QWheelEvent) -> None:
        turned = event.angleDelta()
        self.zoom(ZOOM ** turned.y(), self._time_at(event.position().x()))
        self._set(self.start_s - turned.x() / 1200 * self.span_s, self.span_s)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_s = self._time_at(event.position().x())
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        time_s = self._time_at(event.position().x())
        selecting = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        span = (min(time_s, self._pressed_s), max(time_s, self._pressed_s)) if selecting else None
        self.focus.go(time_s, 1, span)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom(np.inf, self.start_s)

    @property
    def _box(self) -> QRectF:
        return QRectF(self.rect()).adjusted(0, 6, 0, 0)

    def _x_of(self, time_s: float) -> float:
        area = plot_area(self._box)
        return area.left() + (time_s - self.start_s) / self.span_s * area.width()

    def _time_at(self, x: float) -> float:
        area = plot_area(self._box)
        return self.start_s + min(max((x - area.left()) / area.width(), 0), 1) * self.span_s

    def _set(self, start_s: float, span_s: float) -> None:
        self.start_s, self.span_s = (
            min(max(start_s, 0), self.focus.info.duration_s - span_s),
            span_s,
        )
        stop_s = self.start_s + span_s
        if span_s < 2 * SIGNAL_S and not (
            self._stretch and self._stretch.covers(self.start_s, stop_s)
        ):
            self.focus.reader.ask(
                self._take, partial(Stretch.read, start_s=self.start_s - 20, stop_s=stop_s + 20)
            )
        self.update()

    def _take(self, stretch: Stretch) -> None:
        self._stretch = stretch
        self.update()

    def _follow(self) -> None:
        if not self.start_s - 1 <= self.focus.middle_s <= self.start_s + self.span_s + 1:
            self._set(self.focus.middle_s - self.span_s / 2, self.span_s)

    def _lanes(self, painter: QPainter) -> None:
        box, start_s, stop_s = self._box, self.start_s, self.start_s + self.span_s
        close = self.span_s < SIGNAL_S and self._stretch
        frame(
            painter, box, start_s, stop_s, self.focus.wall, theme(), "ECG" if close else "Rate, bpm"
        )
        if trends := self.focus.trends:
            trends.paint(painter, box, start_s, stop_s, theme(), rate=not close)
        if close and self._stretch:
            chart = rate_area(box)
            time_s, mv = self._stretch.lead(0, start_s, stop_s, chart.width())
            if np.isfinite(mv).any():
                share = (mv - np.nanmin(mv)) / max(np.nanmax(mv) - np.nanmin(mv), 0.3)
                painter.setClipRect(chart)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                y = chart.bottom() - 2 - share * (chart.height() - 4)
                stroke(painter, self._x_of(time_s), y, pen(colour(theme().text)))  # type: ignore[arg-type]

"""The strip under review: all leads, the selection, and calipers."""

from functools import partial

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent

from beliefscope.app.plots.drawing import CENTRE, RIGHT, write
from beliefscope.app.plots.theme import colour, theme

from .focus import Focus, View
from .strips import LABELS, MM, PULSE_MM, Stretch, Strip, fitting_gain

SPEEDS = (6.25, 12.5, 25, 50, 100)  # mm/s
FOOT, LEAD_PIXELS = 18, 57


class StripView(View):
    """A drag measures, and with Shift it selects."""

    def __init__(self, focus: Focus) -> None:
        super().__init__(focus)
        self.speed, self._gain = 25.0, 10.0
        self.stretch: Stretch | None = None
        self.calipers: tuple[QPointF, QPointF] | None = None  # (seconds, pixels)
        self._pressed = QPointF()
        self.setMinimumHeight(LABELS + FOOT + max(LEAD_PIXELS * focus.info.frame_shape[0], 110))
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Strip")

    @property
    def strip(self) -> Strip:
        span_s = (self.width() / MM - PULSE_MM) / self.speed
        start_s = max(min(self.focus.middle_s - span_s / 2, self.focus.info.duration_s - span_s), 0)
        return Strip(
            QRectF(0, 0, self.width(), self.height() - FOOT), start_s, self.speed, self._gain
        )

    @property
    def measurement(self) -> str:
        if not self.calipers:
            return ""
        apart = self.calipers[1] - self.calipers[0]
        rate = f"  ({60 / abs(apart.x()):.0f} bpm)" if abs(apart.x()) > 0.15 else ""
        return f"{1000 * abs(apart.x()):.0f} ms{rate},  {abs(apart.y()) / (self._gain * MM):.2f} mV"

    def turn(self, pages: float) -> None:
        strip = self.strip
        self.focus.go(strip.start_s + (0.5 + pages) * (strip.stop_s - strip.start_s), 1)

    def shift_speed(self, by: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + by, 0), len(SPEEDS) - 1)]
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._read()
        strip, focus, shades = self.strip, self.focus, theme()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour(shades.panel))
            strip.paint(painter, self.stretch, shades)
            if findings := focus.findings:
                for start_s, stop_s in findings.edits.artefacts:
                    self._shade(painter, strip, start_s, stop_s, shades.muted)
                strip.label(painter, findings.beats, shades)
            reach_s = 0.004 if focus.row is None else 0.11
            self._shade(
                painter,
                strip,
                *(focus.span or (focus.cursor_s - reach_s, focus.cursor_s + reach_s)),
                shades.accent,
            )
            self._foot(painter, strip)
            self._calipers(painter, strip)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turned, strip = event.angleDelta(), self.strip
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.shift_speed(1 if turned.y() > 0 else -1)
        else:
            self.focus.scroll(
                (strip.start_s + strip.stop_s) / 2 - (turned.x() + turned.y()) / (self.speed * MM)
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, self.calipers = self._point(event), None
        self.focus.go(self._pressed.x(), 0.15, centre=False)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start_s, point = self._pressed.x(), self._point(event)
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.focus.go(
                start_s, span=(min(start_s, point.x()), max(start_s, point.x())), centre=False
            )
        elif abs(point.x() - start_s) * self.speed * MM + abs(point.y() - self._pressed.y()) > 4:
            self.calipers = self._pressed, point
            self.update()

    def _point(self, event: QMouseEvent) -> QPointF:
        return QPointF(self.strip.time_at(event.position().x()), event.position().y())

    def _read(self) -> None:
        """A screen to each side is read ahead, so that scrolling never waits."""
        start_s, stop_s = self.strip.start_s, self.strip.stop_s
        span_s = stop_s - start_s
        if not (self.stretch and self.stretch.covers(start_s - span_s / 4, stop_s + span_s / 4)):
            self.focus.reader.ask(
                self._take, partial(Stretch.read, start_s=start_s - span_s, stop_s=stop_s + span_s)
            )

    def _take(self, stretch: Stretch) -> None:
        self.stretch = stretch
        self._gain = fitting_gain(
            stretch, (self.height() - LABELS - FOOT) / MM / stretch.samples.shape[1]
        )
        self.update()

    def _shade(
        self, painter: QPainter, strip: Strip, start_s: float, stop_s: float, shade: str
    ) -> None:
        left, right = max(strip.x_of(start_s), 0), min(strip.x_of(stop_s), self.width())
        if right > left:
            painter.fillRect(
                QRectF(left, 0, max(right - left, 2), strip.box.height()),
                colour(shade, 0.22 if right - left > 3 else 1),
            )

    def _foot(self, painter: QPainter, strip: Strip) -> None:
        top, scales = strip.box.bottom(), f"{strip.speed:g} mm/s, {strip.gain:g} mm/mV, unfiltered "
        write(
            painter,
            QRectF(0, top, self.width(), FOOT),
            scales,
            theme().muted,
            RIGHT,
        )
        for time_s, text in self.focus.wall.ticks(strip.start_s, strip.stop_s, self.width() / 140):
            if (x := strip.x_of(time_s)) < self.width() - 260:
                write(painter, QRectF(x - 60, top, 120, FOOT), text, theme().muted, CENTRE)

    def _calipers(self, painter: QPainter, strip: Strip) -> None:
        """Faint lines march the interval on, to show whether a rhythm keeps to it."""
        if not self.calipers:
            return
        (left, top), (right, bottom) = ((strip.x_of(p.x()), p.y()) for p in self.calipers)
        if max(left, right) < 0 or min(left, right) > self.width():
            return
        for step in range(-40, 42) if abs(right - left) > 20 else (0, 1):
            painter.setPen(colour(theme().warning, 1 if step in (0, 1) else 0.3))
            painter.drawLine(
                QLineF(x := left + step * (right - left), LABELS, x, strip.box.bottom())
            )
        painter.setPen(colour(theme().warning))
        painter.drawLines([QLineF(left, y, right, y) for y in (top, bottom)])
        width = self.fontMetrics().horizontalAdvance(self.measurement) + 30
        box = QRectF(
            min(max((left + right - width) / 2, 0), self.width() - width), LABELS + 2, width, 18
        )
        painter.fillRect(box, colour(theme().warning))
        write(painter, box, self.measurement, theme().window, CENTRE, bold=True)

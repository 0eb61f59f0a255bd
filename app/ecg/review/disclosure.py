"""Full disclosure: a page of one lead, half a minute to the line, with ectopic beats in colour."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox

from beliefscope.app.ecg.paper import level
from beliefscope.app.plots.backdrop import Backdrop
from beliefscope.app.plots.drawing import RIGHT, pen, stroke, write
from beliefscope.app.plots.theme import colour, state_colour, theme

from .focus import Focus, View
from .strips import Stretch

LINE_S, ROW, TOP, LEFT = 30, 30, 28, 100


class Disclosure(View):
    opened = Signal()  # the reviewer wants the strip of the chosen beat

    def __init__(self, focus: Focus) -> None:
        super().__init__(focus)
        self.stretch: Stretch | None = None
        self._backdrop = Backdrop()
        self.lead = QComboBox(self)
        self.lead.addItems(focus.info.channel.split(", "))
        self.lead.setAccessibleName("Lead")
        self.lead.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.lead.move(6, 2)
        self.lead.currentIndexChanged.connect(lambda: self.update())
        self.setAccessibleName("Full disclosure")

    @property
    def page(self) -> tuple[float, float]:
        span_s = LINE_S * max((self.height() - TOP) // ROW, 1)
        start_s = min(self.focus.middle_s, self.focus.info.duration_s - 0.01) // span_s * span_s
        return start_s, start_s + span_s

    def turn(self, pages: float) -> None:
        self.focus.go(self.focus.middle_s + pages * (self.page[1] - self.page[0]), 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        start_s, stop_s = self.page
        if not (self.stretch and self.stretch.covers(start_s, stop_s)):
            self.focus.reader.ask(self._take, partial(Stretch.read, start_s=start_s, stop_s=stop_s))
        with QPainter(self) as painter:
            self._backdrop.paint(
                self,
                painter,
                self._lines,
                start_s,
                id(self.stretch),
                self.focus.trends,
                self.lead.currentIndex(),
            )
            line, second = divmod(self.focus.cursor_s - start_s, LINE_S)
            painter.fillRect(
                QRectF(LEFT + second * self._scale - 8, TOP + line * ROW, 16, ROW),
                colour(theme().accent, 0.35),
            )

    def wheelEvent(self, event: QWheelEvent) -> None:
        if turned := event.angleDelta().y():
            self.turn(-1 if turned > 0 else 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        line, second = (
            max(event.position().y() - TOP, 0) // ROW,
            max(event.position().x() - LEFT, 0) / self._scale,
        )
        self.focus.go(min(self.page[0] + line * LINE_S + second, self.page[1] - 0.5), 0.5)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.opened.emit()

    @property
    def _scale(self) -> float:
        return (self.width() - LEFT - 8) / LINE_S

    def _take(self, stretch: Stretch) -> None:
        self.stretch = stretch
        self.update()

    def _lines(self, painter: QPainter) -> None:
        hint = "30 s to a line. Double-click a beat for its strip; PgUp and PgDown turn the page. "
        write(
            painter,
            QRectF(0, 0, self.width(), TOP),
            hint,
            theme().muted,
            RIGHT,
        )
        if not (stretch := self.stretch):
            return
        painter.setClipRect(QRectF(0, TOP - 4, self.width(), self.height()))
        per_mv, findings = 1.1 * ROW / max(stretch.swing, 0.5), self.focus.findings
        stop_s = min(self.page[1], self.focus.info.duration_s)
        for line, start_s in enumerate(np.arange(self.page[0], stop_s, LINE_S)):
            top = TOP + line * ROW
            write(
                painter,
                QRectF(0, top, LEFT - 8, ROW),
                self.focus.wall.at(start_s),
                theme().muted,
                RIGHT,
            )
            time_s, mv = stretch.lead(
                self.lead.currentIndex(), start_s, start_s + LINE_S, self.width()
            )
            x, y = (
                LEFT + (time_s - start_s) * self._scale,
                top + 0.6 * ROW - (mv - level(mv)) * per_mv,
            )
            stroke(painter, x, y, pen(colour(theme().text, 0.75)))
            if findings:
                beats = findings.beats.between(start_s, start_s + LINE_S)
                for at_s, state in zip(
                    beats.time_s[beats.state != 0],
                    beats.state[beats.state != 0].tolist(),
                    strict=True,
                ):
                    shade = state_colour(state, 0.35) if state >= 0 else colour(theme().muted, 0.3)
                    painter.fillRect(
                        QRectF(
                            LEFT + (at_s - start_s - 0.15) * self._scale,
                            top + 1,
                            0.35 * self._scale,
                            ROW - 2,
                        ),
                        shade,
                    )

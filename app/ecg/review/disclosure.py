"""Full disclosure: a page of one lead, half a minute to the line, with ectopic beats in colour."""

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QShowEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox

from beliefscope.app.ecg.paper import level
from beliefscope.app.plots.canvas import MARGIN, Axis, Canvas, Plot
from beliefscope.app.plots.items import Bars, Curve
from beliefscope.app.plots.text import Texts
from beliefscope.core.ecg.classes import STATES, N

from .focus import Focus
from .stretch import ReadAhead

LINE_S = 30
LINE_PIXELS = 30  # at least
BASELINE = 0.6  # of the way down a line
REACH_S = 0.18  # to each side of a beat is shaded
HINT = "Double-click a beat for its strip. PgUp, PgDown or Shift and the wheel turn the page."


class Disclosure(Canvas):
    """Its x is seconds along a line, and its y counts lines from the top."""

    opened = Signal()  # the reviewer wants the strip of the chosen beat

    def __init__(self, focus: Focus) -> None:
        super().__init__()
        self.focus = focus
        self.signal = ReadAhead(focus, self._draw)
        self._drawn: tuple[float, float] | None = None
        self.plot = self.add_plot(Plot("", Axis("bottom", "s"), ground="paper"))
        self.ci.setContentsMargins(0, 8, MARGIN, 0)
        self.plot.note.set(HINT)
        self.trace = self.plot.add(Curve(opacity=0.75))
        states = [state for state in range(-1, len(STATES)) if state != N]
        self.beats = {state: self.plot.add(Bars(state, 0.35)) for state in states}
        self.chosen = self.plot.add(Bars("accent", 0.35))
        self.note = self.plot.add(Texts())
        self.lead = QComboBox(self)
        self.lead.addItems(focus.info.channel.split(", "))
        self.lead.setAccessibleName("Lead")
        self.lead.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.lead.move(6, 2)

        view = self.plot.view
        view.invertY()
        view.spans = 1, LINE_S
        view.setLimits(xMin=0, xMax=LINE_S)
        view.set_range((0, LINE_S))
        view.picked.connect(self._pick)
        view.reset.connect(lambda: view.set_range((0, LINE_S)))
        view.reset.connect(self.opened)
        for signal in (view.sigXRangeChanged, view.sigResized, self.lead.currentIndexChanged):
            signal.connect(self._draw)
        focus.found.connect(self._draw)
        focus.moved.connect(self._follow)
        self.setAccessibleName("Full disclosure")

    @property
    def page(self) -> tuple[float, float]:
        span_s = LINE_S * max(self.plot.view.height() // LINE_PIXELS, 1)
        start_s = min(self.focus.middle_s, self.focus.info.duration_s - 0.01) // span_s * span_s
        return start_s, start_s + span_s

    def turn(self, pages: float) -> None:
        start_s, stop_s = self.page
        self.focus.go(self.focus.middle_s + pages * (stop_s - start_s), 1)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._draw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """With Shift the wheel moves through time, as it does in any plot."""
        turned = event.angleDelta().y()
        if turned and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.turn(-1 if turned > 0 else 1)
        else:
            super().wheelEvent(event)

    def _pick(self, point: QPointF) -> None:
        start_s, stop_s = self.page
        time_s = start_s + int(point.y()) * LINE_S + point.x()
        self.focus.go(min(time_s, stop_s - 0.5), 0.5)

    def _follow(self) -> None:
        if self.page != self._drawn:
            self._draw()
        elif self.isVisible():
            self._shade(self.chosen, np.array([self.focus.cursor_s]), 1.5 * REACH_S)

    def _draw(self) -> None:
        if not self.isVisible():
            return
        self._drawn = self.page
        start_s, stop_s = self.page
        lines = (stop_s - start_s) / LINE_S
        self.signal.want(start_s, stop_s)
        starts_s = np.arange(start_s, min(stop_s, self.focus.info.duration_s), LINE_S).tolist()
        clock = [(line + 0.5, self.focus.wall.at(at_s)) for line, at_s in enumerate(starts_s)]
        self.plot.left.setTicks([clock])
        self.plot.view.set_range(y=(0, lines))
        self.note.set(sum(self.plot.view.x_range) / 2, lines / 2, self.signal.notes)
        self._show_trace(starts_s)
        if findings := self.focus.findings:
            beats = findings.beats.between(start_s, stop_s)
            for state, bars in self.beats.items():
                self._shade(bars, beats.time_s[beats.state == state], REACH_S)
        self._follow()

    def _show_trace(self, starts_s: list[float]) -> None:
        stretch = self.signal.stretch
        view = self.plot.view
        left, right = view.x_range
        lines_per_mv = 1.1 / max(stretch.swing, 0.5)
        x, y = [], []
        for line, at_s in enumerate(starts_s):
            lead = self.lead.currentIndex()
            time_s, mv = stretch.lead(lead, at_s + left, at_s + right, view.width())
            x.append(np.append(time_s - at_s, np.nan))
            y.append(np.append(line + BASELINE - (mv - level(mv)) * lines_per_mv, np.nan))
        self.trace.set(np.concatenate(x), np.concatenate(y), antialias=False)

    def _shade(self, bars: Bars, time_s: np.ndarray, reach_s: float) -> None:
        line, second = np.divmod(time_s - self.page[0], LINE_S)
        bars.set(second - reach_s, second + reach_s, line + 0.03, line + 0.97)

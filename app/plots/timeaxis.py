"""Plots over time, and the link that keeps them on one stretch with one cursor."""

import math
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QPointF, Qt, Signal, SignalInstance
from PySide6.QtGui import QPainter

from beliefscope.app.formats import moment

from .canvas import Axis, Canvas, Plot
from .items import Line, Region, ink_pen
from .text import text_picture
from .theme import theme
from .view import Range, View

# From a stretch's start and stop, and the most ticks that fit, to each tick's time and text.
Ticker = Callable[[float, float, float], list[tuple[float, str]]]
TICK = 4  # pixels
OVERHANG = 8
CLOCK_STEPS_S = (15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400)


def elapsed_ticks(start_s: float, stop_s: float, most: float) -> list[tuple[float, str]]:
    """Round times since the recording began."""
    least = (stop_s - start_s) / max(most, 1)
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(decade * times for times in (1, 2, 5, 10) if decade * times >= least)
    if least > 10:
        step = next((each for each in CLOCK_STEPS_S if each >= least), step)
    numbers = range(math.ceil(max(start_s, 0) / step), math.floor(stop_s / step) + 1)
    return [(number * step, moment(number * step, step)) for number in numbers]


class TimeAxis(Axis):
    """Its `ticker` may be replaced, as by one that gives the time of day."""

    def __init__(self, ticker: Ticker = elapsed_ticks, pixels_per_tick: int = 90) -> None:
        super().__init__("bottom")
        self.ticker = ticker
        self.pixels_per_tick = pixels_per_tick
        self.setStyle(hideOverlappingLabels=OVERHANG)

    def paint(self, painter: QPainter, *_: Any) -> None:
        """From pictures of the texts. AxisItem would lay them out afresh on every frame."""
        start_s, stop_s = self.range
        width = self.size().width()
        if stop_s <= start_s:
            return
        style = False, False, theme(), painter.device().devicePixelRatio()
        painter.setPen(ink_pen("muted"))
        for time_s, text in self.ticker(start_s, stop_s, width / self.pixels_per_tick):
            x = round((time_s - start_s) / (stop_s - start_s) * width)
            painter.drawLine(x, 0, x, TICK)
            picture, room, _height = text_picture(text, self.ink, *style)
            if room / 2 - OVERHANG <= x <= width + OVERHANG - room / 2:
                painter.drawPixmap(x - room // 2, TICK + 1, picture)


class TimeLink(QObject):
    """One stretch of time, one cursor and one selection for any number of plots.

    A gesture in one plot moves them all at once, and `moved` then asks the owner for the data. The
    owner moves them with `show`, which emits nothing.
    """

    moved = Signal(float, float)  # the start and stop that the user has panned or zoomed to
    reset = Signal()  # by a double click
    hovered = Signal(object)  # seconds, or None
    picked = Signal(float)
    spanned = Signal(float, float)  # by dragging with Shift

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.range: Range = (0.0, 1.0)
        self.cursor_s: float | None = None
        self._spans: Range | None = None
        self._ends: tuple[float | None, float | None] = (None, None)
        self._marks: dict[View, tuple[Line, Line, Region]] = {}

    def add(self, *canvases: Canvas) -> None:
        """Link all their plots that are not linked yet."""
        for canvas in canvases:
            for plot in canvas.plots:
                if plot.view not in self._marks:
                    self.add_plot(plot)

    def add_plot(self, plot: Plot) -> None:
        view = plot.view
        marks = Line("muted", 0.8), Line("text", 0.8), Region("accent")
        for mark in marks:
            plot.add(mark).setZValue(10)
        self._marks[view] = marks
        self._limit(view)
        view.set_range(self.range)
        view.setCursor(Qt.CursorShape.PointingHandCursor)
        gestures: list[tuple[SignalInstance, object]] = [
            (view.moved, self._follow),
            (view.reset, self.reset),
            (view.hovered, self._hover),
            (view.picked, self._pick),
            (view.selected, self._select),
        ]
        for signal, slot in gestures:
            signal.connect(slot)

    def set_limits(
        self, spans: Range, first_s: float | None = None, last_s: float | None = None
    ) -> None:
        """The least and the most that the user can zoom to, and how far they can pan."""
        self._spans = spans
        self._ends = first_s, last_s
        for view in self._marks:
            self._limit(view)

    def show(self, start_s: float, stop_s: float) -> None:
        self.range = start_s, stop_s
        for view in self._marks:
            if view.x_range != self.range:
                view.set_range(self.range)

    def mark(self, time_s: float | None) -> None:
        """A line at the chosen moment."""
        for _, line, _ in self._marks.values():
            line.set(time_s)

    def shade(self, span: Range | None) -> None:
        """A shaded stretch. A drag with Shift shades its own, and clears it before `spanned`."""
        for _, _, region in self._marks.values():
            region.set(span)

    def _limit(self, view: View) -> None:
        view.spans = self._spans
        view.setLimits(xMin=self._ends[0], xMax=self._ends[1])

    def _follow(self) -> None:
        view = self.sender()
        assert isinstance(view, View)
        self.show(*view.x_range)
        self.moved.emit(*self.range)

    def _hover(self, point: QPointF | None) -> None:
        self.cursor_s = None if point is None else point.x()
        for cursor, _, _ in self._marks.values():
            cursor.set(self.cursor_s)
        self.hovered.emit(self.cursor_s)

    def _pick(self, point: QPointF) -> None:
        self.picked.emit(point.x())

    def _select(self, start_s: float, stop_s: float, finished: bool) -> None:
        self.shade(None if finished else (start_s, stop_s))
        if finished:
            self.spanned.emit(start_s, stop_s)

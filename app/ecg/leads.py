"""ECG leads on their paper grid, for the monitor and the review alike."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPixmap
from PySide6.QtWidgets import QGraphicsPathItem

from beliefscope.app.plots.canvas import GUTTER, INDENT, Axis, Plot
from beliefscope.app.plots.items import Bars, Curve, ink_pen, joined
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.text import Caption, Texts
from beliefscope.app.plots.theme import ink_colour, theme
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.spans import runs_of

from .paper import extremes

SPEEDS = (100, 50, 25, 12.5, 5, 2.5, 1, 0.5, 0.1)  # mm/s, where a millimetre is one small square
USUAL_SPEED = 25
GAINS = (80, 40, 20, 10, 5, 2.5, 1, 0.25)  # mm/mV
USUAL_BEAT_MV = 1.5
PULSES_MV = (1, 0.5, 0.2, 0.1)
MM_PIXELS = 2.6, 10  # the least and the most for a small square
BOLD_MM = 5
THINNED_FROM = 5  # samples to a pixel


def paper_speed(pixels_per_second: float) -> float:
    """The usual speed while its squares are of a size to be seen, or else the nearest that is."""
    least, most = MM_PIXELS
    fastest = SPEEDS[0] if pixels_per_second / USUAL_SPEED > most else USUAL_SPEED
    fitting = (s for s in SPEEDS if s <= fastest and pixels_per_second / s >= least)
    return next(fitting, SPEEDS[-1])


class Paper(pg.GraphicsObject):
    """The 1 mm and 5 mm grid under a plot over seconds, with bold lines through its origin.

    It is ruled once for each size and theme, and then only moved.
    """

    def __init__(self) -> None:
        super().__init__()
        self._key: object = None
        self._sheet = QPixmap()
        self.setZValue(-10)

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_pixels = painter.transform()
        box = to_pixels.mapRect(self.boundingRect())
        mm = max(to_pixels.m11() / paper_speed(to_pixels.m11()), MM_PIXELS[0])
        square = BOLD_MM * mm
        ratio = painter.device().devicePixelRatio()
        key = round(mm, 4), math.ceil(box.width() + square), math.ceil(box.height() + square), ratio
        if (key, theme()) != self._key:
            self._key = key, theme()
            self._sheet = _ruled(*key)
        left = box.left() - (box.left() - to_pixels.dx()) % square
        top = box.top() - (box.top() - to_pixels.dy()) % square
        painter.resetTransform()
        painter.drawPixmap(QPointF(left, top), self._sheet)


def _ruled(mm: float, width: int, height: int, ratio: float) -> QPixmap:
    sheet = QPixmap(math.ceil(width * ratio), math.ceil(height * ratio))
    sheet.setDevicePixelRatio(ratio)
    sheet.fill(ink_colour("paper"))
    with QPainter(sheet) as painter:
        for pitch, ink in ((mm, "fine_grid"), (BOLD_MM * mm, "bold_grid")):
            painter.setPen(ink_pen(ink))
            painter.drawLines([QLineF(x, 0, x, height) for x in np.arange(0, width, pitch)])
            painter.drawLines([QLineF(0, y, width, y) for y in np.arange(0, height, pitch)])
    return sheet


class Leads(Panel):
    """The leads one below another, with their names, the scales and a calibration pulse.

    Link it with `TimeLink.add`, and add items of your own to `plot`. Its y is in millivolts, with
    0 at the top of the first lead and `headroom` pixels above that for Texts with an offset. A lead
    is drawn `shifts[lead]` lower than its values. Leads that would get less than `lead_pixels` of
    height are left out. The samples are fitted afresh, by `redraw`, after a zoom or a resize.
    """

    def __init__(
        self,
        info: SourceInfo,
        headroom: int = 20,
        lead_pixels: int = 85,
        bottom: Axis | None = None,
        gutter: int = GUTTER,
    ) -> None:
        super().__init__()
        self.info = info
        self.gain = 10.0
        self.shifts = np.zeros(1)
        self.antialias = True
        self.beat_mv = (
            USUAL_BEAT_MV  # the gain leaves room for this, with or without beats on screen
        )
        self._headroom = headroom
        self._lead_pixels = lead_pixels
        self._first_sample = 0
        self._samples = np.empty((0, 1))
        self._middles_mv = np.zeros(1)
        self._pixel_s = 0.0  # when last drawn
        self._legend: object = None

        self.plot = self.add_plot(Plot(bottom=bottom, gutter=gutter, ground=None))
        self.plot.add(Paper())
        self.gaps = self.plot.add(Bars("muted", 0.18))
        self.gap_words = self.plot.add(Texts())
        self.signal = self.plot.add(Curve())
        self.scales = Caption(self.plot)
        self.scales.place(INDENT, 3)
        self._pulse = QGraphicsPathItem(self.plot)
        self._pulse_text = Caption(self.plot, anchor=(0, 1))
        self.plot.left.ink = "text"
        self.restyle()
        self.plot.view.sigResized.connect(self.redraw)
        self.plot.view.sigXRangeChanged.connect(self._follow_zoom)
        self.setMinimumHeight(120)

    @property
    def speed(self) -> float:
        """In mm/s."""
        return paper_speed(1 / self.plot.view.x_per_pixel)

    @property
    def mm_pixels(self) -> float:
        """The side of a small square."""
        return 1 / (self.plot.view.x_per_pixel * self.speed)

    def show_samples(self, first_sample: int, samples: np.ndarray) -> None:
        """(N, leads) in millivolts. They may reach beyond the screen."""
        self._first_sample = first_sample
        self._samples = samples
        self.redraw()

    def redraw(self) -> None:
        view = self.plot.view
        height = view.height() - self._headroom
        if height < 1:
            return
        self._pixel_s = view.x_per_pixel
        rate_hz = self.info.rate_hz
        leads = self._samples.T[: max(int(height // self._lead_pixels), 1)]
        time_s = (self._first_sample + np.arange(leads.shape[1])) / rate_hz
        step = int(rate_hz * self._pixel_s / self.devicePixelRatio())
        traces = [extremes(time_s, lead, self._first_sample, step) for lead in leads]
        x = np.array([time_s for time_s, _ in traces])
        y = np.array([values for _, values in traces])

        self._fit(y, height / len(leads))
        pixel_mv = 1 / (self.gain * self.mm_pixels)
        rows_mv = (np.arange(len(leads)) + 0.5) * height / len(leads) * pixel_mv
        self.shifts = self._middles_mv + rows_mv
        self.signal.set(joined(x), joined(y - self.shifts[:, None]), self.antialias)

        legend = self.info, round(pixel_mv, 9), self.speed, height, len(leads), step >= THINNED_FROM
        if legend != self._legend:
            self._legend = legend
            view.set_range(y=(-height * pixel_mv, self._headroom * pixel_mv))
            self._describe(rows_mv, step >= THINNED_FROM)
        self._show_gaps(time_s)

    def restyle(self) -> None:
        super().restyle()
        self._pulse.setPen(ink_pen("muted"))

    def _follow_zoom(self) -> None:
        if not math.isclose(self.plot.view.x_per_pixel, self._pixel_s, rel_tol=1e-4):
            self.redraw()

    def _fit(self, leads: np.ndarray, row_pixels: float) -> None:
        """Change the gain or a lead's middle only when the trace no longer suits them."""
        middles = np.resize(self._middles_mv, len(leads))
        self._middles_mv = middles
        if not np.isfinite(leads).any():
            return
        low = np.nan_to_num(np.fmin.reduce(leads, axis=1))
        high = np.nan_to_num(np.fmax.reduce(leads, axis=1))
        room_mm = (row_pixels - 4) / self.mm_pixels
        swing_mv = max((high - low).max(), self.beat_mv, 0.5)
        suits = 0.4 < swing_mv * self.gain / room_mm < 1.15
        if not suits:
            self.gain = next((gain for gain in GAINS if swing_mv * gain < room_mm), GAINS[-1])
        strays = np.maximum(high - middles, middles - low) * self.gain > 0.6 * room_mm
        self._middles_mv = np.where(strays | (not suits), (low + high) / 2, middles)

    def _show_gaps(self, time_s: np.ndarray) -> None:
        first, last = runs_of(np.isnan(np.fmax.reduce(self._samples, axis=1)))
        left = time_s[first]
        right = time_s[last] + self._pixel_s
        bottom, top = self.plot.view.viewRange()[1]
        self.gaps.set(left, right, bottom, top)
        words = ["no signal"] * len(left)
        self.gap_words.set((left + right) / 2, bottom / 2, words, room=right - left)

    def _describe(self, rows_mv: np.ndarray, thinned: bool) -> None:
        """The leads' names, the scales, and the largest calibration pulse that fits."""
        names = self.info.channel.split(", ")
        metrics = self.fontMetrics()
        short = [metrics.elidedText(name, Qt.TextElideMode.ElideLeft, 46) for name in names]
        self.plot.left.setTicks([list(zip(-rows_mv, short, strict=False))])
        notes = [f"{self.speed:g} mm/s", f"{self.gain:g} mm/mV", "unfiltered"]
        if thinned:
            notes.append("peaks only")
        if len(names) > len(rows_mv):
            notes.append(f"{len(rows_mv)} of {len(names)}")
        self.scales.set("\n".join(notes))

        box = self.plot.view.geometry()
        foot = box.bottom() - 6
        mv_pixels = self.gain * self.mm_pixels
        room = foot - self.scales.boundingRect().height() - 12
        millivolts = next((mv for mv in PULSES_MV if mv * mv_pixels <= room), 0)
        top = foot - millivolts * mv_pixels
        pulse = QPainterPath(QPointF(INDENT, foot))
        for x, y in ((6, foot), (6, top), (24, top), (24, foot), (30, foot)):
            pulse.lineTo(INDENT + x, y)
        self._pulse.setPath(pulse if millivolts else QPainterPath())
        self._pulse_text.set(f"{millivolts:g} mV" if millivolts else "")
        self._pulse_text.place(INDENT + 34, foot + 2)

"""The whole recording, which zooms down to one beat."""

import numpy as np
from PySide6.QtCore import QPointF

from beliefscope.app.plots.canvas import INDENT, MARGIN, Canvas, Plot
from beliefscope.app.plots.items import CROSSED, Bars, Curve, Line
from beliefscope.app.plots.text import Caption
from beliefscope.app.plots.timeaxis import TimeAxis, TimeLink
from beliefscope.core.ecg.review.events import Events
from beliefscope.core.ecg.review.trends import Trends

from .chart import BARS, BIN, LANE, LANES, MARKS, bar_heights, on_rate_line
from .focus import Focus
from .stretch import ReadAhead

NARROWEST_S = 1.2
SIGNAL_S = 45  # on a shorter span, the ECG itself takes the rate's place
STEP_MV = 0.25  # its scale is rounded to this
BEYOND = 0.14  # of a scale, above and below it
PICK_S = 1  # a click this close to a beat selects it


class Overview(Canvas):
    """The rate above lanes of ectopy, rhythm, doubt and artefact. A line marks the strip."""

    def __init__(self, focus: Focus) -> None:
        super().__init__()
        self.focus = focus
        self.signal = ReadAhead(focus, self._draw)
        self._events: list[Events] = []  # for each of MARKS
        self.axis = TimeAxis(lambda *stretch: focus.wall.ticks(*stretch), 80)
        self.rate = self.add_plot(Plot(ground="paper"))
        self.lanes = self.add_plot(Plot(bottom=self.axis, ground="paper"))
        self.ci.setContentsMargins(0, 4, MARGIN, 0)
        self.ci.setSpacing(2)
        self.lanes.name_rows(LANES)
        self.lanes.fix_height(LANE * len(LANES))
        self.title = Caption(self.rate, "text")
        self.title.place(INDENT, 0)

        self.band = self.rate.add(Bars("accent", 0.35))
        self.mean = self.rate.add(Curve("accent"))
        self.ecg = self.rate.add(Curve())
        for lane in range(1, len(LANES)):
            self.lanes.add(Line("line", angle=0)).set(lane)
        self.bars = [self.lanes.add(Bars(ink, opacity)) for _, ink, opacity in BARS]
        self.marks = [
            (self.rate if lane < 0 else self.lanes).add(Bars(ink)) for _, lane, ink in MARKS
        ]
        self.unanalysed = [plot.add(Bars("muted", 0.3, CROSSED)) for plot in self.plots]
        self.markers = [plot.add(Line("text", width=2)) for plot in self.plots]

        self.link = TimeLink(self)
        self.link.add(self)
        duration_s = focus.info.duration_s
        self.link.set_limits((NARROWEST_S, duration_s), 0, duration_s)
        self.link.show(0, duration_s)
        self.link.moved.connect(self._draw)
        self.link.reset.connect(lambda: self._show(0, duration_s))
        self.link.picked.connect(lambda time_s: focus.go(time_s, PICK_S))
        self.link.spanned.connect(focus.select)
        for plot in self.plots:
            plot.view.measured.connect(lambda _, point: focus.go(point.x(), PICK_S))
        self.rate.view.sigResized.connect(self._draw)
        focus.found.connect(self._take_findings)
        focus.moved.connect(self._follow)
        self._follow()
        self.setMinimumHeight(146)
        self.setAccessibleName("Overview")
        self.setToolTip(
            "Click to go there, or drag with the right button. The wheel zooms, a drag pans, "
            "and a double click shows it all."
        )

    def zoom(self, steps: float) -> None:
        """About the strip. Each step halves the span."""
        self.rate.view.zoom(0.5**steps, QPointF(self.focus.middle_s, 0))

    def _show(self, start_s: float, stop_s: float) -> None:
        self.link.show(start_s, stop_s)
        self._draw()

    def _follow(self) -> None:
        middle_s = self.focus.middle_s
        start_s, stop_s = self.link.range
        if not start_s <= middle_s <= stop_s:
            span_s = stop_s - start_s
            start_s = min(max(middle_s - span_s / 2, 0), self.focus.info.duration_s - span_s)
            self._show(start_s, start_s + span_s)
        self.link.shade(self.focus.span)
        self._mark()

    def _mark(self) -> None:
        """To the nearest pixel, so that scrolling the strip seldom repaints this."""
        pixel_s = self.rate.view.x_per_pixel
        for marker in self.markers:
            marker.set(round(self.focus.middle_s / pixel_s) * pixel_s)

    def _take_findings(self) -> None:
        assert self.focus.findings
        self._events = [self.focus.findings.events.of(*kinds) for kinds, _, _ in MARKS]
        self.axis.setTicks(None)  # the start may have changed
        self._draw()

    def _draw(self) -> None:
        start_s, stop_s = self.link.range
        self._mark()
        if stop_s - start_s < 2 * SIGNAL_S:
            self.signal.want(start_s, stop_s, margin_s=20)
        close = stop_s - start_s < SIGNAL_S and self._show_ecg(start_s, stop_s)
        trends = self.focus.trends
        if not close:
            self.ecg.hide()
            self._scale("Rate", "bpm", *(trends.range_bpm if trends else (50, 100)))
        if trends:
            self._show_trends(trends, start_s, stop_s)
            self._show_events(start_s, stop_s)
        if close:
            self.band.hide()
            self.mean.hide()
        analysed_s = max(trends.findings.info.duration_s if trends else 0, start_s)
        for plot, bars in zip(self.plots, self.unanalysed, strict=True):
            left = [analysed_s] if analysed_s < stop_s else []
            bars.set(left, [stop_s], *plot.view.viewRange()[1])

    def _scale(self, title: str, unit: str, low: float, high: float) -> None:
        """The two values are written beside it, with room beyond them for their text."""
        self.title.set(title)
        room = (high - low) * BEYOND
        self.rate.view.set_range(y=(low - room, high + room))
        ticks = [(value, f"{value:g} {unit}".replace("-", "−")) for value in (low, high)]
        self.rate.left.setTicks([ticks])

    def _show_ecg(self, start_s: float, stop_s: float) -> bool:
        """Whether there is any to show."""
        time_s, mv = self.signal.stretch.lead(0, start_s, stop_s, self.rate.view.width())
        if not np.isfinite(mv).any():
            return False
        lowest = np.nanmin(mv) // STEP_MV * STEP_MV
        highest = (np.nanmax(mv) // STEP_MV + 1) * STEP_MV
        self._scale("ECG", "mV", float(lowest), float(highest))
        self.ecg.set(time_s, mv)
        return True

    def _show_trends(self, trends: Trends, start_s: float, stop_s: float) -> None:
        """Bins are fixed to the recording, so that they do not shimmer in a pan."""
        bin_s = BIN * self.rate.view.x_per_pixel
        edges_s = bin_s * np.arange(start_s // bin_s, stop_s // bin_s + 2)
        bins = trends.bins(edges_s)
        left = edges_s[:-1]
        right = edges_s[1:]
        known = np.isfinite(bins.lowest_bpm)
        self.band.set(left[known], right[known], bins.lowest_bpm[known], bins.highest_bpm[known])
        joined = on_rate_line(bins)
        self.mean.set(left[joined] + bin_s / 2, bins.mean_bpm[joined])
        for bars, (lane, _, _), height in zip(self.bars, BARS, bar_heights(bins), strict=True):
            some = height > 0
            bars.set(left[some], right[some], lane + 1 - height[some] / LANE, lane + 1)

    def _show_events(self, start_s: float, stop_s: float) -> None:
        view = self.rate.view
        low, high = view.viewRange()[1]
        for bars, (_, lane, _), events in zip(self.marks, MARKS, self._events, strict=True):
            shown = (events.stop_s >= start_s) & (events.time_s <= stop_s)
            left = events.time_s[shown].clip(min=start_s)
            right = events.stop_s[shown].clip(left + BIN * view.x_per_pixel, None)
            if lane < 0:
                bars.set(left, right, high - (high - low) * LANE / view.height(), high)
            else:
                bars.set(left, right.clip(max=stop_s), lane + 2 / LANE, lane + 1)

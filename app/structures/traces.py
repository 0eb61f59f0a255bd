"""Lanes of estimates over time: each with its band, against what was true or measured."""

from typing import NamedTuple

import numpy as np

from beliefscope.app.formats import percent
from beliefscope.app.plots.canvas import Plot
from beliefscope.app.plots.items import Band, Bars, Curve, Line
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.text import Texts
from beliefscope.app.plots.timeaxis import TimeAxis, TimeLink
from beliefscope.core.inference.tables import Flag
from beliefscope.core.spans import runs_of
from beliefscope.core.structures.scene import REACH, Scene
from beliefscope.core.structures.scores import coverage, nrmse

GUTTER = 52  # pixels
DOT = 2
HEADROOM = 1.2  # a new scale's top, over the trace's peak
FRAMES_PER_NOTE = 16  # while it plays, so that they can be read
ESTIMATE, FORECAST = 0, 2  # among the states' colours


class Lane(NamedTuple):
    title: str
    unit: str
    time_s: np.ndarray
    truth: np.ndarray  # or else the measurement
    mean: np.ndarray | None = None
    deviation: np.ndarray | None = None
    measured: np.ndarray | None = None  # as dots
    note: str = ""
    limits: tuple[float, float] | None = None  # by default it fits itself, about zero
    shade: int = ESTIMATE


def score_note(mean: np.ndarray, deviation: np.ndarray, truth: np.ndarray) -> str:
    error = nrmse(mean[:, None], truth[:, None])
    if np.isnan(error):
        return "no truth to compare with"
    held = coverage(mean, deviation, truth)
    return f"error {percent(error, 0)} of the RMS; the band holds {percent(held, 0)}"


class LanePlot(Plot):
    def __init__(self) -> None:
        super().__init__("", TimeAxis(pixels_per_tick=80), GUTTER)
        self.left.setStyle(hideOverlappingLabels=True)
        self.flagged = self.add(Bars("warning", 0.18))
        self.words = self.add(Texts("warning", anchor=(0.5, 0)))
        self.band = self.add(Band(ESTIMATE, 0.4))
        self.measured = self.add(Bars("muted", 0.55))
        self.origin = self.add(Line(FORECAST))
        self.truth = self.add(Curve("text", 0.85))
        self.mean = self.add(Curve(ESTIMATE))
        self._top = 0.0

    def set(self, scene: Scene, lane: Lane, worded: bool) -> None:
        self.title.set(f"{lane.title} ({lane.unit})" if lane.unit else lane.title)
        low, high = lane.limits or self._fit(lane)
        if [low, high] != self.view.viewRange()[1]:
            self.view.set_range(y=(low, high))
        reach = low - (high - low), high + (high - low)  # a wild value would be slow to draw
        self.truth.set(scene.rows.time_s, lane.truth.clip(*reach))
        self._show_estimate(lane, reach)

        measured = np.empty(0) if lane.measured is None else lane.measured
        known = np.flatnonzero(np.isfinite(measured))
        across = DOT / 2 * self.view.x_per_pixel
        up = DOT / 2 * (high - low) / max(self.view.height(), 1)
        x = lane.time_s[known]
        self.measured.set(x - across, x + across, measured[known] - up, measured[known] + up)

        first, last = runs_of(scene.rows.flag != Flag.NONE)
        start_s = scene.rows.time_s[first]
        stop_s = scene.rows.time_s[last] + 2 * across
        self.flagged.set(start_s, stop_s, low, high)
        if worded:
            words = [Flag(flag).word for flag in scene.rows.flag[first]]
            self.words.set((start_s + stop_s) / 2, high, words, room=stop_s - start_s)

    def _show_estimate(self, lane: Lane, reach: tuple[float, float]) -> None:
        forecast = lane.shade == FORECAST and len(lane.time_s) > 0
        self.origin.set(lane.time_s[0] if forecast else None)
        if lane.mean is None or lane.deviation is None:
            self.mean.hide()
            self.band.hide()
            return
        for item in (self.mean, self.band):
            if item.ink != lane.shade:
                item.ink = lane.shade
                item.restyle()
        self.mean.set(lane.time_s, lane.mean.clip(*reach))
        lower = (lane.mean - REACH * lane.deviation).clip(*reach)
        upper = (lane.mean + REACH * lane.deviation).clip(*reach)
        self.band.between(lane.time_s, lower, upper)

    def _fit(self, lane: Lane) -> tuple[float, float]:
        """The scale changes only when the trace no longer suits it."""
        values = np.abs(lane.truth)
        if lane.mean is not None and lane.deviation is not None and len(lane.mean):
            typical = np.sort(lane.deviation)[len(lane.deviation) // 2]
            values = np.append(values, np.abs(lane.mean) + 2 * typical)
        peak = float(values.max(initial=0, where=np.isfinite(values)))
        if peak and not 0.4 * self._top < peak <= 1.05 * self._top:
            self._top = HEADROOM * peak
        top = self._top or 1.0
        return -top, top


class Traces(Panel):
    def __init__(self, link: TimeLink, name: str) -> None:
        super().__init__()
        self.lanes: list[LanePlot] = []
        self._made: list[LanePlot] = []
        self._link = link
        self._frames = 0
        self.setMinimumSize(200, 120)
        self.setAccessibleName(name)

    def show_lanes(self, scene: Scene, lanes: list[Lane], playing: bool) -> None:
        self._frames += 1
        changed = len(lanes) != len(self.lanes)
        if changed:
            self._arrange(len(lanes))
        if changed or not playing or self._frames % FRAMES_PER_NOTE == 0:
            for plot, lane in zip(self.lanes, lanes, strict=True):
                plot.note.set(lane.note)
        self.display((scene, lanes))

    def draw(self, shown: tuple[Scene, list[Lane]]) -> None:
        scene, lanes = shown
        for plot, lane in zip(self.lanes, lanes, strict=True):
            plot.set(scene, lane, worded=plot is self.lanes[0])

    def _arrange(self, count: int) -> None:
        """Methods differ in how many lanes they fill. The last lane has the time axis."""
        while len(self._made) < count:
            self._made.append(plot := LanePlot())
            self.add_plot(plot)
        self._link.add(self)
        self.lanes = self._made[:count]
        for row, plot in enumerate(self._made):
            plot.setVisible(row < count)
            plot.showAxis("bottom", row == count - 1)
        self.ci.layout.activate()

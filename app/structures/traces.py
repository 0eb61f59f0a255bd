"""Lanes of estimates over time: each with its band, against what was true or measured."""

from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QLineF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QWheelEvent
from PySide6.QtWidgets import QWidget

from beliefscope.app.formats import moment, percent
from beliefscope.app.plots.backdrop import Backdrop
from beliefscope.app.plots.drawing import RIGHT, pen, stamp, stroke, ticks, write
from beliefscope.app.plots.theme import colour, state_colour, theme
from beliefscope.core.inference.tables import Flag
from beliefscope.core.spans import runs_of
from beliefscope.core.structures.scene import REACH, Scene

HEAD, AXIS, MARGIN = 17, 18, 8  # pixels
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


def verdict(mean: np.ndarray, deviation: np.ndarray, truth: np.ndarray) -> str:
    if not (known := np.isfinite(truth + mean)).any() or not truth[known].any():
        return "no truth to compare with"
    error = (mean - truth)[known]
    share = np.sqrt(np.mean(error**2) / np.mean(truth[known] ** 2))
    held = np.mean(np.abs(error) <= REACH * deviation[known])
    return f"error {percent(share, 0)} of the RMS; the band holds {percent(held, 0)}"


def _runs(mask: np.ndarray) -> "zip[tuple[int, int]]":
    first, last = runs_of(mask)
    return zip(first.tolist(), (last + 1).tolist(), strict=True)


def polygon(x: np.ndarray, y: np.ndarray) -> QPolygonF:
    points: QPolygonF = pg.functions.create_qpolygonf(len(x))
    if len(x):
        pg.functions.ndarray_from_qpolygonf(points)[:] = np.column_stack([x, y])
    return points


class Traces(QWidget):
    pointed = Signal(object)  # the share of the scene's span before now, or None
    zoom = 1

    def __init__(self, gutter: int) -> None:
        super().__init__(mouseTracking=True)
        self._gutter, self._backdrop = gutter, Backdrop()
        self.scene: Scene | None = None
        self.lanes: list[Lane] = []
        self._tops: dict[str, float] = {}
        self._notes, self._frames = tuple[str, ...](), 0
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(200, 120)

    def display(self, scene: Scene, lanes: list[Lane], playing: bool) -> None:
        self.scene, self.lanes, self._frames = scene, lanes, self._frames + 1
        if not playing or self._frames % 16 == 0 or len(lanes) != len(self._notes):
            self._notes = tuple(lane.note for lane in lanes)  # slowly enough to be read
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = (self.width() - MARGIN - event.position().x()) / self._width
        self.pointed.emit(share / self.zoom if 0 <= share <= 1 else None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if steps := event.angleDelta().y():
            self.magnify(steps > 0)

    def magnify(self, more: bool) -> None:
        self.zoom = min(2 * self.zoom, 4) if more else max(self.zoom // 2, 1)
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        limits = [lane.limits or self._fit(lane) for lane in self.lanes]
        with QPainter(self) as painter:
            words = [lane[:2] for lane in self.lanes], self._notes, limits
            self._backdrop.paint(self, painter, lambda onto: self._label(onto, limits), words)
            if scene := self.scene:
                self._axis(painter, scene)
                for index, (lane, ends) in enumerate(zip(self.lanes, limits, strict=True)):
                    self._draw(painter, scene, self._box(index), lane, *ends)

    @property
    def _width(self) -> int:
        return self.width() - self._gutter - MARGIN

    def _box(self, index: int) -> QRectF:
        height = (self.height() - AXIS) / len(self.lanes)
        return QRectF(self._gutter, round(index * height) + HEAD, self._width, round(height) - HEAD)

    def _x(self, scene: Scene, time_s: np.ndarray) -> np.ndarray:
        return (
            self.width()
            - MARGIN
            + (time_s - scene.position_s) * self._width * self.zoom / scene.span_s
        )

    def _fit(self, lane: Lane) -> tuple[float, float]:
        """The scale changes only when the trace no longer suits it."""
        values = np.abs(lane.truth)
        if lane.mean is not None and lane.deviation is not None and len(lane.mean):
            values = np.append(values, np.abs(lane.mean) + 2 * np.median(lane.deviation))
        peak, top = np.nan_to_num(values, posinf=0).max(initial=0), self._tops.get(lane.title, 1)
        if peak and not 0.4 < peak / top <= 1.05:
            decade = 10 ** np.floor(np.log10(peak))
            top = next(
                step * decade for step in (1, 1.5, 2, 3, 4, 6, 8, 10) if step * decade >= peak
            )
        self._tops[lane.title] = top
        return -top, top

    def _label(self, painter: QPainter, limits: list[tuple[float, float]]) -> None:
        for index, (lane, ends) in enumerate(zip(self.lanes, limits, strict=True)):
            box = self._box(index)
            head = QRectF(10, box.top() - HEAD, box.right() - 10, HEAD)
            title = f"{lane.title} ({lane.unit})" if lane.unit else lane.title
            write(painter, head, title, theme().text, bold=True)
            write(painter, head, self._notes[index], theme().muted, RIGHT)
            painter.fillRect(box, colour(theme().window, 0.6))
            for value, top in zip(ends, (box.bottom() - 14, box.top()), strict=True):
                write(
                    painter,
                    QRectF(0, top, box.left() - 5, 14),
                    f"{value:.3g}".replace("-", "−"),
                    theme().muted,
                    RIGHT,
                )

    def _axis(self, painter: QPainter, scene: Scene) -> None:
        start_s = scene.position_s - scene.span_s / self.zoom
        times, step = ticks(start_s, scene.position_s, self._width / 80)
        for time_s, x in zip(times, self._x(scene, np.array(times)).tolist(), strict=True):
            if x < self.width() - 16:
                stamp(painter, x, self.height() - AXIS / 2, moment(time_s, step), theme().muted)

    def _draw(
        self, painter: QPainter, scene: Scene, box: QRectF, lane: Lane, low: float, high: float
    ) -> None:
        def y_of(values: np.ndarray) -> np.ndarray:
            return box.bottom() - box.height() * ((values - low) / (high - low)).clip(-1, 2)

        painter.setClipRect(box)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        every, x = self._x(scene, scene.rows.time_s), self._x(scene, lane.time_s)
        for start, stop in _runs(scene.rows.flag != Flag.NONE):
            span = QRectF(every[start], box.top(), every[stop - 1] - every[start] + 2, box.height())
            painter.fillRect(span, colour(theme().warning, 0.18))
            if lane is self.lanes[0] and span.width() > 70:
                stamp(
                    painter,
                    span.center().x(),
                    box.top() + 8,
                    Flag(scene.rows.flag[start]).word,
                    theme().warning,
                )
        if lane.mean is not None and lane.deviation is not None:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(state_colour(lane.shade, 0.4))
            upper, lower = (y_of(lane.mean + side * REACH * lane.deviation) for side in (1, -1))
            for start, stop in _runs(np.isfinite(upper)):
                rows = np.arange(start, stop)
                outline = (
                    np.append(x[rows], x[rows[::-1]]),
                    np.append(upper[rows], lower[rows[::-1]]),
                )
                painter.drawPolygon(polygon(*outline))
        if lane.measured is not None:
            known = np.isfinite(lane.measured)
            painter.setPen(QPen(colour(theme().muted, 0.4 if self.zoom == 1 else 0.9), 2))
            painter.drawPoints(polygon(x[known], y_of(lane.measured[known])))
        if lane.shade == FORECAST and len(x):
            painter.setPen(state_colour(FORECAST))
            painter.drawLine(QLineF(x[0], box.top(), x[0], box.bottom()))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        stroke(painter, every, y_of(lane.truth), pen(colour(theme().text, 0.85)))
        if lane.mean is not None:
            stroke(painter, x, y_of(lane.mean), pen(state_colour(lane.shade)))

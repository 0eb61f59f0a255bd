"""Painting any stretch of a recording as lanes of rate, ectopy, rhythm, doubt and artefact."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter

from beliefscope.app.plots.drawing import CENTRE, RIGHT, fill, pen, stroke, write
from beliefscope.app.plots.theme import Theme, colour, state_colour
from beliefscope.core.ecg.classes import AF, S, V

from .wallclock import WallClock

if TYPE_CHECKING:
    from beliefscope.core.ecg.review.review import Findings

LANES = ("V", "S", "AF, pause", "Doubt", "Artefact")
NAMES, AXIS, LANE, BIN = 74, 18, 14, 2
AF_COLOUR = "#9d93e8"


class Trends:
    """Running sums, so that a bin costs the same whether it holds a beat or a day."""

    def __init__(self, findings: Findings) -> None:
        self.findings, beats = findings, findings.beats
        self._rates = beats.rates().astype(np.float32)
        read = np.isfinite(beats.interval_s)
        columns = (
            beats.state == V,
            beats.state == S,
            beats.doubt,
            beats.state < 0,
            read,
            np.nan_to_num(beats.interval_s),
        )
        self._sums = np.zeros((len(columns), len(beats) + 1))
        for row, column in enumerate(columns):
            np.cumsum(column, out=self._sums[row, 1:])
        known = self._rates[np.isfinite(self._rates)]
        low, high = (known.min(), known.max()) if len(known) else (50, 100)
        self.low, self.high = 10 * (min(low, 55) // 10), 10 * (max(high, 95) // 10 + 1)
        self._spans = {
            kind: findings.events.of(*kind)
            for kind in ((AF,), ("pause", "vf"), ("unread",), ("diary",))
        }

    def bins(self, edges_s: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each bin: beats, V, S, doubt, artefact, and the lowest, mean and highest rate."""
        rows = np.searchsorted(self.findings.beats.time_s, edges_s)
        beats, (v, s, doubt, artefact, intervals, seconds) = (
            np.diff(rows),
            np.diff(self._sums[:, rows]),
        )
        rates = np.append(self._rates[rows[0] : rows[-1]], np.nan)
        low, high = (
            np.where(beats, f.reduceat(rates, rows[:-1] - rows[0]), np.nan)
            for f in (np.fmin, np.fmax)
        )
        mean = 60 * intervals / np.where(intervals, seconds, np.nan)
        return beats, v, s, doubt, artefact, low, mean, high

    def paint(
        self,
        painter: QPainter,
        box: QRectF,
        start_s: float,
        stop_s: float,
        shades: Theme,
        rate: bool = True,
    ) -> None:
        """Into the lanes that `frame` has drawn."""
        area, chart = plot_area(box), rate_area(box)
        scale = area.width() / (stop_s - start_s)
        x = np.arange(area.left(), area.right() + 0.1, BIN)
        beats, v, s, doubt, artefact, low, mean, high = self.bins(
            start_s + (x - area.left()) / scale
        )
        left, right = x[:-1], x[1:]
        if rate:
            self._rate(painter, chart, left, beats, (low, mean, high), shades)
        shares = (
            (v, state_colour(V)),
            (s, state_colour(S)),
            None,
            (2 * doubt, colour(shades.text, 0.7)),
            (artefact, colour(shades.muted)),
        )
        for lane, pair in enumerate(shares):
            if pair:  # a square root, so that one beat in a thousand still shows
                height = np.sqrt(pair[0] / np.maximum(beats, 1)).clip(0, 1) * (LANE - 2)
                some, bottom = pair[0] > 0.2, chart.bottom() + (lane + 1) * LANE
                fill(
                    painter,
                    pair[1],
                    left[some],
                    bottom - np.maximum(height[some], 2),
                    right[some],
                    bottom,
                )
        for events, lane, shade in zip(
            self._spans.values(),
            (2, 2, 4, -1),
            (AF_COLOUR, shades.error, shades.muted, shades.warning),
            strict=True,
        ):
            shown = (events.stop_s >= start_s) & (events.time_s <= stop_s)
            ends = [
                (area.left() + (t[shown] - start_s) * scale).clip(area.left(), area.right())
                for t in (events.time_s, events.stop_s)
            ]
            a, b = np.unique(np.rint(ends), axis=1)
            top = chart.top() if lane < 0 else chart.bottom() + lane * LANE + 2
            fill(painter, colour(shade), a, top, np.maximum(b, a + BIN), top + LANE - 2)

    def _rate(
        self,
        painter: QPainter,
        chart: QRectF,
        left: np.ndarray,
        beats: np.ndarray,
        rates: tuple[np.ndarray, ...],
        shades: Theme,
    ) -> None:
        low, mean, high = (
            chart.bottom()
            - (r.clip(self.low, self.high) - self.low) / (self.high - self.low) * chart.height()
            for r in rates
        )
        for bpm, top in ((self.high, chart.top()), (self.low, chart.bottom() - 13)):
            write(
                painter, QRectF(chart.left() - 50, top, 44, 13), f"{bpm:.0f}", shades.muted, RIGHT
            )
        known = np.isfinite(low)
        fill(
            painter,
            colour(shades.accent, 0.35),
            left[known],
            high[known],
            left[known] + BIN,
            low[known] + 1,
        )
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        # Close up, most bins hold no beat, and the line runs from beat to beat.
        kept = beats > 0 if beats.max(initial=0) < 4 else np.full(len(left), True)
        stroke(painter, left[kept] + BIN / 2, mean[kept], pen(colour(shades.accent)))
        painter.restore()


def plot_area(box: QRectF) -> QRectF:
    return box.adjusted(NAMES, 0, -8, -AXIS)


def rate_area(box: QRectF) -> QRectF:
    return plot_area(box).adjusted(0, 0, 0, -LANE * len(LANES))


def frame(
    painter: QPainter,
    box: QRectF,
    start_s: float,
    stop_s: float,
    wall: WallClock,
    shades: Theme,
    title: str,
) -> None:
    """The lanes' names, and the time axis."""
    area, chart = plot_area(box), rate_area(box)
    painter.fillRect(area, colour(shades.paper))
    write(
        painter,
        QRectF(box.left(), chart.top(), NAMES - 6, chart.height()),
        title,
        shades.muted,
        RIGHT,
    )
    for lane, name in enumerate(LANES):
        top = chart.bottom() + lane * LANE
        write(painter, QRectF(box.left(), top, NAMES - 6, LANE + 1), name, shades.muted, RIGHT)
        painter.fillRect(QRectF(area.left(), top, area.width(), 0.7), colour(shades.line))
    for time_s, text in wall.ticks(start_s, stop_s, area.width() / 80):
        x = area.left() + (time_s - start_s) / (stop_s - start_s) * area.width()
        painter.setPen(pen(colour(shades.line)))
        painter.drawLine(QLineF(x, area.top(), x, area.bottom() + 3))
        if x < area.right() - 24:
            write(
                painter,
                QRectF(x - 60, area.bottom() + 2, 120, AXIS - 2),
                text,
                shades.muted,
                CENTRE,
            )

"""The chart of trends: what its lanes hold, on the screen and in print, and how it is printed."""

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter, QPen

from beliefscope.app.plots.theme import Ink, Theme, colour, state_colour
from beliefscope.core.ecg.classes import AF, AV_BLOCK, FLUTTER, VF, VT, S, V
from beliefscope.core.ecg.review.trends import Bins, Trends

from .printing import CENTRE, RIGHT, fill, stroke, write
from .wallclock import WallClock

LANES = ("V", "S", "AF, pause", "Doubt", "Artefact")
AF_COLOUR = "#9d93e8"
# The kinds of event that are marked, with their lane and ink. Lane -1 is the top of the rate.
MARKS = (
    ((AF, FLUTTER), 2, AF_COLOUR),
    (("pause", VF, VT, AV_BLOCK), 2, "error"),
    (("unread",), 4, "muted"),
    (("diary",), -1, "warning"),
)
# The lanes that `bar_heights` fills, with their ink and its opacity.
BARS: tuple[tuple[int, Ink, float], ...] = (
    (0, V, 1.0),
    (1, S, 1.0),
    (3, "text", 0.7),
    (4, "muted", 1.0),
)
NAMES = 74  # widths and heights, in pixels
AXIS = 18
LANE = 14
BIN = 2
LEAST_COUNT = 0.2  # that has a bar
FEW_BEATS = 4  # in the fullest bin


def bar_heights(bins: Bins) -> np.ndarray:
    """(4, B) in pixels. They go by the square root, so that one beat in a thousand still shows."""
    counts = np.array([bins.v, bins.s, 2 * bins.doubt, bins.artefact])
    heights = np.sqrt(counts / np.maximum(bins.beats, 1)) * (LANE - 2)
    return np.where(counts > LEAST_COUNT, heights.clip(2, LANE - 2), 0)


def on_rate_line(bins: Bins) -> np.ndarray:
    """(B,) which bins it joins. Close up most hold no beat, and it runs from beat to beat."""
    return (bins.beats > 0) | (bins.beats.max(initial=0) >= FEW_BEATS)


def print_chart(
    painter: QPainter, box: QRectF, trends: Trends, wall: WallClock, shades: Theme
) -> None:
    """The whole recording."""
    area = box.adjusted(NAMES, 0, -8, -AXIS)
    rate_area = area.adjusted(0, 0, 0, -LANE * len(LANES))
    duration_s = trends.findings.info.duration_s
    scale = area.width() / duration_s
    _print_frame(
        painter, area, rate_area, wall.ticks(0, duration_s, area.width() / 80), scale, shades
    )

    edges = np.arange(area.left(), area.right() + 0.1, BIN)
    bins = trends.bins((edges - area.left()) / scale)
    _print_rate(painter, rate_area, edges[:-1], bins, trends.range_bpm, shades)
    for (lane, ink, opacity), height in zip(BARS, bar_heights(bins), strict=True):
        shade = state_colour(ink) if isinstance(ink, int) else colour(getattr(shades, ink), opacity)
        left = edges[:-1][height > 0]
        bottom = rate_area.bottom() + (lane + 1) * LANE
        fill(painter, shade, left, bottom - height[height > 0], left + BIN, bottom)
    for kinds, lane, ink in MARKS:
        events = trends.findings.events.of(*kinds)
        ends = area.left() + np.clip([events.time_s, events.stop_s], 0, duration_s) * scale
        left, right = np.unique(np.rint(ends), axis=1)
        top = area.top() if lane < 0 else rate_area.bottom() + lane * LANE + 2
        shade = colour(getattr(shades, ink, ink))
        fill(painter, shade, left, top, np.maximum(right, left + BIN), top + LANE - 2)


def _print_frame(
    painter: QPainter,
    area: QRectF,
    rate_area: QRectF,
    ticks: list[tuple[float, str]],
    scale: float,
    shades: Theme,
) -> None:
    """The lanes' names, and the time axis."""
    painter.fillRect(area, colour(shades.paper))
    margin = area.left() - NAMES
    title = QRectF(margin, area.top(), NAMES - 6, rate_area.height())
    write(painter, title, "Rate, bpm", shades.muted, RIGHT)
    for lane, name in enumerate(LANES):
        top = rate_area.bottom() + lane * LANE
        write(painter, QRectF(margin, top, NAMES - 6, LANE + 1), name, shades.muted, RIGHT)
        painter.fillRect(QRectF(area.left(), top, area.width(), 0.7), colour(shades.line))
    for time_s, text in ticks:
        x = area.left() + time_s * scale
        painter.setPen(QPen(colour(shades.line), 0))
        painter.drawLine(QLineF(x, area.top(), x, area.bottom() + 3))
        if x < area.right() - 24:
            box = QRectF(x - 60, area.bottom() + 2, 120, AXIS - 2)
            write(painter, box, text, shades.muted, CENTRE)


def _print_rate(
    painter: QPainter,
    area: QRectF,
    left: np.ndarray,
    bins: Bins,
    range_bpm: tuple[float, float],
    shades: Theme,
) -> None:
    rates = np.array([bins.lowest_bpm, bins.mean_bpm, bins.highest_bpm])
    lowest, mean, highest = np.interp(rates, range_bpm, (area.bottom(), area.top()))
    for bpm, top in ((range_bpm[1], area.top()), (range_bpm[0], area.bottom() - 13)):
        write(painter, QRectF(area.left() - 50, top, 44, 13), f"{bpm:.0f}", shades.muted, RIGHT)
    known = np.isfinite(lowest)
    faint = colour(shades.accent, 0.35)
    fill(painter, faint, left[known], highest[known], left[known] + BIN, lowest[known] + 1)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    joined = on_rate_line(bins)
    stroke(painter, left[joined] + BIN / 2, mean[joined], QPen(colour(shades.accent), 0))
    painter.restore()

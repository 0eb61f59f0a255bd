"""Painting a strip: every lead on paper, under each beat's label and interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from beliefscope.app.ecg.paper import level, rule
from beliefscope.app.plots.drawing import CENTRE, pen, stroke, write
from beliefscope.app.plots.theme import ON_STATE, Theme, colour, state_colour
from beliefscope.core.ecg.classes import STATES, N
from beliefscope.core.ecg.review.beats import Beats

from .stretch import Stretch

MM = 96 / 25.4  # units to the millimetre, on a screen and in a report
LABELS, PULSE_MM = 32, 10  # the height kept for the labels, and the width for the calibration
GAINS = (20, 10, 5, 2.5, 1.25)  # mm/mV
LETTERS = (*STATES, "X")
DOUBTFUL = 0.2  # the probability that a label is wrong


def beat_labels(beats: Beats) -> list[str]:
    """Each beat's letter, and a question mark if it is doubtful."""
    doubtful = (beats.doubt > DOUBTFUL).tolist()
    pairs = zip(beats.state.tolist(), doubtful, strict=True)
    return [f"{LETTERS[state]}?" if doubted else LETTERS[state] for state, doubted in pairs]


@dataclass(frozen=True)
class Strip:
    box: QRectF  # of the labels and the paper, calibration pulse included
    start_s: float
    speed: float  # mm/s
    gain: float  # mm/mV

    @property
    def left(self) -> float:
        return self.box.left() + PULSE_MM * MM

    @property
    def stop_s(self) -> float:
        return self.start_s + (self.box.right() - self.left) / (self.speed * MM)

    def x_of(self, time_s: Any) -> Any:
        return self.left + (time_s - self.start_s) * self.speed * MM

    def paint(
        self, painter: QPainter, stretch: Stretch | None, shades: Theme, printed: bool = False
    ) -> None:
        paper = self.box.adjusted(0, LABELS, 0, 0)
        painter.save()
        rule(painter, paper, MM, shades, self.left if printed else self.x_of(0), 0.45 * printed)
        painter.setClipRect(paper, Qt.ClipOperation.IntersectClip)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        line, names = (
            pen(colour(shades.text), 0.8 * printed),
            stretch.info.channel.split(", ") if stretch else [],
        )
        pixels = (paper.right() - self.left) * (
            8 if printed else painter.device().devicePixelRatio()
        )
        for lead, name in enumerate(names):
            assert stretch
            row = paper.height() / len(names)
            time_s, mv = stretch.lead(lead, self.start_s, self.stop_s, pixels)
            whole, per_mv = stretch.samples[::3, lead], self.gain * MM
            # The baseline sits so that the beats fill the row, whichever way they point.
            ends = (
                np.nanquantile(whole, [0.005, 0.995]) if np.isfinite(whole).any() else np.zeros(2)
            )
            middle, base = paper.top() + (lead + 0.5) * row, level(whole)
            foot = middle + np.clip((ends.mean() - base) * per_mv, -0.3 * row, 0.3 * row)
            stroke(painter, self.x_of(time_s), foot - (mv - base) * per_mv, line)
            painter.setPen(line)
            foot = middle + per_mv / 2
            corners = ((1, 0), (2.5, 0), (2.5, 1), (7.5, 1), (7.5, 0), (9, 0))
            painter.drawPolyline(
                [QPointF(paper.left() + x * MM, foot - y * per_mv) for x, y in corners]
            )
            write(
                painter,
                QRectF(self.left + 3, middle - row / 2 + 1, 160, 14),
                name,
                shades.text,
                bold=True,
            )
        painter.restore()

    def label(self, painter: QPainter, beats: Beats, shades: Theme) -> None:
        """A label that the reviewer gave is underlined, and a doubtful one has a question mark."""
        shown = beats.between(self.start_s, self.stop_s)
        rows = zip(
            shown.time_s.tolist(),
            shown.state.tolist(),
            shown.interval_s.tolist(),
            shown.decided,
            shown.doubt,
            strict=True,
        )
        for time_s, state, interval_s, decided, doubt in rows:
            x, text = self.x_of(time_s), LETTERS[state] + "?" * bool(doubt > 0.2)
            chip = QRectF(x - 4 - 4 * len(text), self.box.top() + 1, 8 + 8 * len(text), 15)
            if state != N:
                painter.fillRect(chip, state_colour(state) if state >= 0 else colour(shades.muted))
            write(painter, chip, text, shades.text if state == N else ON_STATE, CENTRE, bold=True)
            if decided:
                painter.fillRect(
                    QRectF(chip.left(), chip.bottom() + 1, chip.width(), 2), colour(shades.text)
                )
            if (width := interval_s * self.speed * MM) > 28 and x - width > self.box.left():
                box = QRectF(x - width, self.box.top() + 17, width, 14)
                write(painter, box, f"{1000 * interval_s:.0f}", shades.muted, CENTRE)


def fitting_gain(stretch: Stretch, row_mm: float) -> float:
    """The standard 10 mm/mV, unless the beats would overlap or be tiny."""
    swing = stretch.swing
    return next((g for g in GAINS[int(swing > 0.5) :] if swing * g <= 1.1 * row_mm), GAINS[-1])

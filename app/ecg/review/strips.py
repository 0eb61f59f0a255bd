"""Printing a strip: every lead on paper, under each beat's label and interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from beliefscope.app.ecg.paper import level, rule
from beliefscope.app.plots.theme import ON_STATE, Ink, Theme, colour, state_colour
from beliefscope.core.ecg.classes import STATES, N
from beliefscope.core.ecg.review.beats import Beats

from .printing import CENTRE, stroke, write
from .stretch import Stretch

MM = 96 / 25.4  # units to the millimetre, on a screen and in a report
LABELS = 32  # the height kept for the labels
PULSE_MM = 10  # the width kept for the calibration pulse
PULSE = ((1, 0), (2.5, 0), (2.5, 1), (7.5, 1), (7.5, 0), (9, 0))  # its corners, in mm and mV
DOTS = 8  # that a printer has to a unit
GAINS = (10, 5, 2.5, 1.25)  # mm/mV
LETTERS = (*STATES, "X")
DOUBTFUL = 0.2  # the probability that a label is wrong


def chip_ink(state: int) -> Ink:
    """Named, the grey of artefact gets a text that stands out from it in either theme."""
    return state if state >= 0 else "muted"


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

    def paint(self, painter: QPainter, stretch: Stretch, shades: Theme) -> None:
        paper = self.box.adjusted(0, LABELS, 0, 0)
        painter.save()
        rule(painter, paper, MM, shades, self.left, 0.45)
        painter.setClipRect(paper, Qt.ClipOperation.IntersectClip)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        pen = QPen(colour(shades.text), 0.8)
        names = stretch.info.channel.split(", ")
        row = paper.height() / len(names)
        per_mv = self.gain * MM
        dots = DOTS * (paper.right() - self.left)
        for lead, name in enumerate(names):
            time_s, mv = stretch.lead(lead, self.start_s, self.stop_s, dots)
            middle = paper.top() + (lead + 0.5) * row
            middle_mv = _middle_mv(stretch.samples[::3, lead], 0.3 * row / per_mv)
            stroke(painter, self.x_of(time_s), middle - (mv - middle_mv) * per_mv, pen)
            painter.setPen(pen)
            pulse = [QPointF(paper.left() + x * MM, middle + (0.5 - y) * per_mv) for x, y in PULSE]
            painter.drawPolyline(pulse)
            corner = QRectF(self.left + 3, middle - row / 2 + 1, 160, 14)
            write(painter, corner, name, shades.text, bold=True)
        painter.restore()

    def label(self, painter: QPainter, beats: Beats, shades: Theme) -> None:
        """A label that the reviewer gave is underlined."""
        shown = beats.between(self.start_s, self.stop_s)
        for row, text in enumerate(beat_labels(shown)):
            x = self.x_of(shown.time_s[row])
            state = int(shown.state[row])
            chip = QRectF(x - 4 - 4 * len(text), self.box.top() + 1, 8 + 8 * len(text), 15)
            if state != N:
                painter.fillRect(chip, state_colour(state) if state >= 0 else colour(shades.muted))
            write(painter, chip, text, shades.text if state == N else ON_STATE, CENTRE, bold=True)
            if shown.decided[row]:
                underline = QRectF(chip.left(), chip.bottom() + 1, chip.width(), 2)
                painter.fillRect(underline, colour(shades.text))
            width = shown.interval_s[row] * self.speed * MM
            if width > 28 and x - width > self.box.left():
                box = QRectF(x - width, self.box.top() + 17, width, 14)
                write(painter, box, f"{1000 * shown.interval_s[row]:.0f}", shades.muted, CENTRE)


def _middle_mv(lead: np.ndarray, reach_mv: float) -> float:
    """So that the beats fill a row whichever way they point, within reach of the baseline."""
    if not np.isfinite(lead).any():
        return 0.0
    baseline = level(lead)
    middle = np.nanquantile(lead, [0.005, 0.995]).mean()
    return float(np.clip(middle, baseline - reach_mv, baseline + reach_mv))


def fitting_gain(stretch: Stretch, row_mm: float) -> float:
    """The standard 10 mm/mV, unless the beats would overlap."""
    swing = stretch.swing
    return next((g for g in GAINS if swing * g <= 1.1 * row_mm), GAINS[-1])

"""Belief, uncertainty set and ground truth, as three lanes over one time axis."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QBrush, QPainter

from beliefscope.app.formats import moment
from beliefscope.core.inference.tables import Flag
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot
from beliefscope.core.spans import runs_of

from .drawing import CENTRE, RIGHT, fill, stamp, ticks, write
from .theme import ON_STATE, colour, state_colour, theme
from .timeplot import GUTTER, TimePlot

HEADING, TRUTH_ROW, AXIS = 19, 19, 24  # heights in pixels
PRIOR_SHARE = 0.22  # of a cell's width
LETTER_WIDTH = 13  # a narrower cell has no room for its letter


class Lanes(TimePlot):
    def __init__(self, profile: Profile, info: SourceInfo) -> None:
        super().__init__(profile, info)
        self.setMinimumHeight(3 * HEADING + 2 * TRUTH_ROW + AXIS + 13 * len(profile.states) + 40)

    def _under(self, painter: QPainter) -> None:
        snapshot = self.snapshot
        assert snapshot
        area, states = self.area, len(self.profile.states)
        free = area.height() - 3 * HEADING - 2 * TRUTH_ROW - AXIS
        row = int(min(max(0.45 * free / states, 13), 22))
        belief = QRectF(area.left(), HEADING, area.width(), free - row * states)
        sets = QRectF(area.left(), belief.bottom() + HEADING, area.width(), row * states)
        truth = QRectF(area.left(), sets.bottom() + HEADING, area.width(), 2 * TRUTH_ROW)

        labelled, threshold = bool(snapshot.labels), snapshot.estimates.threshold
        self._backdrop.paint(
            self, painter, lambda onto: self._titles(onto, belief, sets, truth), labelled, threshold
        )
        self._axis(painter, snapshot, truth.bottom())

        painter.setClipRect(area)
        left, right = self._cells(snapshot.estimates.time_s)
        self._belief(painter, snapshot, belief, left, right)
        self._sets(painter, snapshot, sets, left, right)
        self._estimates(painter, snapshot, truth.top(), left, right)
        self._labels(painter, snapshot, truth.top() + TRUTH_ROW)
        for time_s, text in snapshot.diary:
            self._flag(painter, self.x_of(time_s), truth.bottom(), text)

    def _flag(self, painter: QPainter, x: float, bottom: float, text: str) -> None:
        """Its words lie to the left, where there is always room for a mark just made."""
        painter.fillRect(QRectF(x - 2, 0, 2, bottom), colour(theme().warning))
        width = self.fontMetrics().horizontalAdvance(text := text[:40]) + 14
        painter.fillRect(box := QRectF(x - width, 1, width, HEADING - 2), colour(theme().warning))
        write(painter, box, text, theme().window, CENTRE)

    def _titles(self, painter: QPainter, belief: QRectF, sets: QRectF, truth: QRectF) -> None:
        snapshot, row = self.snapshot, sets.height() / len(self.profile.states)
        assert snapshot
        threshold = f"{snapshot.estimates.threshold:.0%}"
        self._frame(painter, belief, "Belief", "posterior; the faint strip is the prior")
        self._frame(painter, sets, "Uncertainty set", f"the fewest states that hold {threshold}")
        self._frame(painter, truth, "Ground truth", "a miss is outlined" if snapshot.labels else "")
        for share in (0.0, 0.5, 1.0):
            middle = belief.bottom() - 6 - share * (belief.height() - 12)
            self._name(painter, middle - 8, 16, f"{share:.0%}")
        for state, title in enumerate(self.profile.titles):
            self._name(painter, sets.top() + state * row, row, title)
        self._name(painter, truth.top(), TRUTH_ROW, "Estimate")
        self._name(painter, truth.top() + TRUTH_ROW, TRUTH_ROW, "Label")
        self._name(painter, truth.bottom() + 4, AXIS - 6, "Time")

    def _frame(self, painter: QPainter, lane: QRectF, title: str, hint: str) -> None:
        painter.fillRect(lane, colour(theme().window))
        top = lane.top() - HEADING
        write(painter, QRectF(10, top, GUTTER, HEADING), title, theme().text, bold=True)
        write(painter, QRectF(lane.left(), top, lane.width(), HEADING), hint, theme().muted, RIGHT)

    def _name(self, painter: QPainter, top: float, height: float, text: str) -> None:
        write(painter, QRectF(0, top - 2, GUTTER - 7, height + 4), text, theme().muted, RIGHT)

    def _axis(self, painter: QPainter, snapshot: Snapshot, top: float) -> None:
        now_s = snapshot.position_s
        times, step = ticks(now_s - snapshot.span_s, now_s, self.area.width() / 90)
        painter.setPen(colour(theme().muted))
        for time_s in times:
            painter.drawLine(QLineF(x := self.x_of(time_s), top, x, top + 4))
            if GUTTER + 12 < x < self.width() - 18:
                stamp(painter, x, top + AXIS / 2 + 1, moment(time_s, step), theme().muted)

    def _cells(self, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's left and right pixel: half way to its neighbours, but never across a gap."""
        reach = self.profile.cell_s / 2
        halves = np.minimum(np.diff(time_s, prepend=-np.inf, append=np.inf) / 2, reach)
        left, right = self.x_of(time_s - halves[:-1]), self.x_of(time_s + halves[1:])
        return left + (right - left > 5), right - (right - left > 5)

    def _belief(
        self,
        painter: QPainter,
        snapshot: Snapshot,
        lane: QRectF,
        left: np.ndarray,
        right: np.ndarray,
    ) -> None:
        estimates = snapshot.estimates
        good = estimates.flag == Flag.NONE
        split = left + PRIOR_SHARE * (right - left)
        stacks = ((estimates.prior, left, split, 0.4), (estimates.belief, split, right, 1.0))
        for shares, start, stop, opacity in stacks:
            tops = lane.bottom() - lane.height() * shares[good].cumsum(axis=1)
            bottoms = tops + lane.height() * shares[good]
            for state in range(shares.shape[1]):
                edges = start[good], tops[:, state], stop[good], bottoms[:, state]
                fill(painter, state_colour(state, opacity), *edges)
        hatching = QBrush(colour(theme().muted, 0.5), Qt.BrushStyle.BDiagPattern)
        for flag in set(estimates.flag[~good].tolist()):
            first, last = runs_of(estimates.flag == flag)
            if flag != Flag.IDLE:
                fill(painter, hatching, left[first], lane.top(), right[last], lane.bottom())
            word = Flag(flag).word
            for start, stop in zip(left[first], right[last], strict=True):
                if stop - start > self.fontMetrics().horizontalAdvance(word):
                    write(
                        painter,
                        QRectF(start, lane.top(), stop - start, lane.height()),
                        word,
                        theme().muted,
                        CENTRE,
                    )

    def _sets(
        self,
        painter: QPainter,
        snapshot: Snapshot,
        lane: QRectF,
        left: np.ndarray,
        right: np.ndarray,
    ) -> None:
        height = lane.height() / len(self.profile.states)
        good = snapshot.estimates.flag == Flag.NONE
        doubted = ~good & (snapshot.estimates.flag != Flag.IDLE)
        for state, member in enumerate(snapshot.estimates.sets.T):
            top = lane.top() + state * height
            for rows, opacity in ((member & good, 1.0), (doubted, 0.3)):
                fill(
                    painter,
                    state_colour(state, opacity),
                    left[rows],
                    top + (height > 6),
                    right[rows],
                    top + height - 1,
                )

    def _estimates(
        self, painter: QPainter, snapshot: Snapshot, top: float, left: np.ndarray, right: np.ndarray
    ) -> None:
        estimated, labels = snapshot.estimates.state, snapshot.labels
        idle = snapshot.estimates.flag == Flag.IDLE
        missed = (estimated != snapshot.truth) & ~(idle & (snapshot.truth < 0))
        missed &= labels.scored(snapshot.estimates.time_s) if labels else False
        self._letters(painter, top, left[~idle], right[~idle], estimated[~idle], missed[~idle])

    def _labels(self, painter: QPainter, snapshot: Snapshot, top: float) -> None:
        if labels := snapshot.labels:
            none = np.zeros(len(labels.state), bool)
            self._letters(painter, top, *self._cells(labels.time_s), labels.state, none)
        else:
            box = QRectF(GUTTER, top, self.area.width(), TRUTH_ROW)
            write(painter, box, "This recording has no labels", theme().muted, CENTRE)

    def _letters(
        self,
        painter: QPainter,
        top: float,
        left: np.ndarray,
        right: np.ndarray,
        states: np.ndarray,
        missed: np.ndarray,
    ) -> None:
        for state in np.unique(states).tolist():
            rows = states == state
            shade = state_colour(state) if state >= 0 else colour(theme().muted)
            fill(painter, shade, left[rows], top + 1, right[rows], top + TRUTH_ROW - 1)
        if missed.any():
            painter.setPen(pg.mkPen(theme().text, width=2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            edges = zip(left[missed], right[missed], strict=True)
            painter.drawRects([QRectF(a + 1, top + 1, b - a - 2, TRUTH_ROW - 2) for a, b in edges])
        names = [*self.profile.letters, "?"]
        for start, stop, state, miss in zip(
            *(a.tolist() for a in (left, right, states, missed)), strict=True
        ):
            if stop - start >= LETTER_WIDTH:
                cross = " ✕" if miss and stop - start > 2.4 * LETTER_WIDTH else ""
                stamp(
                    painter,
                    (start + stop) / 2,
                    top + TRUTH_ROW / 2,
                    names[state] + cross,
                    ON_STATE,
                    bold=True,
                )

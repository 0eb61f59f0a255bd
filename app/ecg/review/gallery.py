"""The shape families, each as some of its beats laid over one another."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollArea

from beliefscope.app.ecg.paper import level
from beliefscope.app.plots.canvas import Canvas, Plot
from beliefscope.app.plots.items import Bars, Curve, joined
from beliefscope.app.plots.text import Texts
from beliefscope.core.ecg.classes import STATES, TITLES
from beliefscope.core.ecg.review.families import MIXED
from beliefscope.core.io.source import Source

from .focus import Focus
from .strips import LETTERS, chip_ink

if TYPE_CHECKING:
    from beliefscope.core.ecg.review.families import Family

CARD_WIDTH = 118  # pixels
CARD_HEIGHT = 108
HEAD = 20
GAP = 2  # around a card
OVERLAID = 16  # beats on a card
LEADS = 2
BEFORE_S = 0.26
AFTER_S = 0.42
MOST_KEPT = 4000  # beats' samples


class Gallery(QScrollArea):
    """One plot in pixels holds the cards. Only those in sight are read and drawn."""

    def __init__(self, focus: Focus) -> None:
        super().__init__(widgetResizable=True)
        self.focus = focus
        self._marked = focus.family
        self._waves: dict[float, np.ndarray] = {}  # (leads, CARD_WIDTH) by the beat's time
        self.canvas = Canvas()
        self.canvas.ci.setContentsMargins(0, 0, 0, 0)
        self.plot = self.canvas.add_plot(Plot(gutter=0, ground=None))
        self.cards = self.plot.add(Bars("window", 0.55))
        self.curves = {state: self.plot.add(Curve(state, 0.6)) for state in range(-1, len(STATES))}
        self.names = self.plot.add(Texts(bold=True, chips=True, anchor=(0, 0), offset=(GAP, GAP)))
        self.counts = self.plot.add(Texts("text", anchor=(1, 0), offset=(-3 * GAP, GAP)))
        self.outline = self.plot.add(Bars("accent", outline=2))

        view = self.plot.view
        view.invertY()
        view.setMouseEnabled(x=False, y=False)
        view.setCursor(Qt.CursorShape.PointingHandCursor)
        view.picked.connect(self._pick)
        view.sigResized.connect(self._draw)
        self.verticalScrollBar().valueChanged.connect(self._draw)
        focus.found.connect(self._draw)
        focus.moved.connect(self._follow)
        self.setWidget(self.canvas)
        self.setMinimumHeight(CARD_HEIGHT)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName("Shape families")
        self.setToolTip(
            "Click a family, step through it with Left and Right, and relabel it all with a letter"
        )

    @property
    def families(self) -> list[Family]:
        return self.focus.findings.families if self.focus.findings else []

    def choose(self, index: int) -> None:
        if 0 <= index < len(self.families):
            family = self.families[index]
            self.focus.go(family.time_s[len(family.time_s) // 2], family=family)
            middle = index // self._across * CARD_HEIGHT + CARD_HEIGHT // 2
            self.ensureVisible(0, middle, 0, CARD_HEIGHT // 2)

    def step(self, by: int) -> None:
        chosen = self._chosen
        self.choose(chosen[0] + by if len(chosen) else 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._draw()

    @property
    def _across(self) -> int:
        return max(self.canvas.width() // CARD_WIDTH, 1)

    @property
    def _chosen(self) -> np.ndarray:
        return np.flatnonzero([family is self.focus.family for family in self.families])

    def _corners(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The left and the top of these cards."""
        row, column = np.divmod(indices, self._across)
        return column * CARD_WIDTH, row * CARD_HEIGHT

    def _frame(self, bars: Bars, indices: np.ndarray) -> None:
        left, top = self._corners(indices)
        bars.set(left + GAP, left + CARD_WIDTH - GAP, top + GAP, top + CARD_HEIGHT - GAP)

    def _pick(self, point: QPointF) -> None:
        column = int(point.x() // CARD_WIDTH)
        if column < self._across:
            self.choose(int(point.y() // CARD_HEIGHT) * self._across + column)

    def _follow(self) -> None:
        if self.focus.family is not self._marked:
            self._marked = self.focus.family
            self._frame(self.outline, self._chosen)

    def _take(self, waves: dict[float, np.ndarray]) -> None:
        self._waves = dict(list(self._waves.items())[-MOST_KEPT:]) | waves
        self._draw()

    def _draw(self) -> None:
        view = self.plot.view
        self.canvas.setMinimumHeight(CARD_HEIGHT * math.ceil(len(self.families) / self._across))
        view.set_range((0, view.width()), (0, view.height()))
        scrolled = self.verticalScrollBar().value()
        first = scrolled // CARD_HEIGHT * self._across
        last = math.ceil((scrolled + self.height()) / CARD_HEIGHT) * self._across
        families = self.families[first:last]
        indices = first + np.arange(len(families))
        left, top = self._corners(indices)
        self._frame(self.cards, indices)
        self._frame(self.outline, self._chosen)
        inks = [chip_ink(each.state) for each in families]
        self.names.set(left, top, [_name(each) for each in families], inks)
        self.counts.set(left + CARD_WIDTH, top, [f"{len(each.time_s):,}" for each in families])
        self._show_waves(families, left, top)

    def _show_waves(self, families: list[Family], left: np.ndarray, top: np.ndarray) -> None:
        across = np.linspace(GAP, CARD_WIDTH - GAP, CARD_WIDTH)
        wanted: list[float] = []
        lines: dict[int, list[np.ndarray]] = {state: [np.empty((2, 0))] for state in self.curves}
        for family, x, y in zip(families, left, top, strict=True):
            examples = family.time_s[:: math.ceil(len(family.time_s) / OVERLAID)].tolist()
            wanted += [time_s for time_s in examples if time_s not in self._waves]
            if waves := [self._waves[time_s] for time_s in examples if time_s in self._waves]:
                down = _fitted(np.array(waves)).reshape(-1, CARD_WIDTH)
                points = [joined(np.broadcast_to(x + across, down.shape)), joined(y + down)]
                lines[family.state].append(np.array(points))
        for state, curve in self.curves.items():
            x, y = np.hstack(lines[state])
            curve.set(x, y, antialias=False)
        if wanted:
            self.focus.reader.ask(self._take, partial(_cut, times=wanted[: 4 * OVERLAID]))


def describe(family: Family) -> str:
    return f"{len(family.time_s):,} {[*TITLES, 'artefact'][family.state].lower()}"


def _name(family: Family) -> str:
    letter = LETTERS[family.state]
    return f"{letter} mixed" if family.shape == MIXED else letter


def _fitted(waves: np.ndarray) -> np.ndarray:
    """(beats, leads, samples) from millivolts to pixels down a card, a lead below a lead."""
    usual = np.median(np.nan_to_num(waves), axis=0)
    row = (CARD_HEIGHT - HEAD - GAP) / len(usual)
    pixels_per_mv = 0.9 * row / max(np.ptp(usual, axis=1).max(), 1.0)
    middles = HEAD + row * (np.arange(len(usual)) + 0.5)
    middles_mv = (usual.max(axis=1) + usual.min(axis=1)) / 2
    down = middles[:, None] - (waves - middles_mv[:, None]) * pixels_per_mv
    return np.where((down < HEAD) | (down > CARD_HEIGHT - GAP), np.nan, down)


def _cut(source: Source, times: list[float]) -> dict[float, np.ndarray]:
    rate_hz = source.info.rate_hz
    count = round((BEFORE_S + AFTER_S) * rate_hz)
    at = np.linspace(0, count - 1, CARD_WIDTH)
    waves = {}
    for time_s in times:
        first = max(round((time_s - BEFORE_S) * rate_hz), 0)
        leads = source.read(first, first + count)[:, :LEADS].T
        known = np.arange(leads.shape[1])
        resampled = [np.interp(at, known, lead - level(lead), right=np.nan) for lead in leads]
        waves[time_s] = np.array(resampled)
    return waves

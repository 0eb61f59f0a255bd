"""The shape families, each as some of its beats laid over one another."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from beliefscope.app.ecg.paper import level
from beliefscope.app.plots.drawing import RIGHT, pen, stroke, write
from beliefscope.app.plots.theme import colour, state_colour, theme
from beliefscope.core.ecg.classes import TITLES
from beliefscope.core.ecg.review.families import MIXED
from beliefscope.core.io.source import Source

from .focus import Focus
from .strips import LETTERS

if TYPE_CHECKING:
    from beliefscope.core.ecg.review.families import Family

WIDTH, HEIGHT, HEAD = 118, 150, 18
OVERLAID, BEFORE_S, AFTER_S, LEADS = 16, 0.26, 0.42, 2


class Gallery(QWidget):
    def __init__(self, focus: Focus) -> None:
        super().__init__()
        self.focus, self._marked = focus, focus.family
        self._windows: dict[float, np.ndarray] = {}  # by the beat's time
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Shape families")
        self.setToolTip(
            "Click a family, step through it with Left and Right, and relabel it all with a letter"
        )
        focus.found.connect(self._fit)
        focus.moved.connect(self._follow)

    @property
    def families(self) -> list[Family]:
        return self.focus.findings.families if self.focus.findings else []

    def choose(self, index: int) -> None:
        if 0 <= index < len(self.families):
            family = self.families[index]
            self.focus.go(family.time_s[len(family.time_s) // 2], family=family)

    def step(self, by: int) -> None:
        current = [i for i, family in enumerate(self.families) if family is self.focus.family]
        self.choose(current[0] + by if current else 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (column := int(event.position().x() // WIDTH)) < self._across:
            self.choose(int(event.position().y() // HEIGHT) * self._across + column)

    def paintEvent(self, event: QPaintEvent) -> None:
        wanted: list[float] = []
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour(theme().panel))
            for index, family in enumerate(self.families):
                row, column = divmod(index, self._across)
                box = QRectF(column * WIDTH + 3, row * HEIGHT + 3, WIDTH - 4, HEIGHT - 4)
                if box.intersects(QRectF(event.rect())):
                    examples = family.time_s[:: -(-len(family.time_s) // OVERLAID)].tolist()
                    wanted += [time_s for time_s in examples if time_s not in self._windows]
                    self._card(
                        painter,
                        box,
                        family,
                        [self._windows[t] for t in examples if t in self._windows],
                    )
        if wanted:
            self.focus.reader.ask(self._take, partial(_cut, times=wanted[: 2 * OVERLAID]))

    @property
    def _across(self) -> int:
        return max(self.width() // WIDTH, 1)

    def _fit(self) -> None:
        self.setMinimumHeight(HEIGHT * -(-len(self.families) // self._across))
        self.update()

    def _follow(self) -> None:
        if self.focus.family is not self._marked:
            self._marked = self.focus.family
            self.update()

    def _take(self, windows: dict[float, np.ndarray]) -> None:
        self._windows = dict(list(self._windows.items())[-4000:]) | windows
        self.update()

    def _card(
        self, painter: QPainter, box: QRectF, family: Family, windows: list[np.ndarray]
    ) -> None:
        shade = state_colour(family.state) if family.state >= 0 else colour(theme().muted)
        painter.fillRect(box, colour(theme().paper))
        painter.fillRect(QRectF(box.left(), box.top(), 3, HEAD), shade)
        head, name = (
            QRectF(box.left() + 7, box.top(), box.width() - 11, HEAD),
            LETTERS[family.state],
        )
        write(
            painter,
            head,
            f"{name} mixed" if family.shape == MIXED else name,
            theme().text,
            bold=True,
        )
        write(painter, head, f"{len(family.time_s):,}", theme().text, RIGHT)
        if windows:
            painter.save()
            painter.setClipRect(box.adjusted(0, HEAD, 0, 0))
            stack = np.array(windows)  # (beats, leads, samples and a NaN)
            usual = np.median(np.nan_to_num(stack), axis=0)
            row = (box.height() - HEAD) / len(usual)
            per_mv = 0.9 * row / max(np.ptp(usual, axis=1).max(), 1.0)
            middles = box.top() + HEAD + row * (np.arange(len(usual)) + 0.5)
            y = (
                middles[:, None]
                - (stack - (usual.max(axis=1) + usual.min(axis=1))[:, None] / 2) * per_mv
            )
            x = np.broadcast_to(np.linspace(box.left(), box.right(), stack.shape[2]), y.shape)
            faint = colour(shade.name(), 0.9 if len(windows) < 4 else 0.5)
            stroke(painter, x.ravel(), y.ravel(), pen(faint))
            painter.restore()
        if family is self.focus.family:
            painter.setPen(pen(colour(theme().accent), 2))
            painter.drawRect(box)


def describe(family: Family) -> str:
    return f"{len(family.time_s):,} {[*TITLES, 'artefact'][family.state].lower()}"


def _cut(source: Source, times: list[float]) -> dict[float, np.ndarray]:
    rate_hz, windows = source.info.rate_hz, {}
    for time_s in times:
        first = max(round((time_s - BEFORE_S) * rate_hz), 0)
        samples = source.read(first, first + round((BEFORE_S + AFTER_S) * rate_hz))[:, :LEADS]
        at = np.append(np.linspace(0, (BEFORE_S + AFTER_S) * rate_hz - 1.5, WIDTH), np.inf)
        leads = (
            np.interp(at, np.arange(len(lead)), lead - level(lead), right=np.nan)
            for lead in samples.T
        )
        windows[time_s] = np.array(list(leads))
    return windows

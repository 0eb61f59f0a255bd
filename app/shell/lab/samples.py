"""The paper's figure 14: for each state, a real observation beside some that the CVAE drew."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QWidget

from beliefscope.app.plots.drawing import CENTRE, RIGHT, write
from beliefscope.app.plots.theme import colour, theme
from beliefscope.app.plots.timeplot import GUTTER, MARGIN
from beliefscope.app.shell.views import Views
from beliefscope.core.session.player.snapshot import Snapshot

HEADING, GAP = 26, 14


class SamplesPanel(QWidget):
    def __init__(self, views: Views) -> None:
        super().__init__()
        self._views, self._titles = views, views.profile.titles
        self.samples: np.ndarray | None = None
        self._real: dict[int, np.ndarray] = {}  # the first of each state seen since the last draw
        self.setMinimumHeight(HEADING + 24 * len(self._titles))
        self.again = QPushButton("Draw again", self)
        self.again.move(10, 1)
        self.again.clicked.connect(lambda: self._real.clear())

    def display(self, snapshot: Snapshot, samples: np.ndarray | None) -> None:
        known = len(self._real)
        if samples is not self.samples:
            self.samples, known = samples, -1
        for state, observed in zip(snapshot.truth, snapshot.reconstructions.observed, strict=True):
            if state >= 0 and np.isfinite(observed).all():
                self._real.setdefault(int(state), observed)
        if len(self._real) != known:
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour(theme().panel))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.samples is not None:
                self._paint(painter, self.samples)
            else:
                waiting = f"Waiting for a {self._views.profile.noun} that is not flagged"
                write(painter, QRectF(self.rect()), waiting, theme().muted, CENTRE)

    def _paint(self, painter: QPainter, samples: np.ndarray) -> None:
        height = (self.height() - HEADING - 2) / len(self._titles)
        width = max(height * self._views.aspect, 34)
        count = int((self.width() - GUTTER - MARGIN - GAP) / width) - 1
        first = GUTTER + width + GAP
        write(
            painter, QRectF(GUTTER - 9, 0, width + 16, HEADING), "Labelled", theme().muted, CENTRE
        )
        write(painter, QRectF(first + 6, 0, 400, HEADING), "Drawn by the CVAE", theme().muted)
        among = np.vstack([*samples[:, :count], *self._real.values()])
        for state, title in enumerate(self._titles):
            top = HEADING + state * height
            write(painter, QRectF(0, top, GUTTER - 7, height), title, theme().text, RIGHT)
            drawn = [(first + i * width, values) for i, values in enumerate(samples[state, :count])]
            for left, values in ((GUTTER, self._real.get(state)), *drawn):
                painter.fillRect(
                    box := QRectF(left, top, width - 2, height - 2), colour(theme().window)
                )
                if values is None:
                    write(painter, box, "–", theme().muted, CENTRE)
                else:
                    self._views.sketch(painter, box, values, among, state)

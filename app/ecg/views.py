"""The ECG's own panels."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QAction, QColor, QPainter

from beliefscope.app.plots.theme import colour, state_colour, theme
from beliefscope.app.plots.why import WhyPanel
from beliefscope.app.shell.views import Place, Views

from .review.tab import ReviewTab
from .trace import EcgTrace


def _wave(
    painter: QPainter, box: QRectF, values: np.ndarray, among: np.ndarray, shade: QColor
) -> None:
    x = np.linspace(box.left() + 3, box.right() - 3, len(values))
    share = (values - among.min()) / max(float(np.ptp(among)), 1e-9)
    y = box.bottom() - 3 - share * (box.height() - 6)
    painter.strokePath(pg.arrayToQPath(x, y), pg.mkPen(shade, width=1.6))


class EcgWhy(WhyPanel):
    def _picture(
        self,
        painter: QPainter,
        plot: QRectF,
        observed: np.ndarray,
        accounts: np.ndarray,
        state: int,
    ) -> None:
        """The observation, and over it one state's account, on a scale that all states share."""
        among = np.vstack([observed, accounts])
        _wave(painter, plot, observed, among, colour(theme().text, 0.6))
        _wave(painter, plot, accounts[state], among, state_colour(state))


class EcgViews(Views):
    aspect = 1.8

    def build(self) -> None:
        self.trace = EcgTrace(self.profile, self.info)
        self.why, self.time_plots = EcgWhy(self.profile), [self.trace]
        self.places = [
            Place("signal", "Signal, with the model's reconstruction in colour", self.trace)
        ]
        if not self.info.live:
            self.actions.append(review := QAction("&Review", self))
            review.setShortcut("Ctrl+R")
            review.setToolTip("Analyse the whole recording, correct it and report on it (Ctrl+R)")
            review.triggered.connect(self.monitor.review_wanted)
            self.monitor.transport.addAction(review)

    def sketch(
        self, painter: QPainter, box: QRectF, values: np.ndarray, among: np.ndarray, state: int
    ) -> None:
        level = np.median(among, axis=1, keepdims=True)
        _wave(painter, box, values - np.median(values), among - level, state_colour(state))


VIEWS, REVIEW = EcgViews, ReviewTab

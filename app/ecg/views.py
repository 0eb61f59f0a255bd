"""The ECG's own panels."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QAction, QPainter

from ..holter.tab import ReviewTab
from ..panels.why import WhyPanel
from ..window.theme import colour, state_colour, theme
from ..window.views import Place, Views
from .trace import EcgTrace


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
        low, high = min(observed.min(), accounts.min()), max(observed.max(), accounts.max())
        x = np.linspace(plot.left() + 3, plot.right() - 3, len(observed))
        for values, shade in (
            (observed, colour(theme().text, 0.6)),
            (accounts[state], state_colour(state)),
        ):
            y = plot.bottom() - 3 - (values - low) / max(high - low, 1e-9) * (plot.height() - 6)
            painter.strokePath(pg.arrayToQPath(x, y), pg.mkPen(shade, width=1.6))


class EcgViews(Views):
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


VIEWS, REVIEW = EcgViews, ReviewTab

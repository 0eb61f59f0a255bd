"""Control charts of the pool's area, length and intensity."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from beliefscope.app.plots.drawing import RIGHT, write
from beliefscope.app.plots.theme import colour, theme
from beliefscope.app.plots.timeplot import GUTTER, TimePlot
from beliefscope.core.inference.tables import Estimates
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.domains import Profile

COLUMNS = ("area", "length", "intensity")
BASELINE = 200  # the limits are set by this many windows with a pool, and then stay
SIGMAS, SHOWN_SIGMAS = 3, 5


class Charts(TimePlot):
    def __init__(self, profile: Profile, info: SourceInfo) -> None:
        super().__init__(profile, info)
        self._baseline = np.empty((0, len(COLUMNS)))
        self.centre, self.sigma = np.zeros(len(COLUMNS)), np.ones(len(COLUMNS))
        self.setMinimumHeight(100)
        self.setToolTip(
            f"The band is the median ± {SIGMAS}σ of the first {BASELINE} windows with a pool"
        )
        mm, unit = (info.pixel_um / 1000, "mm") if info.pixel_um else (1.0, "px")
        self._rows = (
            ("Area", mm**2, f"{unit}²"),
            ("Length", mm, unit),
            ("Intensity", 1.0, info.unit),
        )

    def learn(self, estimates: Estimates) -> None:
        """From the untouched signal. The deviation is robust: 1.48 median absolute deviations."""
        rows = np.column_stack([estimates.details[name] for name in COLUMNS])
        if len(self._baseline) < BASELINE and len(rows := rows[np.isfinite(rows).all(axis=1)]):
            self._baseline = np.concatenate([self._baseline, rows])[:BASELINE]
            self.centre = np.median(self._baseline, axis=0)
            deviation = 1.4826 * np.median(np.abs(self._baseline - self.centre), axis=0)
            self.sigma = np.maximum(deviation, 0.01 * np.abs(self.centre) + 1e-9)

    def _under(self, painter: QPainter) -> None:
        assert self.snapshot
        estimates, area = self.snapshot.estimates, self.area
        painter.fillRect(self.rect(), colour(theme().panel))
        pitch, x = (area.height() - 4) / len(COLUMNS), self.x_of(estimates.time_s)
        for row, (title, scale, unit) in enumerate(self._rows):
            lane = QRectF(area.left(), row * pitch + 1, area.width(), pitch - 3)
            values = estimates.details[COLUMNS[row]]
            latest = f"{scale * values[-1]:.3g} {unit}" if np.isfinite(values[-1:]).any() else "–"
            middle = lane.center().y()
            painter.setClipping(False)
            write(painter, QRectF(0, middle - 15, GUTTER - 7, 15), title, theme().text, RIGHT)
            write(painter, QRectF(0, middle, GUTTER - 7, 15), latest, theme().muted, RIGHT)
            painter.setClipRect(lane)
            painter.fillRect(lane, colour(theme().window))
            per_sigma = (lane.height() / 2 - 2) / SHOWN_SIGMAS
            band = QRectF(
                lane.left(), middle - SIGMAS * per_sigma, lane.width(), 2 * SIGMAS * per_sigma
            )
            painter.fillRect(band, colour(theme().line, 0.5))
            painter.setPen(colour(theme().muted, 0.4))
            painter.drawLine(QLineF(lane.left(), middle, lane.right(), middle))
            sigmas = (values - self.centre[row]) / self.sigma[row]
            y = middle - per_sigma * sigmas.clip(-SHOWN_SIGMAS, SHOWN_SIGMAS)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.strokePath(pg.arrayToQPath(x, y, connect="finite"), pg.mkPen(theme().text))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour(theme().warning))
            for beyond in np.flatnonzero(np.abs(sigmas) > SIGMAS):
                painter.drawEllipse(QPointF(x[beyond], y[beyond]), 2.5, 2.5)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

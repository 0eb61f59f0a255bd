"""The connect dialog's picture of what a device is sending."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from beliefscope.app.plots.drawing import CENTRE, write
from beliefscope.app.plots.pictures import fit, picture
from beliefscope.app.plots.theme import colour, theme


class PreviewPicture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.samples: np.ndarray | None = None
        self.setMinimumSize(380, 200)

    def display(self, samples: np.ndarray | None) -> None:
        self.samples = samples
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        box, samples = QRectF(self.rect()), self.samples
        with QPainter(self) as painter:
            painter.fillRect(box, colour(theme().paper))
            if samples is None:
                write(painter, box, "No preview", theme().muted, CENTRE)
            elif samples.ndim == 3:
                frame = np.nan_to_num(samples[-1])
                fit(painter, picture(frame, frame.min(), frame.max(), "inferno"), box)
            else:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                leads = samples.T[:3]
                for row, lead in enumerate(leads):
                    height = box.height() / len(leads)
                    self._trace(painter, lead, QRectF(0, row * height, box.width(), height))

    def _trace(self, painter: QPainter, lead: np.ndarray, box: QRectF) -> None:
        """With its size, which shows at once whether the unit is right."""
        if np.isfinite(lead).any():
            low, swing = np.nanmin(lead), np.nanmax(lead) - np.nanmin(lead)
            y = box.bottom() - 6 - (lead - low) / max(swing, 1e-6) * (box.height() - 26)
            path = pg.arrayToQPath(np.linspace(0, box.width(), len(lead)), y, connect="finite")
            painter.strokePath(path, pg.mkPen(theme().text))
            write(
                painter,
                QRectF(6, box.top(), 300, 20),
                f"{swing:.3g} mV from lowest to highest",
                theme().muted,
            )

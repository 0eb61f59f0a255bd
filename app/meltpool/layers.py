"""One layer of the part, coloured by risk. A click seeks the video."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QSlider, QWidget

from beliefscope.app.plots.drawing import CENTRE, write
from beliefscope.app.plots.pictures import picture
from beliefscope.app.plots.theme import colour, theme
from beliefscope.core.meltpool.build.indications import BuildLog
from beliefscope.core.meltpool.build.maps import Plate, layer_map

from .pictures import RISK, risk_picture

LINE, LEGEND = 16, 92


class LayerMap(QWidget):
    """It follows the layer being built until the slider is moved, and again from the next layer."""

    sought = Signal(float)

    def __init__(self, position: np.ndarray | None, risk_title: str) -> None:
        super().__init__()
        self._plate, self._risk_title = Plate.around(position), risk_title
        known = position[:, 3] if position is not None else np.empty(0)
        self._layers = np.unique(known[np.isfinite(known)])
        self._log: BuildLog | None = None
        self._shown: BuildLog | None = None
        self._image, self._current = QImage(), np.nan
        self.setMinimumSize(260, 150)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.slider = QSlider(Qt.Orientation.Vertical)
        self.slider.setMaximum(max(len(self._layers) - 1, 0))
        self.slider.setAccessibleName("Layer")
        self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.slider.valueChanged.connect(self._draw)
        row = QHBoxLayout(self)
        row.addStretch()
        row.addWidget(self.slider)
        self.slider.setVisible(self._plate is not None)

    def follow(self, layer: float) -> None:
        if layer != self._current and np.isfinite(layer):
            self._current = layer
            self.slider.setValue(int(np.searchsorted(self._layers, layer)))

    def show_log(self, log: BuildLog) -> None:
        self._log = log
        self._draw()

    @property
    def square(self) -> QRectF:
        side = max(min(self.width() - LEGEND - 44, self.height() - 8), 1)
        return QRectF(LEGEND + (self.width() - LEGEND - 36 - side) / 2, 2, side, side)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if not self._plate:
                text = "This video has no scan positions"
                write(painter, QRectF(self.rect()), text, theme().muted, CENTRE)
                return
            painter.fillRect(self.square, colour(theme().window))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self.square, self._image)
            title = f"Layer {self._layers[self.slider.value()]:g}"
            write(painter, QRectF(10, 2, LEGEND, LINE), title, theme().text, bold=True)
            for line, text in enumerate(
                (f"{self._plate.side:.3g} mm wide", "", self._risk_title), 1
            ):
                write(painter, QRectF(10, 2 + line * LINE, LEGEND, LINE), text, theme().muted)
            bar = QRectF(10, 4 * LINE + 6, 10, 3 * LINE)
            painter.drawImage(bar, picture(np.linspace(1, 0, 64)[:, None], 0, 1, RISK))
            painter.drawImage(QRectF(10, bar.bottom() + 7, 10, 10), risk_picture(-np.ones((1, 1))))
            for top, text in (
                (bar.top() - 3, "100%"),
                (bar.bottom() - 13, "0%"),
                (bar.bottom() + 4, "flagged"),
            ):
                write(painter, QRectF(26, top, 60, LINE), text, theme().muted)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        square, at = self.square, event.position()
        if self._plate and self._shown and square.contains(at):
            share = np.array([at.x() - square.left(), square.bottom() - at.y()]) / square.width()
            offsets = self._shown.position[:, :2] - (self._plate[:2] + share * self._plate.side)
            self.sought.emit(
                self._shown.time_s[np.nan_to_num(np.hypot(*offsets.T), nan=np.inf).argmin()]
            )

    def _draw(self) -> None:
        if self._plate and self._log:
            self._shown = self._log[self._log.position[:, 3] == self._layers[self.slider.value()]]
            self._image = risk_picture(layer_map(self._shown, self._plate))
            self.update()

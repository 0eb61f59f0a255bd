"""Text, curves and boxes on a printed page."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen

from beliefscope.app.plots.theme import colour

CENTRE = Qt.AlignmentFlag.AlignHCenter
RIGHT = Qt.AlignmentFlag.AlignRight
FARTHEST = 1e4  # that a curve is drawn off the page


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    shade: str,
    align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
    bold: bool = False,
) -> None:
    """Plain text, centred vertically in `box`."""
    painter.setPen(colour(shade))
    font = painter.font()
    font.setWeight(QFont.Weight.Bold if bold else QFont.Weight.Normal)
    painter.setFont(font)
    painter.drawText(box, align | Qt.AlignmentFlag.AlignVCenter, text)


def stroke(painter: QPainter, x: np.ndarray, y: np.ndarray, pen: QPen) -> None:
    """A curve that breaks at NaN."""
    if len(x):
        y = y.astype(float).clip(-FARTHEST, FARTHEST)
        painter.strokePath(pg.arrayToQPath(x.astype(float), y, connect="finite"), pen)


def fill(painter: QPainter, shade: QColor, *edges: Any) -> None:
    """Rectangles from their left, top, right and bottom edges, each an array or a number."""
    left, top, right, bottom = np.rint(np.broadcast_arrays(*edges))
    if len(left):
        boxes = np.column_stack([left, top, right - left, bottom - top])
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(shade)
        painter.drawRects([QRectF(*box) for box in boxes.tolist()])

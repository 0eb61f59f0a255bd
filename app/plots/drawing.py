"""Text, curves and boxes, painted quickly."""

import math
import threading
from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetrics, QPainter, QPen, QPixmap

from .theme import colour

CENTRE, RIGHT = Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
_own = threading.local()  # reports are painted in other threads


def ticks(start: float, stop: float, most: float) -> tuple[list[float], float]:
    """At most about so many round numbers from 0 up, and their step."""
    least = (stop - start) / most
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(decade * times for times in (1, 2, 5, 10) if decade * times >= least)
    return [n * step for n in range(math.ceil(max(start, 0) / step), int(stop // step) + 1)], step


def pen(shade: QColor, width: float = 0) -> QPen:
    """A width of 0 is one pixel, which is much the quickest to draw."""
    return QPen(shade, width)


def stroke(painter: QPainter, x: np.ndarray, y: np.ndarray, line: QPen) -> None:
    """A curve that breaks at NaN."""
    if len(x):
        path = pg.arrayToQPath(x.astype(float), y.astype(float).clip(-1e4, 1e4), connect="finite")
        painter.strokePath(path, line)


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
    if font.bold() != bold:
        font.setWeight(QFont.Weight.Bold if bold else QFont.Weight.Normal)
        painter.setFont(font)
    painter.drawText(box, align | Qt.AlignmentFlag.AlignVCenter, text)


def stamp(painter: QPainter, x: float, y: float, text: str, shade: str, bold: bool = False) -> None:
    """Short text centred on a point, from a cached picture: for what is drawn on every frame."""
    picture = _picture(text, shade, bold, painter.device().devicePixelRatio())
    size = picture.deviceIndependentSize()
    painter.drawPixmap(round(x - size.width() / 2), round(y - size.height() / 2), picture)


@lru_cache(256)
def _picture(text: str, shade: str, bold: bool, ratio: float) -> QPixmap:
    font = QFont()
    font.setBold(bold)
    size = QFontMetrics(font).size(0, text)
    picture = QPixmap(size * ratio)
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        write(painter, QRectF(0, 0, size.width(), size.height()), text, shade, bold=bold)
    return picture


def fill(
    painter: QPainter,
    brush: QBrush | QColor,
    left: np.ndarray,
    top: Any,
    right: np.ndarray,
    bottom: Any,
) -> None:
    """Many rectangles in one call, from arrays of their edges, snapped to pixels."""
    if len(left):
        if not hasattr(_own, "boxes"):
            _own.boxes = PrimitiveArray(QRectF, 4)
        _own.boxes.resize(len(left))
        boxes = _own.boxes.ndarray()
        boxes[:, 0], boxes[:, 1], boxes[:, 2], boxes[:, 3] = left, top, right, bottom
        np.rint(boxes, out=boxes)
        boxes[:, 2:] -= boxes[:, :2]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(brush)
        painter.drawRects(*_own.boxes.drawargs())

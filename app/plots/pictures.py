"""Arrays as images."""

from functools import cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

Colours = str | tuple[str, ...]  # the name of one of pyqtgraph's maps, or evenly spaced stops
GREY, SIGNED = ("#000000", "#ffffff"), ("#58a9ec", "#000000", "#f0703a")
BRIGHTEST, UNTRUSTED, CLEAR = 253, 254, 255  # indices into a colour table
UNTRUSTED_COLOUR = 0xFFB4A9C4


def picture(values: np.ndarray, low: float, high: float, colours: Colours) -> QImage:
    scaled = (np.nan_to_num(values).astype(np.float32) - low) * (BRIGHTEST / max(high - low, 1e-9))
    return indexed(scaled.clip(0, BRIGHTEST).astype(np.uint8), colours)


def indexed(index: np.ndarray, colours: Colours) -> QImage:
    rows, columns = index.shape
    image = QImage(index.tobytes(), columns, rows, columns, QImage.Format.Format_Indexed8)
    image.setColorTable(_table(colours))
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def fit(painter: QPainter, image: QImage, area: QRectF) -> QRectF:
    """Draw as large as fits, undistorted, at the top centre of `area`, and return where."""
    scale = min(area.width() / image.width(), area.height() / image.height())
    width, height = scale * image.width(), scale * image.height()
    box = QRectF(area.center().x() - width / 2, area.top(), width, height)
    painter.drawImage(box, image)
    return box


@cache
def _table(colours: Colours) -> list[int]:
    found = pg.colormap.get(colours) if isinstance(colours, str) else pg.ColorMap(None, colours)
    table = found.getLookupTable(nPts=BRIGHTEST + 1, alpha=False)
    return [*(0xFF000000 + table.astype(np.int64) @ [65536, 256, 1]).tolist(), UNTRUSTED_COLOUR, 0]

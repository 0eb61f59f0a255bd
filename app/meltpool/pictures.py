"""Arrays as images."""

from functools import cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from core.meltpool.camera import CROP_COLUMNS, CROP_ROWS
from core.meltpool.maps import UNSEEN, UNTRUSTED

from ..window.theme import STATE_COLOURS

COLOUR_MAPS = {"Inferno": "inferno", "Viridis": "viridis", "Grey": "CET-L1"}
SIGNED, RISK = "signed", "risk"
UNTRUSTED_COLOUR = 0xFFB4A9C4


@cache
def _colours(name: str) -> list[int]:
    own = {
        RISK: ["#27567f", "#7f9a55", STATE_COLOURS[1]],
        SIGNED: ["#58a9ec", "#000000", "#f0703a"],
    }
    colours = pg.ColorMap([0, 0.5, 1], own[name]) if name in own else pg.colormap.get(name)
    table = colours.getLookupTable(nPts=254, alpha=False)
    return [*(0xFF000000 + table.astype(np.int64) @ [65536, 256, 1]).tolist(), UNTRUSTED_COLOUR, 0]


def picture(values: np.ndarray, low: float, high: float, colours: str) -> QImage:
    scaled = (np.nan_to_num(values).astype(np.float32) - low) * (253 / max(high - low, 1e-9))
    return _indexed(scaled.clip(0, 253).astype(np.uint8), colours)


def risk_picture(risk: np.ndarray) -> QImage:
    index = np.select([risk == UNSEEN, risk == UNTRUSTED], [255, 254], 253 * risk)
    return _indexed(index.astype(np.uint8), RISK)


def crops(values: np.ndarray) -> np.ndarray:
    """An observation's value as ([mean, and flicker if any], rows, columns)."""
    return values.reshape(-1, CROP_ROWS, CROP_COLUMNS)


def fit(painter: QPainter, image: QImage, area: QRectF) -> QRectF:
    """Draw as large as fits, undistorted, at the top centre of `area`, and return where."""
    scale = min(area.width() / image.width(), area.height() / image.height())
    width, height = scale * image.width(), scale * image.height()
    box = QRectF(area.center().x() - width / 2, area.top(), width, height)
    painter.drawImage(box, image)
    return box


def _indexed(index: np.ndarray, colours: str) -> QImage:
    rows, columns = index.shape
    image = QImage(index.tobytes(), columns, rows, columns, QImage.Format.Format_Indexed8)
    image.setColorTable(_colours(colours))
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)

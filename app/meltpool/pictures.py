"""Pools and risk maps as images."""

import numpy as np
from PySide6.QtGui import QImage

from beliefscope.app.plots import pictures
from beliefscope.app.plots.theme import STATE_COLOURS
from beliefscope.core.meltpool.build.maps import UNSEEN, UNTRUSTED
from beliefscope.core.meltpool.camera import CROP_COLUMNS, CROP_ROWS

COLOUR_MAPS = {"Inferno": "inferno", "Viridis": "viridis", "Grey": "CET-L1"}
RISK = ("#27567f", "#7f9a55", STATE_COLOURS[1])


def risk_picture(risk: np.ndarray) -> QImage:
    special = [pictures.CLEAR, pictures.UNTRUSTED]
    index = np.select([risk == UNSEEN, risk == UNTRUSTED], special, pictures.BRIGHTEST * risk)
    return pictures.indexed(index.astype(np.uint8), RISK)


def crops(values: np.ndarray) -> np.ndarray:
    """An observation's value as ([mean, and flicker if any], rows, columns)."""
    return values.reshape(-1, CROP_ROWS, CROP_COLUMNS)

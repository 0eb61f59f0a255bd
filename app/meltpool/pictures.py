"""Pools and risk maps as images."""

import numpy as np

from beliefscope.app.plots import pictures
from beliefscope.app.plots.theme import STATE_COLOURS
from beliefscope.core.meltpool.build.maps import UNSEEN, UNTRUSTED
from beliefscope.core.meltpool.camera import CROP_COLUMNS, CROP_ROWS

COLOUR_MAPS = {"Inferno": "inferno", "Viridis": "viridis", "Grey": "CET-L1"}
BRIGHTEST_CROP = 1.4  # times a typical pool's brightness
RISK = ("#27567f", "#7f9a55", STATE_COLOURS[1])


def risk_shades(risk: np.ndarray) -> np.ndarray:
    special = [pictures.CLEAR, pictures.UNTRUSTED]
    index = np.select([risk == UNSEEN, risk == UNTRUSTED], special, pictures.BRIGHTEST * risk)
    return index.astype(np.uint8)


def crops(values: np.ndarray) -> np.ndarray:
    """Observations' values as (..., [mean, and flicker if any], rows, columns)."""
    return values.reshape(*values.shape[:-1], -1, CROP_ROWS, CROP_COLUMNS)

"""Arrays as images."""

from functools import cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QImage

Colours = str | tuple[str, ...]  # the name of one of pyqtgraph's maps, or evenly spaced stops
GREY = ("#000000", "#ffffff")
SIGNED = ("#58a9ec", "#000000", "#f0703a")
BRIGHTEST, UNTRUSTED, CLEAR = 253, 254, 255  # shades, which are indices into a colour table
UNTRUSTED_RGBA = (0xB4, 0xA9, 0xC4, 0xFF)


def shades(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """NaN is clear."""
    scaled = (values.astype(np.float32) - low) * (BRIGHTEST / max(high - low, 1e-9))
    return np.where(np.isnan(scaled), CLEAR, scaled.clip(0, BRIGHTEST)).astype(np.uint8)


def mosaic(tiles: np.ndarray, across: int = 1, down: int = 1) -> np.ndarray:
    """(rows, columns, height, width) values as one picture, with NaN to each side of a tile."""
    rows, columns, height, width = tiles.shape
    picture = np.full((rows, height + 2 * down, columns, width + 2 * across), np.nan, np.float32)
    picture[:, down : down + height, :, across : across + width] = tiles.swapaxes(1, 2)
    return picture.reshape(rows * (height + 2 * down), -1)


def printed(picture: np.ndarray, colours: Colours) -> QImage:
    """A picture of shades, for a report."""
    rows, columns = picture.shape
    pixels = colour_table(colours)[picture].tobytes()
    return QImage(pixels, columns, rows, QImage.Format.Format_RGBA8888).copy()


@cache
def colour_table(colours: Colours) -> np.ndarray:
    found = pg.colormap.get(colours) if isinstance(colours, str) else pg.ColorMap(None, colours)
    table = found.getLookupTable(nPts=BRIGHTEST + 1, alpha=True)
    return np.vstack([table, UNTRUSTED_RGBA, np.zeros(4)]).astype(np.uint8)


class Image(pg.ImageItem):
    """A picture of shades. It is hidden until it is set."""

    def __init__(self, colours: Colours) -> None:
        super().__init__(axisOrder="row-major")
        self.recolour(colours)
        self.hide()

    def set(self, picture: np.ndarray, box: tuple[float, ...] | None = None) -> None:
        """`box` is its x, y, width and height. Without one, a pixel is a unit square."""
        if not np.array_equal(picture, self.image):
            self.setImage(picture, autoLevels=False)
        if box:
            self.setRect(*box)
        self.show()

    def tile(self, tiles: np.ndarray, low: float, high: float) -> None:
        """(rows, columns, height, width) values, each picture in a unit square."""
        rows, columns = tiles.shape[:2]
        self.set(shades(mosaic(tiles), low, high), (0, 0, columns, rows))

    def recolour(self, colours: Colours) -> None:
        self.setLookupTable(colour_table(colours))

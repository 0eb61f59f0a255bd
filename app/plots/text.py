"""Plain text on plots. pyqtgraph's own text items are HTML documents, each as slow as a curve."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPixmap
from PySide6.QtWidgets import QGraphicsItem, QGraphicsSimpleTextItem

from .theme import ON_STATE, Ink, Theme, ink_colour, theme

CHIP_PADDING = 4  # pixels to each side of the text


def _font(bold: bool) -> QFont:
    font = QFont()
    font.setBold(bold)
    return font


class Caption(QGraphicsSimpleTextItem):
    """Text at a fixed place, in its parent's pixels.

    `anchor` is the point of the text that lies at that place: (0, 0) is its top left corner, and
    (1, 1) its bottom right. `size` is a multiple of the usual.
    """

    def __init__(
        self,
        parent: QGraphicsItem,
        ink: Ink = "muted",
        bold: bool = False,
        anchor: tuple[float, float] = (0, 0),
        size: float = 1.0,
    ) -> None:
        super().__init__(parent)
        self.ink = ink
        self._anchor = anchor
        self._place = QPointF()
        self._whole = ""
        self._room: int | None = None
        font = _font(bold)
        font.setPointSizeF(size * font.pointSizeF())
        self.setFont(font)
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.setZValue(1)
        self.restyle()

    def set(self, text: str, ink: Ink | None = None) -> None:
        if ink is not None and ink != self.ink:
            self.ink = ink
            self.restyle()
        if text != self._whole:
            self._whole = text
            self._write()

    def limit(self, width: float) -> None:
        """Cut the text short whenever it is wider than so many pixels."""
        if int(width) != self._room:
            self._room = int(width)
            self._write()

    def place(self, x: float, y: float) -> None:
        self._place = QPointF(x, y)
        size = self.boundingRect().size()
        across, down = self._anchor
        self.setPos(round(x - across * size.width()), round(y - down * size.height()))

    def restyle(self) -> None:
        self.setBrush(ink_colour(self.ink))

    def _write(self) -> None:
        text = self._whole
        if self._room is not None:
            metrics = QFontMetrics(self.font())
            text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, self._room)
        self.setText(text)
        self.place(self._place.x(), self._place.y())


class Texts(pg.GraphicsObject):
    """Many short texts at points in data coordinates, all at the font's own size.

    With `chips` each is dark on a patch of its ink. `anchor` is as for a Caption, and `offset`
    moves them all by so many pixels to the right and down.
    """

    def __init__(
        self,
        ink: Ink = "muted",
        bold: bool = False,
        chips: bool = False,
        anchor: tuple[float, float] = (0.5, 0.5),
        offset: tuple[float, float] = (0, 0),
    ) -> None:
        super().__init__()
        self.ink = ink
        self._style = bold, chips
        self._anchor = anchor
        self._offset = offset
        self.texts: Sequence[str] = ()
        self.setZValue(5)
        self.hide()

    def set(
        self,
        x: Any,
        y: Any,
        texts: Sequence[str],
        inks: Sequence[Ink] | None = None,
        room: Any = np.inf,
    ) -> None:
        """Each of `x`, `y` and `room` is a number or an array.

        A text is left out while it is wider than its `room`, which is in the units of x.
        """
        self.texts = texts
        self._inks = [self.ink] * len(texts) if inks is None else inks
        self._places = np.empty((3, len(texts)))
        self._places[0] = x
        self._places[1] = y
        self._places[2] = room
        self.setVisible(len(texts) > 0)
        self.update()

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_pixels = painter.transform()
        x = self._places[0] * to_pixels.m11() + to_pixels.dx() + self._offset[0]
        y = self._places[1] * to_pixels.m22() + to_pixels.dy() + self._offset[1]
        room = self._places[2] * abs(to_pixels.m11())
        device = painter.device()
        near = (np.abs(x - device.width() / 2) < device.width()) & np.isfinite(y) & (room > 5)
        style = *self._style, theme(), device.devicePixelRatio()
        across, down = self._anchor
        painter.resetTransform()
        keys = list(zip(self.texts, self._inks, strict=True))
        rows = np.flatnonzero(near).tolist()
        pictures = {key: text_picture(*key, *style) for key in {keys[row] for row in rows}}
        for row, left, top, most in zip(
            rows, *np.array([x, y, room])[:, near].tolist(), strict=True
        ):
            picture, width, height = pictures[keys[row]]
            if 0 < width <= most:
                painter.drawPixmap(
                    round(left - across * width), round(top - down * height), picture
                )


@lru_cache(2048)
def text_picture(
    text: str, ink: Ink, bold: bool, chip: bool, _shades: Theme, ratio: float
) -> tuple[QPixmap, int, int]:
    """The text drawn once for each theme, with its width and height."""
    font = _font(bold)
    size = QFontMetrics(font).size(0, text)
    if chip and text:
        size.setWidth(max(size.width() + 2 * CHIP_PADDING, size.height()))
    picture = QPixmap(size * ratio)
    if not picture.isNull():
        picture.setDevicePixelRatio(ratio)
        picture.fill(ink_colour(ink) if chip else Qt.GlobalColor.transparent)
        on_chip = "window" if isinstance(ink, str) else ON_STATE
        with QPainter(picture) as painter:
            painter.setFont(font)
            painter.setPen(ink_colour(on_chip if chip else ink))
            box = QRectF(0, 0, size.width(), size.height())
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    return picture, size.width(), size.height()

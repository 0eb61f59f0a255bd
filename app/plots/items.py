"""pyqtgraph's items in the theme's colours.

Create each once, add it with `Plot.add`, and give it new data with `set`. A Canvas calls `restyle`
on every item that has one when the theme changes.
"""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QPainterPath, QPen

from beliefscope.core.spans import runs_of

from .theme import Ink, ink_colour

NO_PEN = QPen(Qt.PenStyle.NoPen)
HATCHED = Qt.BrushStyle.BDiagPattern  # what cannot be trusted
CROSSED = Qt.BrushStyle.DiagCrossPattern  # what has not been analysed


def ink_pen(ink: Ink, opacity: float = 1.0, width: float = 1.0, dashed: bool = False) -> QPen:
    """Its width is in pixels. A pen wider than 1 is many times slower on a long curve."""
    pen = QPen(ink_colour(ink, opacity), width)
    pen.setCosmetic(True)
    if dashed:
        pen.setStyle(Qt.PenStyle.DashLine)
    return pen


def joined(rows: Any) -> np.ndarray:
    """The rows of an (N, D) array end to end with NaN after each, for one Curve to draw N lines."""
    return np.column_stack([rows, np.full(len(rows), np.nan)]).ravel()


class Curve(pg.PlotCurveItem):
    """A line that breaks at NaN."""

    def __init__(
        self, ink: Ink = "text", opacity: float = 1.0, width: float = 1.0, dashed: bool = False
    ) -> None:
        super().__init__(connect="finite", antialias=True)
        self.ink = ink
        self._style = opacity, width, dashed
        self.restyle()

    def set(self, x: Any, y: Any, antialias: bool = True) -> None:
        x, y = np.asarray(x, float), np.asarray(y, float)
        known = np.count_nonzero(np.isfinite(x + y))
        self.setVisible(bool(known))
        if known:
            whole = known == len(y)
            connect = "all" if whole else "finite"
            self.setData(x, y, antialias=bool(antialias), connect=connect, skipFiniteCheck=whole)

    def restyle(self) -> None:
        self.setPen(ink_pen(self.ink, *self._style))

    def boundingRect(self) -> QRectF:
        """The whole view, which saves searching the data for its extremes on every frame."""
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        """PlotCurveItem's own leaves `viewRect` out of date."""
        pg.GraphicsObject.viewTransformChanged(self)


class Band(Curve):
    """The area between two curves. pyqtgraph's FillBetweenItem takes ten times as long."""

    def between(self, x: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
        """It breaks where either is NaN."""
        first, last = runs_of(np.isfinite(lower + upper))
        outlines = [np.empty((2, 0))]
        for rows in map(slice, first, last + 1):
            back = np.array([x[rows], lower[rows]])[:, ::-1]
            outlines += [np.array([x[rows], upper[rows]]), back, np.full((2, 1), np.nan)]
        x, y = np.hstack(outlines)[:, :-1]
        self.set(x, y, antialias=False)

    def restyle(self) -> None:
        self.setPen(None)
        self.setFillLevel("enclosed")
        self.setBrush(ink_colour(self.ink, self._style[0]))


class Bars(pg.BarGraphItem):
    """Rectangles of one colour: filled, patterned, or with `outline` pixels of edge alone."""

    def __init__(
        self,
        ink: Ink,
        opacity: float = 1.0,
        pattern: Qt.BrushStyle = Qt.BrushStyle.SolidPattern,
        outline: float = 0,
    ) -> None:
        super().__init__(x0=[], x1=[], y0=0, y1=0, pen=NO_PEN)
        self.ink = ink
        self._style = opacity, pattern, outline
        self._edges: list[bytes] = []
        self.restyle()
        self.hide()

    def set(self, left: Any, right: Any, bottom: Any = 0, top: Any = 1) -> None:
        """`left` is an array, and each of the other edges is an array or a number."""
        self.setVisible(len(left) > 0)
        if not len(left):
            return
        edges = [np.asarray(edge).tobytes() for edge in (left, right, bottom, top)]
        if edges != self._edges:
            self._edges = edges
            self.setOpts(x0=left, x1=right, y0=bottom, y1=top)

    def restyle(self) -> None:
        opacity, pattern, outline = self._style
        if outline:
            self.setOpts(pen=ink_pen(self.ink, opacity, outline), brush=QBrush())
        else:
            self.setOpts(brush=QBrush(ink_colour(self.ink, opacity), pattern))

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def shape(self) -> QPainterPath:
        """Empty, or every move of the pointer would trace all the bars."""
        return QPainterPath()


class Dots(pg.ScatterPlotItem):
    """Symbols of one colour and size. Points with a NaN are left out."""

    def __init__(self, ink: Ink, size: float = 5, opacity: float = 1.0, symbol: str = "o") -> None:
        super().__init__(pen=NO_PEN, size=size, symbol=symbol)
        self.ink = ink
        self._opacity = opacity
        self.restyle()

    def set(self, x: Any, y: Any) -> None:
        x, y = np.asarray(x, float), np.asarray(y, float)
        known = np.isfinite(x + y)
        self.setVisible(bool(known.any()))
        if known.any():
            self.setData(x=x[known], y=y[known])

    def restyle(self) -> None:
        self.setBrush(ink_colour(self.ink, self._opacity))


class Line(pg.InfiniteLine):
    """Upright, or at an angle of 0 level. It is hidden until it is set."""

    def __init__(
        self,
        ink: Ink,
        opacity: float = 1.0,
        width: float = 1.0,
        dashed: bool = False,
        angle: float = 90,
    ) -> None:
        super().__init__(angle=angle)
        self._style = ink, opacity, width, dashed
        self.restyle()
        self.hide()

    def set(self, position: float | None) -> None:
        self.setVisible(position is not None)
        if position is not None:
            self.setPos(position)

    def restyle(self) -> None:
        self.setPen(ink_pen(*self._style))


class Region(pg.LinearRegionItem):
    """One shaded stretch of the x axis, or of the y axis. It is hidden until it is set."""

    def __init__(self, ink: Ink, opacity: float = 0.22, orientation: str = "vertical") -> None:
        super().__init__(orientation=orientation, movable=False, pen=NO_PEN)
        self._style = ink, opacity
        self.restyle()
        self.hide()

    def set(self, span: tuple[float, float] | None) -> None:
        self.setVisible(span is not None)
        if span is not None:
            self.setRegion(span)

    def restyle(self) -> None:
        self.setBrush(ink_colour(*self._style))
        self.update()

"""The widget that holds plots, and the plots and axes in it, all in the theme's colours."""

from collections.abc import Sequence
from typing import Literal, TypeVar

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene

from .items import NO_PEN, ink_pen
from .text import Caption
from .theme import Ink, ink_colour, theme
from .view import View

GUTTER = 124  # pixels to the left of a plot, the same everywhere so that time axes line up
MARGIN = 8  # to its right
INDENT = 10  # to the left of a title
HEADING = 19  # the height of a title
AXIS_HEIGHT = 22

Item = TypeVar("Item", bound=QGraphicsItem)


class Axis(pg.AxisItem):
    """Round numbers, each followed by `unit`. `setTicks` puts names in their place."""

    def __init__(self, orientation: str, unit: str = "", ink: Ink = "muted") -> None:
        super().__init__(orientation)
        self.unit = unit
        self.ink = ink
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0)
        if orientation == "left":
            self.setStyle(tickLength=0, tickAlpha=0, tickTextOffset=7, hideOverlappingLabels=10)
            self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        else:
            self.setStyle(tickLength=4, tickTextOffset=1, hideOverlappingLabels=20)
            self.setHeight(AXIS_HEIGHT)
            self.setTickDensity(0.6 if unit else 1)
        self.restyle()

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        space = "" if self.unit in ("", "%") else " "
        numbers = (f"{round(value * scale, 12) + 0:g}".replace("-", "−") for value in values)
        return [f"{number}{space}{self.unit}" for number in numbers]

    def restyle(self) -> None:
        self.setPen(NO_PEN)
        self.setTickPen(ink_pen("muted"))
        self.setTextPen(ink_colour(self.ink))


class Plot(pg.PlotItem):
    """A View with its axes. Given a `title`, even "", it has a heading with a `note` at the right.

    `left` and `bottom` are its axes. There is no bottom axis unless one is given, and no left one
    with a `gutter` of 0. `ground` is the colour behind the data. `moves` names the axes that the
    user can zoom and pan, which for a table are none.
    """

    def __init__(
        self,
        title: str | None = None,
        bottom: Axis | None = None,
        gutter: int = GUTTER,
        ground: Ink | None = "window",
        moves: Literal["", "x", "xy"] = "x",
    ) -> None:
        view = View(ground)
        view.setMouseEnabled(x="x" in moves, y="y" in moves)
        left = Axis("left")
        axes = {"left": left, "bottom": bottom} if bottom else {"left": left}
        super().__init__(viewBox=view, axisItems=axes, enableMenu=False)
        self.view = view
        self.left = left
        self.bottom = bottom
        self.hideButtons()
        self.showAxis("bottom", bottom is not None)
        self.showAxis("left", gutter > 0)
        left.setWidth(gutter)
        for side in {"top", "right", "bottom"} - set(axes):
            self.getAxis(side).unlinkFromView()  # though hidden, it would follow every move
        self.layout.setContentsMargins(0, 0 if title is None else HEADING, 0, 0)
        self.title = Caption(self, "text", bold=True, anchor=(0, 0.5))
        self.note = Caption(self, anchor=(1, 0.5))
        self.title.set(title or "")
        self.title.place(INDENT, HEADING / 2)
        view.sigResized.connect(self._place_note)

    def add(self, item: Item) -> Item:
        """Items are drawn in the order in which they are added, and Texts over the rest."""
        self.view.addItem(item, ignoreBounds=True)
        return item

    def name_rows(self, names: Sequence[str]) -> None:
        """Divide the height into named rows. From the top, row n spans y = n to n + 1."""
        self.view.invertY()
        self.view.set_range(y=(0, len(names)))
        self.left.setTicks([[(row + 0.5, name) for row, name in enumerate(names)]])

    def keep_shape(self) -> None:
        """For pictures: a unit is as wide as it is high, and y runs down."""
        self.view.invertY()
        self.view.setAspectLocked()

    def fix_height(self, view_height: float) -> None:
        """So many pixels for the data, besides the heading and the axis."""
        heading = self.layout.getContentsMargins()[1]
        self.setFixedHeight(view_height + heading + (AXIS_HEIGHT if self.bottom else 0))

    def _place_note(self) -> None:
        right = self.view.geometry().right()
        self.note.place(right, HEADING / 2)
        for caption in (self.title, self.note):
            caption.limit(right)


class Canvas(pg.GraphicsLayoutWidget):
    """A widget of plots. When the theme changes, every item that has a `restyle` is restyled."""

    ground: Ink = "panel"

    def __init__(self) -> None:
        super().__init__()
        self.plots: list[Plot] = []
        self.ci.setContentsMargins(0, 0, MARGIN, 0)
        self.ci.setSpacing(0)
        self.setViewportUpdateMode(self.ViewportUpdateMode.BoundingRectViewportUpdate)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setBackground(ink_colour(self.ground))
        self._theme = theme()

    def add_plot(self, plot: Plot, row: int | None = None, column: int = 0) -> Plot:
        """Below the others, unless a cell of the grid is named."""
        self.ci.addItem(plot, len(self.plots) if row is None else row, column)
        self.plots.append(plot)
        return plot

    def restyle(self) -> None:
        self.setBackground(ink_colour(self.ground))
        for item in self.scene().items():
            if hasattr(item, "restyle"):
                item.restyle()

    def sizeHint(self) -> QSize:
        """Qt's own is the size of the scene, which follows the widget and so could only grow."""
        return self.minimumSize()

    def changeEvent(self, event: QEvent) -> None:
        """Qt sends a change of style to every widget when the application's sheet is set."""
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and getattr(self, "_theme", theme()) != theme():
            self._theme = theme()
            self.restyle()

"""The docks of one tab: their first arrangement, and the one that is remembered."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

VERSION = 2
SIDE_WIDTH = 370
Area, Down, Across = Qt.DockWidgetArea, Qt.Orientation.Vertical, Qt.Orientation.Horizontal


class Place(NamedTuple):
    """A panel's dock: a new row of its column, unless it names a dock to go beside or behind."""

    name: str
    title: str
    panel: QWidget
    beside: str = ""
    behind: str = ""
    height: int = 400  # relative to the other rows of its column


class Layout:
    def __init__(
        self,
        window: QMainWindow,
        left: Sequence[Place],
        right: Sequence[Place],
        memory: QSettings | None,
        key: str,
    ) -> None:
        self._window, self._memory, self._key = window, memory, f"layout/{key}"
        self.docks: dict[str, QDockWidget] = {}
        window.setTabPosition(Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        placed = [(p, Area.LeftDockWidgetArea) for p in left] + [
            (p, Area.RightDockWidgetArea) for p in right
        ]
        self._rows = [place for place, _ in placed if not (place.beside or place.behind)]
        # Rows are laid down first, so that what goes beside or behind them finds them there.
        for place, area in sorted(placed, key=lambda pair: pair[0] not in self._rows):
            self.docks[place.name] = self.add(place, area)
        self._size()
        self._first = window.saveState(VERSION)
        if memory and isinstance(saved := memory.value(self._key), QByteArray):
            window.restoreState(saved, VERSION)

    def add(self, place: Place, area: Qt.DockWidgetArea = Area.LeftDockWidgetArea) -> QDockWidget:
        window, dock = self._window, QDockWidget(place.title)
        dock.setObjectName(place.name)
        dock.setWidget(place.panel)
        place.panel.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        window.addDockWidget(area, dock)
        dock.setVisible(place.name != "why")  # now, or a pending show would undo a saved layout
        if place.beside:
            window.splitDockWidget(self.docks[place.beside], dock, Across)
        elif place.behind:
            window.tabifyDockWidget(self.docks[place.behind], dock)
            self.docks[place.behind].raise_()
        return dock

    def reset(self) -> None:
        self._window.restoreState(self._first, VERSION)
        self._size()

    def remember(self) -> None:
        if self._memory:
            self._memory.setValue(self._key, self._window.saveState(VERSION))

    def _size(self) -> None:
        window, docks = self._window, self.docks
        window.resizeDocks(
            [docks["lanes"], docks["now"]], [window.width() - SIDE_WIDTH, SIDE_WIDTH], Across
        )
        heights = [place.height * window.height() // 1000 for place in self._rows]
        window.resizeDocks([docks[place.name] for place in self._rows], heights, Down)

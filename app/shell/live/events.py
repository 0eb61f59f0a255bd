"""A capture's alarms, gaps and marks, newest first, under the limits that raise the alarms."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from beliefscope.app.formats import moment
from beliefscope.app.plots.sliders import Form, ValueSlider
from beliefscope.app.plots.theme import colour, theme
from beliefscope.core.io.events import Event
from beliefscope.core.session.domains import Limit, Profile

MOST_LISTED = 100


class LimitForm(Form):
    changed = Signal()

    def __init__(self, offered: Sequence[Limit], limits: Mapping[str, float]) -> None:
        super().__init__()
        self.sliders: dict[str, ValueSlider] = {}
        for limit in offered:
            values = np.arange(limit.low, limit.high + limit.step / 2, limit.step).round(6)
            slider = ValueSlider(values, limits[limit.name], partial(_reading, limit.unit))
            self.add(limit.title, slider)
            slider.valueChanged.connect(self.changed)
            self.sliders[limit.name] = slider

    @property
    def limits(self) -> dict[str, float]:
        return {name: slider.level for name, slider in self.sliders.items()}


class EventPanel(LimitForm):
    sought = Signal(float)

    def __init__(self, profile: Profile, limits: Mapping[str, float]) -> None:
        super().__init__(profile.limits, limits)
        self._step_s = min(profile.cell_s, 0.1)
        self._newest: Event | None = None
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setHeaderLabels(["Time", "Event"])
        self.list.setColumnWidth(0, 84)
        self.list.setToolTip("Double-click to see it")
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.setMinimumHeight(60)
        self.list.itemDoubleClicked.connect(self._open)
        self.grid.addWidget(self.list, row := self.grid.rowCount(), 0, 1, 3)
        self.grid.setRowStretch(row, 1)

    def display(self, events: Sequence[Event]) -> None:
        new: list[Event] = []
        for event in reversed(events[-MOST_LISTED:]):
            if event is self._newest:
                break
            new.append(event)
        for event in reversed(new):
            item = QTreeWidgetItem([moment(event.time_s, self._step_s), event.wording])
            item.setData(0, Qt.ItemDataRole.UserRole, event.time_s)
            if event.kind == "alarm":
                item.setForeground(1, colour(theme().error))
            self.list.insertTopLevelItem(0, item)
            self.list.takeTopLevelItem(MOST_LISTED)
            self._newest = event

    def _open(self, item: QTreeWidgetItem) -> None:
        self.sought.emit(item.data(0, Qt.ItemDataRole.UserRole))


def _reading(unit: str, value: float) -> str:
    return f"{value:g} {unit}" if unit else f"{value:.0%}"

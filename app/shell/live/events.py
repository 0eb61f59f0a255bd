"""A capture's alarms, gaps and marks, newest first, under the limits that raise the alarms."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QGridLayout,
    QLabel,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from beliefscope.app.formats import counted, moment
from beliefscope.app.plots.sliders import Form, ValueSlider
from beliefscope.app.plots.theme import colour, theme
from beliefscope.app.shell.worker import Worker
from beliefscope.core.io.events import Event
from beliefscope.core.session.acknowledgements import ALARMS, Acknowledgements
from beliefscope.core.session.domains import Limit, Profile

MOST_LIVE, MOST_STORED = 100, 20_000  # events listed
TICKS = {False: Qt.CheckState.Unchecked, True: Qt.CheckState.Checked}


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


class EventList(QTreeWidget):
    sought = Signal(float)

    def __init__(self, cell_s: float, most: int) -> None:
        super().__init__()
        self._step_s = min(cell_s, 0.1)
        self._most = most
        self._newest: Event | None = None
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setHeaderLabels(["Time", "Event"])
        self.setColumnWidth(0, 104)
        self.setToolTip("Double-click to see it")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMinimumHeight(60)
        self.itemDoubleClicked.connect(self._open)

    def add(self, events: Sequence[Event]) -> list[tuple[Event, QTreeWidgetItem]]:
        """Those that it has not been given before. Returns them with their rows."""
        latest = reversed(events[-self._most :])
        new = list(takewhile(lambda event: event is not self._newest, latest))
        rows = [(event, self._item(event)) for event in new]
        self.insertTopLevelItems(0, [item for _, item in rows])
        while self.topLevelItemCount() > self._most:
            self.takeTopLevelItem(self._most)
        if new:
            self._newest = new[0]
        return rows

    def _item(self, event: Event) -> QTreeWidgetItem:
        item = QTreeWidgetItem([moment(event.time_s, self._step_s), event.wording])
        item.setData(0, Qt.ItemDataRole.UserRole, event.time_s)
        if event.kind == "alarm":
            item.setForeground(1, colour(theme().error))
        return item

    def _open(self, item: QTreeWidgetItem) -> None:
        self.sought.emit(item.data(0, Qt.ItemDataRole.UserRole))


class EventPanel(LimitForm):
    """Of a capture that is going on."""

    def __init__(self, profile: Profile, limits: Mapping[str, float]) -> None:
        super().__init__(profile.limits, limits)
        self.list = EventList(profile.cell_s, MOST_LIVE)
        self.grid.addWidget(self.list, row := self.grid.rowCount(), 0, 1, 3)
        self.grid.setRowStretch(row, 1)


class StoredEvents(QWidget):
    """Of a capture that has ended. An alarm is ticked once it has been acknowledged."""

    def __init__(self, events: Sequence[Event], cell_s: float, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._shown: Acknowledgements | None = None
        self._alarms_s = np.array([event.time_s for event in events if event.kind == "alarm"])
        self.list = EventList(cell_s, MOST_STORED)
        self._alarms = [row for row in self.list.add(events) if row[0].kind == "alarm"]
        self.count = QLabel()
        self.acknowledge = QPushButton("Acknowledge all")
        grid = QGridLayout(self)
        grid.addWidget(self.list, 0, 0, 1, 2)
        grid.addWidget(self.count, 1, 0)
        grid.addWidget(self.acknowledge, 1, 1)
        self.list.itemChanged.connect(self._ticked)
        self.acknowledge.clicked.connect(self._acknowledge_all)

    def display(self, acknowledgements: Acknowledgements) -> None:
        if acknowledgements is self._shown:
            return
        self._shown = acknowledgements
        seen = acknowledgements.cover(self._alarms_s, self._alarms_s)
        seen_s = set(self._alarms_s[seen].tolist())
        with QSignalBlocker(self.list):
            for event, item in self._alarms:
                item.setCheckState(0, TICKS[event.time_s in seen_s])
        self.count.setText(f"{counted(len(seen), 'alarm')}, {np.sum(~seen):,} not acknowledged")
        self.acknowledge.setEnabled(not seen.all())

    def _ticked(self, item: QTreeWidgetItem) -> None:
        time_s = item.data(0, Qt.ItemDataRole.UserRole)
        if item.checkState(0) == Qt.CheckState.Checked:
            self._worker.note(ALARMS, {"acknowledged": [time_s]})
        else:
            self._worker.note(ALARMS, {"withdrawn": [time_s, time_s]})

    def _acknowledge_all(self) -> None:
        self._worker.note(ALARMS, {"acknowledged": self._alarms_s.tolist()})


def _reading(unit: str, value: float) -> str:
    return f"{value:g} {unit}" if unit else f"{value:.0%}"

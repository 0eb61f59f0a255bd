"""The list of indications, newest first, and the rule that raises them."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView, QPushButton, QTreeWidget, QTreeWidgetItem

from beliefscope.app.formats import moment, probability
from beliefscope.app.plots.sliders import Form, ValueSlider
from beliefscope.core.meltpool.build.indications import (
    AlarmRule,
    BuildLog,
    Indications,
    find_indications,
    indication_rows,
)
from beliefscope.core.session.domains import Profile

MOST_LISTED = 100  # the unacknowledged come first; the report holds them all


class AlarmPanel(Form):
    sought = Signal(float)
    counted = Signal(int)  # how many are unacknowledged

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile
        self._log: BuildLog | None = None
        self._found: Indications | None = None
        self._listed: object = None
        self._acknowledged = np.empty(0)  # a time inside each, so that it outlasts a change of rule
        shares = np.arange(100) / 100
        self.threshold = ValueSlider(shares[5:], AlarmRule.threshold, "{:.0%}".format)
        self.hysteresis = ValueSlider(shares[:61], AlarmRule.hysteresis, "{:.0%}".format)
        self.add("Alarm at risk", self.threshold, "The risk that raises an alarm")
        self.add("Hysteresis", self.hysteresis, "How far the risk must fall to end it")
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setHeaderLabels(["Time", "Layer", "x, y (mm)", "Risk", "Kind"])
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.setToolTip("Tick to acknowledge. Double-click to see it.")
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setMinimumHeight(60)
        everything = QPushButton("Acknowledge all")
        self.grid.addWidget(self.list, row := self.grid.rowCount(), 0, 1, 3)
        self.grid.addWidget(everything, row + 1, 0)
        self.grid.setRowStretch(row, 1)
        for slider in (self.threshold, self.hysteresis):
            slider.valueChanged.connect(self._list)
        everything.clicked.connect(self.acknowledge_all)
        self.list.itemChanged.connect(self._ticked, Qt.ConnectionType.QueuedConnection)
        self.list.itemDoubleClicked.connect(self._open)

    @property
    def rule(self) -> AlarmRule:
        return AlarmRule(self.threshold.level, self.hysteresis.level)

    def show_log(self, log: BuildLog) -> None:
        self._log = log
        self._list()

    def acknowledge_all(self) -> None:
        if self._found:
            self._acknowledged = np.union1d(self._acknowledged, self._found.worst.time_s)
            self._list()

    def _list(self) -> None:
        if not self._log:
            return
        found = self._found = find_indications(self._log, self.rule, self._profile.cell_s)
        seen = np.searchsorted(self._acknowledged, found.stop_s, "right") > np.searchsorted(
            self._acknowledged, found.time_s
        )
        order = np.lexsort((-found.time_s, seen))[:MOST_LISTED]
        self.counted.emit(int(np.sum(~seen)))
        if (listed := (found.worst.time_s[order].tobytes(), seen[order].tobytes())) == self._listed:
            return
        self._listed, shown, items = listed, found[order], []
        for index, (*_, layer, x, y, _, risk, kind) in enumerate(
            indication_rows(shown, self._profile.states)
        ):
            when, where = (
                moment(shown.time_s[index], self._profile.cell_s),
                f"{x[:-1]}, {y[:-1]}" if x else "",
            )
            item = QTreeWidgetItem([when, layer, where, risk and probability(float(risk)), kind])
            item.setCheckState(
                0, Qt.CheckState.Checked if seen[order[index]] else Qt.CheckState.Unchecked
            )
            times = shown.time_s[index], shown.worst.time_s[index], shown.stop_s[index]
            item.setData(0, Qt.ItemDataRole.UserRole, [float(time_s) for time_s in times])
            items.append(item)
        scrolled = self.list.verticalScrollBar().value()
        self.list.clear()
        self.list.addTopLevelItems(items)
        self.list.verticalScrollBar().setValue(scrolled)

    def _ticked(self) -> None:
        for index in range(self.list.topLevelItemCount()):
            item = self.list.topLevelItem(index)
            assert item
            start_s, worst_s, stop_s = item.data(0, Qt.ItemDataRole.UserRole)
            others = self._acknowledged[
                (self._acknowledged < start_s) | (self._acknowledged > stop_s)
            ]
            self._acknowledged = np.union1d(
                others, [worst_s] * (item.checkState(0) == Qt.CheckState.Checked)
            )
        self._list()

    def _open(self, item: QTreeWidgetItem) -> None:
        self.sought.emit(item.data(0, Qt.ItemDataRole.UserRole)[1])

"""The list of indications, newest first, and the rule that raises them."""

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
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
from beliefscope.core.session.acknowledgements import Acknowledgements
from beliefscope.core.session.domains import Profile

SETTLE_MS = 500  # a drag is one edit
MOST_LISTED = 100  # the unacknowledged come first; the report holds them all


class AlarmPanel(Form):
    sought = Signal(float)
    edited = Signal(object)  # an Entry for the journal of alarms
    counted = Signal(int)  # how many are unacknowledged

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile
        self._log: BuildLog | None = None
        self._found: Indications | None = None
        self._listed: object = None
        self._acknowledgements = Acknowledgements()
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self._save_limits)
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
            slider.valueChanged.connect(lambda: self._settle.start())
        everything.clicked.connect(self.acknowledge_all)
        self.list.itemChanged.connect(self._ticked)
        self.list.itemDoubleClicked.connect(self._open)

    @property
    def rule(self) -> AlarmRule:
        return AlarmRule(self.threshold.level, self.hysteresis.level)

    def show_log(self, log: BuildLog) -> None:
        self._log = log
        self._list()

    def show_acknowledgements(self, acknowledgements: Acknowledgements) -> None:
        if acknowledgements is self._acknowledgements:
            return
        self._acknowledgements = acknowledgements
        if not self._settle.isActive():
            rule = AlarmRule.of(acknowledgements.limits)
            self.threshold.set_level(rule.threshold)
            self.hysteresis.set_level(rule.hysteresis)
            self._settle.stop()
        self._list()

    def acknowledge_all(self) -> None:
        if found := self._found:
            self.edited.emit({"acknowledged": [*found.time_s, *found.worst.time_s]})

    def save(self) -> None:
        """The sliders, if they have just been moved."""
        if self._settle.isActive():
            self._save_limits()

    def _save_limits(self) -> None:
        self._settle.stop()
        limits = {"risk": self.threshold.level, "hysteresis": self.hysteresis.level}
        self.edited.emit({"limits": limits})

    def _list(self) -> None:
        if self._log is None:
            return
        found = self._found = find_indications(self._log, self.rule, self._profile.cell_s)
        seen = self._acknowledgements.cover(found.time_s, found.stop_s)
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

    def _ticked(self, item: QTreeWidgetItem) -> None:
        start_s, worst_s, stop_s = item.data(0, Qt.ItemDataRole.UserRole)
        if item.checkState(0) == Qt.CheckState.Checked:
            self.edited.emit({"acknowledged": [start_s, worst_s]})
        else:
            self.edited.emit({"withdrawn": [start_s, stop_s]})

    def _open(self, item: QTreeWidgetItem) -> None:
        self.sought.emit(item.data(0, Qt.ItemDataRole.UserRole)[1])

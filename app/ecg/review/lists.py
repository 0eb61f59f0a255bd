"""The review queue, and the list of events."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from beliefscope.app.formats import probability
from beliefscope.app.shell.status import plain_label
from beliefscope.core.ecg.classes import STATES
from beliefscope.core.ecg.review.edits import CONFIRMED, REJECTED
from beliefscope.core.ecg.review.events import KINDS, TITLES

from .focus import Focus
from .summary import describe

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

Index = QModelIndex | QPersistentModelIndex
STATUS = {CONFIRMED: "✓", REJECTED: "✕", 0: ""}


class Rows(QAbstractTableModel):
    """A row's text is made when it is first seen, so a list can be of any length."""

    def __init__(self, columns: int, text: Callable[[int], Sequence[str]]) -> None:
        super().__init__()
        self._columns, self._text, self.count = columns, text, 0

    def rowCount(self, parent: Index | None = None) -> int:
        return self.count

    def columnCount(self, parent: Index | None = None) -> int:
        return self._columns

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return (
            self._text(index.row())[index.column()] if role == Qt.ItemDataRole.DisplayRole else None
        )


class Listing(QWidget):
    def __init__(
        self, focus: Focus, top: QWidget, widths: Sequence[int], actions: Sequence[QAction]
    ) -> None:
        super().__init__()
        self.focus, self.rows, self.table = focus, Rows(len(widths), self._text), QTableView()
        self.table.setModel(self.rows)
        self.table.setShowGrid(False)
        self.table.setWordWrap(False)
        self.table.setFocusPolicy(
            Qt.FocusPolicy.NoFocus
        )  # letters label beats, wherever one clicks
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        for header in (self.table.horizontalHeader(), self.table.verticalHeader()):
            header.setMinimumSectionSize(16)
            header.hide()
        self.table.verticalHeader().setDefaultSectionSize(20)
        for column, width in enumerate(widths):
            self.table.setColumnWidth(column, width)
        self.table.horizontalHeader().setSectionResizeMode(
            len(widths) - 1, QHeaderView.ResizeMode.Stretch
        )
        column_, buttons = QVBoxLayout(self), QHBoxLayout()
        column_.setContentsMargins(6, 6, 6, 6)
        for action in actions:
            buttons.addWidget(button := QToolButton())
            button.setDefaultAction(action)
        buttons.addStretch()
        column_.addWidget(top)
        column_.addWidget(self.table)
        column_.addLayout(buttons)
        self.table.clicked.connect(lambda index: self.choose(index.row()))
        focus.found.connect(self.refill)

    @property
    def current(self) -> int:
        """The selected row, or -1."""
        return next((index.row() for index in self.table.selectionModel().selectedRows()), -1)

    def choose(self, row: int) -> None:
        if 0 <= row < self.rows.count:
            self._visit(row)
            self.table.selectRow(row)

    def step(self, by: int) -> None:
        self.choose(self.current + by)

    def refill(self) -> None:
        raise NotImplementedError

    def _reset(self, count: int) -> None:
        self.rows.beginResetModel()
        self.rows.count = count
        self.rows.endResetModel()
        self.table.resizeColumnToContents(0)

    def _text(self, row: int) -> Sequence[str]:
        raise NotImplementedError

    def _visit(self, row: int) -> None:
        raise NotImplementedError


class Queue(Listing):
    def __init__(self, focus: Focus, actions: Sequence[QAction]) -> None:
        self._note = plain_label()
        self._note.setWordWrap(True)
        super().__init__(focus, self._note, (80, 0), actions)

    def refill(self) -> None:
        findings = self.focus.findings
        assert findings
        wrong = findings.beats.doubt.sum()
        self._note.setText(
            f"The filter expects about {wrong:,.0f} of its labels to be wrong. "
            "Your answers on these beats would correct the most."
        )
        self._beats = findings.beats[np.searchsorted(findings.beats.time_s, findings.queue_s)]
        self._reset(len(self._beats))

    def _text(self, row: int) -> Sequence[str]:
        belief = self._beats.belief[row]
        likeliest = (
            f"{STATES[state]} {probability(belief[state])}" for state in np.argsort(-belief)[:2]
        )
        return self.focus.wall.at(self._beats.time_s[row]), "  or  ".join(likeliest)

    def _visit(self, row: int) -> None:
        self.focus.go(self._beats.time_s[row])


class EventList(Listing):
    """Of one kind, or of all with the gravest kinds first. Within a kind the worst comes first."""

    def __init__(self, focus: Focus, actions: Sequence[QAction]) -> None:
        self.kind = QComboBox()
        self.kind.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.kind.setMaxVisibleItems(len(KINDS) + 1)
        self.kind.setAccessibleName("Kind of event")
        self.order = np.empty(0, int)
        super().__init__(focus, self.kind, (80, 20, 0), actions)
        self.kind.activated.connect(self.refill)

    @property
    def chosen(self) -> int | None:
        """An index into the findings' events."""
        return int(self.order[self.current]) if self.current >= 0 else None

    def refill(self) -> None:
        findings = self.focus.findings
        assert findings
        self._events, kind, row = findings.events, self.kind.currentData(), self.current
        counts = np.bincount(self._events.kind, minlength=len(KINDS))
        self.kind.clear()
        self.kind.addItem(f"All events ({counts.sum():,})", -1)
        for index in np.flatnonzero(counts).tolist():
            self.kind.addItem(f"{TITLES[KINDS[index]]} ({counts[index]:,})", index)
        self.kind.setCurrentIndex(max(self.kind.findData(kind), 0))
        order, kind = (
            np.lexsort((-self._events.length_s, self._events.kind)),
            self.kind.currentData(),
        )
        self.order = order[self._events.kind[order] == kind] if kind >= 0 else order
        self._reset(len(self.order))
        # The selection stays only while it is the event on show.
        near = np.flatnonzero(np.abs(self._events.time_s[self.order] - self.focus.cursor_s) < 0.02)
        if row >= 0 and len(near):
            self.table.selectRow(int(near[np.abs(near - row).argmin()]))

    def _text(self, row: int) -> Sequence[str]:
        index = int(self.order[row])
        when, status = (
            self.focus.wall.at(self._events.time_s[index]),
            STATUS[self._events.status[index]],
        )
        return when, status, ": ".join(filter(None, describe(self._events, index)))

    def _visit(self, row: int) -> None:
        start_s, stop_s = self._events.time_s[self.order[row]], self._events.stop_s[self.order[row]]
        self.focus.go(start_s, span=(start_s - 0.005, stop_s + 0.005))
        self.focus.scroll(min((start_s + stop_s) / 2, start_s + 3))

"""The Markov prior's transition matrix, to edit."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QPushButton, QSizePolicy, QWidget

from beliefscope.app.shell.status import plain_label
from beliefscope.core.session.domains import Profile

Matrix = tuple[tuple[float, ...], ...]


class Transitions(QWidget):
    changed = Signal(object)  # a Matrix, which is empty for the model's own

    def __init__(self, profile: Profile, own: np.ndarray, edited: Matrix) -> None:
        super().__init__()
        self._own, self.matrix = own, np.array(edited) if edited else own.copy()
        self.matrix /= self.matrix.sum(axis=1, keepdims=True)
        self.cells: dict[tuple[int, int], QDoubleSpinBox] = {}
        grid, states = QGridLayout(self), len(own)
        grid.setContentsMargins(10, 2, 10, 6)
        grid.setSpacing(2)
        for state, (letter, title) in enumerate(zip(profile.letters, profile.titles, strict=True)):
            for place in ((0, state + 1), (state + 1, 0)):
                grid.addWidget(label := plain_label(letter), *place, Qt.AlignmentFlag.AlignCenter)
                label.setToolTip(title)
            grid.setColumnStretch(state + 1, 1)
        for row, column in np.ndindex(states, states):
            cell = self.cells[row, column] = QDoubleSpinBox(decimals=1, maximum=100, suffix="%")
            cell.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
            cell.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            cell.setAlignment(Qt.AlignmentFlag.AlignRight)
            cell.setKeyboardTracking(False)
            cell.setAccessibleName(name := f"{profile.titles[row]}, then {profile.titles[column]}")
            cell.setToolTip(f"{name}. The rest of the row makes way.")
            cell.valueChanged.connect(partial(self._edit, row, column))
            grid.addWidget(cell, row + 1, column + 1)
        self.reset = QPushButton("Reset")
        self.reset.clicked.connect(self._restore)
        grid.addWidget(plain_label("now ↓  next →"), states + 1, 0, 1, states)
        grid.addWidget(self.reset, states + 1, states)
        grid.setRowStretch(states + 2, 1)
        self._fill()

    def _edit(self, row: int, column: int, percentage: float) -> None:
        others = np.where(np.arange(len(self.matrix)) == column, 0, self.matrix[row] + 1e-12)
        self.matrix[row] = others / others.sum() * (1 - percentage / 100)
        self.matrix[row, column] = percentage / 100
        self._fill()
        self.changed.emit(tuple(map(tuple, self.matrix.tolist())))

    def _restore(self) -> None:
        self.matrix = self._own.copy()
        self._fill()
        self.changed.emit(())

    def _fill(self) -> None:
        for place, cell in self.cells.items():
            cell.blockSignals(True)
            cell.setValue(100 * self.matrix[place])
            cell.blockSignals(False)

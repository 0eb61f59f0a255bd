"""Accuracy and calibration against noise, for the open recording."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from beliefscope.app.formats import moment
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.progress import Progress
from beliefscope.core.session.document import NO_MODEL

from .charts import Figure

if TYPE_CHECKING:
    from beliefscope.app.shell.monitor import Monitor
    from beliefscope.core.session.player.player import Player

METRICS = ("accuracy", "ece", "sure_and_wrong")


class Sweep(QWidget):
    found = Signal(str, list)  # from the worker: the kind of noise, and the rows so far

    def __init__(self, monitor: Monitor, methods: Callable[[], Sequence[str]]) -> None:
        super().__init__()
        self._monitor, self._methods, self._profile = monitor, methods, monitor.recording.profile
        self.rows: list[dict[str, Any]] = []
        self.kind, self.button = QComboBox(), QPushButton("Sweep from here")
        self.kind.setAccessibleName("Kind of noise")
        for kind in self._profile.noise_kinds:
            self.kind.addItem(f"{kind.title} ({kind.unit})" if kind.unit else kind.title, kind.name)
        raised = next(iter(monitor.controls.noise), "white")
        self.kind.setCurrentIndex(max(self.kind.findData(raised), 0))
        self.figure = Figure(len(METRICS), len(METRICS))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 4, 0, 0)
        column.addLayout(row := QHBoxLayout())
        row.setContentsMargins(8, 0, 8, 0)
        for widget in (self.kind, self.button):
            row.addWidget(widget)
        row.addWidget(self.figure.legend, stretch=1)
        column.addWidget(self.figure, stretch=1)
        self.button.clicked.connect(self.start)
        self.kind.activated.connect(self.start)
        self.found.connect(self._draw)
        self._draw(self.kind.currentText(), [])

    def start(self) -> None:
        settings, methods = self._monitor.controls.settings, tuple(dict.fromkeys(self._methods()))
        kind, across = self.kind.currentData(), self.kind.currentText()

        def work(player: Player, progress: Progress) -> str:
            from beliefscope.core.experiments.sweep import sweep

            if not (model := player.document.model()):
                raise BeliefscopeError(NO_MODEL)
            rows: list[dict[str, Any]] = []
            start_s = player.position_s - self._profile.span_s
            for row in sweep(
                player.document.recording, model, settings, methods, kind, start_s, progress
            ):
                self.found.emit(across, rows := [*rows, row])
            return "The sweep is finished"

        self._monitor.worker.work_on(work)

    def _draw(self, across: str, rows: list[dict[str, Any]]) -> None:
        self.rows = rows
        note = ""
        if rows:
            start, stop = (moment(each, self._profile.cell_s) for each in rows[0]["span_s"])
            truth = "the labels" if rows[0]["labelled"] else "gbf without noise, for want of labels"
            note = f"{start} to {stop}, causal, against {truth}. A flag counts as a miss."
        self.figure.against_noise(rows, METRICS, across, note)
        for chart, metric in zip(self.figure.charts, METRICS, strict=True):
            least = 1 if metric == "accuracy" else 0.2
            chart.frame([row["noise"] for row in rows], [0, least, *(row[metric] for row in rows)])

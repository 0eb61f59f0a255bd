"""Training from the window: a dialog, and the thread that does the work."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QThread, Signal
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QProgressBar,
    QPushButton,
    QSpinBox,
    QWidget,
)

from beliefscope.app.plots.canvas import Axis, Canvas, Plot
from beliefscope.app.plots.items import Curve
from beliefscope.app.shell.status import plain_label
from beliefscope.app.shell.thread import Cancelled, for_the_user
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.source import Hints
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.domains import get_domain

if TYPE_CHECKING:
    from beliefscope.core.inference.models.model import Model

SCORES = {
    "average_precision": "average precision",
    "auc": "AUC",
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "ece": "calibration error",
    "false_alarms": "false alarms per window",
}


class Trainer(QThread):
    progressed = Signal(str, float, object)  # the loss may be None

    def __init__(
        self, videos: Sequence[tuple[str, Hints]], plan: TrainingPlan, parent: QObject
    ) -> None:
        super().__init__(parent)
        self._videos, self._plan = videos, plan
        self.model: Model | None = None
        self.problem = ""

    def run(self) -> None:
        from beliefscope.core.inference.gpu import surviving
        from beliefscope.core.session.inputs import open_hinted

        try:
            sources = [open_hinted(*video) for video in self._videos]
            work = partial(get_domain("meltpool").train, sources, None, self._plan, self._progress)
            self.model = surviving(work, self._plan.device)
        except Cancelled:
            self.problem = "Cancelled."
        except Exception as error:
            self.problem = str(for_the_user(error, "Training stopped"))

    def _progress(self, task: str, done: float, loss: float | None = None) -> None:
        if self.isInterruptionRequested():
            raise Cancelled
        self.progressed.emit(task, done, loss)


class TrainingDialog(QDialog):
    """The held-out score is shown first. Only then can the model be saved and used."""

    saved = Signal(object)  # its Path

    def __init__(self, controls: Controls, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Train a model")
        self._hints = controls.hints
        self.plan = TrainingPlan(device=controls.settings.device)
        self.trainer: Trainer | None = None
        self._losses: list[float] = []
        self.videos = QListWidget()
        self.videos.addItem(controls.address)
        self.videos.setMaximumHeight(70)
        self.frames = QSpinBox(maximum=256)
        self.frames.setSpecialValueText("to suit the frame rate")
        chart = Canvas()
        chart.setMinimumHeight(170)
        chart.setAccessibleName("Training loss")
        self.plot = chart.add_plot(Plot("Loss", Axis("bottom", "steps"), gutter=56, moves="xy"))
        self.plot.view.set_home((0, 100), (0, 1))
        self.curve = self.plot.add(Curve("accent"))
        self.bar = QProgressBar(textVisible=False)
        self.message = plain_label(
            "Labels come from each video, the CSV files beside it, and your marks. "
            "Videos with no labels are taken to be good, and the model shows departures from them.",
            role="message",
        )
        self.message.setWordWrap(True)
        self.message.setMinimumHeight(56)
        self.more, self.start, self.use = map(
            QPushButton, ("Add videos…", "Train", "Save and use…")
        )
        self.use.setEnabled(False)
        buttons = QHBoxLayout()
        buttons.addWidget(self.more)
        buttons.addStretch()
        buttons.addWidget(self.start)
        buttons.addWidget(self.use)
        form = QFormLayout(self)
        form.addRow("Videos", self.videos)
        form.addRow("Frames in a window", self.frames)
        for row in (chart, self.bar, self.message):
            form.addRow(row)
        form.addRow(buttons)
        self.more.clicked.connect(self._add)
        self.start.clicked.connect(self._start_or_cancel)
        self.use.clicked.connect(self._choose_file)
        self.finished.connect(self.stop)
        self.resize(560, 470)

    def stop(self) -> None:
        if self.trainer:
            self.trainer.requestInterruption()
            self.trainer.wait()

    def save(self, path: Path) -> None:
        from beliefscope.core.inference.models.file import check_model_path

        assert self.trainer
        assert self.trainer.model
        try:
            check_model_path(path)
            self.trainer.model.save(path)
        except BeliefscopeError as error:
            self.message.setText(str(error))
            return
        self.accept()
        self.saved.emit(path)

    def _add(self) -> None:
        self.videos.addItems(
            QFileDialog.getOpenFileNames(self, "Add videos from the same camera")[0]
        )

    def _start_or_cancel(self) -> None:
        if self.trainer and self.trainer.isRunning():
            self.trainer.requestInterruption()
            return
        first, *others = (self.videos.item(row).text() for row in range(self.videos.count()))
        videos = [
            (first, self._hints),
            *((other, replace(self._hints, labels=None)) for other in others),
        ]
        self._losses.clear()
        self.trainer = Trainer(videos, replace(self.plan, window=self.frames.value() or None), self)
        self.trainer.progressed.connect(self._show_progress)
        self.trainer.finished.connect(self._show_result)
        self.start.setText("Cancel")
        self.use.setEnabled(False)
        self.trainer.start()

    def _show_progress(self, task: str, done: float, loss: float | None) -> None:
        self.message.setText(f"{task}…")
        self.bar.setValue(int(100 * done))
        if loss is not None:
            self._losses = [*self._losses, loss] if done else [loss]  # each fold starts a new curve
            steps = range(0, 10 * len(self._losses), 10)
            self.curve.set(steps, self._losses)
            losses = [each for each in self._losses if math.isfinite(each)] or [0]
            room = 0.05 * (max(losses) - min(losses)) or 1
            self.plot.view.set_home((0, steps.stop), (min(losses) - room, max(losses) + room))

    def _show_result(self) -> None:
        assert self.trainer
        self.start.setText("Train")
        self.bar.setValue(100 if self.trainer.model else 0)
        if not (model := self.trainer.model):
            self.message.setText(self.trainer.problem)
            return
        scores, labels = model.training["held_out"], model.training["labels"]
        counts = ", ".join(f"{count:,} {state}" for state, count in labels.items() if count)
        figures = ", ".join(
            f"{title} {scores[key]:.3f}" for key, title in SCORES.items() if key in scores
        )
        self.message.setText(
            f"Trained on {counts} windows.\nOn held-out layers or tracks: {figures}."
        )
        self.use.setEnabled(True)

    def _choose_file(self) -> None:
        kinds = "Models (*.safetensors)"
        if path := QFileDialog.getSaveFileName(
            self, "Save the model", "meltpool.safetensors", kinds
        )[0]:
            self.save(Path(path))

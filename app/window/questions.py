"""Asking for what a recording does not say of itself."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QInputDialog, QWidget

from core.errors import BeliefscopeError, ChoiceNeededError, UnknownRateError

from .worker import Controls


class Question(QInputDialog):
    answered = Signal(object)  # the Controls to try again with

    def __init__(self, parent: QWidget, controls: Controls) -> None:
        super().__init__(parent)
        self._controls = controls
        self.setWindowTitle("Open")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.accepted.connect(self._answer)

    def _answer(self) -> None:
        hints = self._controls.hints
        if self.inputMode() == self.InputMode.DoubleInput:
            hints = replace(hints, rate_hz=self.doubleValue())
        else:
            hints = replace(hints, channel=self.textValue())
        self.answered.emit(replace(self._controls, hints=hints))


def ask(parent: QWidget, error: BeliefscopeError, controls: Controls) -> Question | None:
    """Open the question that would put `error` right, if there is one."""
    if not isinstance(error, UnknownRateError | ChoiceNeededError):
        return None
    question = Question(parent, controls)
    if isinstance(error, ChoiceNeededError):
        question.setLabelText("This file holds several videos. Which one?")
        question.setComboBoxItems(error.choices)
    else:
        question.setLabelText("This video does not state its frame rate. Frames per second:")
        question.setDoubleRange(0, 1e7)
        question.setDoubleValue(0)  # no guess
    question.open()
    return question

"""Asking for what a recording does not say of itself."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QInputDialog, QMessageBox, QWidget

from beliefscope.core.errors import (
    BeliefscopeError,
    ChoiceNeededError,
    MissingDataError,
    UnknownRateError,
    UnknownUnitError,
)
from beliefscope.core.session.controls import Controls

UNITS = ("uV", "mV", "V", "4.44 uV (a count of an AD8232 on a 5 V, 10-bit Arduino)")


class Question(QInputDialog):
    answered = Signal(object)  # the Controls to try again with

    def __init__(self, parent: QWidget, controls: Controls, hint: str, text: str) -> None:
        super().__init__(parent)
        self._controls, self._hint = controls, hint
        self.setWindowTitle("Open")
        self.setLabelText(text)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.accepted.connect(self._answer)

    def _answer(self) -> None:
        hints, text = self._controls.hints, self.textValue()
        answers = {
            "rate": replace(hints, rate_hz=self.doubleValue()),
            "unit": replace(hints, unit=text.partition("(")[0]),
            "channel": replace(hints, channel=text),
        }
        self.answered.emit(replace(self._controls, hints=answers[self._hint]))


class Offer(QMessageBox):
    answered = Signal(object)

    def __init__(self, parent: QWidget, controls: Controls, missing: MissingDataError) -> None:
        super().__init__(parent, text=f"{missing.dataset} is not in the data folder yet.")
        self._controls = replace(controls, download=missing.dataset)
        self.setWindowTitle("Download")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.download = self.addButton(
            f"Download {missing.megabytes} MB", self.ButtonRole.AcceptRole
        )
        self.addButton(self.StandardButton.Cancel)
        self.download.clicked.connect(self._answer)

    def _answer(self) -> None:
        self.answered.emit(self._controls)


def ask(parent: QWidget, error: BeliefscopeError, controls: Controls) -> Question | Offer | None:
    """Open the question that would put `error` right, if there is one."""
    question: Question | Offer
    if isinstance(error, MissingDataError):
        question = Offer(parent, controls, error)
    elif isinstance(error, ChoiceNeededError):
        question = Question(parent, controls, "channel", error.question)
        question.setComboBoxItems(error.choices)
    elif isinstance(error, UnknownUnitError):
        text = "Its unit is not stated, or cannot be right. Which unit is it in?"
        question = Question(parent, controls, "unit", text)
        question.setComboBoxItems(UNITS)
        question.setComboBoxEditable(True)
    elif isinstance(error, UnknownRateError):
        text = "It does not state its rate. Samples or frames per second:"
        question = Question(parent, controls, "rate", text)
        question.setDoubleRange(0, 1e7)
        question.setDoubleValue(0)  # no guess
    else:
        return None
    question.open()
    return question

"""Turning the reviewer's keys into edits."""

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QInputDialog, QWidget

from beliefscope.app.formats import counted
from beliefscope.core.ecg.classes import AF
from beliefscope.core.ecg.review.decisions import decision
from beliefscope.core.ecg.review.edits import CONFIRMED, Decision, Entry, labelling

from .focus import Focus
from .lists import EventList
from .strips import LETTERS
from .summary import describe
from .wallclock import length


class Editor(QObject):
    edited = Signal(object, str)  # an Entry, and what to say of it
    hinted = Signal(str)  # why there is no edit to make

    def __init__(self, focus: Focus, events: EventList, parent: QWidget) -> None:
        super().__init__(parent)
        self._focus, self._events, self._window = focus, events, parent

    def label(self, letter: str) -> None:
        """The selected beat, stretch or family. X on a stretch takes the time between beats too."""
        focus = self._focus
        if letter == "X" and (span := focus.span):
            self.edited.emit(
                {"artefact": list(span)}, f"{length(span[1] - span[0])} is now artefact"
            )
        elif len(time_s := focus.selected_s):
            outcome = {"X": "marked as artefact", "-": "deleted"}.get(letter, f"labelled {letter}")
            self.edited.emit(labelling(letter, time_s), f"{counted(len(time_s), 'beat')} {outcome}")
        else:
            self.hinted.emit("Select a beat first, or press I to insert one here")

    def accept(self) -> None:
        """Agree with the label of the beat at the cursor."""
        if (findings := self._focus.findings) and (row := self._focus.row) is not None:
            letter = LETTERS[findings.beats.state[row]]
            self.edited.emit(labelling(letter, [self._focus.cursor_s]), f"Confirmed as {letter}")

    def insert(self) -> None:
        """At the cursor or, if that is on a beat, half way to the next."""
        focus, time_s = self._focus, self._focus.cursor_s
        if (findings := focus.findings) and (row := focus.row) is not None:
            time_s = float(findings.beats.time_s[row : row + 2].mean())
        focus.go(time_s := round(time_s, 3), centre=False)
        self.edited.emit(
            labelling("N", [time_s]), "A normal beat was inserted. A letter relabels it."
        )

    def rule(self, status: int, resize: bool = False) -> None:
        findings, index, span = self._focus.findings, self._events.chosen, self._focus.span
        if not findings or index is None:
            self.hinted.emit("Choose an event in the list first")
        elif resize and not span:
            self.hinted.emit("Shift and drag over the event's true extent first")
        else:
            word = "resized" if resize else "confirmed" if status == CONFIRMED else "rejected"
            entry = decision(findings, index, status, span if resize else None)
            self.edited.emit(entry, f"{describe(findings.events, index)[0]} {word}")
            if not resize:
                self._events.step(1)

    def mark_af(self) -> None:
        if span := self._focus.span:
            self.edited.emit(
                {"ruling": Decision(AF, *span, CONFIRMED, span)}, "Marked as atrial fibrillation"
            )
        else:
            self.hinted.emit("Shift and drag over the episode first")

    def add_strip(self) -> None:
        focus, index, caption = self._focus, self._events.chosen, ""
        if (
            (findings := focus.findings)
            and index is not None
            and abs(findings.events.time_s[index] - focus.cursor_s) < 0.02
        ):
            caption = ": ".join(describe(findings.events, index))
        self._ask(
            "strip",
            "A caption for this strip:",
            focus.middle_s,
            caption,
            "Strip added to the report",
        )

    def add_mark(self) -> None:
        self._ask("diary", "A note for this moment:", self._focus.cursor_s, "", "Diary mark added")

    def _ask(self, key: str, question: str, time_s: float, text: str, said: str) -> None:
        def answered(answer: str) -> None:
            entry: Entry = {key: [round(time_s, 3), answer]}
            self.edited.emit(entry, said)

        dialog = QInputDialog(self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Review")
        dialog.setLabelText(question)
        dialog.setTextValue(text)
        dialog.textValueSelected.connect(answered)
        dialog.open()

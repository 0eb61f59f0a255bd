"""A Holter recording under review."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFileDialog, QTabWidget, QToolBar

from beliefscope.app.formats import probability
from beliefscope.app.shell.status import Status
from beliefscope.app.shell.tab import Tab
from beliefscope.app.shell.tasks import save_run
from beliefscope.app.shell.worker import Controls
from beliefscope.core.ecg.classes import STATES, TITLES
from beliefscope.core.ecg.review.edits import CONFIRMED, REJECTED, Entry
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Source

from . import gallery
from .editor import Editor
from .focus import Focus
from .lists import EventList, Queue
from .panels import Panels
from .sheets import ReportSheet, TotalsSheet
from .threads import Analyst, Reader

if TYPE_CHECKING:
    from beliefscope.core.ecg.review.review import Review
    from beliefscope.core.ecg.review.trends import Trends


class ReviewTab(Tab):
    """The signal shows at once. Edits begin when the analysis has ended."""

    worker: Analyst

    def __init__(self, source: Source, controls: Controls, memory: object = None) -> None:
        super().__init__()
        self._source, self.controls, self._prompting = source, controls, False
        self.worker, self.reader = Analyst(source, controls, self), Reader(source, self)
        self.focus = focus = Focus(source.info, source.labels, self.reader, self)
        self.commands: dict[str, QAction] = {}
        self._editing: list[QAction] = []
        self.side = QTabWidget()
        self.panels = Panels(focus, self.side)
        self._add_commands()
        do = self.commands
        self.queue = Queue(focus, [do["Start"], do["Agree"]])
        self.events = EventList(focus, [do["Confirm"], do["Reject"], do["Resize"]])
        self.totals, self.form = (
            TotalsSheet(focus),
            ReportSheet(focus, [do["Add strip"], do["Save report…"]]),
        )
        self.editor = Editor(focus, self.events, self)
        self.status = Status(
            "SMOOTHED", "Each estimate uses the signal after it too, and your labels."
        )
        self.status.describe(source.info, "")
        self.setStatusBar(self.status)
        self._lay_out()

        self.editor.edited.connect(self.edit)
        self.editor.hinted.connect(self.status.note.setText)
        for sheet in (self.totals, self.form):
            sheet.edited.connect(self.edit)
        self.worker.found.connect(self._show)
        self.worker.progressed.connect(self._progress)
        self.worker.performed.connect(self.status.note.setText)
        for thread in (self.worker, self.reader):
            thread.refused.connect(self.refused)
        self.status.cancel.clicked.connect(lambda: self.worker.stop())
        for signal in (focus.found, focus.moved):
            signal.connect(self._describe)
        self._allow_edits(False)
        self.reader.start()

    @property
    def title(self) -> str:
        return f"{self._source.info.name}{' (simulated)' * self._source.info.simulated}: review"

    @property
    def tools(self) -> list[QAction]:
        return [
            self.commands[name]
            for name in ("Save report…", "Export annotations…", "Mark AF", "Diary mark", "Play")
        ]

    @property
    def halted(self) -> bool:
        return self.worker.halted

    @property
    def settled(self) -> bool:
        return self.focus.current and not self.reader.owed

    def edit(self, entry: Entry, said: str = "") -> None:
        """It is saved before anything is worked out from it."""
        if not (review := self.worker.review):
            return
        try:
            review.record(entry)
        except BeliefscopeError as error:
            self.refused.emit(str(error))
            return
        on_prompt = self.side.currentWidget() is self.queue and self.queue.current >= 0
        self._prompting = (
            on_prompt and "labels" in entry and self.focus.cursor_s in review.findings.queue_s
        )
        self.focus.current = False
        self.status.note.setText(said or self.status.note.text())
        self.worker.perform()

    def save_report(self, path: Path) -> None:
        def task(review: Review) -> str:
            from .report import write_report

            write_report(review.findings, review.run, self._source, path)
            return f"Saved {path.name} in {path.parent}"

        self.form.save()
        self.worker.perform(task)

    def export_annotations(self, path: Path) -> None:
        def task(review: Review) -> str:
            from beliefscope.core.ecg.review.annotations import write_annotations

            write_annotations(review.findings, path)
            return f"Saved {path.name} in {path.parent}"

        self.worker.perform(task)

    def export(self, folder: Path) -> None:
        def task(review: Review) -> str:
            from beliefscope.core.session.export import export

            return save_run(self.controls, folder, self._source, partial(export, review.run))

        self.worker.perform(task)

    def shut_down(self) -> None:
        self.form.save()
        self.worker.stop()
        self.reader.stop()

    def _add_commands(self) -> None:
        bar, focus = QToolBar("Review", movable=False), self.focus
        bar.toggleViewAction().setVisible(False)
        self.addToolBar(bar)

        def add(
            title: str,
            keys: str,
            slot: Callable[[], object],
            tip: str = "",
            shown: bool = False,
            edits: bool = True,
        ) -> None:
            action = self.commands[title] = QAction(title, self)
            action.setShortcuts([QKeySequence(key) for key in keys.split()])
            action.setToolTip(f"{tip or title} ({keys.split()[0]})" if keys else tip or title)
            action.triggered.connect(lambda: slot())
            self.addAction(action)
            self._editing += [action] * edits
            if shown:
                bar.addAction(action)

        for letter, title in zip(STATES, TITLES, strict=True):
            add(
                f"{letter}  {title}",
                letter,
                partial(self._label, letter),
                f"Label the selection {letter}",
                True,
            )
        add(
            "X  Artefact",
            "X",
            partial(self._label, "X"),
            "Leave the selection out of every total",
            True,
        )
        bar.addSeparator()
        add("Insert", "I Ins", lambda: self.editor.insert(), "Insert a beat at the cursor", True)
        add("Delete", "Del Backspace", partial(self._label, "-"), "It is no beat", True)
        bar.addSeparator()
        add("Undo", "Ctrl+Z", lambda: self.edit({"undo": 1}, "Undone"), shown=True)
        add("Redo", "Ctrl+Y Ctrl+Shift+Z", lambda: self.edit({"redo": 1}, "Redone"), shown=True)
        bar.addSeparator()
        add("Add strip", "P", lambda: self.editor.add_strip(), "Put this strip in the report", True)
        add(
            "Save report…",
            "Ctrl+P",
            partial(self._choose, "Holter report", ".pdf", self.save_report),
            shown=True,
        )
        add(
            "Export annotations…",
            "",
            partial(self._choose, "WFDB annotations", ".bsc", self.export_annotations),
        )
        add(
            "Play",
            "Ctrl+R",
            lambda: self.play_wanted.emit(focus.middle_s),
            "Watch the filter at work from here",
            True,
            False,
        )
        add("Start", "Space", self._prompt, "Go to the first beat of the queue")
        add("Agree", "Return Enter", lambda: self.editor.accept(), "The label is right")
        add("Confirm", "C", lambda: self.editor.rule(CONFIRMED))
        add("Reject", "R", lambda: self.editor.rule(REJECTED))
        add(
            "Resize",
            "E",
            lambda: self.editor.rule(CONFIRMED, True),
            "Resize it to the stretch selected with Shift and drag",
        )
        add("Mark AF", "A", lambda: self.editor.mark_af())
        add("Diary mark", "M", lambda: self.editor.add_mark())
        moves: dict[str, Callable[[int], object]] = {
            "Left Right": focus.step,
            "Up Down": self._step_list,
            "PgUp PgDown": self.panels.turn,
            "Home End": lambda by: focus.go(max(by, 0) * focus.info.duration_s, 2),
            "- +": self.panels.overview.zoom,
            "[ ]": self.panels.strip.zoom,
        }
        for keys, move in moves.items():
            for key, by in zip(keys.split(), (-1, 1), strict=True):
                add(key, key, partial(move, by), edits=False)
        add("Esc", "Esc", self._let_go, edits=False)

    def _lay_out(self) -> None:
        for widget, title in (
            (self.queue, "Queue"),
            (self.events, "Events"),
            (self.totals, "Totals"),
            (self.form, "Report"),
        ):
            self.side.addTab(widget, title)
        self.side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCentralWidget(self.panels)
        # A click anywhere takes the keys from a field.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def _show(self, trends: Trends, whole: bool) -> None:
        review = self.worker.review
        self.focus.current = bool(
            whole and review and trends.findings is review.findings and not review.stale
        )
        self.focus.show(trends)
        self._allow_edits(whole)
        if whole:
            self.commands["Undo"].setEnabled(trends.findings.undoable > 0)
            self.commands["Redo"].setEnabled(trends.findings.redoable > 0)
        if self._prompting and self.focus.current:
            self._prompt()

    def _progress(self, task: str, done: float) -> None:
        if not self.focus.current and (task or not self.worker.review):
            self.status.show_progress(task, done)
        elif self.status.busy:
            self.status.show_progress("", 0)

    def _allow_edits(self, allowed: bool) -> None:
        for action in self._editing:
            action.setEnabled(allowed)
        for sheet in (self.form, self.totals):
            sheet.setEnabled(allowed)

    def _label(self, letter: str) -> None:
        self.editor.label(letter)

    def _prompt(self) -> None:
        self._prompting = False
        self.side.setCurrentWidget(self.queue)
        self.queue.choose(0)

    def _step_list(self, by: int) -> None:
        listing = self.events if self.side.currentWidget() is self.events else self.queue
        (self.panels.gallery if self.focus.family else listing).step(by)

    def _let_go(self) -> None:
        self.panels.strip.calipers.clear()
        self.setFocus()
        self.focus.go(self.focus.cursor_s, centre=False)

    def _describe(self) -> None:
        """What a letter would relabel."""
        focus, findings = self.focus, self.focus.findings
        text = focus.wall.at(focus.cursor_s, 0.1)
        if focus.family:
            text = f"Selected: the whole family, {gallery.describe(focus.family)}"
        elif focus.span:
            text = f"Selected: {len(focus.selected_s):,} beats from {text}"
        elif findings and (row := focus.row) is not None:
            state, beats = findings.beats.state[row], findings.beats
            how = "your label" if beats.decided[row] else probability(beats.belief[row, state])
            text += "   ·   Artefact" if state < 0 else f"   ·   {TITLES[state]}, {how}"
        self.status.readings.setText(text)

    def _choose(self, title: str, suffix: str, save: Callable[[Path], None]) -> None:
        name = f"{self._source.info.name}{suffix}"
        if path := QFileDialog.getSaveFileName(self, title, name, f"{title} (*{suffix})")[0]:
            save(Path(path if Path(path).suffix else path + suffix))

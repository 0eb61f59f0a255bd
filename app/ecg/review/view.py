"""A Holter recording under review."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QTabWidget, QToolBar

from beliefscope.app.formats import probability
from beliefscope.app.shell.live.events import StoredEvents
from beliefscope.app.shell.reader import Reader
from beliefscope.app.shell.tab import Tab
from beliefscope.app.shell.view import View
from beliefscope.app.shell.worker import Opening, Published
from beliefscope.core.ecg.classes import STATES, TITLES
from beliefscope.core.ecg.profile import PROFILE
from beliefscope.core.ecg.review.edits import CONFIRMED, REJECTED, Entry
from beliefscope.core.errors import BeliefscopeError, InUseError
from beliefscope.core.progress import Progress

from . import gallery
from .editor import Editor
from .focus import Focus
from .lists import EventList, Queue
from .panels import Panels
from .sheets import ReportSheet, TotalsSheet

if TYPE_CHECKING:
    from beliefscope.core.ecg.review.player import ReviewOpened, ReviewPlayer, ReviewSnapshot

TOOLS = "Save report…", "Export annotations…", "Mark AF", "Diary mark", "Play"


class ReviewView(View):
    """The signal shows at once. Edits begin when the analysis has ended."""

    suffix = ": review"

    def __init__(self, tab: Tab, opening: Opening) -> None:
        super().__init__(tab, opening)
        self._player = cast("ReviewOpened", opening.opened).player
        self._prompting = False
        self._recorded = 0  # entries in the journal, after the last edit here
        self.reader = Reader(opening.source, self)
        self.reader.failed.connect(tab.halt)
        self.focus = focus = Focus(self.info, opening.source.labels, self.reader, self)
        self.commands: dict[str, QAction] = {}
        self._editing: list[QAction] = []
        self.side = QTabWidget()
        self.panels = Panels(focus, self.side)
        self._add_commands()
        do = self.commands
        self.queue = Queue(focus, [do["Start"], do["Agree"]])
        self.events = EventList(focus, [do["Confirm"], do["Reject"], do["Resize"]])
        self.totals = TotalsSheet(focus, self.edit)
        self.form = ReportSheet(focus, [do["Add strip"], do["Save report…"]], self.edit, self.hold)
        self.editor = Editor(focus, self.events, self)
        self.alarms = None
        if opening.events:
            self.alarms = StoredEvents(opening.events, PROFILE.cell_s, self.worker)
            self.alarms.list.sought.connect(focus.go)
        self.tools = [do[name] for name in TOOLS]
        self._lay_out()
        self.status.show_kind("SMOOTHED")
        self.editor.edited.connect(self.edit)
        self.editor.hinted.connect(self.status.note.setText)
        for signal in (focus.found, focus.moved):
            signal.connect(self._describe)
        self._allow_edits(False)
        if isinstance(tab.view, ReviewView):  # which had no signal to show
            focus.go(tab.view.focus.cursor_s)

    @property
    def settled(self) -> bool:
        return super().settled and not self.reader.owed

    def display(self, published: Published, steady: bool) -> None:
        snapshot: ReviewSnapshot = published.snapshot
        focus, findings = self.focus, snapshot.trends.findings
        if self.alarms:
            self.alarms.display(published.acknowledgements)
        if snapshot.trends is focus.trends:
            return
        focus.current = snapshot.editable and findings.entries >= self._recorded
        focus.labels = snapshot.labels
        focus.show(snapshot.trends)
        self._allow_edits(snapshot.editable)
        self.commands["Undo"].setEnabled(snapshot.editable and findings.undoable > 0)
        self.commands["Redo"].setEnabled(snapshot.editable and findings.redoable > 0)
        if self._prompting and focus.current:
            self._prompt()

    def hold(self) -> bool:
        """Keep other windows from editing. Returns False if one of them is."""
        try:
            if findings := self.focus.findings:
                self._player.hold(findings)
        except BeliefscopeError as error:
            self.tab.refused.emit(str(error))
            return not isinstance(error, InUseError)
        return True

    def edit(self, entry: Entry, said: str = "") -> bool:
        """It is saved before anything is worked out from it. Returns whether it was."""
        if not (findings := self.focus.findings):
            return False
        try:
            self._recorded = self._player.record(entry, findings)
        except BeliefscopeError as error:
            self.tab.refused.emit(str(error))
            return False
        on_prompt = self.side.currentWidget() is self.queue and self.queue.current >= 0
        answered = "labels" in entry and self.focus.cursor_s in findings.queue_s
        self._prompting = on_prompt and answered
        self.focus.current = False
        self.status.note.setText(said or self.status.note.text())
        self.worker.wake()
        return True

    def save(self) -> bool:
        self.totals.save()
        return self.form.save()

    def save_report(self, path: Path) -> None:
        def task(player: ReviewPlayer, progress: Progress) -> str:
            from .report import write_report

            write_report(player.findings(), player.whole(progress), player.document.recording, path)
            return f"Saved {path.name} in {path.parent}"

        if self.save():
            self.worker.work_on(task, saves=True)

    def export_annotations(self, path: Path) -> None:
        def task(player: ReviewPlayer, progress: Progress) -> str:
            from beliefscope.core.ecg.review.annotations import write_annotations

            write_annotations(player.findings(), path)
            return f"Saved {path.name} in {path.parent}"

        self.worker.work_on(task, saves=True)

    def shut_down(self) -> None:
        self.form.stop()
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
            self._play,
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
        if self.alarms:
            self.side.addTab(self.alarms, "Live alarms")
        self.side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCentralWidget(self.panels)
        # A click anywhere takes the keys from a field.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def _allow_edits(self, allowed: bool) -> None:
        for action in self._editing:
            action.setEnabled(allowed)
        for sheet in (self.form, self.totals):
            sheet.setEnabled(allowed)

    def _play(self) -> None:
        position_s = max(self.focus.middle_s, PROFILE.span_s)
        self.tab.wanted.emit(self.controls.restarted(), position_s)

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
        if path := self.choose_file(title, suffix):
            save(path)

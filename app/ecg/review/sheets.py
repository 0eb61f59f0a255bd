"""The totals, and the form that the report is made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QPushButton,
    QTextBrowser,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from beliefscope.app.pdf import table
from beliefscope.app.shell.live.events import LimitForm
from beliefscope.app.shell.status import plain_label, set_role
from beliefscope.core.ecg.review.edits import Entry, Form
from beliefscope.core.ecg.review.events import LIMITS

from .focus import Focus
from .summary import sections
from .wallclock import WallClock

SETTLE_MS = 500  # typing, or a drag, is one edit
RETRY_MS = 3000
Edit = Callable[[Entry], bool]  # returns whether it was saved


class TotalsSheet(QWidget):
    def __init__(self, focus: Focus, edit: Edit) -> None:
        super().__init__()
        self.focus = focus
        self._edit = edit
        self.text = QTextBrowser()
        self.text.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.text.document().setDefaultStyleSheet(
            "td { padding-right: 10px; } h4 { margin: 7px 0 0 0; }"
        )
        self.limits = LimitForm(LIMITS, {limit.name: limit.default for limit in LIMITS})
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 0)
        column.addWidget(self.text, stretch=1)
        column.addWidget(self.limits)
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self._save)
        self.limits.changed.connect(self._settle.start)
        focus.found.connect(self._refill)

    def _refill(self) -> None:
        findings = self.focus.findings
        assert findings
        scrolled, parts = self.text.verticalScrollBar().value(), sections(findings, self.focus.wall)
        self.text.setHtml(
            "".join(f"<h4>{title}</h4>{table(rows, first=150)}" for title, rows in parts.items())
        )
        self.text.verticalScrollBar().setValue(scrolled)
        if not self._settle.isActive():
            self._show_limits(findings.limits)

    def save(self) -> None:
        """A slider that has just been moved."""
        if self._settle.isActive():
            self._save()

    def _save(self) -> None:
        self._settle.stop()
        findings = self.focus.findings
        if findings and not self._edit({"limits": self.limits.limits}):
            self._show_limits(findings.limits)

    def _show_limits(self, limits: Mapping[str, float]) -> None:
        for name, slider in self.limits.sliders.items():
            slider.set_level(limits[name])
        self._settle.stop()


class ReportSheet(QWidget):
    """What has been typed stays until it is saved, however often that fails."""

    def __init__(
        self, focus: Focus, actions: Sequence[QAction], edit: Edit, hold: Callable[[], bool]
    ) -> None:
        super().__init__()
        self.focus = focus
        self._edit = edit
        self._hold = hold
        self._saved = Form(start=focus.info.start)
        self._failed = False
        self.patient, self.signer = QLineEdit(), QLineEdit(placeholderText="Your name")
        self.start = QLineEdit(self._saved.start, placeholderText="2027-01-31 08:30:00")
        self.conclusion, self.strips = QPlainTextEdit(), QListWidget()
        self.conclusion.setTabChangesFocus(True)
        self.strips.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.strips.setToolTip(
            "P adds the strip on show. With none, the worst event of each kind is printed."
        )
        self.sign, self.remove = QPushButton("Sign"), QPushButton("Remove strip")
        self.state = plain_label("UNREVIEWED", "warning")
        signing, buttons, form = QHBoxLayout(), QHBoxLayout(), QFormLayout(self)
        signing.addWidget(self.signer)
        signing.addWidget(self.sign)
        for action in actions:
            buttons.addWidget(button := QToolButton())
            button.setDefaultAction(action)
        buttons.insertWidget(1, self.remove)
        form.setContentsMargins(6, 6, 6, 6)
        form.addRow("Patient ID", self.patient)
        form.addRow("Start", self.start)
        form.addRow("Conclusion", self.conclusion)
        form.addRow("Strips", self.strips)
        form.addRow("Reviewer", signing)
        form.addRow(self.state)
        form.addRow(buttons)
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self.save)
        self._fields = self.patient, self.start, self.conclusion
        for field in self._fields:
            field.textChanged.connect(self._typed)
        self.sign.clicked.connect(self._sign)
        self.remove.clicked.connect(self._remove)
        self.strips.itemClicked.connect(lambda item: focus.go(item.data(Qt.ItemDataRole.UserRole)))
        focus.found.connect(self._refill)

    def save(self) -> bool:
        """Whatever has been typed. A start that is no time is shown as such, and not kept."""
        self._settle.stop()
        start = self.start.text().strip()
        if start and WallClock(start, 0).start is None:
            start = self._saved.start
        typed = Form(self.patient.text(), start, self.conclusion.toPlainText())
        self._failed = typed != self._saved and not self._edit({"form": asdict(typed)})
        if self._failed:
            self._settle.start(RETRY_MS)
        else:
            self._saved = typed
        self._show_state()
        return not self._failed

    def stop(self) -> None:
        self._settle.stop()

    def _typed(self) -> None:
        """The first key takes the journal, so that no one writes a page that cannot be saved."""
        if self._settle.isActive() or self._hold():
            self._settle.start(SETTLE_MS)
        else:
            self._show_form(self._saved)

    def _show_form(self, form: Form) -> None:
        self._saved = form
        for field in self._fields:
            field.blockSignals(True)
        self.patient.setText(form.patient)
        self.start.setText(form.start)
        self.conclusion.setPlainText(form.conclusion)
        for field in self._fields:
            field.blockSignals(False)

    def _refill(self) -> None:
        findings = self.focus.findings
        assert findings
        up_to_date = self.focus.current or not self.isEnabled()
        if up_to_date and findings.edits.form != self._saved and not self._settle.isActive():
            self._show_form(findings.edits.form)
        self.strips.clear()
        for time_s, caption in findings.edits.strips.items():
            item = QListWidgetItem(f"{self.focus.wall.at(time_s)}  {caption}", self.strips)
            item.setData(Qt.ItemDataRole.UserRole, time_s)
        self._show_state()

    def _show_state(self) -> None:
        signature = self.focus.findings and self.focus.findings.signature
        text, role = "UNREVIEWED until it is signed", "warning"
        if self._failed:
            text, role = "NOT SAVED. It is tried again every few seconds.", "alarm"
        elif self.start.text().strip() != self._saved.start and not self._settle.isActive():
            text = "Write the start like 2027-01-31 08:30:00, or 08:30"
        elif signature:
            text, role = f"Signed by {signature.name}, {signature.when}", "badge"
        self.state.setText(text)
        set_role(self.state, role)

    def _sign(self) -> None:
        """For the findings on screen, with the form as it is typed."""
        if not (name := self.signer.text().strip()):
            self.signer.setFocus()
        elif (findings := self.focus.findings) and self.save():
            when = f"{datetime.now():%Y-%m-%d %H:%M}"
            self._edit({"signed": [name, when, findings.digest(self._saved)]})

    def _remove(self) -> None:
        if item := self.strips.currentItem():
            self._edit({"strip": [item.data(Qt.ItemDataRole.UserRole), None]})

"""The totals, and the form that the report is made from."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from PySide6.QtCore import Qt, QTimer, Signal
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
from beliefscope.core.ecg.review.edits import Form
from beliefscope.core.ecg.review.events import LIMITS

from .focus import Focus
from .summary import sections
from .wallclock import WallClock

SETTLE_MS = 500  # typing, or a drag, is one edit


class TotalsSheet(QWidget):
    edited = Signal(object)  # an Entry

    def __init__(self, focus: Focus) -> None:
        super().__init__()
        self.focus, self.text = focus, QTextBrowser()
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
            for name, slider in self.limits.sliders.items():
                slider.set_level(findings.limits[name])

    def _save(self) -> None:
        if (findings := self.focus.findings) and self.limits.limits != findings.limits:
            self.edited.emit({"limits": self.limits.limits})


class ReportSheet(QWidget):
    edited = Signal(object)  # an Entry

    def __init__(self, focus: Focus, actions: Sequence[QAction]) -> None:
        super().__init__()
        self.focus, self._saved = focus, Form(start=focus.info.start)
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
        for field in (self.patient, self.start, self.conclusion):
            field.textChanged.connect(self._typed)
        self.sign.clicked.connect(self._sign)
        self.remove.clicked.connect(self._remove)
        self.strips.itemClicked.connect(lambda item: focus.go(item.data(Qt.ItemDataRole.UserRole)))
        focus.found.connect(self._refill)

    def save(self) -> None:
        """Whatever has been typed. A start that is no time is shown as such, and not kept."""
        self._settle.stop()
        start = self.start.text().strip()
        valid = not start or WallClock(start, 0).start is not None
        typed = Form(
            self.patient.text(),
            start if valid else self._saved.start,
            self.conclusion.toPlainText(),
        )
        if typed != self._saved:
            self._saved = typed
            self.edited.emit({"form": asdict(typed)})
        self._show_state()

    def _typed(self) -> None:
        self._settle.start()

    def _refill(self) -> None:
        findings = self.focus.findings
        assert findings
        if (
            findings.edits.form != self._saved
            and not self._settle.isActive()
            and self.focus.current
        ):
            self._saved = form = findings.edits.form
            self.patient.setText(form.patient)
            self.start.setText(form.start)
            self.conclusion.setPlainText(form.conclusion)
        self.strips.clear()
        for time_s, caption in findings.edits.strips.items():
            item = QListWidgetItem(f"{self.focus.wall.at(time_s)}  {caption}", self.strips)
            item.setData(Qt.ItemDataRole.UserRole, time_s)
        self._show_state()

    def _show_state(self) -> None:
        signature = self.focus.findings and self.focus.findings.signature
        text = (
            f"Signed by {signature.name}, {signature.when}"
            if signature
            else "UNREVIEWED until it is signed"
        )
        if self.start.text().strip() != self._saved.start and not self._settle.isActive():
            text, signature = "Write the start like 2027-01-31 08:30:00, or 08:30", None
        self.state.setText(text)
        set_role(self.state, "badge" if signature else "warning")

    def _sign(self) -> None:
        self.save()
        if not (name := self.signer.text().strip()):
            self.signer.setFocus()
        elif findings := self.focus.findings:
            self.edited.emit(
                {"signed": [name, f"{datetime.now():%Y-%m-%d %H:%M}", findings.digest]}
            )

    def _remove(self) -> None:
        if item := self.strips.currentItem():
            self.edited.emit({"strip": [item.data(Qt.ItemDataRole.UserRole), None]})

"""Choosing a device: what can be found, a preview, and whatever it does not say of itself."""

import threading
from collections import deque
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from beliefscope.app.shell.questions import UNITS
from beliefscope.app.shell.status import plain_label
from beliefscope.core.errors import BeliefscopeError, UnknownRateError, UnknownUnitError
from beliefscope.core.io.source import Hints
from beliefscope.core.paths import recordings_folder
from beliefscope.core.session.addresses import domain_of
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.live.device import Found, discover
from beliefscope.core.session.live.preview import Preview

from .preview import PreviewPicture

LOCAL, NETWORK = ("serial", "camera"), ("lsl", "genicam")
EXAMPLES = "lsl://NAME, serial://PORT, camera://0, rtsp://…, genicam://ID or watch://FOLDER"


class ConnectDialog(QDialog):
    """Drivers can block for seconds, so they run in threads that a timer looks in on."""

    chosen = Signal(object)  # Controls

    def __init__(self, defaults: Controls, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Connect")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._defaults, self._folder = defaults, recordings_folder()
        self._found: deque[Found | str] = deque()  # devices, and why some were not looked for
        self._searches: list[threading.Thread] = []
        self.preview: Preview | None = None
        self._wanted: tuple[str, Hints] | None = None  # to preview once the last has let go
        self._accepting = False

        self.list, self.picture = QListWidget(), PreviewPicture()
        self.search, watch = QPushButton("Search the network"), QPushButton("Watch a folder…")
        self.address = QLineEdit(placeholderText=EXAMPLES)
        self.rate = QDoubleSpinBox(maximum=1e7, decimals=2, suffix=" Hz")
        self.rate.setSpecialValueText("–")
        self.unit = QComboBox(editable=True)
        self.unit.addItems(["", *UNITS])
        self.record, self.where = QCheckBox("Record to"), QPushButton(str(self._folder))
        self.record.setChecked(True)
        self.notes, self.message = plain_label(), plain_label(role="message")
        for label in (self.notes, self.message):
            label.setWordWrap(True)
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setMinimumHeight(36)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        look = self.buttons.addButton("Preview", QDialogButtonBox.ButtonRole.ActionRole)
        self.connect_button = self.buttons.addButton(
            "Connect", QDialogButtonBox.ButtonRole.AcceptRole
        )
        look.setDefault(True)
        self._lay_out(watch)

        self.search.clicked.connect(lambda: self._search(NETWORK))
        watch.clicked.connect(self._choose_watched)
        self.where.clicked.connect(self._choose_folder)
        self.list.currentItemChanged.connect(self._pick)
        look.clicked.connect(self.look)
        self.address.textEdited.connect(self._forget_answers)
        self.rate.editingFinished.connect(self.look)
        self.unit.activated.connect(self.look)
        self.buttons.accepted.connect(self._accept)
        self.buttons.rejected.connect(self.reject)
        self._timer = QTimer(self, interval=40)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        self._forget_answers()
        self._search(LOCAL)

    @property
    def request(self) -> tuple[str, Hints]:
        unit = self.unit.currentText().partition("(")[0].strip()
        return self.address.text().strip(), Hints(
            rate_hz=self.rate.value() or None, unit=unit or None
        )

    def look(self) -> None:
        if not domain_of(self.request[0]):
            self.message.setText(f"An address is like {EXAMPLES}.")
            return
        preview = self.preview
        if not preview or preview.error or (preview.address, preview.hints) != self.request:
            self._wanted = self.request
            self._stop()

    def done(self, result: int) -> None:
        self._timer.stop()
        self._stop()
        super().done(result)

    def _lay_out(self, watch: QPushButton) -> None:
        finding = QHBoxLayout()
        for button in (self.search, watch):
            finding.addWidget(button)
        self.form = QFormLayout()
        self.form.addRow("Address", self.address)
        self.form.addRow("Rate", self.rate)
        self.form.addRow("Unit", self.unit)
        self.form.addRow(self.record, self.where)
        grid = QGridLayout(self)
        grid.addWidget(self.list, 0, 0)
        grid.addLayout(finding, 1, 0)
        grid.addWidget(self.picture, 0, 1, 2, 1)
        grid.setColumnStretch(1, 1)
        grid.addWidget(self.notes, 2, 0, 1, 2)
        grid.addLayout(self.form, 3, 0, 1, 2)
        grid.addWidget(self.message, 4, 0, 1, 2)
        grid.addWidget(self.buttons, 5, 0, 1, 2)
        self.list.setMinimumWidth(320)
        self.resize(820, 480)

    def _search(self, schemes: tuple[str, ...]) -> None:
        def search(found: deque[Found | str]) -> None:
            for scheme in schemes:
                try:
                    found.extend(discover(scheme))
                except (BeliefscopeError, OSError, RuntimeError) as error:
                    found.append(f"{scheme}://  {error}")

        self._notes: list[str] = []
        self._searches.append(threading.Thread(target=search, args=[self._found], daemon=True))
        self._searches[-1].start()

    def _poll(self) -> None:
        searching = any(thread.is_alive() for thread in self._searches)
        while self._found:
            self._list(self._found.popleft())
        self.search.setEnabled(not searching)
        nothing = "Nothing was found. The network is searched only when you ask." * (
            not self.list.count()
        )
        self.notes.setText(
            "Searching…" if searching else "\n".join(filter(None, (nothing, *self._notes)))
        )
        preview = self.preview
        if not (preview and preview.is_alive()):
            if self._wanted:
                self.preview, self._wanted = Preview(*self._wanted), None
                self.preview.start()
                return
            if self._accepting and preview and not preview.error:
                self._finish(preview)
        if preview:
            self._show(preview)

    def _list(self, found: Found | str) -> None:
        if isinstance(found, str):
            self._notes.append(found)
        elif not self.list.findItems(found.title, Qt.MatchFlag.MatchExactly):
            QListWidgetItem(found.title, self.list).setData(Qt.ItemDataRole.UserRole, found.address)

    def _show(self, preview: Preview) -> None:
        self.picture.display(preview.latest() if preview.info else None)
        if error := preview.error:
            asked = {UnknownRateError: (self.rate, "rate"), UnknownUnitError: (self.unit, "unit")}
            field, word = asked.get(type(error), (None, ""))
            self.message.setText(
                f"The device does not state its {word}. Enter it." if field else str(error)
            )
            if field and not self.form.isRowVisible(field):
                self.form.setRowVisible(field, True)
                field.setFocus()
            self._accepting = False
        elif info := preview.info:
            size = " x ".join(map(str, info.frame_shape)) if info.bit_depth else info.channel
            self.message.setText(f"{size}, at {info.rate_hz:,g} Hz")
            if self._accepting and not self._wanted:
                preview.stop()
        else:
            self.message.setText(f"{preview.task}…")

    def _accept(self) -> None:
        """Only what has been seen to work is opened, and only once the preview has let go of it."""
        self.look()
        self._accepting = bool(domain_of(self.request[0]))

    def _finish(self, preview: Preview) -> None:
        folder = self._folder if self.record.isChecked() else None
        self.chosen.emit(
            replace(self._defaults, address=preview.address, hints=preview.hints, record_to=folder)
        )
        self.accept()

    def _stop(self) -> None:
        if self.preview:
            self.preview.stop()

    def _forget_answers(self) -> None:
        """One device's rate and unit are not another's."""
        self.rate.setValue(0)
        self.unit.setCurrentText("")
        for field in (self.rate, self.unit):
            self.form.setRowVisible(field, False)

    def _use(self, address: str) -> None:
        self.address.setText(address)
        self._forget_answers()
        self.look()

    def _pick(self, item: QListWidgetItem | None) -> None:
        if item:
            self._use(item.data(Qt.ItemDataRole.UserRole))

    def _choose_watched(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The folder that the camera fills"):
            self._use(f"watch://{folder}")

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Record to", str(self._folder)):
            self._folder = Path(folder)
            self.where.setText(folder.replace("&", "&&"))

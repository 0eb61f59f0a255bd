"""A live tab's own controls: the recording's state, the alarms, and the veil over stale panels."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QInputDialog,
    QPushButton,
    QSizePolicy,
    QToolBar,
    QWidget,
)

from beliefscope.app.formats import clock
from beliefscope.app.shell.status import plain_label, set_role

from .events import EventPanel
from .veil import Veil

if TYPE_CHECKING:
    from beliefscope.app.shell.monitor import Monitor
    from beliefscope.core.session.live.capture import Capture, Status

POLL_MS = 100
FROZEN_S = 0.7  # a screen that has not been renewed for this long is stale, whatever the cause
BEEP_S = 1.5


class Console(QObject):
    """It asks the capture itself, on its own timer, so it works whatever the worker is doing."""

    def __init__(self, monitor: Monitor, capture: Capture) -> None:
        super().__init__(monitor)
        self.monitor, self.capture = monitor, capture
        self._acknowledged, self._beeped, self.alarming = 0, 0.0, False
        self.recording, self.alarm = plain_label(role="badge"), plain_label()
        self.room = plain_label()
        self.recording.setToolTip(str(capture.path or "Nothing is being saved"))
        self.sound = QCheckBox("Sound")
        self.sound.setChecked(monitor.controls.sound)
        self.bar = QToolBar("Live", movable=False)
        self.bar.setObjectName("live")
        self.bar.toggleViewAction().setVisible(False)
        for widget in (self.recording, self.room, self.alarm):
            self.bar.addWidget(widget)
        self.alarm.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.alarm.setMinimumWidth(120)
        self.buttons: dict[str, QPushButton] = {}
        for title, key, slot in (
            ("Acknowledge", "A", self.acknowledge),
            ("Mark", "M", self._ask_mark),
            ("Back to live", "L", monitor.go_to_end),
            ("Stop", "", self._stop),
        ):
            button = self.buttons[title] = QPushButton(title)
            button.setShortcut(QKeySequence(key))
            button.setToolTip(f"{title} ({key})" if key else "End the capture, and review it")
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.clicked.connect(slot)
            self.bar.addWidget(button)
            if title == "Acknowledge":
                self.bar.addWidget(self.sound)
        self.events = EventPanel(capture.profile, capture.limits)
        self.events.changed.connect(self._read_limits)
        self.events.list.sought.connect(monitor.show_moment)
        self.veils: list[Veil] = []
        self.timer = QTimer(self, interval=POLL_MS)
        self.timer.timeout.connect(self.refresh)

    def start(self) -> None:
        """Once the panels are in their docks."""
        docks = self.monitor.docks
        panels = (
            docks[name].widget() for name in ("signal", "lanes", "now", "charts") if name in docks
        )
        self.veils = [Veil(panel, worded=not index) for index, panel in enumerate(panels) if panel]
        self.timer.start()
        self.refresh()

    def cover(self, panel: QWidget) -> None:
        """One more panel that must not look fresh when it is not."""
        self.veils.append(Veil(panel, worded=False))

    def acknowledge(self) -> None:
        self._acknowledged = self.capture.status().raised
        self.capture.acknowledge()
        self.refresh()

    def mark(self, time_s: float, text: str) -> None:
        self.capture.mark(time_s, text.strip() or "Mark")

    def refresh(self) -> None:
        status, monitor = self.capture.status(), self.monitor
        present = not monitor.snapshot or monitor.snapshot.present
        frozen = time.monotonic() - monitor.tab.renewed_at > FROZEN_S and monitor.isVisible()
        stale = (status.stale or "The screen is not up to date" * frozen) * present
        for veil in self.veils:
            veil.say(stale)
        monitor.show_stale(stale)
        self.buttons["Back to live"].setEnabled(not present)
        self._show_recording(status, present)
        self._show_alarms(status)
        self.events.list.add(status.events)

    def _show_recording(self, status: Status, present: bool) -> None:
        word = "● REC" if status.recording else "NOT RECORDING"
        self.recording.setText(f"{word}  {clock(status.duration_s)}")
        set_role(self.recording, "badge" if status.recording else "warning")
        self.room.setText(status.room)
        self.monitor.status.show_live(present, status.behind_s)

    def _show_alarms(self, status: Status) -> None:
        """One that has ended stays on show until it is acknowledged."""
        unseen = status.raised - self._acknowledged
        latest = [event for event in status.events if event.kind == "alarm"][-1:] * (unseen > 0)
        past = [f"{event.text}, at {clock(event.time_s)}" for event in latest]
        more = f"  (and {unseen - 1:,} more)" * (unseen > 1 and not status.alarms)
        self.alarm.setText("  ·  ".join(status.alarms or past) + more)
        set_role(self.alarm, "alarm" if status.alarms else "warning" if past else "muted")
        self.buttons["Acknowledge"].setEnabled(unseen > 0)
        if self.alarming != (alarming := bool(unseen or status.alarms)):
            self.alarming = alarming
            self.monitor.tab.retitled.emit()
        if unseen and time.monotonic() - self._beeped > BEEP_S:
            self._beeped = time.monotonic()
            QApplication.alert(self.monitor)
            if self.sound.isChecked():
                QApplication.beep()

    def _stop(self) -> None:
        self.monitor.tab.stopped.emit(self.capture.path)

    def _read_limits(self) -> None:
        self.capture.limits = self.events.limits

    def _ask_mark(self) -> None:
        """The moment is that of the key, not of the typing."""
        if not (snapshot := self.monitor.snapshot):
            return
        time_s = self.capture.status().duration_s if snapshot.present else snapshot.position_s
        question = QInputDialog(self.monitor)
        question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        question.setWindowTitle("Mark")
        question.setLabelText(f"A note for {clock(time_s, 1)}, if you want one:")
        question.textValueSelected.connect(lambda text: self.mark(time_s, text))
        question.open()

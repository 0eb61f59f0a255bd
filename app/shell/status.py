"""The status bar: what kind of data this is, what is being done, and how fast."""

import math

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QProgressBar, QPushButton, QSizePolicy, QStatusBar

from beliefscope.app.formats import counted
from beliefscope.core.inference.settings import METHODS
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.controls import Controls

from .worker import Published

MEANINGS = {
    "CAUSAL": "Each estimate uses only the signal up to the moment that it appears.",
    "WINDOWED": "Each estimate has read a window of the signal, which ended no later than now.",
    "SMOOTHED": "Each estimate uses the signal after it too, and in a review your labels.",
}


def plain_label(text: str = "", role: str = "muted") -> QLabel:
    """A label that shows text from a file as it is, never as markup."""
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText)
    label.setProperty("role", role)
    return label


def set_role(label: QLabel, role: str) -> None:
    if label.property("role") != role:
        label.setProperty("role", role)
        label.style().polish(label)


class Status(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self.simulated = plain_label("SIMULATED", "warning")
        self.preview = plain_label("NOISE PREVIEW", "warning")
        self.preview.setToolTip("The sliders' noise is on screen only. Exports never include it.")
        self.altered = plain_label(role="warning")
        self.alarms, self.live = plain_label(role="alarm"), plain_label(role="badge")
        self._behind_s = 0.0
        self._kind = plain_label(role="badge")
        self.note, self.readings = plain_label(), plain_label()
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.readings.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.readings.setFixedSize(440, 20)  # a label that can grow lays the window out again
        self._bar = QProgressBar(textVisible=False)
        self._bar.setMaximumWidth(160)
        self.cancel = QPushButton("Cancel")
        self._standing = ""
        self.setContentsMargins(6, 0, 6, 0)
        for widget in (
            self.live,
            self._kind,
            self.simulated,
            self.preview,
            self.altered,
            self.alarms,
            self.note,
            self._bar,
            self.cancel,
        ):
            self.addWidget(widget, stretch=int(widget is self.note))
        self.addPermanentWidget(self.readings)
        for widget in (
            self.live,
            self._kind,
            self.simulated,
            self.preview,
            self.altered,
            self.alarms,
            self._bar,
            self.cancel,
        ):
            widget.hide()

    @property
    def busy(self) -> bool:
        return not self._bar.isHidden()

    def describe(self, info: SourceInfo, caveat: str) -> None:
        self.simulated.setVisible(info.simulated)
        self._standing = caveat or info.note or f"{info.name}, {info.channel}, {info.rate_hz:,g} Hz"

    def show_kind(self, kind: str, stored: bool = False) -> None:
        """Of the estimates on screen."""
        self._kind.setText(f"STORED, {kind}" if stored else kind)
        self._kind.setToolTip(MEANINGS[kind])
        self._kind.show()

    def show_pace(self, device: str, speed: float | None, *more: str) -> None:
        """A speed of 0 is paused, and None is live."""
        rate = "real time" if speed is None else f"{float(f'{speed:.2g}'):,g}× real time"
        parts = device, "paused" if speed == 0 else rate, *more
        self.readings.setText("   ·   ".join(filter(None, parts)))

    def show_alarms(self, unacknowledged: int) -> None:
        self.alarms.setText(counted(unacknowledged, "alarm").upper())
        self.alarms.setVisible(unacknowledged > 0)

    def show_live(self, present: bool, behind_s: float) -> None:
        self.live.setText("LIVE" if present else "NOT LIVE")
        set_role(self.live, "badge" if present else "warning")
        self.live.show()
        self._behind_s = behind_s

    def show_progress(self, task: str, done: float) -> None:
        """No task means that the work is over; a negative share, that its length is unknown."""
        self.note.setText(f"{task}…" if task else self._standing)
        self._bar.setVisible(bool(task))
        self._bar.setRange(0, 100 if done >= 0 else 0)
        self._bar.setValue(int(100 * done))
        self.cancel.setVisible(bool(task) and done >= 0)

    def display(self, published: Published, controls: Controls) -> None:
        snapshot, speed = published.snapshot, published.speed
        self.show_kind("SMOOTHED" if snapshot.estimates.smoothed else "CAUSAL", snapshot.stored)
        self.preview.setVisible(bool(controls.noise))
        method, edited = controls.settings.method, bool(controls.settings.transition)
        altered = [f"BASELINE: {method}"] * METHODS[method].baseline + ["EDITED PRIOR"] * edited
        self.altered.setText(", ".join(altered))
        self.altered.setVisible(bool(altered))
        lag_s = self._behind_s if snapshot.present else snapshot.lag_s
        lag = f"{lag_s:.1f} s" if lag_s >= 0.1 else f"{1000 * lag_s:.2g} ms"
        lag = "–" if math.isnan(lag_s) or snapshot.silence else lag
        pace = None if snapshot.present else speed * controls.playing
        self.show_pace(snapshot.device, pace, f"lag {lag}")

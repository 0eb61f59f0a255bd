"""The bar that plays, steps and seeks."""

import math
from collections.abc import Callable

from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QIcon, QKeySequence, QPainter, QPixmap
from PySide6.QtWidgets import QComboBox, QLabel, QToolBar

from beliefscope.app.formats import moment
from beliefscope.app.plots.theme import colour
from beliefscope.app.plots.timeline import Progressed, Timeline
from beliefscope.core.io.source import SourceInfo

SPEEDS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 100, 1000, math.inf)
# Polygons on a 16 x 16 grid, as x, y, x, y, ...
GLYPHS: dict[str, list[tuple[int, ...]]] = {
    "play": [(4, 2, 14, 8, 4, 14)],
    "pause": [(3, 2, 7, 2, 7, 14, 3, 14), (9, 2, 13, 2, 13, 14, 9, 14)],
    "back": [(13, 3, 5, 8, 13, 13), (3, 3, 5, 3, 5, 13, 3, 13)],
    "forward": [(3, 3, 11, 8, 3, 13), (11, 3, 13, 3, 13, 13, 11, 13)],
}


class Transport(QToolBar):
    changed = Signal()  # playing, speed or channel
    stepped = Signal(bool)  # forward, or back

    def __init__(self, info: SourceInfo, noun: str, cell_s: float, pace: float = 1) -> None:
        super().__init__("Playback", movable=False, iconSize=QSize(16, 16))
        self.setObjectName("transport")
        self.toggleViewAction().setVisible(False)
        self.playing = True
        self._step_s = cell_s / 10 if cell_s > 0.5 else cell_s
        self._duration = (
            ""
            if info.live
            else moment(info.duration_s, min(10 * self._step_s, info.duration_s / 2))
        )
        self._button(f"Previous {noun}", "Left", "back", lambda: self.stepped.emit(False))
        self.play = self._button("Play or pause", "Space", "pause", self._toggle)
        self._button(f"Next {noun}", "Right", "forward", lambda: self.stepped.emit(True))

        self.speed = QComboBox()
        for speed in SPEEDS:
            speed *= pace
            self.speed.addItem(f"{speed:g}×" if math.isfinite(speed) else "Flat out", speed)
        self.speed.setCurrentIndex(SPEEDS.index(1))
        self.timeline = Timeline()
        self.time = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        longest = f" {self._duration}.0 / {self._duration} " if self._duration else " 99,999.9 ms "
        self.time.setFixedSize(self.fontMetrics().horizontalAdvance(longest) + 12, 24)
        self.channel = QComboBox()
        if len(info.frame_shape) == 1:
            self.channel.addItem("All leads", None)
        for channel in dict.fromkeys(
            [*info.channels, *[info.channel] * (info.channel != ", ".join(info.channels))]
        ):
            self.channel.addItem(channel, channel)
        self.channel.setCurrentIndex(
            max(self.channel.findData(info.channel), 0) * (len(info.channels) > 1)
        )
        for widget in (self.speed, self.timeline, self.time):
            self.addWidget(widget)
        self.addWidget(self.channel).setVisible(len(info.channels) > 1 and not info.live)
        for box, name in ((self.speed, "Speed"), (self.channel, "Channel")):
            box.setToolTip(name)
            box.setAccessibleName(name)
            box.currentIndexChanged.connect(self.changed)

    def set_playing(self, playing: bool) -> None:
        if playing != self.playing:
            self.playing = playing
            self.play.setIcon(_icon("pause" if playing else "play"))
            self.changed.emit()

    def shift_speed(self, by: int) -> None:
        self.speed.setCurrentIndex(min(max(self.speed.currentIndex() + by, 0), len(SPEEDS) - 1))

    def display(self, snapshot: Progressed) -> None:
        self.timeline.display(snapshot)
        self.time.setText(
            " / ".join(filter(None, (moment(snapshot.position_s, self._step_s), self._duration)))
        )

    def _toggle(self) -> None:
        self.set_playing(not self.playing)

    def _button(self, title: str, key: str, glyph: str, slot: Callable[[], None]) -> QAction:
        action = self.addAction(_icon(glyph), f"{title} ({key})")
        action.setShortcut(QKeySequence(key))
        action.triggered.connect(slot)
        return action


def _icon(glyph: str) -> QIcon:
    """In a blue that suits both themes."""
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(4, 4)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour("#4c94d8"))
        for points in GLYPHS[glyph]:
            painter.drawPolygon(
                [QPointF(*xy) for xy in zip(points[::2], points[1::2], strict=True)]
            )
    return QIcon(pixmap)

"""The sensors with their switches, and the sliders."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QPushButton, QWidget

from beliefscope.app.plots.drawing import pen, stroke
from beliefscope.app.plots.sliders import Form, ValueSlider
from beliefscope.app.plots.theme import colour, state_colour, theme
from beliefscope.core.inference.settings import STRUCTURE_METHODS
from beliefscope.core.structures.record import Channel
from beliefscope.core.structures.scene import PlaybackSettings, Scene
from beliefscope.core.structures.setup import PARAMETERS

from .lanes import title_of

LEFT, ROW, SAMPLES = 118, 17, 200  # pixels; and how much of the trace is shown


class SensorList(QWidget):
    """A switch and a trace for each. A click on a trace chooses the one that the lanes follow."""

    changed = Signal()

    def __init__(self, responses: Sequence[Channel]) -> None:
        super().__init__()
        self.chosen = 0
        self._scene: Scene | None = None
        self.switches = [QCheckBox(title_of(name)) for name, _ in responses]
        grid = QGridLayout(self)
        grid.setContentsMargins(10, 0, 0, 0)
        grid.setSpacing(0)
        grid.setColumnStretch(1, 1)
        for row, switch in enumerate(self.switches):
            switch.setChecked(True)
            switch.setFixedSize(LEFT - 10, ROW)
            switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            switch.setToolTip("Off, the filter does without this sensor")
            switch.toggled.connect(self.changed)
            grid.addWidget(switch, row, 0)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    @property
    def off(self) -> frozenset[int]:
        return frozenset(row for row, each in enumerate(self.switches) if not each.isChecked())

    def display(self, scene: Scene) -> None:
        self._scene = scene
        self.update(LEFT, 0, self.width(), self.height())

    def choose(self, row: int) -> None:
        self.chosen = row % len(self.switches)
        self.update()
        self.changed.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        distances = [
            abs(each.geometry().center().y() - event.position().y()) for each in self.switches
        ]
        self.choose(int(np.argmin(distances)))

    def paintEvent(self, event: QPaintEvent) -> None:
        pitch = self.height() / len(self.switches)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour(theme().panel))
            middle = self.switches[self.chosen].geometry().center().y() + 1
            painter.fillRect(
                0,
                round(middle - pitch / 2),
                self.width(),
                round(pitch),
                colour(theme().accent, 0.18),
            )
            if scene := self._scene:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                measured = scene.rows.measured[-SAMPLES:]
                x = np.linspace(LEFT, self.width() - 8, len(measured))
                for row, (switch, output) in enumerate(
                    zip(self.switches, scene.outputs, strict=False)
                ):
                    swing = ((measured[:, row] - output.offset) / output.scale / 5).clip(-0.8, 0.8)
                    shade = state_colour(0) if row == self.chosen else colour(theme().muted)
                    stroke(
                        painter, x, switch.geometry().center().y() + 1 - swing * pitch, pen(shade)
                    )


class Sliders(Form):
    changed = Signal()

    def __init__(self, methods: Sequence[str], knobs: PlaybackSettings, simulated: bool) -> None:
        super().__init__()
        self._usual = PlaybackSettings().parameters
        self.method = QComboBox()
        for index, name in enumerate(methods):
            self.method.addItem(name)
            self.method.setItemData(index, STRUCTURE_METHODS[name], Qt.ItemDataRole.ToolTipRole)
        self.method.setCurrentText(knobs.method or methods[0])
        self.method.currentIndexChanged.connect(self.changed)
        self.add("Method", self.method)
        self.noise = ValueSlider(np.linspace(0, 0.5, 51), knobs.noise, "{:.0%}".format)
        self.add("Added noise", self.noise, "As a share of each sensor's usual RMS")
        self.parameters = {}
        for each, usual in zip(PARAMETERS * simulated, self._usual, strict=False):
            values = np.arange(round(100 * each.low), round(100 * each.high) + 1) / 100
            self.parameters[each.name] = slider = ValueSlider(values, usual, "× {:.2f}".format)
            self.add(each.title, slider, "It changes the simulated frame. The filter is not told.")
        for slider in (self.noise, *self.parameters.values()):
            slider.valueChanged.connect(self.changed)
        reset = QPushButton("Reset")
        reset.clicked.connect(self.reset)
        self.grid.addWidget(self.method, 1, 1)
        self.grid.addWidget(reset, 1, 2)
        self.grid.setRowStretch(self.grid.rowCount(), 1)

    @property
    def levels(self) -> tuple[float, ...]:
        return tuple(slider.level for slider in self.parameters.values()) or self._usual

    def reset(self) -> None:
        self.noise.set_level(0)
        for slider, usual in zip(self.parameters.values(), self._usual, strict=False):
            slider.set_level(usual)

"""The sensors with their switches, and the sliders."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QPushButton

from beliefscope.app.plots.canvas import MARGIN, Plot
from beliefscope.app.plots.items import Bars, Curve, joined
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.sliders import Form, ValueSlider
from beliefscope.core.inference.settings import STRUCTURE_METHODS
from beliefscope.core.structures.record import Channel
from beliefscope.core.structures.scene import PlaybackSettings, Scene
from beliefscope.core.structures.setup import PARAMETERS

from .lanes import title_of

LEFT, ROW, SAMPLES = 118, 17, 200  # pixels; and how much of the trace is shown


class SensorList(Panel):
    """A switch and a trace for each. A click on a trace chooses the one that the lanes follow."""

    changed = Signal()

    def __init__(self, responses: Sequence[Channel]) -> None:
        super().__init__()
        self.chosen = 0
        self.switches = [QCheckBox(title_of(name)) for name, _ in responses]
        grid = QGridLayout(self)
        grid.setContentsMargins(10, 0, 0, 0)
        grid.setColumnStretch(1, 1)
        grid.setSpacing(0)
        for row, switch in enumerate(self.switches):
            switch.setChecked(True)
            switch.setFixedSize(LEFT - 10, ROW)
            switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            switch.setToolTip("Off, the filter does without this sensor")
            switch.toggled.connect(self.changed)
            grid.addWidget(switch, row, 0)
            grid.setRowStretch(row, 1)
        self.ci.setContentsMargins(LEFT, 0, MARGIN, 0)
        plot = self.add_plot(Plot(gutter=0, ground=None, moves=""))
        plot.view.invertY()
        plot.view.set_range((0, 1), (0, len(responses)))
        plot.view.picked.connect(self._pick)
        plot.view.setCursor(Qt.CursorShape.PointingHandCursor)
        self._highlight = plot.add(Bars("accent", 0.18))
        self._others = plot.add(Curve("muted"))
        self._own = plot.add(Curve(0))
        self.setMinimumHeight(ROW * len(responses))
        self.setAccessibleName("Sensors")

    @property
    def off(self) -> frozenset[int]:
        return frozenset(row for row, each in enumerate(self.switches) if not each.isChecked())

    def choose(self, row: int) -> None:
        self.chosen = row % len(self.switches)
        self.changed.emit()

    def draw(self, scene: Scene) -> None:
        outputs = scene.outputs[: len(self.switches)]
        offsets, scales = np.transpose([(output.offset, output.scale) for output in outputs])
        swings = ((scene.rows.measured[-SAMPLES:] - offsets) / scales / 5).clip(-0.8, 0.8)
        y = (np.arange(len(outputs)) + 0.5 - swings).T
        x = np.linspace(0, 1, y.shape[1])
        others = np.delete(y, self.chosen, axis=0)
        self._others.set(joined(np.broadcast_to(x, others.shape)), joined(others))
        self._own.set(x, y[self.chosen])
        self._highlight.set([0], 1, self.chosen, self.chosen + 1)

    def _pick(self, point: QPointF) -> None:
        self.choose(int(point.y()))


class Sliders(Form):
    changed = Signal()

    def __init__(self, methods: Sequence[str], settings: PlaybackSettings, simulated: bool) -> None:
        super().__init__()
        self._usual = PlaybackSettings().parameters
        self.method = QComboBox()
        for index, name in enumerate(methods):
            self.method.addItem(name)
            self.method.setItemData(index, STRUCTURE_METHODS[name], Qt.ItemDataRole.ToolTipRole)
        self.method.setCurrentText(settings.method or methods[0])
        self.method.currentIndexChanged.connect(self.changed)
        self.add("Method", self.method)
        self.noise = ValueSlider(np.linspace(0, 0.5, 51), settings.noise, "{:.0%}".format)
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

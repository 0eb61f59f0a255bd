"""The noise sliders and the filter's controls."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSlider,
    QSpinBox,
    QWidget,
)

from beliefscope.core.inference.settings import (
    HEAVIEST_PRIOR,
    METHODS,
    MOST_PARTICLES,
    FilterSettings,
)
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot


class ValueSlider(QSlider):
    """A slider over given values, with a readout. It starts at `value` even between two of them."""

    def __init__(self, values: np.ndarray, value: float, text: Callable[[float], str]) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._values, self._text = np.union1d(values, [value]), text
        self.readout = QLabel(alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.readout.setFixedWidth(self.fontMetrics().horizontalAdvance("0.000 mV"))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # after a drag, the arrows still step
        self.setRange(0, len(self._values) - 1)
        self.setPageStep(max(len(self._values) // 10, 1))
        self.valueChanged.connect(self._describe)
        self.set_level(value)
        self._describe()

    @property
    def level(self) -> float:
        return float(self._values[self.value()])

    def set_level(self, level: float) -> None:
        self.setValue(int(np.abs(self._values - level).argmin()))

    def event(self, event: QEvent) -> bool:
        """With the focus, it keeps the keys that otherwise move through the recording."""
        moves = (
            isinstance(event, QKeyEvent) and Qt.Key.Key_Home <= event.key() <= Qt.Key.Key_PageDown
        )
        if moves and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def _describe(self) -> None:
        self.readout.setText(self._text(self.level))


def method_box(parent: QWidget) -> QComboBox:
    box = QComboBox(parent)
    for index, (name, method) in enumerate(METHODS.items()):
        box.addItem(name)
        box.setItemData(index, method.summary, Qt.ItemDataRole.ToolTipRole)
    return box


class Form(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.grid = QGridLayout(self)
        self.grid.setContentsMargins(10, 4, 10, 6)
        self.grid.setVerticalSpacing(2)
        self.grid.setColumnMinimumWidth(0, 108)
        self.grid.setColumnStretch(1, 1)

    def add(self, title: str, control: QWidget, tip: str = "") -> None:
        row = self.grid.rowCount()
        control.setAccessibleName(title)
        control.setToolTip(tip)
        self.grid.addWidget(QLabel(title), row, 0)
        if isinstance(control, ValueSlider):
            self.grid.addWidget(control, row, 1)
            self.grid.addWidget(control.readout, row, 2)
        else:
            self.grid.addWidget(control, row, 1, 1, 2)


class NoisePanel(Form):
    changed = Signal()

    def __init__(self, profile: Profile, info: SourceInfo, levels: Mapping[str, float]) -> None:
        super().__init__()
        self._unit = info.unit
        self.sliders = {}
        for kind in profile.noise_kinds:
            values = np.linspace(0, kind.maximum, 101)
            layout = f"{{:.{2 if kind.maximum <= 5 else 1}f}} {kind.unit}"
            slider = self.sliders[kind.name] = ValueSlider(
                values, levels.get(kind.name, 0), layout.format
            )
            slider.valueChanged.connect(self.changed)
            self.add(kind.title, slider)
        self.estimate = QLabel()
        self.estimate.setToolTip("Measured from the signal; the filter never sees the sliders")
        self.estimate.setProperty("role", "muted")
        self.estimate.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        reset = QPushButton("Reset")
        reset.clicked.connect(self.reset)
        row = self.grid.rowCount()
        self.grid.addWidget(self.estimate, row, 0, 1, 2)
        self.grid.addWidget(reset, row, 2)

    @property
    def levels(self) -> dict[str, float]:
        return {name: slider.level for name, slider in self.sliders.items() if slider.level}

    def reset(self) -> None:
        for slider in self.sliders.values():
            slider.set_level(0)

    def display(self, snapshot: Snapshot) -> None:
        noise = snapshot.estimates.noise[-1:]
        known = np.isfinite(noise).any() and not snapshot.silence
        level = f"{noise[0]:.3g} {self._unit}" if known else "–"
        self.estimate.setText(f"The filter's estimate: {level}")


class FilterPanel(Form):
    changed = Signal()

    def __init__(self, settings: FilterSettings) -> None:
        super().__init__()
        self._base = settings
        self.method = method_box(self)
        self.method.setCurrentText(settings.method)
        weights, thresholds = np.linspace(0, HEAVIEST_PRIOR, 61), np.arange(50, 100) / 100
        counts = 2 ** np.arange(MOST_PARTICLES.bit_length())
        self.prior_weight = ValueSlider(weights.round(2), settings.prior_weight, "× {:.2f}".format)
        self.threshold = ValueSlider(thresholds, settings.threshold, "{:.0%}".format)
        self.particles = ValueSlider(counts, settings.particle_count, "{:.0f}".format)
        self.seed = QSpinBox(maximum=2**31 - 1, value=settings.seed)
        self.seed.setKeyboardTracking(False)

        self.add("Method", self.method)
        self.add("Prior weight", self.prior_weight, "0 ignores the past; 1 is Bayes' rule")
        self.add("Set threshold", self.threshold, "The probability that the set must hold")
        self.add("Particles", self.particles, "Draws per state, or Langevin chains")
        self.add("Seed", self.seed, "Fixes both the added noise and the filter's draws")
        self.grid.setRowStretch(self.grid.rowCount(), 1)
        self.method.currentTextChanged.connect(self._switch)
        for control in (self.prior_weight, self.threshold, self.particles, self.seed):
            control.valueChanged.connect(self.changed)

    @property
    def settings(self) -> FilterSettings:
        return replace(
            self._base,
            method=self.method.currentText(),
            prior_weight=self.prior_weight.level,
            threshold=self.threshold.level,
            particles=int(self.particles.level),
            seed=self.seed.value(),
        )

    def set_transition(self, transition: tuple[tuple[float, ...], ...]) -> None:
        self._base = replace(self._base, transition=transition)
        self.changed.emit()

    def _switch(self, method: str) -> None:
        self.particles.set_level(METHODS[method].particles)
        self.changed.emit()

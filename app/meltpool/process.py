"""The simulated machine's power and speed."""

import numpy as np
from PySide6.QtCore import Signal

from beliefscope.app.plots.sliders import Form, ValueSlider
from beliefscope.app.shell.status import plain_label
from beliefscope.core.meltpool.simulate.process import POWER_W, SPEED_M_S, Setting, keyhole_number

REGIMES = {6: "conduction", 16: "stable keyhole", 30: "unsteady keyhole", np.inf: "chaotic keyhole"}


class ProcessPanel(Form):
    changed = Signal()

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self.power = ValueSlider(np.linspace(*POWER_W, 51), setting.power_w, "{:.0f} W".format)
        self.speed = ValueSlider(
            np.linspace(*SPEED_M_S, 35).round(2), setting.speed_m_s, "{:.2f} m/s".format
        )
        self.regime = plain_label()
        self.add("Laser power", self.power, "Applies from the next track")
        self.add("Scan speed", self.speed, "Applies from the next track")
        self.add("Keyhole number", self.regime)
        self.grid.setRowStretch(self.grid.rowCount(), 1)
        for slider in (self.power, self.speed):
            slider.valueChanged.connect(self._describe_regime)
            slider.valueChanged.connect(self.changed)
        self._describe_regime()

    def _describe_regime(self) -> None:
        number = keyhole_number(self.power.level, self.speed.level)
        self.regime.setText(
            f"{number:.0f}: {next(name for top, name in REGIMES.items() if number < top)}"
        )

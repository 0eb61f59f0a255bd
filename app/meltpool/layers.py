"""One layer of the part, coloured by risk. A click seeks the video."""

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSlider

from beliefscope.app.plots.canvas import AXIS_HEIGHT, INDENT, Axis, Canvas, Plot
from beliefscope.app.plots.items import Curve
from beliefscope.app.plots.pictures import CLEAR, UNTRUSTED, Image, shades
from beliefscope.app.plots.text import Caption
from beliefscope.core.meltpool.build.indications import BuildLog
from beliefscope.core.meltpool.build.maps import Plate, layer_map

from .pictures import RISK, risk_shades

SLIDER = 26  # widths in pixels
KEY = 72
SCALE = 24  # shades in the key


class LayerMap(Canvas):
    """It follows the layer being built until the slider is moved, and again from the next layer.

    The part of the scan that has not been analysed is a thin grey line.
    """

    sought = Signal(float)

    def __init__(
        self, scan_s: np.ndarray, scan: np.ndarray, window_s: float, risk_title: str
    ) -> None:
        """`scan` holds the position at each of those times."""
        super().__init__()
        self._plate = Plate.around(scan)
        self._window_s = window_s
        self._scan = scan
        self._scan_s = scan_s
        self._layers = np.unique(self._scan[np.isfinite(self._scan[:, 3]), 3])
        self._log: BuildLog | None = None
        self._current = np.nan
        self.setMinimumSize(260, 150)
        self.setAccessibleName("Layer map")

        self.slider = QSlider(Qt.Orientation.Vertical)
        self.slider.setMaximum(max(len(self._layers) - 1, 0))
        self.slider.setAccessibleName("Layer")
        self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.slider.valueChanged.connect(self._draw)
        row = QHBoxLayout(self)
        row.addStretch()
        row.addWidget(self.slider)
        if not (self._plate and len(self._layers)):
            self._plate = None
            self.slider.hide()
            Caption(self.ci).set("   This video has no scan positions")
            return

        self.ci.setContentsMargins(0, 0, SLIDER, 0)
        self.plot = self.add_plot(Plot("", Axis("bottom", "mm"), gutter=66, moves="xy"))
        self.plot.left.unit = "mm"
        self.plot.left.setStyle(hideOverlappingLabels=True)
        left, bottom, side = self._plate
        view = self.plot.view
        view.setAspectLocked()
        view.set_home((left, left + side), (bottom, bottom + side))
        view.setCursor(Qt.CursorShape.PointingHandCursor)
        view.picked.connect(self._pick)
        self.unanalysed = self.plot.add(Curve("muted", 0.7))
        self.image = self.plot.add(Image(RISK))
        self._add_key(risk_title)
        self._draw()

    def follow(self, now_s: float) -> None:
        row = int(np.searchsorted(self._scan_s, now_s - self._window_s / 2))
        layer = self._scan[min(row, len(self._scan) - 1), 3] if len(self._scan) else np.nan
        if layer != self._current and np.isfinite(layer):
            self._current = layer
            self.slider.setValue(int(np.searchsorted(self._layers, layer)))

    def show_log(self, log: BuildLog) -> None:
        self._log = log
        self._draw()

    def _add_key(self, title: str) -> None:
        key = self.add_plot(Plot("", gutter=KEY - INDENT, ground=None, moves=""), 0, 1)
        key.note.set(title)
        key.setFixedWidth(KEY)
        key.setMaximumHeight(130 + AXIS_HEIGHT)
        scale = [*[UNTRUSTED] * 3, *[CLEAR] * 3, *shades(np.linspace(0, 1, SCALE), 0, 1)]
        key.add(Image(RISK)).set(np.array(scale, np.uint8)[:, None])
        key.view.set_range((0, 1), (0, len(scale)))
        key.left.setTicks([[(1.5, "flagged"), (7.5, "0%"), (len(scale) - 1.5, "100%")]])

    def _layer_log(self) -> BuildLog | None:
        layer = self._layers[self.slider.value()]
        return self._log[self._log.position[:, 3] == layer] if self._log else None

    def _draw(self) -> None:
        if not self._plate:
            return
        layer = self._layers[self.slider.value()]
        own = self._scan[:, 3] == layer
        missing = np.ones(own.sum(), bool)
        if (log := self._layer_log()) is not None:
            left, bottom, side = self._plate
            picture = risk_shades(layer_map(log, self._plate))[::-1]
            self.image.set(picture, (left, bottom, side, side))
            reach_s = 0.75 * self._window_s
            first, last = (
                np.searchsorted(log.time_s, self._scan_s[own] + by) for by in (-reach_s, reach_s)
            )
            missing = first == last
        x, y = self._scan[own, :2].T
        self.unanalysed.set(x, np.where(missing, y, np.nan), antialias=False)
        self.plot.title.set(f"Layer {layer:g}")
        self.plot.note.set(f"{missing.mean():.0%} not analysed" if missing.any() else "", "warning")

    def _pick(self, point: QPointF) -> None:
        """Seek the nearest place on the scan, whether or not it has been analysed."""
        own = self._scan[:, 3] == self._layers[self.slider.value()]
        distance = np.hypot(*(self._scan[own, :2] - point.toTuple()).T)
        self.sought.emit(self._scan_s[own][np.nan_to_num(distance, nan=np.inf).argmin()])

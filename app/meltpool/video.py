"""The latest frame, with the crop that the model sees, its reconstruction and their difference."""

import math
import zlib

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from beliefscope.app.plots.canvas import INDENT, MARGIN, Plot
from beliefscope.app.plots.items import Curve
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.pictures import SIGNED, Image, shades
from beliefscope.app.plots.text import Caption
from beliefscope.core.inference.tables import Flag
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.meltpool.camera import CROP_COLUMNS, CROP_ROWS, HEAD_AT
from beliefscope.core.session.player.snapshot import Snapshot

from .pictures import BRIGHTEST_CROP, COLOUR_MAPS, crops

LEGEND = 110  # pixels
RESIDUAL_RANGE = 0.2  # of a typical pool's brightness
SHOWN_SIDE = 512  # larger frames are drawn from every nth pixel
TITLES = ("Aligned crop", "Reconstruction", f"Residual, ±{RESIDUAL_RANGE:.0%}")
# A crop of length 1 in the complex plane, from its tail, with a mark where the pool is heading.
HALF_WIDTH = 0.5j * CROP_ROWS / CROP_COLUMNS
OUTLINE = np.array([1.12, 1, 1, 0, 0, 1, 1]) + HALF_WIDTH * np.array([0, 0, 1, 1, -1, -1, 0])


class VideoView(Panel):
    def __init__(self, info: SourceInfo) -> None:
        super().__init__()
        self._shape = info.frame_shape
        self._black = math.inf
        self._white = -math.inf
        self.colours = QComboBox(self)
        self.colours.addItems(list(COLOUR_MAPS))
        self.colours.setAccessibleName("Colour map")
        self.colours.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.colours.move(INDENT, 2)
        self.colours.currentTextChanged.connect(self._recolour)
        self.notes = Caption(self.ci)
        self.notes.place(INDENT, 32)

        colours = COLOUR_MAPS[self.colours.currentText()]
        self.ci.setContentsMargins(LEGEND, 2, MARGIN, 6)
        self.ci.layout.setHorizontalSpacing(MARGIN)
        plot = self._picture_plot(None, *self._shape)
        self.ci.addItem(plot, 0, 0, rowspan=len(TITLES))
        self.frame = plot.add(Image(colours))
        self.outline = plot.add(Curve("#7fe3ff"))
        self.crops = []
        for row, title in enumerate(TITLES):
            plot = self.add_plot(self._picture_plot(title, CROP_ROWS, CROP_COLUMNS), row, 1)
            plot.setFixedWidth(LEGEND + INDENT)
            self.crops.append(plot.add(Image(colours)))
        self.crops[-1].recolour(SIGNED)
        self.setMinimumSize(300, 150)
        self.setAccessibleName("Video")

    def summary(self, snapshot: Snapshot) -> object:
        frame = zlib.crc32(snapshot.samples[-1:, ::4, ::4].tobytes())
        latest = snapshot.estimates.log_belief[-1:].tobytes()
        drawn = snapshot.reconstructions
        account = drawn.by_state[-1:].tobytes() if drawn else b""
        return snapshot.first_sample, frame, latest, account, snapshot.warming_up

    def draw(self, snapshot: Snapshot) -> None:
        if len(snapshot.samples):
            self._show_frame(snapshot)
        latest = snapshot.estimates[-1:]
        pooled = len(latest) > 0 and latest.flag[0] != Flag.IDLE and not snapshot.warming_up
        if pooled:
            details = latest.details[0]
            turn = details["crop_length"] * np.exp(1j * details["heading"])
            outline = complex(details["head_x"], details["head_y"]) + (OUTLINE - HEAD_AT) * turn
            self.outline.set(outline.real, outline.imag)
        else:
            self.outline.hide()
        if not (pooled and (drawn := snapshot.reconstructions)):
            for image in self.crops:
                image.hide()
            return
        observed = crops(drawn.observed[-1])[0]
        account = crops(drawn.by_state[-1, latest.log_belief[0].argmax()])[0]
        self.crops[0].set(shades(observed, 0, BRIGHTEST_CROP))
        self.crops[1].set(shades(account, 0, BRIGHTEST_CROP))
        self.crops[2].set(shades(observed - account, -RESIDUAL_RANGE, RESIDUAL_RANGE))

    def _picture_plot(self, title: str | None, rows: int, columns: int) -> Plot:
        plot = Plot(title, gutter=0, ground=None, moves="xy")
        plot.title.set(title or "", "muted")
        plot.keep_shape()
        plot.view.set_home((0, columns), (0, rows))
        return plot

    def _show_frame(self, snapshot: Snapshot) -> None:
        step = math.ceil(max(self._shape) / SHOWN_SIDE)
        frame = np.nan_to_num(snapshot.samples[-1, ::step, ::step])
        few = np.sort(frame[::4, ::4], axis=None)
        # The range only ever widens, so that a change of brightness is seen as one.
        self._black = min(self._black, float(few[len(few) // 20]))
        self._white = max(self._white, float(frame.max()))
        rows, columns = self._shape
        self.frame.set(shades(frame, self._black, self._white), (0, 0, columns, rows))
        notes = [
            f"frame {snapshot.first_sample + len(snapshot.samples) - 1:,}",
            f"{self._black:g} to {self._white:g}",
        ]
        if step > 1:
            notes.append(f"1 pixel in {step}")
        self.notes.set("\n".join(notes))

    def _recolour(self, name: str) -> None:
        for image in (self.frame, *self.crops[:2]):
            image.recolour(COLOUR_MAPS[name])

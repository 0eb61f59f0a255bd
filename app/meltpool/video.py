"""The camera's frame with the crop on it, and the model's reconstruction of that crop."""

import math
import zlib

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QComboBox

from beliefscope.app.plots.drawing import CENTRE, write
from beliefscope.app.plots.painted import Painted
from beliefscope.app.plots.pictures import SIGNED, fit, picture
from beliefscope.app.plots.theme import theme
from beliefscope.app.plots.why import WhyPanel
from beliefscope.core.inference.tables import Flag
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.meltpool import camera
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .pictures import COLOUR_MAPS, crops

LINE, SIDE_SHARE = 16, 0.4
RESIDUAL_RANGE = 0.2  # of a typical pool's brightness
SHOWN_SIDE = 512  # larger frames are drawn from every nth pixel


class VideoView(Painted):
    def __init__(self, profile: Profile, info: SourceInfo) -> None:
        super().__init__(profile)
        self._info, self._black, self._white = info, math.inf, -math.inf
        self.setMinimumSize(300, 150)
        self.colours = QComboBox(self)
        self.colours.addItems(list(COLOUR_MAPS))
        self.colours.setAccessibleName("Colour map")
        self.colours.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.colours.move(10, 2)
        self.colours.currentIndexChanged.connect(self._recolour)

    def _recolour(self) -> None:
        if self.snapshot:
            self.display(self.snapshot)

    def _content(self, snapshot: Snapshot) -> object:
        frame = zlib.crc32(snapshot.samples[-1:, ::4, ::4].tobytes())
        latest = snapshot.estimates.log_belief[-1:].tobytes()
        return snapshot.first_sample, frame, latest, snapshot.warming_up, self.colours.currentText()

    def _paint(self, painter: QPainter, snapshot: Snapshot) -> None:
        if not len(snapshot.samples):
            return
        colours, step = (
            COLOUR_MAPS[self.colours.currentText()],
            -(-max(self._info.frame_shape) // SHOWN_SIDE),
        )
        frame = np.nan_to_num(snapshot.samples[-1, ::step, ::step])
        # The range only ever widens, so that a change of brightness is seen as one.
        self._black = min(self._black, float(np.quantile(frame[::4, ::4], 0.05)))
        self._white = max(self._white, float(frame.max()))
        notes = [
            f"frame {snapshot.first_sample + len(snapshot.samples) - 1:,}",
            f"{self._black:g} to {self._white:g}",
        ]
        notes += [f"1 pixel in {step}"] * (step > 1)
        for line, note in enumerate(notes):
            write(painter, QRectF(10, 32 + line * LINE, 110, LINE), note, theme().muted)
        side = max(
            min(SIDE_SHARE * (self.width() - 110), (self.height() / 3 - LINE) * 20 / 12), 100
        )
        view = QRectF(110, 2, self.width() - 126 - side, self.height() - 8)
        box = fit(painter, picture(frame, self._black, self._white, colours), view)

        latest = snapshot.estimates[-1:]
        if not len(latest) or latest.flag[0] == Flag.IDLE or snapshot.warming_up:
            return
        if np.isfinite(latest.details["head_x"][0]):
            self._outline(painter, box, latest.details[0])
        observed = crops(snapshot.reconstructions.observed[-1])[0]
        account = crops(snapshot.reconstructions.by_state[-1, latest.log_belief[0].argmax()])[0]
        images = {
            "Aligned crop": picture(observed, 0, 1.4, colours),
            "Reconstruction": picture(account, 0, 1.4, colours),
            f"Residual, ±{RESIDUAL_RANGE:.0%}": picture(
                observed - account, -RESIDUAL_RANGE, RESIDUAL_RANGE, SIGNED
            ),
        }
        pitch = (self.height() - 4) / len(images)
        for row, (title, image) in enumerate(images.items()):
            left = self.width() - side - 8
            write(
                painter,
                QRectF(left, row * pitch, side, LINE),
                title,
                theme().muted,
                CENTRE,
            )
            fit(painter, image, QRectF(left, row * pitch + LINE, side, pitch - LINE - 2))

    def _outline(self, painter: QPainter, frame: QRectF, details: np.ndarray) -> None:
        """The crop's box, with a mark on the side that the pool is heading for."""
        scale, length = (
            frame.width() / self._info.frame_shape[1],
            float(details["crop_length"]),
        )
        length, width = scale * length, scale * length * camera.CROP_ROWS / camera.CROP_COLUMNS
        painter.save()
        painter.setClipRect(frame)
        painter.translate(
            frame.left() + scale * details["head_x"],
            frame.top() + scale * details["head_y"],
        )
        painter.rotate(math.degrees(details["heading"]))
        painter.setPen(pg.mkPen("#7fe3ff"))
        painter.drawRect(box := QRectF(-camera.HEAD_AT * length, -width / 2, length, width))
        painter.fillRect(QRectF(box.right(), -1, 8, 2), painter.pen().color())
        painter.restore()


class VideoWhy(WhyPanel):
    def _picture(
        self,
        painter: QPainter,
        plot: QRectF,
        observed: np.ndarray,
        accounts: np.ndarray,
        state: int,
    ) -> None:
        """The state's account of each image, and beside it what that leaves over."""
        seen, account, images, titles = crops(observed), crops(accounts[state]), [], []
        for index, name in enumerate(["mean", "flicker"][: len(seen)]):
            top = max(float(seen[index].max()), 0.05)
            left = seen[index] - account[index]
            images += [
                picture(account[index], 0, top, "inferno"),
                picture(left, -top / 3, top / 3, SIGNED),
            ]
            titles += [name, "its residual"]
        width = plot.width() / len(images)
        for index, title in enumerate(titles):
            area = QRectF(
                plot.left() + index * width + 2, plot.top() + 2, width - 4, plot.height() - LINE - 2
            )
            box = fit(painter, images[index], area)
            write(
                painter,
                QRectF(area.left(), box.bottom(), width, LINE),
                title,
                theme().muted,
                CENTRE,
            )

"""A film strip of the pictures, over the model's reconstruction of each."""

import math

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from beliefscope.app.plots.drawing import RIGHT, write
from beliefscope.app.plots.pictures import GREY, SIGNED, fit, picture
from beliefscope.app.plots.theme import colour, state_colour, theme
from beliefscope.app.plots.timeplot import GUTTER, TimePlot
from beliefscope.app.plots.why import WhyPanel
from beliefscope.app.shell.views import Place, Views

LINE, UNDERLINE = 16, 3


def square(values: np.ndarray) -> np.ndarray:
    return values.reshape(math.isqrt(len(values)), -1)


def grey(values: np.ndarray) -> QImage:
    return picture(square(values), 0, 1, GREY)


class FilmStrip(TimePlot):
    def _under(self, painter: QPainter) -> None:
        assert self.snapshot
        estimates, drawn = self.snapshot.estimates, self.snapshot.reconstructions
        painter.fillRect(self.rect(), colour(theme().panel))
        pitch = self.area.width() * self.profile.cell_s / self.snapshot.span_s
        side = max(min(pitch - 2, self.height() / 2 - 2 * UNDERLINE - 2), 1)
        tops = self.height() / 2 - side - 1, self.height() / 2 + 1
        flips = estimates.details["flip_rate"][-1:]
        captions = (
            ["Input", f"flips ≈ {flips[0]:.2f}"] if np.isfinite(flips).any() else ["Input"],
            ["Reconstruction"],
        )
        for top, lines in zip(tops, captions, strict=True):
            box = QRectF(0, top + side / 2 - LINE, GUTTER - 7, 2 * LINE)
            write(painter, box, "\n".join(lines), theme().muted, RIGHT)
        painter.setClipRect(self.area)
        for row, state in enumerate(estimates.state.tolist()):
            left = self.x_of(estimates.time_s[row]) - side / 2
            painter.drawImage(QRectF(left, tops[0], side, side), grey(drawn.observed[row]))
            if state >= 0:
                account = grey(drawn.by_state[row, state])
                painter.drawImage(QRectF(left, tops[1], side, side), account)
                painter.fillRect(QRectF(left, tops[1] + side, side, UNDERLINE), state_colour(state))


class ImageWhy(WhyPanel):
    def _picture(
        self,
        painter: QPainter,
        plot: QRectF,
        observed: np.ndarray,
        accounts: np.ndarray,
        state: int,
    ) -> None:
        """The state's account, and beside it what that leaves over."""
        half = plot.adjusted(2, 2, -plot.width() / 2 - 1, -2)
        fit(painter, grey(accounts[state]), half)
        left_over = picture(square(observed - accounts[state]), -1, 1, SIGNED)
        fit(painter, left_over, half.translated(plot.width() / 2 - 1, 0))


class ImageViews(Views):
    compared = ("gbf", "nn", "hmmnn")  # here `nn` is itself trained clean

    def build(self) -> None:
        self.strip = FilmStrip(self.profile, self.info)
        self.strip.setMinimumHeight(110)
        self.why, self.time_plots = ImageWhy(self.profile), [self.strip]
        title = "Pictures, and the model's reconstruction under the estimated state"
        self.places = [Place("signal", title, self.strip, height=150)]

    def sketch(
        self, painter: QPainter, box: QRectF, values: np.ndarray, among: np.ndarray, state: int
    ) -> None:
        fit(painter, grey(values), box)


VIEWS = ImageViews

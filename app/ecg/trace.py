"""The ECG on its paper grid, with the model's reconstruction of each beat over it."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtWidgets import QGraphicsRectItem

from core.domains import Profile
from core.streams.snapshot import Snapshot
from core.streams.source import SourceInfo

from ..panels.timeplot import GUTTER, TimePlot, stamp, stretches, write
from ..window.theme import ON_STATE, colour, state_colour, theme

CENTRE, RIGHT = Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
SPEEDS = (100, 50, 25, 12.5, 5, 2.5, 1)  # mm/s, where a millimetre is one small square
GAINS = (80, 40, 20, 10, 5, 2.5, 1, 0.25)  # mm/mV
LEAST_MM_PIXELS = 2.6
LETTERS = 20  # pixels kept free at the top


class EcgTrace(TimePlot):
    def __init__(self, profile: Profile, info: SourceInfo) -> None:
        super().__init__(profile, info)
        self._gain, self._middle_mv, self._thinned = 10.0, 0.0, False
        self._paper: tuple[object, QPixmap] = None, QPixmap()
        self.setMinimumHeight(120)
        self._clip = QGraphicsRectItem()
        self._clip.setPen(Qt.PenStyle.NoPen)
        self._clip.setFlag(QGraphicsRectItem.GraphicsItemFlag.ItemClipsChildrenToShape)
        self.addItem(self._clip)
        self.signal, *self._accounts = (pg.PlotCurveItem() for _ in range(1 + len(profile.states)))
        for curve in (self.signal, *self._accounts):
            curve.setParentItem(self._clip)

    @property
    def _speed(self) -> float:
        assert self.snapshot
        per_second = self.area.width() / self.snapshot.span_s
        return next(
            (s for s in SPEEDS[2 * (per_second < 250) :] if per_second / s >= LEAST_MM_PIXELS), 1
        )

    @property
    def _mm(self) -> float:
        """Pixels to the millimetre, the same across and up."""
        assert self.snapshot
        return self.area.width() / self.snapshot.span_s / self._speed

    def display(self, snapshot: Snapshot) -> None:
        # When whole screens flash by, nobody can see the antialiasing, so it is left out.
        leap_s = snapshot.position_s - (self.snapshot or snapshot).position_s
        self._smooth = snapshot.finished or leap_s < snapshot.span_s or math.isnan(snapshot.lag_s)
        super().display(snapshot)
        samples, rate_hz = snapshot.samples, self.info.rate_hz
        before_s = (snapshot.first_sample + np.arange(len(samples))) / rate_hz - snapshot.position_s
        step = int(len(samples) / self.area.width() / self.devicePixelRatio())
        self._thinned = step > 4
        if self._thinned:
            before_s, samples = _extremes(before_s, samples, snapshot.first_sample, step)
        self._fit(samples)
        self._clip.setRect(self.area)
        transform = self.time_transform(self._gain * self._mm, self._y_of(0))
        self._draw(self.signal, before_s, samples, colour(theme().text))
        self.signal.setTransform(transform)

        shown, states = snapshot.reconstructions, snapshot.estimates.state
        for state, curve in enumerate(self._accounts):
            beats = states == state
            gaps = np.full((beats.sum(), 1), np.nan)
            x = np.hstack([shown.grid_s[beats] - snapshot.position_s, gaps]).ravel()
            self._draw(
                curve,
                x,
                np.hstack([shown.by_state[beats, state], gaps]).ravel(),
                state_colour(state),
            )
            curve.setTransform(transform)

    def _draw(self, curve: pg.PlotCurveItem, x: np.ndarray, y: np.ndarray, shade: object) -> None:
        curve.setVisible(bool(len(x)))
        if len(x):
            curve.setData(x, y, connect="finite", pen=shade, antialias=self._smooth)

    def _y_of(self, millivolts: float) -> float:
        return (self.height() + LETTERS) / 2 - (
            millivolts - self._middle_mv
        ) * self._gain * self._mm

    def _fit(self, samples: np.ndarray) -> None:
        """Change the gain or the middle only when the trace no longer suits them."""
        finite = samples[np.isfinite(samples)]
        if not len(finite):
            return
        low, high = float(finite.min()), float(finite.max())
        room_mm = (self.height() - LETTERS - 6) / self._mm
        filled = max(high - low, 0.5) * self._gain / room_mm
        if not 0.33 < filled < 1:
            fitting = (gain for gain in GAINS if max(high - low, 0.5) * gain < 0.8 * room_mm)
            self._gain = next(fitting, GAINS[-1])
        if not 0.33 < filled < 1 or self._y_of(high) < LETTERS or self._y_of(low) > self.height():
            self._middle_mv = (low + high) / 2

    def _under(self, painter: QPainter) -> None:
        snapshot, area = self.snapshot, self.area
        assert snapshot
        self._backdrop.paint(
            self, painter, self._legend, self.info, self._speed, self._gain, self._mm, self._thinned
        )
        painter.setClipRect(area)
        square_s = 5 / self._speed
        start_s = math.floor((snapshot.position_s - snapshot.span_s) / square_s) * square_s
        top = self._y_of(0) % (5 * self._mm) - 5 * self._mm
        painter.drawPixmap(QPointF(self.x_of(start_s), top), self._grid())

        gaps = np.column_stack(stretches(np.isnan(snapshot.samples))) + snapshot.first_sample
        for left, right in self.x_of(gaps / self.info.rate_hz):
            gap = QRectF(left, 0, right - left + 1, area.height())
            painter.fillRect(gap, colour(theme().muted, 0.18))
            if gap.width() > 70:
                write(painter, gap, "no signal", theme().muted, CENTRE)

    def _grid(self) -> QPixmap:
        """The paper, one bold square larger than the plot each way, so that it can scroll."""
        mm, ratio = self._mm, self.devicePixelRatio()
        if self._paper[0] != (key := (mm, self.size(), ratio, theme())):
            width, height = self.area.width() + 6 * mm, self.height() + 6 * mm
            paper = QPixmap(int(width * ratio), int(height * ratio))
            paper.setDevicePixelRatio(ratio)
            paper.fill(colour(theme().paper))
            with QPainter(paper) as painter:
                for pitch, shade in ((mm, theme().fine_grid), (5 * mm, theme().bold_grid)):
                    painter.setPen(pg.mkPen(shade))
                    painter.drawLines([QLineF(x, 0, x, height) for x in np.arange(0, width, pitch)])
                    painter.drawLines([QLineF(0, y, width, y) for y in np.arange(0, height, pitch)])
            self._paper = key, paper
        return self._paper[1]

    def _legend(self, painter: QPainter) -> None:
        """The lead, the scales, and a calibration pulse."""
        write(painter, QRectF(10, 0, GUTTER - 14, 20), self.info.channel, theme().text, bold=True)
        notes = [f"{self._speed:g} mm/s", f"{self._gain:g} mm/mV", "unfiltered"]
        notes += ["thinned to peaks"] * self._thinned
        for line, note in enumerate(notes):
            write(painter, QRectF(10, 20 + 15 * line, GUTTER, 15), note, theme().muted)
        room = self.height() - 30 - 15 * len(notes)
        pulses = (mv for mv in (1, 0.5, 0.2, 0.1) if mv * self._gain * self._mm <= room)
        if millivolts := next(pulses, 0):
            foot, right = self.height() - 6, GUTTER - 6
            top = foot - millivolts * self._gain * self._mm
            corners = [(30, foot), (24, foot), (24, top), (6, top), (6, foot), (0, foot)]
            painter.drawPolyline([QPointF(right - x, y) for x, y in corners])
            write(
                painter,
                QRectF(0, foot - 15, right - 34, 15),
                f"{millivolts:g} mV",
                theme().muted,
                RIGHT,
            )

    def _over(self, painter: QPainter) -> None:
        """Each beat's estimated class above it, when there is room."""
        snapshot = self.snapshot
        assert snapshot
        if len(snapshot.estimates) * 22 > self.area.width():
            return
        painter.setClipRect(self.area)
        names = [*self.profile.states, "?"]
        for x, state in zip(
            self.x_of(snapshot.estimates.time_s), snapshot.estimates.state, strict=True
        ):
            box = QRectF(round(x) - 8, 2, 16, 16)
            painter.fillRect(box, state_colour(state) if state >= 0 else colour(theme().muted))
            stamp(painter, round(x), 10, names[state], ON_STATE, bold=True)


def _extremes(
    time_s: np.ndarray, samples: np.ndarray, first: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest of every `step` samples, in their order.

    Bins are fixed to the recording, so that the trace does not shimmer as it scrolls.
    """
    skipped = -first % step
    bins = samples[skipped : skipped + (len(samples) - skipped) // step * step].reshape(-1, step)
    within = np.sort([bins.argmin(axis=1), bins.argmax(axis=1)], axis=0)
    kept = (skipped + step * np.arange(len(bins)) + within).T.ravel()
    return time_s[kept], samples[kept]

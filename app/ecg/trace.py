"""The ECG on its paper grid, with the model's reconstruction of each beat over it."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtWidgets import QGraphicsRectItem

from beliefscope.app.plots.drawing import CENTRE, RIGHT, stamp, write
from beliefscope.app.plots.theme import ON_STATE, colour, state_colour, theme
from beliefscope.app.plots.timeplot import GUTTER, TimePlot
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot
from beliefscope.core.spans import runs_of

from .paper import extremes, rule

SPEEDS = (100, 50, 25, 12.5, 5, 2.5, 1)  # mm/s, where a millimetre is one small square
GAINS = (80, 40, 20, 10, 5, 2.5, 1, 0.25)  # mm/mV
LEAST_MM_PIXELS = 2.6
LEAD_PIXELS = 85  # the least height of a lead; those that do not fit are left out
LETTERS = 20  # pixels kept free at the top


class EcgTrace(TimePlot):
    def __init__(self, profile: Profile, info: SourceInfo) -> None:
        super().__init__(profile, info)
        self._gain, self._middles_mv, self._thinned = 10.0, np.zeros(1), False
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
        rate_hz = self.info.rate_hz
        leads = snapshot.samples.T[: max((self.height() - LETTERS) // LEAD_PIXELS, 1)]
        before_s = (
            snapshot.first_sample + np.arange(leads.shape[1])
        ) / rate_hz - snapshot.position_s
        step = int(leads.shape[1] / self.area.width() / self.devicePixelRatio())
        self._thinned = step > 4
        traces = [extremes(before_s, lead, snapshot.first_sample, step) for lead in leads]
        self._fit([lead for _, lead in traces])
        self._clip.setRect(self.area)
        transform = self.time_transform(self._gain * self._mm, LETTERS)
        # Each lead is moved to the middle of its own row. A beat in a lead not shown is NaN.
        rows = (np.arange(len(leads)) + 0.5) * self._row_pixels / (self._gain * self._mm)
        shifts = np.append(self._middles_mv + rows, np.nan)
        x = np.concatenate([np.append(time_s, 0) for time_s, _ in traces])
        y = np.concatenate(
            [np.append(t[1] - by, np.nan) for t, by in zip(traces, shifts, strict=False)]
        )
        self._draw(self.signal, x, y, colour(theme().text))
        self.signal.setTransform(transform)

        shown, states = snapshot.reconstructions, snapshot.estimates.state
        shifts = shifts.take(snapshot.estimates.details["lead"], mode="clip")
        for state, curve in enumerate(self._accounts):
            beats = states == state
            gaps = np.full((beats.sum(), 1), np.nan)
            x = np.hstack([shown.grid_s[beats] - snapshot.position_s, gaps]).ravel()
            y = np.hstack([shown.by_state[beats, state] - shifts[beats, None], gaps]).ravel()
            self._draw(curve, x, y, state_colour(state))
            curve.setTransform(transform)

    def _draw(self, curve: pg.PlotCurveItem, x: np.ndarray, y: np.ndarray, shade: object) -> None:
        curve.setVisible(bool(len(x)))
        if len(x):
            curve.setData(x, y, connect="finite", pen=shade, antialias=self._smooth)

    @property
    def _row_pixels(self) -> float:
        return (self.height() - LETTERS) / len(self._middles_mv)

    def _fit(self, leads: list[np.ndarray]) -> None:
        """Change the gain or a lead's middle only when the trace no longer suits them."""
        self._middles_mv = np.resize(self._middles_mv, len(leads))
        finite = [lead[np.isfinite(lead)] for lead in leads]
        low, high = np.array([(f.min(), f.max()) if len(f) else (0, 0) for f in finite]).T
        room_mm, swing = (self._row_pixels - 4) / self._mm, max((high - low).max(), 0.5)
        suits = 0.4 < swing * self._gain / room_mm < 1.15
        if not suits:
            self._gain = next((gain for gain in GAINS if swing * gain < room_mm), GAINS[-1])
        strays = (
            np.maximum(high - self._middles_mv, self._middles_mv - low) * self._gain > 0.6 * room_mm
        )
        self._middles_mv = np.where(strays | (not suits), (low + high) / 2, self._middles_mv)

    def _under(self, painter: QPainter) -> None:
        snapshot, area = self.snapshot, self.area
        assert snapshot
        self._backdrop.paint(
            self,
            painter,
            self._legend,
            self.info,
            self._speed,
            self._gain,
            self._mm,
            self._thinned,
            self._row_pixels,
        )
        painter.setClipRect(area)
        square_s = 5 / self._speed
        start_s = math.floor((snapshot.position_s - snapshot.span_s) / square_s) * square_s
        top = LETTERS % (5 * self._mm) - 5 * self._mm
        painter.drawPixmap(QPointF(self.x_of(start_s), top), self._grid())

        gaps = (
            np.column_stack(runs_of(np.isnan(snapshot.samples).all(axis=1))) + snapshot.first_sample
        )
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
            with QPainter(paper) as painter:
                rule(painter, QRectF(0, 0, width, height), mm, theme(), 0)
            self._paper = key, paper
        return self._paper[1]

    def _legend(self, painter: QPainter) -> None:
        """The lead, the scales, and a calibration pulse."""
        names = self.info.channel.split(", ")
        for row, name in enumerate(names[: len(self._middles_mv)]):
            box = QRectF(GUTTER - 56, LETTERS + row * self._row_pixels, 50, self._row_pixels)
            name = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideLeft, 46)
            write(painter, box, name, theme().text, RIGHT, bold=True)
        notes = [f"{self._speed:g} mm/s", f"{self._gain:g} mm/mV", "unfiltered"]
        notes += ["peaks only"] * self._thinned
        notes += [f"{len(self._middles_mv)} of {len(names)}"] * (len(names) > len(self._middles_mv))
        for line, note in enumerate(notes):
            write(painter, QRectF(10, 3 + 15 * line, GUTTER, 15), note, theme().muted)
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

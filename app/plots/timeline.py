"""The whole recording as one bar: click or drag to seek."""

from typing import Protocol

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtWidgets import QSizePolicy

from beliefscope.core.session.player.snapshot import NOT_ANALYSED
from beliefscope.core.spans import runs_of

from .belief import uncovered
from .canvas import Plot
from .items import CROSSED, Bars, Region
from .panel import Panel
from .theme import STATE_COLOURS

HEIGHT = 24  # pixels, which are also the units of y
BAR = 3, 21
ROWS = np.array([5, 13])  # the lower edges of the labelled marks, and of the estimated
MARK = 6
HANDLE = 3


class Progressed(Protocol):
    """How far a recording has got, as a Snapshot says it. It may say what is `covered` too."""

    @property
    def position_s(self) -> float: ...
    @property
    def marks(self) -> np.ndarray: ...
    @property
    def marks_s(self) -> float: ...


class Timeline(Panel):
    sought = Signal(float)
    spanned = Signal(float, float)  # by dragging with Shift
    ground = "window"

    def __init__(self) -> None:
        super().__init__()
        self.duration_s = 1.0
        self.ci.setContentsMargins(0, 0, 0, 0)
        plot = self.add_plot(Plot(gutter=0, ground=None, moves=""))
        self._view = plot.view
        self._bar = plot.add(Bars("line", 0.6))
        self._played = plot.add(Bars("accent", 0.25))
        self.unanalysed = plot.add(Bars("muted", 0.5, CROSSED))
        self._marks = [plot.add(Bars(state)) for state in range(len(STATE_COLOURS))]
        self._handle = plot.add(Bars("text"))
        self._selection = plot.add(Region("text", 0.35))
        plot.view.picked.connect(self._seek)
        plot.view.dragged.connect(self._seek)
        plot.view.selected.connect(self._select)
        plot.view.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMinimumWidth(120)
        self.setFixedHeight(HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Timeline")
        self.setToolTip(
            "Click or drag to seek. Events: estimated above, labelled below.\n"
            "What is hatched has not been analysed."
        )

    def summary(self, progress: Progressed) -> object:
        pixel = round(progress.position_s / progress.marks_s * self.width())
        gaps = (self._gaps(progress) / progress.marks_s * self.width()).round()
        return pixel, progress.marks_s, progress.marks.tobytes(), gaps.tobytes()

    def draw(self, progress: Progressed) -> None:
        self.duration_s = progress.marks_s
        self._view.set_range((0, self.duration_s), (0, HEIGHT))
        pixel_s = self._view.x_per_pixel
        self._bar.set([0], self.duration_s, *BAR)
        self._played.set([0], progress.position_s, *BAR)
        start_s, stop_s = self._gaps(progress).T
        self.unanalysed.set(start_s, stop_s, ROWS[1] - 1, BAR[1])
        bin_s = self.duration_s / progress.marks.shape[1]
        rows, bins = np.nonzero(progress.marks > 0)
        colours = progress.marks[rows, bins] % len(self._marks)
        for colour, bars in enumerate(self._marks):
            left = bins[colours == colour] * bin_s
            bottom = ROWS[rows[colours == colour]]
            bars.set(left, left + max(bin_s, pixel_s), bottom, bottom + MARK)
        handle_s = progress.position_s * (1 - HANDLE * pixel_s / self.duration_s)
        self._handle.set([handle_s], handle_s + HANDLE * pixel_s, 0, HEIGHT)

    def _gaps(self, progress: Progressed) -> np.ndarray:
        """(M, 2) spans that have not been analysed."""
        if (covered := getattr(progress, "covered", None)) is not None:
            return uncovered(covered, 0, progress.marks_s)
        first, last = runs_of(progress.marks[1] == NOT_ANALYSED)
        return np.column_stack([first, last + 1]) * progress.marks_s / progress.marks.shape[1]

    def _seek(self, point: QPointF) -> None:
        self.sought.emit(min(max(point.x(), 0), self.duration_s))

    def _select(self, start_s: float, stop_s: float, finished: bool) -> None:
        self._selection.set(None if finished else (start_s, stop_s))
        if finished:
            self.spanned.emit(max(start_s, 0), min(stop_s, self.duration_s))

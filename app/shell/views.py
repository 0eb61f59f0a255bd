"""The panels that a domain adds to the monitor."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from beliefscope.app.plots.canvas import Plot
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.why import WhyPanel
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.player.beliefs import BeliefsOpened
from beliefscope.core.session.player.snapshot import Snapshot

from .layout import Place

if TYPE_CHECKING:
    from .monitor import Monitor


class Views(QObject):
    why: WhyPanel
    why_behind = ""  # the dock that it shares a place with, if any
    time_plots: list[Panel]  # those that share the lanes' time axis
    places: list[Place]  # the first goes above the lanes, and the rest below them
    compared = ("gbf", "nn-clean", "nn")  # at first
    aspect = 1.0  # a sketch's width over its height

    def __init__(self, monitor: Monitor, recording: BeliefsOpened) -> None:
        super().__init__(monitor)
        self.monitor = monitor
        self.info = recording.info
        self.profile = recording.profile
        self.actions: list[QAction] = []  # for the Tools menu
        self.build()

    def build(self) -> None:
        raise NotImplementedError

    def display(self, snapshot: Snapshot) -> None:
        self.why.display(snapshot)
        for plot in self.time_plots:
            plot.display(snapshot)

    def describe(self, info: SourceInfo) -> None:
        """Another channel, or another version of the recording, has been opened."""
        self.info = info

    def sketcher(self, plot: Plot) -> Callable[[np.ndarray], None]:
        """What draws (states, columns, D) observations in that plot, each in a unit square."""
        raise NotImplementedError

    def catch_up(self) -> None:
        """Bring up to date whatever is drawn at a slower pace than the frames."""

    def mark_span(self, start_s: float, stop_s: float) -> None:
        """The user has dragged out a stretch of time."""

    def shut_down(self) -> None:
        """End any thread of the views' own."""

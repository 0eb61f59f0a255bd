"""What the window asks of a domain: each has a module `app.<name>.views` that holds VIEWS."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QSettings
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from beliefscope.app.plots.canvas import Plot
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.why import WhyPanel
from beliefscope.core.io.source import Source, SourceInfo
from beliefscope.core.session.domains import DOMAINS
from beliefscope.core.session.player.snapshot import Snapshot

from .tab import Tab
from .worker import Controls, Opened

if TYPE_CHECKING:
    from .monitor import Monitor


class Place(NamedTuple):
    """A panel's dock: a new row of its column, unless it names a dock to go beside or behind."""

    name: str
    title: str
    panel: QWidget
    beside: str = ""
    behind: str = ""
    height: int = 400  # relative to the other rows of its column


class Views(QObject):
    why: WhyPanel
    why_behind = ""  # the dock that it shares a place with, if any
    time_plots: list[Panel]  # those that share the lanes' time axis
    places: list[Place]  # the first goes above the lanes, and the rest below them
    compared = ("gbf", "nn-clean", "nn")  # at first
    aspect = 1.0  # a sketch's width over its height

    def __init__(self, monitor: Monitor, recording: Opened) -> None:
        super().__init__(monitor)
        self.monitor, self.info, self.profile = monitor, recording.info, recording.profile
        self.actions: list[QAction] = []  # for the Tools menu
        self.build()

    @staticmethod
    def of(monitor: Monitor, recording: Opened) -> Views:
        module = importlib.import_module(f"beliefscope.app.{recording.info.kind}.views")
        views: Views = module.VIEWS(monitor, recording)
        return views

    @staticmethod
    def review(source: Source, controls: Controls, memory: QSettings | None) -> Tab:
        """For a domain with a tab of its own, whose module holds REVIEW."""
        module = importlib.import_module(f"beliefscope.app.{DOMAINS[source.info.kind]}.views")
        tab: Tab = module.REVIEW(source, controls, memory)
        return tab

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

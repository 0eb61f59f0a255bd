"""The ECG's own panels."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtGui import QAction

from beliefscope.app.plots.canvas import Plot
from beliefscope.app.plots.items import Curve, joined
from beliefscope.app.plots.why import WhyPanel
from beliefscope.app.shell.layout import Place
from beliefscope.app.shell.monitor import Monitor
from beliefscope.app.shell.views import Views
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.domains import Profile

from .review.view import ReviewView
from .rhythm import RhythmLanes
from .trace import EcgTrace

CLEARANCE = 0.08  # around a wave, as a share of its size


class EcgWhy(WhyPanel):
    """The observation, and over it each state's account, on a scale that all states share."""

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._observed = [plot.add(Curve("text", 0.6, width=1.6)) for plot in self.accounts]
        self._drawn = [plot.add(Curve(k, width=1.6)) for k, plot in enumerate(self.accounts)]

    def draw_accounts(self, observed: np.ndarray, accounts: np.ndarray) -> None:
        among = np.vstack([observed, accounts])
        room = CLEARANCE * max(float(np.ptp(among)), 1e-6)
        x = np.linspace(0, 1, len(observed))
        for state, plot in enumerate(self.accounts):
            self._observed[state].set(x, observed)
            self._drawn[state].set(x, accounts[state])
            plot.view.set_home((0, 1), (float(among.min()) - room, float(among.max()) + room))


class EcgViews(Views):
    aspect = 1.8
    why_behind = "rhythm"

    def build(self) -> None:
        self.trace = EcgTrace(self.profile, self.info)
        self.why = EcgWhy(self.profile)
        self.rhythm = RhythmLanes()
        self.time_plots = [self.trace, self.rhythm]
        self.places = [
            Place("signal", "Signal, with the model's reconstruction in colour", self.trace),
            Place("rhythm", "Rhythm", self.rhythm, height=130),
        ]
        if not self.info.live:
            self.actions.append(review := QAction("&Review", self))
            review.setShortcut("Ctrl+R")
            review.setToolTip("Analyse the whole recording, correct it and report on it (Ctrl+R)")
            review.triggered.connect(self._review)
            self.monitor.transport.addAction(review)

    def _review(self) -> None:
        monitor = self.monitor
        monitor.transport.set_playing(False)
        monitor.tab.wanted.emit(replace(monitor.controls, noise={}, review=True), math.nan)

    def describe(self, info: SourceInfo) -> None:
        super().describe(info)
        self.trace.info = info

    def sketcher(self, plot: Plot) -> Callable[[np.ndarray], None]:
        curves = [plot.add(Curve(state)) for state in range(len(self.profile.states))]

        def sketch(waves: np.ndarray) -> None:
            waves = waves - np.median(waves, axis=2, keepdims=True)
            top = np.nanmax(waves)
            down = (top - waves) / max(top - np.nanmin(waves), 1e-9)
            along = np.linspace(CLEARANCE, 1 - CLEARANCE, waves.shape[2])
            x = joined(np.arange(waves.shape[1])[:, None] + along)
            for state, curve in enumerate(curves):
                curve.set(x, joined(state + CLEARANCE + (1 - 2 * CLEARANCE) * down[state]))

        return sketch


VIEWS = {"monitor": partial(Monitor, EcgViews), "review": ReviewView}

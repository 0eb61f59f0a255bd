"""The ECG on its paper grid, with the model's reconstruction of each beat over it."""

import math

import numpy as np

from beliefscope.app.plots.items import Curve, joined
from beliefscope.app.plots.text import Texts
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .leads import Leads

LETTER_PIXELS = 22  # beats that are closer than this have no letters


class EcgTrace(Leads):
    def __init__(self, profile: Profile, info: SourceInfo) -> None:
        super().__init__(info)
        self._names = [*profile.states, "?"]
        self._position_s = 0.0
        self.accounts = [self.plot.add(Curve(state)) for state in range(len(profile.states))]
        self.letters = self.plot.add(Texts(bold=True, chips=True, offset=(0, -10)))
        self.setAccessibleName("ECG")

    def draw(self, snapshot: Snapshot) -> None:
        # When whole screens flash by, nobody can see the antialiasing, so it is left out.
        flashing = snapshot.position_s - self._position_s >= snapshot.span_s
        self.antialias = not flashing or snapshot.finished or math.isnan(snapshot.lag_s)
        self._position_s = snapshot.position_s
        self.show_samples(snapshot.first_sample, snapshot.samples)

    def redraw(self) -> None:
        super().redraw()
        if not self.shown:
            return
        estimates = self.shown.estimates
        drawn = self.shown.reconstructions
        states = estimates.state
        shifts = np.append(self.shifts, np.nan)  # a beat in a lead that is not shown is NaN
        shifts = shifts.take(estimates.details["lead"], mode="clip")
        for state, curve in enumerate(self.accounts):
            beats = states == state
            if drawn and beats.any():
                y = drawn.by_state[beats, state] - shifts[beats, None]
                curve.set(joined(drawn.grid_s[beats]), joined(y), self.antialias)
            else:
                curve.hide()
        crowded = len(estimates) * LETTER_PIXELS > self.plot.view.width()
        lettered = [] if crowded else states.tolist()
        names = [self._names[state] for state in lettered]
        self.letters.set(estimates.time_s[: len(names)], 0, names, lettered)

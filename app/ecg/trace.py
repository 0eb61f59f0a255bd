"""The ECG on its paper grid, with the model's reconstruction of each beat over it."""

import math

import numpy as np

from beliefscope.app.plots.items import Curve, joined
from beliefscope.app.plots.text import Texts
from beliefscope.core.ecg.classes import N
from beliefscope.core.inference.tables import Estimates
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Reconstructions, Snapshot

from .leads import Leads

MOST_LEFT = 0.6  # of a beat's deviation, that a reconstruction may leave unexplained and be drawn
NOISES = 2  # or so many times the noise
LETTER_PIXELS = 22  # beats that are closer than this have no letters


class EcgTrace(Leads):
    def __init__(self, profile: Profile, info: SourceInfo) -> None:
        super().__init__(info)
        self._names = [*profile.states, "?"]
        self._position_s = 0.0
        self._drawn: object = None
        self.accounts = [self.plot.add(Curve(state)) for state in range(len(profile.states))]
        self.letters = self.plot.add(Texts(bold=True, chips=True, offset=(0, -10)))
        self.p_waves = self.plot.add(Texts(offset=(0, -10)))
        self.setAccessibleName("ECG")

    def draw(self, snapshot: Snapshot) -> None:
        # When whole screens flash by, nobody can see the antialiasing, so it is left out.
        flashing = snapshot.position_s - self._position_s >= snapshot.span_s
        self.antialias = not flashing or snapshot.finished or math.isnan(snapshot.lag_s)
        self._position_s = snapshot.position_s
        normal = snapshot.estimates.state == N
        if normal.any():
            self.beat_mv = float(np.abs(snapshot.estimates.details["scale_mv"][normal]).max())
        self.show_samples(snapshot.first_sample, snapshot.samples)

    def redraw(self) -> None:
        super().redraw()
        if not self.shown:
            return
        estimates = self.shown.estimates
        drawn = self.shown.reconstructions
        states = estimates.state
        key = (
            drawn.by_state.tobytes() if drawn else b"",
            states.tobytes(),
            self.shifts.tobytes(),
            self.antialias,
        )
        if key != self._drawn:
            self._drawn = key
            self._draw_accounts(estimates, drawn)

        crowded = len(estimates) * LETTER_PIXELS > self.plot.view.width()
        lettered = [] if crowded else states.tolist()
        names = [self._names[state] for state in lettered]
        self.letters.set(estimates.time_s[: len(names)], 0, names, lettered)
        p_waves = self.shown.tracks.get("p_waves")
        p_s = p_waves.time_s if p_waves and not crowded else ()
        self.p_waves.set(p_s, 0, ["p"] * len(p_s), room=0.12)

    def _draw_accounts(self, estimates: Estimates, drawn: Reconstructions | None) -> None:
        states = estimates.state
        shifts = np.append(self.shifts, np.nan)  # a beat in a lead that is not shown is NaN
        shifts = shifts.take(estimates.details["lead"], mode="clip")
        fitting = _fitting(estimates, drawn) if drawn else False
        for state, curve in enumerate(self.accounts):
            beats = (states == state) & fitting
            if drawn and beats.any():
                y = drawn.by_state[beats, state] - shifts[beats, None]
                curve.set(joined(drawn.grid_s[beats]), joined(y), self.antialias)
            else:
                curve.hide()


def _fitting(estimates: Estimates, drawn: Reconstructions) -> np.ndarray:
    """Which beats their own state's account explains, but for the noise."""
    account = drawn.by_state[np.arange(len(drawn)), estimates.state]
    left_mv = (drawn.observed - account).std(axis=1)
    return left_mv < np.maximum(MOST_LEFT * drawn.observed.std(axis=1), NOISES * estimates.noise)

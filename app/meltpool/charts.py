"""Control charts of the pool's area, length and intensity."""

import numpy as np

from beliefscope.app.plots.canvas import GUTTER, Plot
from beliefscope.app.plots.items import Bars, Curve, joined
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.text import Caption, Texts
from beliefscope.core.inference.tables import Estimates
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.player.snapshot import Snapshot
from beliefscope.core.tracks import Track

COLUMNS = ("area", "length", "intensity")
BASELINE = 200  # the limits are set by this many windows with a pool, and then stay
SIGMAS = 3
SHOWN_SIGMAS = 5
SIGMA = 0.088  # as a share of a row's height


def _measures(estimates: Estimates) -> np.ndarray:
    return np.column_stack([estimates.details[name] for name in COLUMNS])


class Charts(Panel):
    def __init__(self, info: SourceInfo) -> None:
        super().__init__()
        self._baseline = np.empty((0, len(COLUMNS)))
        self.centre, self.sigma = np.zeros(len(COLUMNS)), np.ones(len(COLUMNS))
        self.setMinimumHeight(100)
        self.setToolTip(
            f"The band is the median ± {SIGMAS}σ of the first {BASELINE} windows with a pool"
        )
        mm, unit = (info.pixel_um / 1000, "mm") if info.pixel_um else (1.0, "px")
        self._units = (mm**2, f"{unit}²"), (mm, unit), (1.0, info.unit)
        self.setAccessibleName("Control charts")

        plot = self.add_plot(Plot())
        plot.name_rows([""] * len(COLUMNS))
        self._bands = plot.add(Bars("line", 0.5))
        self._centres = plot.add(Curve("muted", 0.4))
        self.curve = plot.add(Curve())
        self.beyond = plot.add(Texts("warning", bold=True))
        self._names = [Caption(plot, "text", anchor=(1, 1)) for _ in COLUMNS]
        self.latest = [Caption(plot, anchor=(1, 0)) for _ in COLUMNS]

    def learn(self, track: Track[Estimates]) -> None:
        """From the untouched signal. The deviation is robust: 1.48 median absolute deviations."""
        if len(self._baseline) == BASELINE:
            return
        rows = np.concatenate([_measures(part) for part in track.parts])
        if len(rows := rows[np.isfinite(rows).all(axis=1)]):
            self._baseline = rows[:BASELINE]
            self.centre = np.median(self._baseline, axis=0)
            deviation = 1.4826 * np.median(np.abs(self._baseline - self.centre), axis=0)
            self.sigma = np.maximum(deviation, 0.01 * np.abs(self.centre) + 1e-9)

    def draw(self, snapshot: Snapshot) -> None:
        values = _measures(snapshot.estimates)
        middles = np.arange(len(COLUMNS)) + 0.5
        ends_s = snapshot.position_s + snapshot.span_s * np.array([[-2, 1]] * len(COLUMNS))
        self._bands.set(
            ends_s[:, 0], ends_s[:, 1], middles - SIGMAS * SIGMA, middles + SIGMAS * SIGMA
        )
        self._centres.set(joined(ends_s), middles.repeat(3), antialias=False)

        sigmas = ((values - self.centre) / self.sigma).T
        x = np.broadcast_to(snapshot.estimates.time_s, sigmas.shape)
        y = middles[:, None] - SIGMA * sigmas.clip(-SHOWN_SIGMAS, SHOWN_SIGMAS)
        self.curve.set(joined(x), joined(y))
        beyond = np.abs(sigmas) > SIGMAS
        self.beyond.set(x[beyond], y[beyond], ["•"] * beyond.sum())

        for row, (scale, unit) in enumerate(self._units):
            known = np.isfinite(values[-1:, row]).any()
            self._names[row].set(COLUMNS[row].capitalize())
            self.latest[row].set(f"{scale * values[-1, row]:.3g} {unit}" if known else "–")
            for caption in (self._names[row], self.latest[row]):
                caption.place(GUTTER - 7, middles[row] * self.height() / len(COLUMNS))

"""The latest estimate: belief bars, uncertainty set and truth, side by side."""

import numpy as np

from beliefscope.app.formats import probability
from beliefscope.core.inference.tables import Flag
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .canvas import HEADING, INDENT, MARGIN, Plot
from .cells import INSET, Cells, StateCells
from .items import Bars, Curve, joined
from .panel import Panel
from .shares import Shares
from .text import Caption

HEADLINE = 32  # pixels
COLUMN = 52
ROWS = 19, 32  # the least and the most for a state
CHIP_INSET = 0.16  # of a column's width


class NowPanel(Panel):
    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self.profile = profile
        states = len(profile.states)
        self.ci.setContentsMargins(0, HEADLINE, MARGIN, 4)
        self._headline = Caption(self.ci, "text", bold=True, anchor=(0, 0.5), size=1.35)
        self._headline.place(INDENT, HEADLINE / 2)

        bars = self.add_plot(Plot("", ground=None, moves=""))
        bars.name_rows(profile.titles)
        bars.left.ink = "text"
        bars.note.set("Belief")
        self.shares = Shares(bars, states)
        self.priors = bars.add(Curve(opacity=0.75))

        chips = self.add_plot(Plot("", gutter=0, ground=None, moves=""), row=0, column=1)
        chips.name_rows(profile.titles)
        chips.view.set_range(x=(0, 2))
        chips.setFixedWidth(2 * COLUMN)
        self._rows, columns = np.divmod(np.arange(2 * states), 2)
        self._cells = Cells.of(columns + CHIP_INSET, columns + 1 - CHIP_INSET, self._rows)
        self._cells.fill(chips.add(Bars("line", 0.5)), self._rows >= 0, INSET, 1 - INSET)
        self.chips = StateCells(chips, profile.letters)
        self._titles = [Caption(chips, anchor=(0.5, 0.5)) for _ in range(2)]
        for column, title in enumerate(self._titles):
            title.place((column + 0.5) * COLUMN, HEADING / 2)
        self._titles[0].set("Set")

        for plot in self.plots:
            plot.setMaximumHeight(HEADING + ROWS[1] * states)
        self.restyle()
        self.setMinimumSize(350, HEADLINE + HEADING + ROWS[0] * states + 4)
        self.setToolTip("The tick on each bar is the prior")
        self.setAccessibleName("The latest estimate")

    @property
    def headline(self) -> str:
        if not self.shown:
            return ""
        if excuse := self._excuse(self.shown):
            return excuse
        latest = self.shown.estimates[-1:]
        state = latest.state[0]
        return f"{self.profile.titles[state]}  {probability(latest.belief[0, state])}"

    def summary(self, snapshot: Snapshot) -> object:
        latest = snapshot.estimates[-1:]
        truth = snapshot.truth[-1:].tolist(), not snapshot.labels
        return self._excuse(snapshot), latest.log_belief.tobytes(), latest.threshold, truth

    def draw(self, snapshot: Snapshot) -> None:
        excuse = self._excuse(snapshot)
        latest = snapshot.estimates[-1:]
        self._headline.set(self.headline, "warning" if excuse else "text")
        self._titles[1].set("Truth" if snapshot.labels else "No labels")

        states = np.arange(len(self.profile.states))
        unknown = np.full(len(states), np.nan)
        self.shares.set((unknown if excuse else latest.belief[0])[:, None], states[:, None])
        prior = (unknown if excuse else latest.prior[0]) * self.shares.length
        self.priors.set(prior.repeat(3), joined(states[:, None] + [0.14, 0.86]), antialias=False)

        lit = np.zeros(len(self._rows), bool)
        current = len(latest) and not snapshot.silence and not snapshot.warming_up
        if current and latest.flag[0] != Flag.IDLE:
            lit = np.column_stack([latest.sets[0], states == snapshot.truth[-1]]).ravel()
        self.chips.set(self._cells.only(lit), self._rows[lit])

    def _excuse(self, snapshot: Snapshot) -> str:
        """Why there is no belief to show, if there is none."""
        if snapshot.silence:
            return snapshot.silence
        if snapshot.warming_up:
            return "Warming up"
        if not len(snapshot.estimates):
            return f"Waiting for a {self.profile.noun}"
        flag = Flag(snapshot.estimates.flag[-1])
        if flag == Flag.IDLE:
            return self.profile.idle
        return f"{flag.word.capitalize()}: not classified" if flag else ""

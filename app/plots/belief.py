"""Belief, uncertainty set and ground truth, as three plots over one time axis."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtGui import QResizeEvent

from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.labels import Labels
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot
from beliefscope.core.spans import runs_of

from .canvas import AXIS_HEIGHT, GUTTER, HEADING, Plot
from .items import CROSSED, HATCHED, Bars
from .panel import Panel
from .text import Texts
from .theme import ON_STATE
from .timeaxis import TimeAxis

TRUTH_ROW = 19  # heights in pixels
SET_ROWS = 12, 22
LEAST_BELIEF = 36
PRIOR_SHARE = 0.22  # of a cell's width
LEAST_SHARE = 0.002  # a smaller probability would not fill a pixel
PARTED_PIXELS = 5  # wider cells have a gap between them
LETTER_PIXELS = 11  # narrower cells have no letter
INSET = 0.06  # of a row's height, above and below a cell


def cells(time_s: np.ndarray, cell_s: float, pixel_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's start and stop: half way to its neighbours, but never across a gap."""
    halves = np.minimum(np.diff(time_s, prepend=-np.inf, append=np.inf), cell_s) / 2
    left = time_s - halves[:-1]
    right = time_s + halves[1:]
    gap = np.where(right - left > PARTED_PIXELS * pixel_s, pixel_s, 0)
    return left + gap, right - gap


def misses(estimates: Estimates, truth: np.ndarray, labels: Labels | None) -> np.ndarray:
    """Which estimates differ from their label, where that is scored."""
    if labels is None:
        return np.zeros(len(estimates), bool)
    rightly_idle = (estimates.flag == Flag.IDLE) & (truth < 0)
    return (estimates.state != truth) & ~rightly_idle & labels.scored(estimates.time_s)


def uncovered(covered: np.ndarray | None, start_s: float, stop_s: float) -> np.ndarray:
    """The (M, 2) parts of a stretch that lie outside the `covered` spans, if those are known."""
    if covered is None:
        return np.empty((0, 2))
    edges = np.concatenate([[0], np.ravel(covered), [np.inf]])
    gaps = edges.clip(start_s, stop_s).reshape(-1, 2)
    return gaps[gaps[:, 1] > gaps[:, 0]]


class BeliefStacks:
    """Each posterior as a stack of the states' colours, after a faint strip for its prior.

    Stretches that are flagged are hatched and named.
    """

    def __init__(self, plot: Plot, states: int) -> None:
        self._view = plot.view
        plot.view.set_range(y=(0, 1))
        self.priors = [plot.add(Bars(state, 0.4)) for state in range(states)]
        self.posteriors = [plot.add(Bars(state)) for state in range(states)]
        self.flagged = plot.add(Bars("muted", 0.5, HATCHED))
        self.words = plot.add(Texts())

    def set(self, estimates: Estimates, left: np.ndarray, right: np.ndarray) -> None:
        good = estimates.flag == Flag.NONE
        split = left + PRIOR_SHARE * (right - left)
        for stack, shares, start, stop in (
            (self.priors, estimates.prior, left, split),
            (self.posteriors, estimates.belief, split, right),
        ):
            tops = shares.cumsum(axis=1)
            for bars, share, top in zip(stack, shares.T, tops.T, strict=True):
                seen = good & (share > LEAST_SHARE)
                bars.set(start[seen], stop[seen], (top - share)[seen], top[seen])

        first, last = runs_of(~good & (estimates.flag != Flag.IDLE))
        self.flagged.set(left[first], right[last])
        spans: list[tuple[float, float]] = []
        words = []
        for flag in set(estimates.flag[~good].tolist()):
            first, last = runs_of(estimates.flag == flag)
            spans += zip(left[first], right[last], strict=True)
            words += [Flag(flag).word] * len(first)
        start, stop = np.reshape(spans, (-1, 2)).clip(*self._view.x_range).T
        self.words.set((start + stop) / 2, 0.5, words, room=stop - start)


class SetRows:
    """A row for each state, lit where it is in the set. A flagged estimate rules none out."""

    def __init__(self, plot: Plot, states: int) -> None:
        self.members = [plot.add(Bars(state)) for state in range(states)]
        self.doubted = plot.add(Bars("muted", 0.35))

    def set(self, estimates: Estimates, left: np.ndarray, right: np.ndarray) -> None:
        good = estimates.flag == Flag.NONE
        for state, member in enumerate(estimates.sets.T & good):
            self.members[state].set(left[member], right[member], state + INSET, state + 1 - INSET)
        doubted = np.flatnonzero(~good & (estimates.flag != Flag.IDLE))
        rows = np.repeat(doubted, len(self.members))
        states = np.tile(np.arange(len(self.members)), len(doubted))
        self.doubted.set(left[rows], right[rows], states + INSET, states + 1 - INSET)


class StateCells:
    """Rows of cells in a plot with named rows, each in its state's colour with its letter."""

    def __init__(self, plot: Plot, letters: Sequence[str]) -> None:
        self._view = plot.view
        self._letters = [*letters, "?"]
        self.bars = {state: plot.add(Bars(state)) for state in range(-1, len(letters))}
        self.outlines = plot.add(Bars("text", outline=2))
        self.texts = plot.add(Texts(ON_STATE, bold=True))

    def set(
        self,
        left: np.ndarray,
        right: np.ndarray,
        row: np.ndarray,
        state: np.ndarray,
        missed: np.ndarray,
    ) -> None:
        """A state of -1 is unknown. Missed cells are outlined."""
        top = row + INSET
        bottom = row + 1 - INSET
        for each, bars in self.bars.items():
            own = state == each
            bars.set(left[own], right[own], top[own], bottom[own])
        self.outlines.set(left[missed], right[missed], top[missed], bottom[missed])
        pixels = (right - left) / self._view.x_per_pixel
        wide = pixels >= LETTER_PIXELS
        crossed = missed & (pixels > 3 * LETTER_PIXELS)
        texts = [
            f"{self._letters[each]} ✕" if cross else self._letters[each]
            for each, cross in zip(state[wide].tolist(), crossed[wide].tolist(), strict=True)
        ]
        self.texts.set((left + right)[wide] / 2, row[wide] + 0.5, texts)


class BeliefLanes(Panel):
    """Link it with `TimeLink.add`. After each `show` of the link, `display` a snapshot or call
    `show_estimates`.

    `axis` is its time axis. A `compact` one has no headings, and so needs 57 pixels less.
    """

    def __init__(self, profile: Profile, gutter: int = GUTTER, compact: bool = False) -> None:
        super().__init__()
        self.profile = profile
        self.axis = TimeAxis()
        states = len(profile.states)
        titles = [None] * 3 if compact else ["Belief", "Uncertainty set", "Ground truth"]
        self.belief = self.add_plot(Plot(titles[0], gutter=gutter))
        self.sets = self.add_plot(Plot(titles[1], gutter=gutter))
        self.truth = self.add_plot(Plot(titles[2], self.axis, gutter))
        self._compact = compact
        self.ci.setSpacing(3 if compact else 0)

        shares = [(0.5, "Belief")] if compact else [(0.05, "0%"), (0.5, "50%"), (0.95, "100%")]
        self.belief.left.setTicks([shares])
        self.sets.name_rows(profile.titles)
        self.truth.name_rows(["Estimate", "Label"])
        self.truth.fix_height(2 * TRUTH_ROW)

        self.stacks = BeliefStacks(self.belief, states)
        self.members = SetRows(self.sets, states)
        self.cells = StateCells(self.truth, profile.letters)
        self.unlabelled = self.truth.add(Texts())
        self.unanalysed = [plot.add(Bars("muted", 0.3, CROSSED)) for plot in self.plots]
        self.words = self.belief.add(Texts())
        self.diary = self.belief.add(Texts("warning", chips=True, anchor=(1, 0)))
        self.diary_lines = [plot.add(Bars("warning")) for plot in self.plots]

        self._fixed_height = 2 * TRUTH_ROW + AXIS_HEIGHT + (6 if compact else 3 * HEADING)
        self.setMinimumHeight(self._fixed_height + SET_ROWS[0] * states + LEAST_BELIEF)
        self.setAccessibleName("Belief, uncertainty set and ground truth")

    def draw(self, snapshot: Snapshot) -> None:
        self.show_estimates(snapshot.estimates, snapshot.truth, snapshot.labels, snapshot.covered)
        self.show_diary(snapshot.diary)

    def show_estimates(
        self,
        estimates: Estimates,
        truth: np.ndarray,
        labels: Labels | None,
        covered: np.ndarray | None = None,
    ) -> None:
        """Those on screen, or a few more.

        `truth` is each estimate's labelled state, or -1. `labels` fill the row of that name.
        `covered` holds the (M, 2) spans that have been analysed, in order. The rest is marked as
        not analysed, unless it is None.
        """
        pixel_s = self.belief.view.x_per_pixel
        left, right = cells(estimates.time_s, self.profile.cell_s, pixel_s)
        self.stacks.set(estimates, left, right)
        self.members.set(estimates, left, right)
        self._show_truth(estimates, truth, labels, left, right)
        self._show_unanalysed(covered)
        if not self._compact:
            kind = "smoothed posterior" if estimates.smoothed else "posterior"
            self.belief.note.set(f"{kind}; the faint strip is the prior")
            self.sets.note.set(f"the fewest states that hold {estimates.threshold:.0%}")
            self.truth.note.set("a miss is outlined" if labels else "")

    def show_diary(self, diary: Sequence[tuple[float, str]]) -> None:
        """The user's marks. Their words lie to the left, where a mark just made has room."""
        time_s = np.array([time_s for time_s, _ in diary])
        self.diary.set(time_s, 1, [text[:40] for _, text in diary])
        for plot, lines in zip(self.plots, self.diary_lines, strict=True):
            lines.set(time_s - 2 * plot.view.x_per_pixel, time_s, *plot.view.viewRange()[1])

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        if event:  # pyqtgraph also calls this, with None, before there are any plots
            states = len(self.profile.states)
            row = int(0.45 * (self.height() - self._fixed_height) / states)
            self.sets.fix_height(states * min(max(row, SET_ROWS[0]), SET_ROWS[1]))
        super().resizeEvent(event)

    def _show_truth(
        self,
        estimates: Estimates,
        truth: np.ndarray,
        labels: Labels | None,
        left: np.ndarray,
        right: np.ndarray,
    ) -> None:
        view = self.truth.view
        columns = left, right, np.zeros(len(left)), estimates.state
        running = estimates.flag != Flag.IDLE
        shown = [column[running] for column in (*columns, misses(estimates, truth, labels))]
        if labels:
            count = len(labels.state)
            edges = cells(labels.time_s, self.profile.cell_s, view.x_per_pixel)
            labelled = *edges, np.ones(count), labels.state, np.zeros(count, bool)
            shown = [np.concatenate(pair) for pair in zip(shown, labelled, strict=True)]
        self.cells.set(*shown)
        words = [] if labels else ["This recording has no labels"]
        self.unlabelled.set(sum(view.x_range) / 2, 1.5, words)

    def _show_unanalysed(self, covered: np.ndarray | None) -> None:
        start, stop = uncovered(covered, *self.belief.view.x_range).T
        for plot, bars in zip(self.plots, self.unanalysed, strict=True):
            bars.set(start, stop, *plot.view.viewRange()[1])
        self.words.set((start + stop) / 2, 0.5, ["not analysed"] * len(start), room=stop - start)

"""Belief, uncertainty set and ground truth, as three plots over one time axis."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtGui import QResizeEvent

from beliefscope.core.inference.tables import Estimates
from beliefscope.core.labels import Labels
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .canvas import AXIS_HEIGHT, GUTTER, HEADING, Plot
from .cells import BeliefStacks, Cells, SetRows, StateCells, edges, misses
from .items import CROSSED, Bars
from .panel import Panel
from .text import Texts
from .timeaxis import TimeAxis

TRUTH_ROW = 19  # heights in pixels
SET_ROWS = 12, 22
LEAST_BELIEF = 36


def uncovered(covered: np.ndarray | None, start_s: float, stop_s: float) -> np.ndarray:
    """The (M, 2) parts of a stretch that lie outside the `covered` spans, if those are known."""
    if covered is None:
        return np.empty((0, 2))
    ends = np.concatenate([[0], np.ravel(covered), [np.inf]])
    gaps = ends.clip(start_s, stop_s).reshape(-1, 2)
    return gaps[gaps[:, 1] > gaps[:, 0]]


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
        self._drawn: list[object] = []
        self.ci.setSpacing(3 if compact else 0)

        self.belief.view.set_range(y=(0, 1))
        shares = [(0.5, "Belief")] if compact else [(0.05, "0%"), (0.5, "50%"), (0.95, "100%")]
        self.belief.left.setTicks([shares])
        self.sets.name_rows(profile.titles)
        self.truth.name_rows(["Estimate", "Label"])
        self.truth.fix_height(2 * TRUTH_ROW)

        self.stacks = BeliefStacks(self.belief, states)
        self.members = SetRows(self.sets, states)
        self.cells = StateCells(self.truth, profile.letters)
        self.labels = StateCells(self.truth, profile.letters)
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
        columns = [estimates.time_s, estimates.log_belief, estimates.flag, truth]
        columns += [labels.time_s, labels.state] if labels else []
        drawn: list[object] = [
            f"{pixel_s:.5g}",
            estimates.threshold,
            *(each.tobytes() for each in columns),
        ]
        if drawn != self._drawn or estimates.flag.any():  # a flag's name follows the view
            self._drawn = drawn
            self._fill(estimates, truth, labels, pixel_s)

        words = [] if labels else ["This recording has no labels"]
        self.unlabelled.set(sum(self.truth.view.x_range) / 2, 1.5, words)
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

    def _fill(
        self, estimates: Estimates, truth: np.ndarray, labels: Labels | None, pixel_s: float
    ) -> None:
        cells = Cells.of(*edges(estimates.time_s, self.profile.cell_s, pixel_s))
        self.stacks.set(estimates, cells)
        self.members.set(estimates, cells)
        self.cells.set_estimates(estimates, cells, misses(estimates, truth, labels))
        time_s, state = (labels.time_s, labels.state) if labels else np.empty((2, 0), int)
        self.labels.set(Cells.of(*edges(time_s, self.profile.cell_s, pixel_s), base=1), state)

    def _show_unanalysed(self, covered: np.ndarray | None) -> None:
        start, stop = uncovered(covered, *self.belief.view.x_range).T
        for plot, bars in zip(self.plots, self.unanalysed, strict=True):
            bars.set(start, stop, *plot.view.viewRange()[1])
        self.words.set((start + stop) / 2, 0.5, ["not analysed"] * len(start), room=stop - start)

"""Up to three methods on the same noisy stream: a lane and running scores for each."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from beliefscope.app.formats import percent
from beliefscope.app.plots.canvas import AXIS_HEIGHT, GUTTER, HEADING, Plot
from beliefscope.app.plots.cells import BeliefStacks, Cells, SetRows, StateCells, edges, misses
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.sliders import method_box
from beliefscope.app.plots.text import Caption
from beliefscope.app.plots.timeaxis import TimeAxis
from beliefscope.core.inference.metrics import Tally, share
from beliefscope.core.inference.settings import MOST_COMPARED
from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

NONE = "none"
OVERSURE = 0.1  # confidence this far above accuracy is shown as a warning
FIGURES = 6
ROW = 17  # pixels
LEAST_LANE = 12
BOX = HEADING + 2


class Compare(Panel):
    """The methods share one plot and its items. y is in pixels from the top."""

    changed = Signal()

    def __init__(self, profile: Profile, methods: Sequence[str]) -> None:
        super().__init__()
        self._profile = profile
        self.boxes: list[QComboBox] = []
        for index, method in enumerate([*methods, *[NONE] * MOST_COMPARED][:MOST_COMPARED]):
            box = method_box(self)
            if index > 0:
                box.addItem(NONE)
            box.setCurrentText(method)
            box.setAccessibleName(f"Method {index + 1}")
            box.setFixedSize(GUTTER - 14, HEADING + 1)
            box.currentTextChanged.connect(self.changed)
            self.boxes.append(box)
        self.plot = self.add_plot(Plot(bottom=TimeAxis()))
        self.plot.view.invertY()
        self.stacks = BeliefStacks(self.plot, len(profile.states))
        self.members = SetRows(self.plot, len(profile.states))
        self.cells = StateCells(self.plot, profile.letters)
        self.labels = StateCells(self.plot, profile.letters)
        self.figures = [
            [Caption(self.plot, "text", anchor=(0, 0.5)) for _ in range(FIGURES)]
            for _ in self.boxes
        ]
        self._arranged: object = None
        self._tops: list[int] = []  # of each method's heading
        self._lane = LEAST_LANE
        self.setMinimumHeight(MOST_COMPARED * (BOX + 2 * LEAST_LANE + ROW) + ROW + AXIS_HEIGHT + 2)
        self.setAccessibleName("Compared methods")
        self.setToolTip(
            "Scores count from the last seek or change.\n"
            "Here the baselines answer for every observation, as published: they never flag."
        )

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(box.currentText() for box in self.boxes if box.currentText() != NONE)

    def draw(self, snapshot: Snapshot) -> None:
        self._arrange()
        results = {result.method: result for result in snapshot.compared}
        shown = [snapshot.estimates[:0]]
        tops = [np.empty(0)]
        for box, top, captions in zip(self.boxes, self._tops, self.figures, strict=True):
            figures = {}
            if result := results.get(box.currentText()):
                shown.append(result.estimates)
                tops.append(np.full(len(result.estimates), top + BOX))
                figures = _scores(result.tally) if snapshot.labels else _doubts(result.estimates)
            self._write(captions, figures, top)

        cell_s = self._profile.cell_s
        pixel_s = self.plot.view.x_per_pixel
        left, right = np.tile(edges(snapshot.estimates.time_s, cell_s, pixel_s), len(shown) - 1)
        estimates = Estimates.join(shown)
        sets_top = np.concatenate(tops) + self._lane
        set_row = self._lane / len(self._profile.states)
        self.stacks.set(estimates, Cells.of(left, right, sets_top - 1, 1 - self._lane))
        self.members.set(estimates, Cells.of(left, right, sets_top, set_row))
        missed = misses(estimates, np.tile(snapshot.truth, len(shown) - 1), snapshot.labels)
        self.cells.set_estimates(
            estimates, Cells.of(left, right, sets_top + self._lane, ROW), missed
        )
        if (labels := snapshot.labels) is not None:
            top = self.plot.view.height() - ROW
            self.labels.set(
                Cells.of(*edges(labels.time_s, cell_s, pixel_s), top, ROW), labels.state
            )

    def _arrange(self) -> None:
        """An unused method keeps room for its box alone."""
        height = self.plot.view.height()
        used = [box.currentText() != NONE for box in self.boxes]
        if (height, used) == self._arranged:
            return
        self._arranged = height, used
        each = (height - ROW - 2 - BOX * len(used)) // sum(used)
        self._lane = int(each - ROW) // 2
        self._tops = []
        names = [(height - ROW / 2, "Label")]
        top = 0
        for box, is_used in zip(self.boxes, used, strict=True):
            self._tops.append(top)
            box.move(8, top)
            top += BOX
            if is_used:
                for name, lane in (("Belief", self._lane), ("Set", self._lane), ("Estimate", ROW)):
                    names.append((top + lane / 2, name))
                    top += lane
        self.plot.view.set_range(y=(0, height))
        self.plot.left.setTicks([names])

    def _write(self, captions: list[Caption], figures: dict[str, bool], top: int) -> None:
        """In columns, so that each can be read down the methods."""
        width = self.plot.view.width() / max(len(figures), 1)
        texts = [*figures, *[""] * FIGURES]
        for column, (caption, text) in enumerate(zip(captions, texts, strict=False)):
            caption.set(text, "warning" if figures.get(text) else "text")
            caption.limit(width - 4)
            caption.place(GUTTER + column * width, top + BOX / 2)


def _scores(tally: Tally) -> dict[str, bool]:
    """Each figure in words, and whether it is a warning."""
    if not tally.estimated:
        return {}
    wrong = share(tally.sure_and_wrong, tally.estimated)
    _, claimed, earned = tally.reliability.sum(axis=1)
    return {
        f"Accuracy {percent(tally.accuracy, 0)}": False,
        f"Confidence {percent(tally.confidence, 0)}": claimed - earned > OVERSURE * tally.estimated,
        f"Sure, wrong {percent(wrong, 0)}": wrong > OVERSURE,
        f"Flagged {percent(tally.flagged, 0)}": False,
        f"Coverage {percent(tally.coverage, 0)}": False,
        f"Set size {tally.set_size:.2f}": False,
    }


def _doubts(estimates: Estimates) -> dict[str, bool]:
    """What can be said without labels."""
    if not len(seen := estimates[estimates.flag != Flag.IDLE]):
        return {}
    figures = (
        f"Confidence on screen {percent(seen.belief.max(axis=1).mean(), 0)}",
        f"Flagged {percent(np.mean(seen.flag != Flag.NONE), 0)}",
        f"Set size {seen.sets.sum(axis=1).mean():.2f}",
    )
    return dict.fromkeys(figures, False)

"""Up to three methods on the same noisy stream: a lane and running scores for each."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from beliefscope.app.formats import percent
from beliefscope.app.plots.belief import TRUTH_ROW, BeliefStacks, SetRows, StateCells, cells, misses
from beliefscope.app.plots.canvas import AXIS_HEIGHT, GUTTER, HEADING, Canvas, Plot
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.sliders import method_box
from beliefscope.app.plots.text import Caption
from beliefscope.app.plots.timeaxis import TimeAxis
from beliefscope.core.inference.metrics import Tally, share
from beliefscope.core.inference.settings import MOST_COMPARED
from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import MethodResult, Snapshot

NONE = "none"
OVERSURE = 0.1  # confidence this far above accuracy is shown as a warning
FIGURES = 6
ESTIMATE_ROW = 16  # pixels
LEAST_LANE = 12


class Band:
    """One method's box, figures and lanes. An unused one keeps room for its box alone."""

    def __init__(self, canvas: Canvas, profile: Profile, box: QComboBox) -> None:
        self.box = box
        self._plots = [canvas.add_plot(Plot(title)) for title in ("", None, None)]
        belief, sets, estimate = self._plots
        states = len(profile.states)
        self.stacks = BeliefStacks(belief, states)
        belief.left.setTicks([[(0.5, "Belief")]])
        sets.name_rows([""] * states)
        sets.left.setTicks([[(states / 2, "Set")]])
        self.members = SetRows(sets, states)
        estimate.name_rows(["Estimate"])
        estimate.fix_height(ESTIMATE_ROW)
        self.cells = StateCells(estimate, profile.letters)
        self.figures = [Caption(belief, "text", anchor=(0, 0.5)) for _ in range(FIGURES)]
        belief.geometryChanged.connect(self._place_box)

    @property
    def used(self) -> bool:
        return self.box.currentText() != NONE

    def arrange(self, lane_height: float) -> None:
        belief, sets, estimate = self._plots
        belief.fix_height(lane_height if self.used else 0)
        belief.left.setOpacity(1 if self.used else 0)
        sets.fix_height(lane_height)
        sets.setVisible(self.used)
        estimate.setVisible(self.used)

    def set(
        self, result: MethodResult | None, snapshot: Snapshot, left: np.ndarray, right: np.ndarray
    ) -> None:
        for plot in self._plots:
            plot.view.setOpacity(1 if result else 0)
        figures: dict[str, bool] = {}
        if result:
            estimates = result.estimates
            self.stacks.set(estimates, left, right)
            self.members.set(estimates, left, right)
            missed = misses(estimates, snapshot.truth, snapshot.labels)
            columns = left, right, np.zeros(len(left)), estimates.state, missed
            self.cells.set(*(column[estimates.flag != Flag.IDLE] for column in columns))
            figures = _scores(result.tally) if snapshot.labels else _doubts(estimates)
        # In columns, so that each can be read down the methods.
        width = self._plots[0].view.width() / max(len(figures), 1)
        texts = [*figures, *[""] * FIGURES]
        for column, (caption, text) in enumerate(zip(self.figures, texts, strict=False)):
            caption.set(text, "warning" if figures.get(text) else "text")
            caption.place(GUTTER + column * width, HEADING / 2)

    def _place_box(self) -> None:
        self.box.move(8, round(self._plots[0].y()))


class Compare(Panel):
    changed = Signal()

    def __init__(self, profile: Profile, methods: Sequence[str]) -> None:
        super().__init__()
        self._profile = profile
        self.boxes: list[QComboBox] = []
        self.ci.setSpacing(1)
        for index, method in enumerate([*methods, *[NONE] * MOST_COMPARED][:MOST_COMPARED]):
            box = method_box(self)
            if index > 0:
                box.addItem(NONE)
            box.setCurrentText(method)
            box.setAccessibleName(f"Method {index + 1}")
            box.setFixedSize(GUTTER - 14, HEADING + 1)
            box.currentTextChanged.connect(self.changed)
            self.boxes.append(box)
        self.bands = [Band(self, profile, box) for box in self.boxes]
        labels = self.add_plot(Plot(bottom=TimeAxis()))
        labels.name_rows(["Label"])
        labels.fix_height(TRUTH_ROW)
        self.labels = StateCells(labels, profile.letters)
        self._fixed_height = MOST_COMPARED * (HEADING + 3) + TRUTH_ROW + AXIS_HEIGHT
        self.setMinimumHeight(self._fixed_height + MOST_COMPARED * (ESTIMATE_ROW + 2 * LEAST_LANE))
        self.setAccessibleName("Compared methods")
        self.setToolTip(
            "Scores count from the last seek or change.\n"
            "Here the baselines answer for every observation, as published: they never flag."
        )

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(band.box.currentText() for band in self.bands if band.used)

    def draw(self, snapshot: Snapshot) -> None:
        each = (self.height() - self._fixed_height) // len(self.methods)
        results = {result.method: result for result in snapshot.compared}
        cell_s = self._profile.cell_s
        pixel_s = self.plots[-1].view.x_per_pixel
        edges = cells(snapshot.estimates.time_s, cell_s, pixel_s)
        for band in self.bands:
            band.arrange((each - ESTIMATE_ROW) // 2)
            band.set(results.get(band.box.currentText()), snapshot, *edges)
        if (labels := snapshot.labels) is not None:
            count = len(labels.state)
            edges = cells(labels.time_s, cell_s, pixel_s)
            self.labels.set(*edges, np.zeros(count), labels.state, np.zeros(count, bool))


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

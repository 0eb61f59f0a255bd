"""Up to three methods on the same noisy stream: a lane and running scores for each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QComboBox

from beliefscope.app.formats import percent
from beliefscope.app.plots.drawing import write
from beliefscope.app.plots.lanes import AXIS, HEADING, TRUTH_ROW, Lanes
from beliefscope.app.plots.sliders import method_box
from beliefscope.app.plots.theme import colour, theme
from beliefscope.app.plots.timeplot import GUTTER
from beliefscope.core.inference.metrics import Tally, share
from beliefscope.core.inference.settings import MOST_COMPARED
from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.session.domains import Profile

GAP = 5  # pixels between two methods
NONE, OVERSURE = "none", 0.1  # confidence this far above accuracy is shown as a warning


class Compare(Lanes):
    changed = Signal()

    def __init__(self, profile: Profile, info: SourceInfo, methods: Sequence[str]) -> None:
        super().__init__(profile, info)
        lane = HEADING + TRUTH_ROW + 3 * len(profile.states) + 24
        self.setMinimumHeight(MOST_COMPARED * lane + TRUTH_ROW + AXIS + 4)
        self.setToolTip(
            "Scores count from the last seek or change.\n"
            "Here the baselines answer for every observation, as published: they never flag."
        )
        self.boxes: list[QComboBox] = []
        for index, method in enumerate([*methods, *[NONE] * MOST_COMPARED][:MOST_COMPARED]):
            self.boxes.append(box := method_box(self))
            box.addItems([NONE] * (index > 0))
            box.setCurrentText(method)
            box.setAccessibleName(f"Method {index + 1}")
            box.setFixedSize(GUTTER - 14, HEADING + 3)
            box.currentTextChanged.connect(self._rearrange)
            box.currentTextChanged.connect(self.changed)

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(box.currentText() for box in self.boxes if box.currentText() != NONE)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._rearrange()

    def _rearrange(self) -> None:
        for box, band in zip(getattr(self, "boxes", ()), self._bands(), strict=False):
            box.move(8, round(band.top()) + 1)

    def _bands(self) -> list[QRectF]:
        """An unused one keeps room for its box alone."""
        used = np.array([box.currentText() != NONE for box in getattr(self, "boxes", ())], bool)
        free = self.height() - TRUTH_ROW - AXIS - 4 - (HEADING + 6) * np.sum(~used)
        heights = np.where(used, free // max(used.sum(), 1), HEADING + 6)
        area, tops = self.area, heights.cumsum() - heights
        return [QRectF(area.left(), t, area.width(), h) for t, h in zip(tops, heights, strict=True)]

    def _under(self, painter: QPainter) -> None:
        snapshot, area, states = self.snapshot, self.area, len(self.profile.states)
        assert snapshot
        painter.fillRect(self.rect(), colour(theme().panel))
        compared = {result.method: result for result in snapshot.compared}
        left, right = self._cells(snapshot.estimates.time_s)
        for box, band in zip(self.boxes, self._bands(), strict=True):
            if not (result := compared.get(box.currentText())):
                continue
            painter.setClipping(False)
            free = band.height() - HEADING - TRUTH_ROW - 2 - GAP
            row = int(min(max(0.45 * free / states, 3), 14))
            belief = QRectF(area.left(), band.top() + HEADING, area.width(), free - row * states)
            sets = QRectF(area.left(), belief.bottom() + 2, area.width(), row * states)
            figures = _scores(result.tally) if snapshot.labels else _doubts(result.estimates)
            self._heading(painter, band, figures)
            for lane, name in ((belief, "Belief"), (sets, "Set")):
                painter.fillRect(lane, colour(theme().window))
                self._name(painter, lane.center().y() - 7, 16, name)
            self._name(painter, sets.bottom(), TRUTH_ROW, "Estimate")
            painter.setClipRect(area)
            own = replace(snapshot, estimates=result.estimates)
            self._belief(painter, own, belief, left, right)
            self._sets(painter, own, sets, left, right)
            self._estimates(painter, own, sets.bottom(), left, right)
        painter.setClipping(False)
        top = self.height() - AXIS - TRUTH_ROW
        self._name(painter, top, TRUTH_ROW, "Label")
        self._axis(painter, snapshot, top + TRUTH_ROW)
        painter.setClipRect(area)
        self._labels(painter, snapshot, top)

    def _heading(self, painter: QPainter, band: QRectF, figures: dict[str, bool]) -> None:
        """In columns, so that each can be read down the methods."""
        width = band.width() / max(len(figures), 1)
        for index, (text, warns) in enumerate(figures.items()):
            box = QRectF(band.left() + index * width, band.top() + 1, width, HEADING - 1)
            shade = theme().warning if warns else theme().text
            write(painter, box, text, shade, Qt.AlignmentFlag.AlignLeft, bold=warns)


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

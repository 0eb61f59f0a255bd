"""What all the views of a review share: the findings, and where the reviewer is in them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from beliefscope.core.io.source import SourceInfo

from .wallclock import WallClock

if TYPE_CHECKING:
    from beliefscope.core.ecg.review.families import Family
    from beliefscope.core.ecg.review.review import Findings

    from .threads import Reader
    from .trends import Trends


class Focus(QObject):
    found = Signal()  # there are new findings
    moved = Signal()  # the cursor, the selection or the middle of the strip has changed

    def __init__(self, info: SourceInfo, reader: Reader, parent: QObject) -> None:
        super().__init__(parent)
        self.info, self.reader = info, reader
        self.trends: Trends | None = None
        self.current = False  # whether the findings are of the whole recording and of every edit
        self.wall = WallClock(info.start, info.duration_s)
        self.cursor_s = self.middle_s = 0.0
        self.span: tuple[float, float] | None = None  # a selected stretch
        self.family: Family | None = None  # or a selected family

    @property
    def findings(self) -> Findings | None:
        return self.trends.findings if self.trends else None

    @property
    def row(self) -> int | None:
        """The beat at the cursor."""
        if not (findings := self.findings):
            return None
        row = int(np.searchsorted(findings.beats.time_s, self.cursor_s - 0.01))
        return (
            row
            if findings.beats.time_s[row : row + 1].sum() - self.cursor_s < 0.01
            and row < len(findings.beats)
            else None
        )

    @property
    def selected_s(self) -> np.ndarray:
        """The beats that an edit would apply to."""
        if self.family:
            return self.family.time_s
        if not (findings := self.findings):
            return np.empty(0)
        start_s, stop_s = self.span or (self.cursor_s, self.cursor_s)
        return findings.beats.between(start_s - 0.01, stop_s + 0.01).time_s

    def show(self, trends: Trends) -> None:
        self.trends, self.family = trends, None
        self.wall = WallClock(trends.findings.edits.form.start, self.info.duration_s)
        self.found.emit()

    def go(
        self,
        time_s: float,
        within_s: float = 0,
        span: tuple[float, float] | None = None,
        family: Family | None = None,
        centre: bool = True,
    ) -> None:
        """Put the cursor at a time, or on the nearest beat if one is `within_s` of it."""
        time_s = min(max(time_s, 0), self.info.duration_s)
        if (findings := self.findings) and len(
            near := findings.beats.between(time_s - within_s, time_s + within_s)
        ):
            time_s = near.time_s[np.abs(near.time_s - time_s).argmin()]
        self.cursor_s, self.span, self.family = float(time_s), span, family
        self.scroll(time_s if centre else self.middle_s)

    def scroll(self, middle_s: float) -> None:
        self.middle_s = float(min(max(middle_s, 0), self.info.duration_s))
        self.moved.emit()

    def step(self, by: int) -> None:
        """To another beat: of the selected family, if there is one."""
        if findings := self.findings:
            time_s = self.family.time_s if self.family else findings.beats.time_s
            row = np.searchsorted(time_s, self.cursor_s + 0.01 * by) - (by < 0)
            if 0 <= row < len(time_s):
                self.go(
                    time_s[row], family=self.family, centre=abs(time_s[row] - self.middle_s) > 3
                )


class View(QWidget):
    """A widget that paints itself from the focus."""

    def __init__(self, focus: Focus) -> None:
        super().__init__()
        self.focus = focus
        focus.found.connect(self.update)
        focus.moved.connect(self.update)

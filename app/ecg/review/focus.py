"""What all the panels of a review share: the findings, and where the reviewer is in them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal

from beliefscope.core.io.source import SourceInfo
from beliefscope.core.labels import Labels

from .wallclock import WallClock

if TYPE_CHECKING:
    from beliefscope.app.shell.reader import Reader
    from beliefscope.core.ecg.review.families import Family
    from beliefscope.core.ecg.review.review import Findings
    from beliefscope.core.ecg.review.trends import Trends

ON_BEAT_S = 0.01  # a cursor this close to a beat is on it
STEP_IN_VIEW_S = 3  # a step to a beat this close to the middle leaves the strip where it is


class Focus(QObject):
    """`labels` are the recording's own. Panels `ask` the `reader`, which may never answer."""

    found = Signal()  # there are new findings
    moved = Signal()  # the cursor, the selection or the middle of the strip has changed

    def __init__(
        self, info: SourceInfo, labels: Labels | None, reader: Reader, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.info = info
        self.labels = labels
        self.reader = reader
        self.trends: Trends | None = None
        self.current = False  # whether the findings are of the whole recording and of every edit
        self.wall = WallClock(info.start, info.duration_s)
        self.cursor_s = 0.0
        self.middle_s = 0.0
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
        ends_s = [self.cursor_s - ON_BEAT_S, self.cursor_s + ON_BEAT_S]
        first, after = np.searchsorted(findings.beats.time_s, ends_s)
        return int(first) if after > first else None

    @property
    def selected_s(self) -> np.ndarray:
        """The beats that an edit would apply to."""
        if self.family:
            return self.family.time_s
        if not (findings := self.findings):
            return np.empty(0)
        start_s, stop_s = self.span or (self.cursor_s, self.cursor_s)
        return findings.beats.between(start_s - ON_BEAT_S, stop_s + ON_BEAT_S).time_s

    def show(self, trends: Trends) -> None:
        self.trends = trends
        self.family = None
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
        time_s = self._inside(time_s)
        if findings := self.findings:
            near_s = findings.beats.between(time_s - within_s, time_s + within_s).time_s
            if len(near_s):
                time_s = float(near_s[np.abs(near_s - time_s).argmin()])
        self.cursor_s = time_s
        self.span = span
        self.family = family
        self.scroll(time_s if centre else self.middle_s)

    def select(self, start_s: float, stop_s: float, centre: bool = True) -> None:
        """A dragged stretch, as far as it lies in the recording."""
        self.go(start_s, span=(self._inside(start_s), self._inside(stop_s)), centre=centre)

    def scroll(self, middle_s: float) -> None:
        self.middle_s = self._inside(middle_s)
        self.moved.emit()

    def step(self, by: int) -> None:
        """To the next beat (1) or the one before (-1): of the selected family, if there is one."""
        if not (findings := self.findings):
            return
        time_s = self.family.time_s if self.family else findings.beats.time_s
        later = np.searchsorted(time_s, self.cursor_s + by * ON_BEAT_S)
        row = later if by > 0 else later - 1
        if 0 <= row < len(time_s):
            far = abs(time_s[row] - self.middle_s) > STEP_IN_VIEW_S
            self.go(time_s[row], family=self.family, centre=far)

    def _inside(self, time_s: float) -> float:
        return float(min(max(time_s, 0), self.info.duration_s))

"""What serves one view of a document."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.progress import Progress
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.run import Run
from beliefscope.core.spans import within

if TYPE_CHECKING:
    from beliefscope.core.session.document import Document


@dataclass(frozen=True)
class Opened:
    """What a view is built from. Each kind of player has its own kind."""

    info: SourceInfo
    caveat: str  # what the user has to be told first, if anything


class Player(ABC):
    """One thread calls it. Every call but `prepare` does a few milliseconds of work."""

    plays = True  # whether it has a clock, and so has to leave the window some cores
    view: str  # which of its domain's views draws its snapshots
    pace = 1.0  # the usual speed of its clock

    def __init__(self, document: Document, controls: Controls) -> None:
        self.document = document
        self.controls = controls

    @property
    def position_s(self) -> float:
        return 0.0

    @property
    def settings(self) -> FilterSettings:
        return self.controls.settings

    @property
    def shows_at_once(self) -> bool:
        """Whether its view can be built before `prepare`."""
        return False

    @property
    def busy(self) -> bool:
        """Whether there is work to do even while the clock stands."""
        return False

    @property
    def finished(self) -> bool:
        """Whether the clock can go no further."""
        return True

    @abstractmethod
    def opened(self) -> Opened: ...

    @abstractmethod
    def snapshot(self) -> Any:
        """What the view draws. It never changes. None means that there is nothing new."""

    @abstractmethod
    def advance(self, seconds: float) -> None:
        """Move the clock on, and work for a while."""

    def prepare(self, progress: Progress, publish: Callable[[], None]) -> None:  # noqa: B027
        """The slow part of opening. `publish` shows a snapshot meanwhile."""

    def configure(self, controls: Controls) -> None:
        self.controls = controls

    def seek(self, position_s: float) -> None:  # noqa: B027
        """Move the clock."""

    def step(self, forward: bool) -> None:  # noqa: B027
        """Move it by one observation."""

    def whole(self, progress: Progress) -> Run:
        """The analysis of the untouched recording under the present settings.

        A capture is analysed again, for hindsight, unless it has not kept all its samples.
        """
        run, settings = self.document.run, self.settings
        if not (run and run.suits(settings, {})):
            return self.document.analyse(settings, progress)
        if run.captured and not run.estimates.smoothed and self._holds_samples_of(run):
            return self.document.analyse(settings, progress)
        return run.with_threshold(settings.threshold)

    def close(self) -> None:
        self.document.close()

    def _holds_samples_of(self, run: Run) -> bool:
        pieces = self.document.source.gaps.split(0, run.source.samples)
        gaps = np.reshape([piece[:2] for piece in pieces if piece[2] is None], (-1, 2))
        return not within(gaps / run.source.rate_hz, run.estimates.time_s).any()

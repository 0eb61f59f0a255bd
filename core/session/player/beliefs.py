"""Playing a document's beliefs: those that it has stored, or those of a replay."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.matching import match
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.tables import Estimates
from beliefscope.core.io.noise import Noise
from beliefscope.core.io.source import position_at
from beliefscope.core.progress import Progress
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.document import NO_MODEL, Document
from beliefscope.core.session.domains import Profile, get_domain
from beliefscope.core.session.recent import Recent
from beliefscope.core.session.run import Run

from .marks import ESTIMATED, LABELLED, Marks
from .player import Opened, Player
from .screen import Screen
from .snapshot import Reconstructions, Snapshot

if TYPE_CHECKING:
    from beliefscope.core.session.live.capture import Capture

    from .exhibits import Exhibits
    from .replay import Replay


@dataclass(frozen=True)
class BeliefsOpened(Opened):
    profile: Profile
    scan_s: np.ndarray  # (T,) a moment for each observation whose place is known
    scan: np.ndarray  # (T, [x, y, z, layer])
    transition: np.ndarray  # the model's
    capture: Capture | None = None


class BeliefPlayer(Player):
    """Stored estimates need neither samples nor torch, so they are on screen at once.

    A replay follows them for its reconstructions, and takes over when the settings are others.
    """

    view = "monitor"
    _exhibits: Exhibits

    def __init__(self, document: Document, controls: Controls) -> None:
        super().__init__(document, controls)
        self._domain = get_domain(document.domain.name)
        self._made_by: Any = document.run or document.model()
        self.profile = self._domain.profile(self._made_by, document.source.info)
        self.pace = self.profile.pace
        self._replay: Replay | None = None
        self._position_s = min(self.profile.span_s, document.source.info.duration_s)
        self._revise()

    @property
    def position_s(self) -> float:
        return self._replay.position_s if self._replay else self._position_s

    @property
    def busy(self) -> bool:
        return bool(self._replay and self._replay.busy)

    @property
    def shows_at_once(self) -> bool:
        return bool(self.document.run)

    @property
    def finished(self) -> bool:
        return self.position_s >= self.document.source.info.duration_s and not self.busy

    def opened(self) -> BeliefsOpened:
        source, run = self.document.source, self.document.run
        transition = np.exp(run.chain[0] if run else self._made_by.chain.log_transition)
        if run and np.isfinite(run.position).any():
            scan_s, scan = run.estimates.time_s, run.position
        else:
            cell_s = self.profile.cell_s
            end_s = 0 if source.position is None else source.info.duration_s
            scan_s = np.arange(cell_s / 2, end_s, cell_s)
            scan = position_at(source, scan_s)
        caveat = self.profile.caveat
        return BeliefsOpened(source.info, caveat, self.profile, scan_s, scan, transition)

    def prepare(self, progress: Progress, publish: Callable[[], None]) -> None:
        if self._replay or self.document.absent:
            return
        progress("Preparing the filter", -1)
        if not self.document.model():
            raise BeliefscopeError(NO_MODEL)
        self._start().advance(0)  # compiles what needs it

    def configure(self, controls: Controls) -> None:
        old = self.controls.settings
        super().configure(controls)
        if replace(controls.settings, threshold=old.threshold) != old:
            self.document.forget()
            self._mark()
        if self._replay:
            self._replay.configure(
                controls.settings, controls.noise, self._span_s, controls.compared
            )

    def seek(self, position_s: float) -> None:
        self._position_s = min(max(position_s, 0), self.document.source.info.duration_s)
        if self._replay:
            self._replay.seek(position_s)

    def step(self, forward: bool) -> None:
        if not (run := self._stored):
            if self._replay:
                self._replay.step(forward)
            return
        time_s = run.estimates.time_s
        row = np.searchsorted(time_s, self.position_s) - (0 if forward else 2)
        if 0 <= row < len(time_s):
            self.seek(time_s[row] + min(self.profile.match_s, self.profile.cell_s / 2))

    def advance(self, seconds: float) -> None:
        if self._revision != self.document.revision:
            self._revise()
        if self._replay:
            self._replay.advance(seconds)
        else:
            self.seek(self._position_s + min(seconds, self._span_s * 1000))

    def snapshot(self) -> Snapshot | None:
        shown = None
        if self._replay:
            shown = self._exhibits.add_to(self._replay.snapshot(), self.controls)
        if run := self._stored:
            shown = self._of_run(run, shown)
        return shown and replace(shown, marks=self._marks.bins.copy(), marks_s=self._marks.reach_s)

    @property
    def _span_s(self) -> float:
        return self.controls.span_s or self.profile.span_s

    @property
    def _stored(self) -> Run | None:
        """The run, if its estimates are the ones to show."""
        run, controls = self.document.run, self.controls
        if not (run and self._replay):
            return run
        wanted = controls.stored and not controls.compared
        return run if wanted and run.suits(controls.settings, controls.noise) else None

    def _start(self) -> Replay:
        from .exhibits import Exhibits
        from .replay import Replay

        position_s, model = self.position_s, self.document.model()
        self._exhibits = Exhibits(model)
        witness = None if self.document.run or self.document.source.info.live else self._fill
        self._replay = Replay(self.document.source, model, self.controls.settings, witness)
        self.configure(self.controls)
        self._replay.seek(position_s)
        return self._replay

    def _revise(self) -> None:
        """The document has another source, other labels or another run."""
        source = self.document.source
        self._revision = self.document.revision
        self._screen = Screen(source, self.profile, self._domain.labels(source, self._made_by))
        self._tally: tuple[float, Tally] = math.nan, Tally.empty(len(self.profile.states))
        self._mark()
        if self._replay:
            self._start()

    def _mark(self) -> None:
        self._marks = Marks(self._reach_s)
        if labels := self._screen.labels:
            self._marks.add(LABELLED, labels.time_s, labels.state)
        if track := self.document.tracks.get("estimates"):
            for start_s, stop_s in track.covered:
                self._marks.cover(start_s, stop_s)
            self._marks.add(ESTIMATED, track.rows.time_s, track.rows.state)

    @property
    def _reach_s(self) -> float:
        return self.document.source.info.duration_s

    def _fill(self, estimates: Estimates, start_s: float, stop_s: float) -> None:
        derived = self._domain.derive(
            estimates, position_at(self.document.source, estimates.time_s)
        )
        self.document.fill({"estimates": estimates, **derived}, start_s, stop_s)
        self._marks.cover(start_s, stop_s)
        self._marks.add(ESTIMATED, estimates.time_s, estimates.state)

    def _of_run(self, run: Run, replayed: Snapshot | None) -> Snapshot:
        now_s, threshold = self.position_s, self.controls.settings.threshold
        estimates = replace(run.estimates, threshold=threshold)
        so_far = estimates.between(-np.inf, now_s)
        latest_s = float(so_far.time_s[-1]) if len(so_far) else 0.0
        recent = Recent(None, so_far, latest_s, int(run.conditions.at(now_s)), run.tracks)
        noise = Noise(self.profile.noise_kinds, run.noise, run.settings.seed)
        shown = self._screen.snapshot(recent, now_s, self._span_s, noise)
        if (labels := self._screen.labels) and self._tally[0] != threshold:
            self._tally = threshold, Tally.of(estimates, labels, self.profile.match_s)
        shown = replace(
            shown,
            stored=True,
            covered=self.document.tracks["estimates"].covered,
            tally=self._tally[1],
            finished=self.finished,
            lag_s=math.nan,
        )
        if not (replayed and replayed.reconstructions):
            return replace(shown, warming_up=self.busy)
        return replace(
            shown,
            reconstructions=self._beside(shown.estimates, replayed.reconstructions),
            warming_up=replayed.warming_up,
            device=replayed.device,
            cloud=replayed.cloud,
            drawn=replayed.drawn,
        )

    def _beside(self, estimates: Estimates, made: Reconstructions) -> Reconstructions:
        """One row for each estimate."""
        rows = match(estimates.time_s, made.time_s, self.profile.match_s)
        picked = made[rows]
        for column in (picked.grid_s, picked.observed, picked.by_state):
            column[rows < 0] = np.nan
        return replace(picked, time_s=estimates.time_s)

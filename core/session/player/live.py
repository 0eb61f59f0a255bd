"""A capture, with the controls of a replay: it follows the present, or scrolls back."""

import queue
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from beliefscope.core.inference.gpu import device_title
from beliefscope.core.inference.tables import Estimates
from beliefscope.core.paths import new_recording
from beliefscope.core.progress import Progress
from beliefscope.core.session.addresses import domain_of, scheme_of
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.document import Document
from beliefscope.core.session.domains import get_domain
from beliefscope.core.session.live.capture import Capture

from .beliefs import BeliefPlayer, BeliefsOpened
from .exhibits import Exhibits
from .player import Player
from .replay import Replay
from .snapshot import Snapshot

FIRST_REACH = 8  # screens along the timeline, until there are more
RENEWAL_S = 0.2  # a stalled capture is still drawn this often


class LivePlayer(BeliefPlayer):
    """While it shows the present as it is, it shows the capture's own estimates. For the past,
    or with added noise or other settings, a replay filters the samples again.

    `arrived` is called in the capture's thread when there are new estimates. It is told how far
    the filter is behind the device, or None while the present is not on screen.
    """

    def __init__(
        self, controls: Controls, progress: Progress, arrived: Callable[[float | None], None]
    ) -> None:
        self.following = True
        self._arrived = arrived
        self._arrivals: queue.SimpleQueue[Estimates] = queue.SimpleQueue()
        self._filled_s = 0.0
        self._shown: tuple[object, ...] = (None,)
        self._ready = False
        domain = get_domain(domain_of(controls.address))
        model = domain.load_model(controls.models.get("", controls.models.get(domain.name)))
        out = controls.record_to
        if out and out.suffix.lower() not in (".h5", ".hdf5"):
            out = new_recording(out, scheme_of(controls.address))
        self.capture = Capture(
            controls.address,
            model,
            controls.settings,
            hints=controls.hints,
            out=out,
            limits=controls.limits,
            on_estimates=self._take,
            progress=progress,
        )
        super().__init__(Document(self.capture.source, model=model), controls)
        self._exhibits = Exhibits(model)
        self._ready = True

    @property
    def position_s(self) -> float:
        return self._replay.position_s if self._replay else self._now_s

    @property
    def finished(self) -> bool:
        return False

    def opened(self) -> BeliefsOpened:
        caveat = f"{self.capture.warning} {self.profile.caveat}".strip()
        return replace(super().opened(), caveat=caveat, capture=self.capture)

    def prepare(self, progress: Progress, publish: Callable[[], None]) -> None:
        """The capture has."""

    def configure(self, controls: Controls) -> None:
        Player.configure(self, controls)
        span_s = self._span_s
        self.capture.kept_s = max(self.capture.kept_s, 2 * span_s + self.profile.latency_s)
        self._shown = (None,)
        if self._replay:
            self._replay.configure(controls.settings, controls.noise, span_s, controls.compared)
        if not controls.playing:
            self._pause()

    def seek(self, position_s: float) -> None:
        """To the present, or beyond, follows it."""
        self.following = position_s >= self._now_s
        self._shown = (None,)
        self._past().seek(position_s)

    def step(self, forward: bool) -> None:
        self._pause()
        self._past().step(forward)

    def advance(self, seconds: float) -> None:
        if self._revision != self.document.revision:
            self._revise()
        now_s, controls = self._now_s, self.controls
        self._take_in(now_s)
        own = controls.settings == self.capture.pipeline.filter.settings
        if self.following and own and not (controls.noise or controls.compared):
            self._replay = None
            return
        replay = self._past()
        if not self.following:
            replay.advance(seconds)
            self.following = seconds > 0 and replay.position_s >= now_s
        elif now_s - replay.position_s > max(self._span_s, 0.1) and not replay.busy:
            replay.seek(now_s)
        else:
            replay.advance(max(now_s - replay.position_s, 0))

    def snapshot(self) -> Snapshot | None:
        latest = self.capture.shown
        renewal = time.monotonic() // RENEWAL_S
        unchanged = latest is self._shown[0] and renewal == self._shown[-1]
        if unchanged and self.following and not self.busy:
            return None  # a frame drawn now would delay the next
        self._shown = latest, renewal
        if self._replay:
            shown = self._replay.snapshot()
        else:
            now_s, recent = latest
            pipeline = self.capture.pipeline
            shown = self._screen.snapshot(recent, now_s, self._span_s, pipeline.noise)
            shown = replace(shown, device=device_title(pipeline.filter.device))
        return replace(
            self._exhibits.add_to(shown, self.controls),
            marks=self._marks.bins.copy(),
            marks_s=self._marks.reach_s,
            present=self.following,
        )

    def close(self) -> None:
        self.capture.close()
        super().close()

    @property
    def _now_s(self) -> float:
        return self.capture.shown[0]

    @property
    def _reach_s(self) -> float:
        return max(FIRST_REACH * self.profile.span_s, self._now_s)

    def _take(self, estimates: Estimates) -> None:
        self._arrivals.put(estimates)
        if self._ready:
            self._arrived(self.capture.behind_s if self.following else None)

    def _take_in(self, now_s: float) -> None:
        self._marks.grow(now_s)
        if parts := [self._arrivals.get() for _ in range(self._arrivals.qsize())]:
            estimates = Estimates.join(parts)
            stop_s = np.nextafter(estimates.time_s[-1], np.inf)
            self._fill(estimates, self._filled_s, stop_s)
            self._filled_s = stop_s

    def _pause(self) -> None:
        if self.following:
            self.following = False
            self._past()

    def _past(self) -> Replay:
        return self._replay or self._start()

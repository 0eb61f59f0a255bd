"""Playing a recording through the pipeline under a clock that can be paused, sped up and moved."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from beliefscope.core.inference.gpu import device_title
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.tables import Estimates, Observations
from beliefscope.core.io.source import Source
from beliefscope.core.session.pipeline import Pipeline
from beliefscope.core.session.recent import Recent

from .comparison import Comparison
from .screen import Screen
from .snapshot import Snapshot

BUDGET_S = 0.01  # of work per call, after which the rest waits for the next call
STRIDE_SAMPLES, STRIDE_VALUES = 2**16, 2**21  # the most that is read at once
LONGEST_LEAP = 2**14  # samples that the clock can move in one call

Witness = Callable[[Estimates, float, float], None]  # takes estimates, and the stretch they cover


class Replay:
    """Each call does a few milliseconds of work, so one thread can also serve commands.

    After a seek or a change of settings, the front end warms up on the signal before the screen,
    and then all that is on screen is filtered again.

    `witness` is given the estimates of the untouched signal. While there is noise on screen, in a
    domain whose views keep a log, a second replay runs beside this one to supply them.
    """

    _pending: Observations  # observed, and not yet filtered
    _recent: Recent
    _warming_up: bool

    def __init__(
        self, source: Source, model: Model, settings: FilterSettings, witness: Witness | None = None
    ) -> None:
        self.source = source
        self.model = model
        self._witness = witness
        self._pipeline = Pipeline(model, source.info, settings)
        self.profile = self._pipeline.profile
        self._labels = self._pipeline.domain.labels(source, model)
        self._screen = Screen(source, self.profile, self._labels)
        self._settings = settings
        self._span_s = self.profile.span_s
        self._noise: Mapping[str, float] = {}
        self._untouched: Replay | None = None
        self._comparison = Comparison(model)
        self._compared: tuple[str, ...] = ()
        self.seek(self._span_s)

    @property
    def busy(self) -> bool:
        """Whether the estimates are behind the clock."""
        return self._behind or bool(self._untouched and self._untouched.busy)

    @property
    def finished(self) -> bool:
        info = self.source.info
        return self.position_s >= info.duration_s and not (self.busy or info.live)

    def configure(
        self,
        settings: FilterSettings,
        noise: Mapping[str, float],
        span_s: float,
        compared: tuple[str, ...] = (),
    ) -> None:
        """`compared` are methods to run beside the chosen one."""
        self._stale |= bool(compared) and compared != self._compared
        if not compared:
            self._comparison.stop()
        self._stale |= (settings, noise) != (self._settings, self._noise) or span_s > self._span_s
        self._settings, self._noise, self._span_s = settings, noise, span_s
        self._compared = compared

    def seek(self, position_s: float) -> None:
        self.position_s: float = min(max(position_s, 0), self.source.info.duration_s)
        self._stale = True

    def step(self, forward: bool) -> None:
        """Move the clock on to the next estimate, or back to the one before."""
        self._catch_up()
        latest, latency_s = self._recent.estimates.time_s[-1:].tolist(), self.profile.latency_s
        if not forward:
            # Soon after an observation, the estimate before it is out and its own is not.
            self.seek(latest[0] + latency_s / 4 if latest else self.position_s - latency_s)
            return
        for _ in range(100):
            self.advance(latency_s / 50)
            self._catch_up()
            if self._recent.estimates.time_s[-1:].tolist() != latest:
                break

    def advance(self, seconds: float) -> None:
        """Move the clock on, unless the estimates are behind it, and work for a while."""
        info, pipeline = self.source.info, self._pipeline
        stride = min(STRIDE_SAMPLES, info.samples_in(STRIDE_VALUES))
        if self._stale:
            self._rewind()
        elif not self.busy:
            leap = min(stride, LONGEST_LEAP, 256 * self._rows_at_once) / info.rate_hz
            furthest_s = min(leap, 16 * self._rows_at_once * self.profile.cell_s)
            self.position_s = min(self.position_s + min(seconds, furthest_s), info.duration_s)
            if self._untouched:
                self._untouched.position_s = self.position_s
        deadline = time.perf_counter() + BUDGET_S
        if not self._behind and self._untouched:
            self._untouched.advance(0)
        while self._behind and time.perf_counter() < deadline:
            if not len(self._pending):
                self._pending = self._observe(min(pipeline.fed + stride, self._clock))
                kept_s = self.position_s - self._span_s - self.profile.cell_s
                self._recent = self._recent.with_tracks(pipeline.front_end.take_tracks(), kept_s)
            count = self._rows_at_once
            taken, self._pending = self._pending[:count], self._pending[count:]
            if len(taken):
                self._record(taken, pipeline.filter.step(taken))
        self._warming_up &= self._behind
        self._score()
        if self.finished:
            self._testify(self._recent.estimates[:0], self.position_s)

    def snapshot(self) -> Snapshot:
        front_end, now_s = self._pipeline.front_end, self.position_s
        condition = int(front_end.conditions.at(now_s))
        recent = replace(self._recent, latest_s=front_end.latest_s, condition=condition)
        shown = self._screen.snapshot(recent, now_s, self._span_s, self._pipeline.noise)
        return replace(
            shown,
            tally=self._tally,
            scored_from_s=self._scored_from_s,
            silence="" if self._warming_up else shown.silence,
            warming_up=self._warming_up,
            finished=self.finished,
            lag_s=self._lag_s,
            device=device_title(self._pipeline.filter.device),
            compared=self._comparison.latest(len(shown.estimates)),
        )

    @property
    def _rows_at_once(self) -> int:
        filters = self._pipeline.filter, *self._comparison.filters.values()
        return min(each.rows_at_once for each in filters)

    @property
    def _clock(self) -> int:
        """The samples that have come by now."""
        return round(self.position_s * self.source.info.rate_hz)

    @property
    def _behind(self) -> bool:
        return self._stale or len(self._pending) > 0 or self._pipeline.fed < self._clock

    def _catch_up(self) -> None:
        while self.busy:
            self.advance(0)

    def _rewind(self) -> None:
        shown_s = max(self.position_s - self._span_s, 0)
        self._filtered_from_s = shown_s - 2 * self.profile.cell_s  # to give the first its prior
        start = int(
            max(self._filtered_from_s - self.profile.warm_up_s, 0) * self.source.info.rate_hz
        )
        self._pipeline.restart(start, self._settings, self._noise)
        self._witnessed_s = max(self._filtered_from_s, 0)
        self._pending = self._observe(start)
        self._recent = Recent(self._pending, self._pipeline.filter.step(self._pending))
        self._comparison.restart(self._settings, self._compared, self._pending)
        self._tally = Tally.empty(len(self.model.states))
        self._scored_from_s = self._scored_to_s = shown_s
        self._stale = False
        self._warming_up = True
        self._lag_s = float("nan")
        if not (self._witness and self._noise and self._pipeline.domain.logged):
            self._untouched = None
            return
        if not self._untouched:
            self._untouched = Replay(self.source, self.model, self._settings, self._witness)
        self._untouched.configure(self._settings, {}, self._span_s)
        if self._untouched.position_s != self.position_s:
            self._untouched.seek(self.position_s)

    def _observe(self, stop: int) -> Observations:
        """Feed the front end up to sample `stop`."""
        pipeline = self._pipeline
        info, ends = self.source.info, pipeline.fed < stop
        parts = [pipeline.observe(self.source, stop)]
        if ends and stop == info.samples and not info.live:
            parts.append(pipeline.front_end.finish())
        return Observations.join(parts).between(self._filtered_from_s, np.inf)

    def _record(self, observations: Observations, estimates: Estimates) -> None:
        kept_s = min(self.position_s - self._span_s, self._scored_to_s) - self.profile.latency_s
        self._recent = self._recent.extended(observations, estimates, kept_s)
        self._comparison.record(observations, kept_s)
        if not self._warming_up:
            self._lag_s = self.position_s - estimates.time_s[-1]
        self._testify(estimates, np.nextafter(estimates.time_s[-1], np.inf))

    def _testify(self, estimates: Estimates, stop_s: float) -> None:
        if self._witness and not self._noise and stop_s > self._witnessed_s:
            self._witness(estimates, self._witnessed_s, stop_s)
            self._witnessed_s = stop_s

    def _score(self) -> None:
        """Add to the tally the stretch whose estimates can no longer change."""
        settled_s = self.position_s - self.profile.latency_s - 2 * self.profile.match_s
        settled_s = self.position_s if self._clock == self.source.info.samples else settled_s
        if not self._behind and settled_s > self._scored_to_s:
            if self._labels:
                span = self._scored_to_s, settled_s
                self._tally += Tally.of(
                    self._recent.estimates, self._labels, self.profile.match_s, *span
                )
                self._comparison.score(self._labels, self.profile.match_s, *span)
            self._scored_to_s = settled_s

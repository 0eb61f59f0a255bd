"""Playing a recording through the pipeline under a clock that can be paused, sped up and moved."""

import time
from collections.abc import Mapping

import numpy as np
import torch

from ..evaluation.matching import truth_at
from ..evaluation.metrics import Tally
from ..filtering.settings import FilterSettings
from ..filtering.tables import Estimates, Observations
from ..models.cvae import Inputs
from ..models.model import Model
from ..pipeline import Pipeline
from .snapshot import MARKS, Reconstructions, Snapshot
from .source import Source

BUDGET_S = 0.01  # of filtering per call, after which the rest waits for the next call
LONGEST_STRIDE = 2**16  # samples per call, however fast the clock runs
LEAD_IN = 4  # observations filtered before those on screen, to give the first its prior


class Replay:
    """Each call does a few milliseconds of work, so one thread can also serve commands.

    After a seek or a change of settings, the front end warms up on the signal before the screen,
    and then all that is on screen is filtered again.
    """

    _pending: Observations  # observed, and not yet filtered

    def __init__(
        self, source: Source, model: Model, settings: FilterSettings, span_s: float
    ) -> None:
        self.source, self.model = source, model
        self._pipeline = Pipeline(model, source.info.rate_hz, settings)
        self._domain = self._pipeline.domain
        self._settings, self._span_s = settings, span_s
        self._noise: Mapping[str, float] = {}
        self._marks = np.zeros((2, MARKS), np.int64)
        if source.labels:
            self._mark(0, source.labels.time_s, source.labels.state)
        self.seek(span_s)

    @property
    def busy(self) -> bool:
        """Whether the estimates are behind the clock."""
        return self._stale or len(self._pending) > 0

    @property
    def finished(self) -> bool:
        return self.position_s >= self.source.info.duration_s and not self.busy

    def configure(
        self, settings: FilterSettings, noise: Mapping[str, float], span_s: float
    ) -> None:
        self._stale |= (settings, noise) != (self._settings, self._noise) or span_s > self._span_s
        self._settings, self._noise, self._span_s = settings, noise, span_s

    def seek(self, position_s: float) -> None:
        self.position_s: float = min(max(position_s, 0), self.source.info.duration_s)
        self._stale = True

    def step(self, forward: bool) -> None:
        """Move the clock on to the next estimate, or back to the one before."""
        while self.busy:
            self.advance(0)
        latest, latency_s = self._estimates.time_s[-1:].tolist(), self._domain.latency_s
        if not forward:
            # Soon after an observation, the estimate before it is out and its own is not.
            self.seek(latest[0] + latency_s / 4 if latest else self.position_s - latency_s)
            return
        for _ in range(100):
            self.advance(latency_s / 50)
            if self._estimates.time_s[-1:].tolist() != latest:
                break

    def advance(self, seconds: float) -> None:
        """Move the clock on, unless the estimates are behind it, and filter for a while."""
        info = self.source.info
        if self._stale:
            self._rewind()
        elif not self.busy:
            stride = min(LONGEST_STRIDE, 256 * self._pipeline.filter.rows_at_once)
            seconds = min(seconds, stride / info.rate_hz)
            self.position_s = min(self.position_s + seconds, info.duration_s)
            self._pending = self._observe()
        deadline = time.perf_counter() + BUDGET_S
        while len(self._pending) and time.perf_counter() < deadline:
            count = self._pipeline.filter.rows_at_once
            taken, self._pending = self._pending[:count], self._pending[count:]
            self._record(taken, self._pipeline.filter.step(taken))
        self._score()

    def snapshot(self) -> Snapshot:
        info, labels = self.source.info, self.source.labels
        start_s, stop_s = self.position_s - self._span_s, self.position_s
        first = max(int(start_s * info.rate_hz), 0)
        samples = self.source.read(first, self._pipeline.fed)
        samples = self._pipeline.noise.apply(samples, first, info.rate_hz)
        estimates = self._estimates.between(start_s - self._domain.latency_s / 4, np.inf)
        return Snapshot(
            position_s=stop_s,
            span_s=self._span_s,
            first_sample=first,
            samples=samples,
            estimates=estimates,
            truth=truth_at(estimates.time_s, labels, self._domain.match_s),
            reconstructions=self._reconstruct(len(estimates)),
            labels=labels and labels.between(start_s - self._domain.latency_s / 4, stop_s),
            tally=self._tally,
            scored_s=(self._scored_from_s, self._scored_to_s),
            marks=self._marks.copy(),
            silence=self._silence(samples),
            warming_up=self._warming_up and self.busy,
            finished=self.finished,
            lag_s=self._lag_s,
            device=self._pipeline.filter.device_title,
        )

    def _rewind(self) -> None:
        shown_s = max(self.position_s - self._span_s, 0)
        start = int(max(shown_s - self._domain.warm_up_s, 0) * self.source.info.rate_hz)
        self._pipeline.restart(start, self._settings, self._noise)
        observations = self._observe()
        first = max(int(np.searchsorted(observations.time_s, shown_s)) - LEAD_IN, 0)
        self._pending = observations[first:]
        self._observations: Observations = observations[:0]
        self._estimates: Estimates = self._pipeline.filter.step(self._observations)
        self._reconstructions: Reconstructions | None = None
        self._tally = Tally.empty(len(self.model.states))
        self._scored_from_s = self._scored_to_s = shown_s
        self._stale, self._warming_up, self._lag_s = False, True, float("nan")

    def _observe(self) -> Observations:
        """Feed the front end up to the clock."""
        info, pipeline = self.source.info, self._pipeline
        at_end = self.position_s >= info.duration_s
        stop = info.samples if at_end else int(self.position_s * info.rate_hz)
        samples = self.source.read(pipeline.fed, stop)
        parts = [pipeline.front_end.feed(pipeline.spoil(samples))]
        if at_end and len(samples):
            parts.append(pipeline.front_end.finish())
        return Observations.join(parts)

    def _record(self, observations: Observations, estimates: Estimates) -> None:
        shown_s = min(self.position_s - self._span_s, self._scored_to_s) - self._domain.latency_s
        self._observations = Observations.join(
            [self._observations.between(shown_s, np.inf), observations]
        )
        self._estimates = Estimates.join([self._estimates.between(shown_s, np.inf), estimates])
        self._reconstructions = None
        self._lag_s = self.position_s - estimates.time_s[-1]
        self._warming_up &= self.busy
        if not any(self._noise.values()):
            self._mark(1, estimates.time_s, estimates.state)

    def _score(self) -> None:
        """Add to the tally the stretch whose estimates can no longer change."""
        settled_s = self.position_s - self._domain.latency_s - 2 * self._domain.match_s
        settled_s = self.position_s if self.finished else settled_s
        if not self.busy and settled_s > self._scored_to_s:
            if labels := self.source.labels:
                span = self._scored_to_s, settled_s
                self._tally += Tally.of(self._estimates, labels, self._domain.match_s, *span)
            self._scored_to_s = settled_s

    def _mark(self, row: int, time_s: np.ndarray, state: np.ndarray) -> None:
        bins = (time_s / self.source.info.duration_s * MARKS).astype(int).clip(0, MARKS - 1)
        np.maximum.at(self._marks[row], bins, state)

    @torch.inference_mode()
    def _reconstruct(self, count: int) -> Reconstructions:
        """Of the latest `count` observations."""
        if self._reconstructions is None or len(self._reconstructions) < count:
            shown = self._observations[len(self._observations) - count :]
            by_state = self.model.cvae.reconstruct(Inputs.of(shown)).numpy()
            grid_s, observed = self._domain.to_signal(shown, shown.value)
            drawn = [self._domain.to_signal(shown, values)[1] for values in by_state.swapaxes(0, 1)]
            self._reconstructions = Reconstructions(
                shown.time_s, grid_s, observed, np.stack(drawn, 1)
            )
        return self._reconstructions[len(self._reconstructions) - count :]

    def _silence(self, samples: np.ndarray) -> str:
        """Why the latest belief no longer holds, if it does not."""
        domain, rate_hz = self._domain, self.source.info.rate_hz
        recent = samples[-max(int(domain.latency_s * rate_hz), 1) :]
        if len(recent) and np.isnan(recent[-len(recent) // 4 :]).all():
            return "No signal"
        quiet_s = self.position_s - self._pipeline.front_end.latest_s
        if quiet_s <= domain.silence_s:
            return ""
        if len(recent) and np.ptp(recent) == 0:
            return "Flat line"
        at_least = "over " if quiet_s >= domain.warm_up_s else ""
        return f"No {domain.noun}s for {at_least}{min(quiet_s, domain.warm_up_s):.0f} s"

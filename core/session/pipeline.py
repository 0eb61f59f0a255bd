"""Samples to estimates. Replay and batch analysis are this at different chunk sizes."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.records import terms_of
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.smoothing import smooth
from beliefscope.core.inference.tables import Estimates, Observations
from beliefscope.core.io.noise import Noise
from beliefscope.core.io.source import Source, SourceInfo
from beliefscope.core.tracks import Table

from .domains import get_domain


class Pipeline:
    """noise -> front end -> filter. Feed it consecutive chunks of any size, then finish.

    `stream` is a source's `info`, or just its rate in Hz.
    `noise` maps kinds of noise to the levels to add. `known_times` are the seconds at which to
    observe, such as annotated beats, in place of those that the front end would find.
    """

    def __init__(
        self,
        model: Model,
        stream: SourceInfo | float,
        settings: FilterSettings | None = None,
        noise: Mapping[str, float] | None = None,
        known_times: np.ndarray | None = None,
    ) -> None:
        self.domain = get_domain(model.domain)
        self.filter = Filter(model, settings or FilterSettings())
        if not isinstance(stream, SourceInfo):
            stream = SourceInfo(model.domain, "", "", stream, 0, "", "", ())
        self._info, self._known_times = stream, known_times
        self.profile = self.domain.profile(model, stream)
        self.restart(0, self.filter.settings, noise or {})

    def restart(self, start: int, settings: FilterSettings, noise: Mapping[str, float]) -> None:
        """Forget the past, and expect sample `start` of the recording next."""
        self.noise = Noise(self.profile.noise_kinds, noise, settings.seed)
        self.filter.reset(settings)
        self.front_end = self.domain.front_end(
            self.filter.model, self._info, start, self.filter.device, self._known_times
        )
        self.fed = start
        self._tracks: Mapping[str, Table] = self.front_end.take_tracks()

    @property
    def tracks(self) -> Mapping[str, Table]:
        """Those beside the estimates, such as an ECG's `rhythm`. `smooth` revises them."""
        new = self.front_end.take_tracks()
        if any(map(len, new.values())):
            self._tracks = {
                name: rows.join([self._tracks[name], rows]) for name, rows in new.items()
            }
        return self._tracks

    def add_noise(self, samples: np.ndarray) -> np.ndarray:
        """The next chunk, with its noise."""
        start, self.fed = self.fed, self.fed + len(samples)
        return self.noise.apply(samples, start, self._info.rate_hz)

    def skip(self, count: int) -> Observations:
        """Pass over missing samples. Returns what was waiting for them."""
        self.fed += count
        return self.front_end.skip(count)

    def observe(
        self, source: Source, stop: int, on_read: Callable[[int, np.ndarray], None] | None = None
    ) -> Observations:
        """Take the source's samples, and its gaps, up to `stop`.

        `on_read` is shown each piece that is read, with where it starts.
        """
        parts = []
        for first, last, held in list(source.gaps.split(self.fed, stop)) or [(stop, stop, 0)]:
            if held is None:
                parts.append(self.skip(last - first))
                continue
            samples = source.read(first, last)
            if on_read:
                on_read(first, samples)
            parts.append(self.front_end.feed(self.add_noise(samples)))
        return Observations.join(parts)

    def feed(self, samples: np.ndarray) -> Estimates:
        """The estimates that this chunk completes, which may be none."""
        return self.filter.step(self.front_end.feed(self.add_noise(samples)))

    def finish(self) -> Estimates:
        """The estimates still owed when the recording ends."""
        return self.filter.step(self.front_end.finish())

    def smooth(self, estimates: Estimates, spend: bool = False) -> Estimates:
        """Revise all the estimates of a recording by what came after each.

        To `spend` the given ones saves memory, and leaves their `details` changed.
        """
        if estimates.smoothed:
            return estimates
        own = estimates if spend else replace(estimates, details=estimates.details.copy())
        revised, self._tracks = self.domain.with_hindsight(self.filter.model, own, self.tracks)
        terms = terms_of(estimates.evidence)
        if unheeded := {name: terms[name] for name in terms if not self.filter.method.heeds(name)}:
            revised = revised.with_terms(**unheeded)
        return smooth(self.filter.chain, revised)

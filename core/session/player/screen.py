"""From the latest estimates to the snapshot that the panels draw."""

import math
from collections.abc import Mapping

import numpy as np

from beliefscope.core.inference.matching import truth_at
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.tables import Flag
from beliefscope.core.io.noise import Noise
from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels
from beliefscope.core.session.domains import Profile, get_domain
from beliefscope.core.session.recent import Recent
from beliefscope.core.tracks import Table

from .snapshot import Snapshot


class Screen:
    def __init__(self, source: Source, profile: Profile, labels: Labels | None) -> None:
        self.labels = labels
        self._source = source
        self._profile = profile
        self._domain = get_domain(source.info.kind)

    def snapshot(self, recent: Recent, position_s: float, span_s: float, noise: Noise) -> Snapshot:
        """Of a screen that is up to date and has nothing to score."""
        source, labels, profile = self._source, self.labels, self._profile
        rate_hz = source.info.rate_hz
        clock = round(position_s * rate_hz)
        first = max(clock - math.ceil(min(span_s, profile.raw_s) * rate_hz), 0)
        start_s = position_s - span_s - profile.cell_s / 2
        estimates = recent.estimates.between(start_s, np.inf)
        observations = recent.observations
        tracks = {name: rows.between(start_s, position_s) for name, rows in recent.tracks.items()}
        return Snapshot(
            position_s=position_s,
            span_s=span_s,
            first_sample=first,
            samples=noise.apply(source.read(first, clock), first, rate_hz),
            estimates=estimates,
            observations=None if observations is None else observations.between(start_s, np.inf),
            truth=truth_at(estimates.time_s, labels, profile.match_s),
            labels=labels and labels.between(start_s, position_s),
            diary=[mark for mark in source.diary if start_s <= mark[0] <= position_s],
            tally=Tally.empty(len(profile.states)),
            silence=self._silence(recent, tracks, position_s),
            tracks=tracks,
            lag_s=position_s - estimates.time_s[-1] if len(estimates) else math.nan,
        )

    def _silence(self, recent: Recent, tracks: Mapping[str, Table], position_s: float) -> str:
        """Why the latest belief no longer holds, if it does not."""
        profile, quiet_s = self._profile, position_s - recent.latest_s
        if self._domain.is_still(tracks):
            classified_s = recent.estimates.time_s[recent.estimates.flag == Flag.NONE]
            quiet_s = position_s - classified_s[-1] if len(classified_s) else quiet_s
        condition = recent.condition or self._domain.condition_in(tracks)
        if condition or quiet_s <= profile.silence_s:
            return profile.conditions[condition]
        at_least = "over " if quiet_s >= profile.warm_up_s else ""
        return f"No {profile.noun}s for {at_least}{min(quiet_s, profile.warm_up_s):.0f} s"

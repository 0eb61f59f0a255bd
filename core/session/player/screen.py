"""From what a pipeline has lately produced to the snapshot that the panels draw."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from beliefscope.core.inference.gpu import device_title
from beliefscope.core.inference.matching import truth_at
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.models.cvae import Inputs
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.tables import Estimates, Observations
from beliefscope.core.io.noise import Noise
from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels
from beliefscope.core.session.domains import Profile, get_domain

from .snapshot import MARKS, Reconstructions, Snapshot


@dataclass(frozen=True)
class Recent:
    """The latest observations and their estimates, row for row."""

    observations: Observations
    estimates: Estimates
    latest_s: float = 0.0  # when the front end last saw something to observe
    condition: int = 0

    def extended(self, observations: Observations, estimates: Estimates, kept_s: float) -> "Recent":
        return replace(
            self,
            observations=Observations.join(
                [self.observations.between(kept_s, np.inf), observations]
            ),
            estimates=Estimates.join([self.estimates.between(kept_s, np.inf), estimates]),
        )


class Marks:
    """The highest state in each bin of the timeline: labelled in row 0, and estimated in row 1."""

    def __init__(self, reach_s: float) -> None:
        self.bins, self.reach_s = np.zeros((2, MARKS), np.int64), reach_s

    def grow(self, duration_s: float) -> None:
        while self.reach_s < duration_s:
            halved = self.bins.reshape(2, -1, 2).max(axis=2)
            self.bins, self.reach_s = np.pad(halved, ((0, 0), (0, MARKS // 2))), 2 * self.reach_s

    def add(self, row: int, time_s: np.ndarray, state: np.ndarray) -> None:
        bins = (time_s / self.reach_s * MARKS).astype(int).clip(0, MARKS - 1)
        np.maximum.at(self.bins[row], bins, state)


class Screen:
    def __init__(
        self, source: Source, model: Model, profile: Profile, device: torch.device
    ) -> None:
        self._source, self._model, self._profile, self._device = source, model, profile, device
        self._domain = get_domain(model.domain)
        self.labels: Labels | None = self._domain.labels(source, model)
        self._drawn: Reconstructions | None = None

    def forget(self) -> None:
        """The same moments are about to be observed differently."""
        self._drawn = None

    def snapshot(
        self, recent: Recent, position_s: float, span_s: float, noise: Noise, marks: Marks
    ) -> Snapshot:
        """Of a screen that is up to date and has nothing to score."""
        source, labels, profile = self._source, self.labels, self._profile
        rate_hz, start_s = source.info.rate_hz, position_s - span_s - profile.cell_s / 2
        clock = round(position_s * rate_hz)
        first = max(clock - math.ceil(min(span_s, profile.raw_s) * rate_hz), 0)
        samples = noise.apply(source.read(first, clock), first, rate_hz)
        estimates = recent.estimates.between(start_s, np.inf)
        observations = recent.observations.between(start_s, np.inf)
        return Snapshot(
            position_s=position_s,
            span_s=span_s,
            first_sample=first,
            samples=samples,
            estimates=estimates,
            observations=observations,
            truth=truth_at(estimates.time_s, labels, profile.match_s),
            reconstructions=self._reconstruct(observations),
            labels=labels and labels.between(start_s, position_s),
            diary=[mark for mark in source.diary if start_s <= mark[0] <= position_s],
            tally=Tally.empty(len(profile.states)),
            scored_from_s=0,
            marks=marks.bins.copy(),
            marks_s=marks.reach_s,
            silence=self._silence(recent, position_s),
            warming_up=False,
            finished=False,
            lag_s=position_s - estimates.time_s[-1] if len(estimates) else math.nan,
            device=device_title(self._device),
        )

    @torch.inference_mode()
    def _reconstruct(self, shown: Observations) -> Reconstructions:
        """Those that were made before are kept."""
        known = self._drawn
        known = known.between(shown.time_s[0], np.inf) if known and len(shown) else None
        if known and np.array_equal(known.time_s, shown.time_s[: len(known)]):
            shown = shown[len(known) :]
            if not len(shown):
                return known
        else:
            known = None
        by_state = self._model.cvae.reconstruct(Inputs.of(shown)).numpy()
        grid_s, observed = self._domain.to_signal(shown, shown.value)
        drawn = [self._domain.to_signal(shown, values)[1] for values in by_state.swapaxes(0, 1)]
        made = Reconstructions(shown.time_s, grid_s, observed, np.stack(drawn, 1))
        self._drawn = Reconstructions.join([known, made]) if known else made
        return self._drawn

    def _silence(self, recent: Recent, position_s: float) -> str:
        """Why the latest belief no longer holds, if it does not."""
        profile, quiet_s = self._profile, position_s - recent.latest_s
        if recent.condition or quiet_s <= profile.silence_s:
            return profile.conditions[recent.condition]
        at_least = "over " if quiet_s >= profile.warm_up_s else ""
        return f"No {profile.noun}s for {at_least}{min(quiet_s, profile.warm_up_s):.0f} s"

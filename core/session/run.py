"""A run: the tracks of one whole recording, with all that produced them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.tables import Conditions, Estimates
from beliefscope.core.io.events import Event
from beliefscope.core.io.journal import Entry
from beliefscope.core.io.source import SourceInfo, nowhere
from beliefscope.core.labels import Labels
from beliefscope.core.tracks import Table


@dataclass(frozen=True)
class Run:
    source: SourceInfo
    source_fingerprint: str
    model_fingerprint: str
    settings: FilterSettings
    tracks: Mapping[str, Table]  # by name; every run has "estimates"
    noise: dict[str, float] = field(default_factory=dict)  # added to the signal before filtering
    model_training: dict[str, Any] = field(default_factory=dict)  # its data and held-out scores
    front_end: dict[str, Any] = field(default_factory=dict)  # the model's settings for it
    chain: list[Any] = field(default_factory=list)  # log transitions and initial shares, as used
    reference_times: bool = False
    missing_s: float = 0.0  # the recording's gaps, in all
    caveat: str = ""  # what was wrong with using this model on this recording, if anything
    model_file: bytes = b""  # empty for a shipped model
    labels: Labels | None = None
    truth: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # (T,) a state, or -1
    position: np.ndarray = field(default_factory=lambda: nowhere(0))  # (T, [x, y, z, layer])
    diary: Sequence[tuple[float, str]] = ()
    events: tuple[Event, ...] = ()  # of a live capture
    captured: bool = False  # whether its file is the recording itself
    # A file that was handed over has journals of its own: their name, and their first entries.
    journal_name: str = ""
    journals: Mapping[str, Sequence[Entry]] = field(default_factory=dict)

    @property
    def estimates(self) -> Estimates:
        """A structure's are a `Motion`."""
        return cast(Estimates, self.tracks["estimates"])

    @property
    def conditions(self) -> Conditions:
        return cast(Conditions, self.tracks["conditions"])

    @property
    def states(self) -> tuple[str, ...]:
        return self.estimates.states

    @property
    def training(self) -> dict[str, Any]:
        return self.model_training

    def with_tracks(self, **tracks: Table) -> Self:
        return replace(self, tracks={**self.tracks, **tracks})

    def with_threshold(self, threshold: float) -> Self:
        if threshold == self.settings.threshold:
            return self
        run = self.with_tracks(estimates=replace(self.estimates, threshold=threshold))
        return replace(run, settings=replace(self.settings, threshold=threshold))

    def suits(self, settings: FilterSettings, noise: Mapping[str, float]) -> bool:
        """Whether analysing again with these would give the same beliefs."""
        own = self.settings
        same = replace(settings, threshold=own.threshold, device=own.device)
        if same.method == own.method and same.particles != own.particles:  # one may be the default
            same = replace(same, particles=same.particle_count)
            own = replace(own, particles=own.particle_count)
        return same == own and dict(noise) == self.noise

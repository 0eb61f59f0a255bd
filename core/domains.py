"""What a domain supplies to the pipeline, and the list of domains.

Nothing here imports torch, so that looking at a file does not wait for it.
"""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from .errors import BeliefscopeError

if TYPE_CHECKING:
    import numpy as np
    import torch

    from .filtering.tables import Observations
    from .models.model import Model
    from .models.plan import TrainingPlan
    from .progress import Progress
    from .streams.noise import NoiseKind
    from .streams.source import Source

DOMAINS = ("ecg",)  # each is a package here, whose module `domain` holds DOMAIN


class FrontEnd(Protocol):
    """Turns chunks of samples into observations, causally."""

    @property
    def latest_s(self) -> float:
        """When it last saw something to observe, passed on yet or not."""

    def feed(self, samples: np.ndarray) -> Observations: ...

    def finish(self) -> Observations: ...


class Domain(Protocol):
    name: str
    noun: str  # what one observation is called
    states: tuple[str, ...]
    titles: tuple[str, ...]  # the states in words
    suffixes: tuple[str, ...]  # of the files that a folder is searched for
    demos: Mapping[str, str]  # address -> title
    datasets: tuple[str, ...]
    noise_kinds: tuple[NoiseKind, ...]
    match_s: float  # an estimate and a label this close in time belong together
    latency_s: float  # the longest that an observation waits for its estimate
    silence_s: float  # this long without an observation, the last belief no longer holds
    span_s: float  # how much a screen shows at first
    warm_up_s: float  # how much signal the front end needs to adapt fully

    def claims(self, address: str) -> bool:
        """Whether this looks like one of the domain's inputs."""

    def open(self, address: str, channel: str | None) -> Source: ...

    def front_end(
        self,
        model: Model,
        rate_hz: float,
        start: int,
        device: torch.device,
        known_times: np.ndarray | None,
    ) -> FrontEnd: ...

    def to_signal(
        self, observations: Observations, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Times and signal values, to draw (T, D) `values` where the observations were taken."""

    def simulate(self, path: Path, seed: int, duration_s: float) -> Path: ...

    def train(
        self, sources: Sequence[Source], base: Model | None, plan: TrainingPlan, progress: Progress
    ) -> Model: ...

    def fetch(self, dataset: str, progress: Progress) -> Path: ...


def get_domain(name: str) -> Domain:
    if name not in DOMAINS:
        raise BeliefscopeError(f"There is no domain {name}. Choose from {', '.join(DOMAINS)}.")
    domain: Domain = importlib.import_module(f".{name}.domain", __package__).DOMAIN
    return domain


def all_domains() -> list[Domain]:
    return [get_domain(name) for name in DOMAINS]

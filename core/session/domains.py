"""What a domain supplies to the pipeline, and the list of domains.

Nothing here imports torch, so that looking at a file does not wait for it.
"""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from beliefscope.core.errors import BeliefscopeError

if TYPE_CHECKING:
    import numpy as np
    import torch

    from beliefscope.core.inference.models.model import Model
    from beliefscope.core.inference.tables import Conditions, Estimates, Observations
    from beliefscope.core.inference.train.plan import TrainingPlan
    from beliefscope.core.io.noise import NoiseKind
    from beliefscope.core.io.source import Hints, Source, SourceInfo
    from beliefscope.core.labels import Labels
    from beliefscope.core.progress import Progress

    from .alarms import AlarmDetector, EventLog

# Each domain's package, whose module `domain` holds DOMAIN. They are offered a file in this order.
DOMAINS = {"structure": "structures", "ecg": "ecg", "meltpool": "meltpool", "images": "images"}
DISCRETE = ("ecg", "meltpool", "images")  # those whose hidden state is one of a few


class FrontEnd(Protocol):
    """Turns chunks of samples into observations, causally."""

    @property
    def latest_s(self) -> float:
        """When it last saw something to observe, passed on yet or not."""

    @property
    def conditions(self) -> Conditions:
        """How the signal has been so far, whether or not there was anything to observe."""

    def feed(self, samples: np.ndarray) -> Observations: ...

    def skip(self, count: int) -> Observations:
        """This many samples are missing."""

    def finish(self) -> Observations: ...


class Limit(NamedTuple):
    """A threshold of an alarm."""

    name: str
    title: str
    unit: str
    default: float
    low: float
    high: float
    step: float


@dataclass(frozen=True)
class Profile:
    """The words and time scales of one model on one kind of stream."""

    noun: str  # what one observation is called
    states: tuple[str, ...]
    titles: tuple[str, ...]  # the states in words
    letters: tuple[str, ...]  # and as short as can be
    noise_kinds: tuple[NoiseKind, ...]
    match_s: float  # an estimate and a label this close in time belong together
    latency_s: float  # the longest that an observation waits for its estimate
    silence_s: float  # this long without an observation, the last belief no longer holds
    cell_s: float  # the longest stretch that one observation stands for
    span_s: float  # how much a screen shows at first
    raw_s: float  # the most of that for which the screen needs the samples themselves
    warm_up_s: float  # how much signal the front end needs to adapt fully
    pace: float = 1.0  # the share of real time at which an eye can follow it
    conditions: tuple[str, ...] = ("",)  # in words; the first is a signal as it should be
    limits: tuple[Limit, ...] = ()
    idle: str = ""  # what an idle flag means
    caveat: str = ""  # what is wrong with using this model here, if anything


class AnyDomain(Protocol):
    """All that it takes to have files and demos."""

    name: str
    title: str  # of its signal
    suffixes: tuple[str, ...]  # of its recordings' files
    demos: Mapping[str, str]  # address -> title
    review_from_s: float  # a recording this long opens in the domain's own tab; or infinity

    def claims(self, address: str) -> bool:
        """Whether this looks like one of the domain's inputs."""

    def is_recording(self, path: Path) -> bool:
        """Whether a file that was found in a folder, not named by the user, is one of them."""

    def open(self, address: str, hints: Hints) -> Source: ...

    def simulate(self, path: Path, seed: int, duration_s: float | None) -> Path: ...


class Domain(AnyDomain, Protocol):
    """One whose hidden state is discrete, and which so runs through the pipeline."""

    datasets: tuple[str, ...]
    logged: bool  # whether its views keep a log of the untouched signal's estimates
    details: np.dtype  # of the column of that name

    def adopt(self, capture: Source, hints: Hints) -> Source:
        """A live capture's samples, with the user's labels and choice of channels."""

    def alarm_detector(self, profile: Profile, log: EventLog) -> AlarmDetector: ...

    def profile(self, model: Model, info: SourceInfo) -> Profile: ...

    def labels(self, source: Source, model: Model) -> Labels | None:
        """The source's labels: one for each observation, in the model's states."""

    def front_end(
        self,
        model: Model,
        info: SourceInfo,
        start: int,
        device: torch.device,
        known_times: np.ndarray | None,
    ) -> FrontEnd: ...

    def with_hindsight(self, model: Model, estimates: Estimates) -> Estimates:
        """Revise a whole recording's likelihoods and flags, and in place its large `details`."""

    def terms_from(self, details: np.ndarray) -> dict[str, np.ndarray]:
        """The (T, K) terms of the evidence that follow from the details alone."""

    def to_signal(
        self, observations: Observations, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Put (T, D) `values` back in the signal's terms: when each was taken, and its value."""

    def train(
        self, sources: Sequence[Source], base: Path | None, plan: TrainingPlan, progress: Progress
    ) -> Model: ...

    def fetch(self, dataset: str, progress: Progress) -> Path: ...


def any_domain(name: str) -> AnyDomain:
    if name not in DOMAINS:
        raise BeliefscopeError(f"There is no domain {name}. Choose from {', '.join(DOMAINS)}.")
    domain: AnyDomain = importlib.import_module(f"beliefscope.core.{DOMAINS[name]}.domain").DOMAIN
    return domain


def get_domain(name: str) -> Domain:
    domain = any_domain(name)
    if name not in DISCRETE:
        raise BeliefscopeError(f"A {domain.title} has no discrete states, which this needs.")
    return cast(Domain, domain)


def all_domains() -> list[AnyDomain]:
    return [any_domain(name) for name in DOMAINS]

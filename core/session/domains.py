"""What a domain supplies to the pipeline, and the list of domains.

Nothing here imports torch, so that looking at a file does not wait for it.
"""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TextIO

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.paths import ASSETS

if TYPE_CHECKING:
    import numpy as np
    import torch

    from beliefscope.core.inference.models.file import Saveable
    from beliefscope.core.inference.models.model import Model
    from beliefscope.core.inference.settings import FilterSettings
    from beliefscope.core.inference.tables import Conditions, Estimates, Observations
    from beliefscope.core.inference.train.plan import TrainingPlan
    from beliefscope.core.io.journal import Entry
    from beliefscope.core.io.noise import NoiseKind
    from beliefscope.core.io.source import Hints, Source, SourceInfo
    from beliefscope.core.labels import Labels
    from beliefscope.core.progress import Progress
    from beliefscope.core.tracks import Table

    from .alarms import AlarmDetector, EventLog
    from .controls import Controls
    from .document import Document
    from .player.player import Player
    from .run import Run

# Each domain's package, whose module `domain` holds DOMAIN. They are offered a file in this order.
DOMAINS = {"structure": "structures", "ecg": "ecg", "meltpool": "meltpool", "images": "images"}


class FrontEnd(ABC):
    """Turns chunks of samples into observations, causally."""

    @property
    @abstractmethod
    def latest_s(self) -> float:
        """When it last saw something to observe, passed on yet or not."""

    @property
    @abstractmethod
    def conditions(self) -> Conditions:
        """How the signal has been so far, whether or not there was anything to observe."""

    @abstractmethod
    def feed(self, samples: np.ndarray) -> Observations: ...

    @abstractmethod
    def skip(self, count: int) -> Observations:
        """This many samples are missing."""

    @abstractmethod
    def finish(self) -> Observations: ...

    def take_tracks(self) -> dict[str, Table]:
        """The rows of its other tracks that it has made since it was last asked."""
        return {}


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


class ModelFacts(Protocol):
    """What a model and a run that it has made can both tell, the latter without torch."""

    @property
    def states(self) -> tuple[str, ...]: ...

    @property
    def front_end(self) -> dict[str, Any]: ...

    @property
    def training(self) -> dict[str, Any]: ...


class Domain(ABC):
    """A kind of recording: how it is opened, analysed, played and learnt from."""

    name: str
    title: str  # of its signal
    tracks: Mapping[str, type[Table]]  # that a run of it may hold
    demos: Mapping[str, str]  # address -> title
    suffixes: tuple[str, ...] = ()  # of its recordings' files
    datasets: tuple[str, ...] = ()  # that it can fetch
    training_options: tuple[str, ...] = ()  # which of model, method and study `train` heeds
    # What writes each `<stem>.<name>.csv`, by its name.
    other_tables: Mapping[str, Callable[[Run, TextIO], None]] = MappingProxyType({})
    labels_in_journal = False  # whether the user's edits are labels of the source

    @abstractmethod
    def claims(self, address: str) -> bool:
        """Whether this looks like one of the domain's inputs."""

    def is_recording(self, path: Path) -> bool:
        """Whether a file that was found in a folder, not named by the user, is one of them."""
        return path.suffix.lower() in self.suffixes

    @abstractmethod
    def open(self, address: str, hints: Hints) -> Source: ...

    def adopt(self, capture: Source, hints: Hints) -> Source:
        """The samples in a run file, with the user's labels and choice of channels."""
        return capture

    def restore_labels(self, source: Source, run: Run) -> None:  # noqa: B027
        """Give the source the labels that the run was made with."""

    def mark(
        self, info: SourceInfo, labels: Labels | None, entries: Sequence[Entry]
    ) -> Labels | None:
        """A source's labels with the user's edits, if it has `labels_in_journal`."""
        return labels

    def shipped_model(self, dataset: str = "") -> Path:
        return ASSETS / f"{dataset or self.name}.safetensors"

    @abstractmethod
    def load_model(self, path: Path | None, dataset: str = "") -> Saveable: ...

    @abstractmethod
    def analyse(self, source: Source, model: Any, settings: FilterSettings, **options: Any) -> Run:
        """The options are those of the library's `analyze`."""

    def derive(self, estimates: Estimates, position: np.ndarray) -> dict[str, Table]:
        """Tracks that follow from the estimates row by row, and so are never stored."""
        return {}

    @abstractmethod
    def write_table(self, run: Run, file: TextIO) -> None:
        """`<stem>.csv`"""

    @abstractmethod
    def summarise(self, run: Run, source: Source, model: Any) -> dict[str, Any]:
        """Its own columns of a batch's summary, with a `noun` for a row and `notes` to print."""

    @abstractmethod
    def player(self, document: Document, controls: Controls) -> Player: ...

    @abstractmethod
    def train(
        self, sources: Sequence[Source], base: Path | None, plan: TrainingPlan, progress: Progress
    ) -> Saveable: ...

    def simulate(self, path: Path, seed: int, duration_s: float | None) -> Path:
        raise BeliefscopeError(f"A {self.title} has no files. Open {' or '.join(self.demos)}.")

    def fetch(self, dataset: str, progress: Progress) -> Path:
        raise BeliefscopeError(f"There is no data set {dataset}.")


class StateDomain(Domain):
    """One whose hidden state is one of a few, and which so runs through the pipeline."""

    details: np.dtype  # of the column of that name
    logged = False  # whether its views keep a log of the untouched signal's estimates

    @abstractmethod
    def load_model(self, path: Path | None, dataset: str = "") -> Model: ...

    @abstractmethod
    def train(
        self, sources: Sequence[Source], base: Path | None, plan: TrainingPlan, progress: Progress
    ) -> Model: ...

    @abstractmethod
    def profile(self, model: ModelFacts, info: SourceInfo) -> Profile: ...

    @abstractmethod
    def front_end(
        self,
        model: Model,
        info: SourceInfo,
        start: int,
        device: torch.device,
        known_times: np.ndarray | None,
    ) -> FrontEnd: ...

    def alarm_detector(self, profile: Profile, log: EventLog) -> AlarmDetector:
        raise BeliefscopeError(f"A {self.title} stream cannot be captured. Open or analyse it.")

    def labels(self, source: Source, model: ModelFacts) -> Labels | None:
        """The source's labels: one for each observation, in the model's states."""
        return source.labels

    def with_hindsight(
        self, model: Model, estimates: Estimates, tracks: Mapping[str, Table]
    ) -> tuple[Estimates, Mapping[str, Table]]:
        """Revise a whole recording's likelihoods, flags and other tracks; `details` in place."""
        return estimates, tracks

    def condition_in(self, tracks: Mapping[str, Table]) -> int:
        """The signal's condition by the latest rows of the other tracks, where they tell of one."""
        return 0

    def is_still(self, tracks: Mapping[str, Table]) -> bool:
        """Whether those rows say that there is nothing to observe, whatever has been detected."""
        return False

    def terms_from(self, details: np.ndarray) -> dict[str, np.ndarray]:
        """The (T, K) terms of the evidence that follow from the details alone."""
        return {}

    def to_signal(
        self, observations: Observations, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Put (T, D) `values` back in the signal's terms: when each was taken, and its value."""
        return observations.time_s[:, None], values


def any_domain(name: str) -> Domain:
    if name not in DOMAINS:
        raise BeliefscopeError(f"There is no domain {name}. Choose from {', '.join(DOMAINS)}.")
    domain: Domain = importlib.import_module(f"beliefscope.core.{DOMAINS[name]}.domain").DOMAIN
    return domain


def get_domain(name: str) -> StateDomain:
    domain = any_domain(name)
    if not isinstance(domain, StateDomain):
        raise BeliefscopeError(f"A {domain.title} has no discrete states, which this needs.")
    return domain


def all_domains() -> list[Domain]:
    return [any_domain(name) for name in DOMAINS]

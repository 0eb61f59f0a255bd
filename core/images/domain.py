"""The image domain as the pipeline sees it. Each method imports only what it needs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Hints, Source, SourceInfo
from beliefscope.core.labels import Labels
from beliefscope.core.session.domains import Profile

from . import datasets
from .frontend import DETAILS, WINDOWS, Darkness, ImageFrontEnd
from .noise import NOISE_KINDS

if TYPE_CHECKING:
    import torch

    from beliefscope.core.inference.models.model import Model
    from beliefscope.core.inference.tables import Estimates, Observations
    from beliefscope.core.inference.train.plan import TrainingPlan
    from beliefscope.core.progress import Progress
    from beliefscope.core.session.alarms import AlarmDetector, EventLog
    from beliefscope.core.session.domains import Domain, FrontEnd

PICTURES_ON_SCREEN = 16
DEMOS = {f"demo:{name}": dataset.title for name, dataset in datasets.DATASETS.items()}


class Images:
    name, title = "images", "picture"
    suffixes: tuple[str, ...] = ()
    demos: Mapping[str, str] = MappingProxyType(DEMOS)
    datasets: tuple[str, ...] = tuple(datasets.DATASETS)
    logged = False
    details = DETAILS
    review_from_s = math.inf

    def claims(self, address: str) -> bool:
        return address in DEMOS

    def is_recording(self, path: Path) -> bool:
        return False

    def open(self, address: str, hints: Hints) -> Source:
        return datasets.stream(address.removeprefix("demo:"))

    def adopt(self, capture: Source, hints: Hints) -> Source:
        return capture

    def alarm_detector(self, profile: Profile, log: EventLog) -> AlarmDetector:
        raise BeliefscopeError("An image stream cannot be captured. Open or analyse it.")

    def profile(self, model: Model, info: SourceInfo) -> Profile:
        if info.dataset not in ("", trained := model.training["dataset"]):
            raise BeliefscopeError(f"This is a model for {trained}, not for {info.dataset}.")
        cell_s = 1 / info.rate_hz
        return Profile(
            noun="picture",
            states=model.states,
            titles=tuple(f"Digit {s}" if s.isdigit() else s.capitalize() for s in model.states),
            letters=tuple(state.replace("-", "")[:2].capitalize() for state in model.states),
            noise_kinds=NOISE_KINDS,
            match_s=0.4 * cell_s,
            latency_s=cell_s,
            silence_s=np.inf,
            cell_s=cell_s,
            span_s=PICTURES_ON_SCREEN * cell_s,
            raw_s=np.inf,
            warm_up_s=WINDOWS[-1] * cell_s,
            conditions=("", "No pictures"),
        )

    def labels(self, source: Source, model: Model) -> Labels | None:
        return source.labels

    def front_end(
        self,
        model: Model,
        info: SourceInfo,
        start: int,
        device: torch.device,
        known_times: np.ndarray | None,
    ) -> FrontEnd:
        darkness = Darkness(**{name: t.numpy() for name, t in model.front_end_weights.items()})
        return ImageFrontEnd(darkness, model.cvae.shape.values, info.rate_hz, start)

    def with_hindsight(self, model: Model, estimates: Estimates) -> Estimates:
        return estimates

    def terms_from(self, details: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def to_signal(
        self, observations: Observations, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return observations.time_s[:, None], values

    def simulate(self, path: Path, seed: int, duration_s: float | None) -> Path:
        raise BeliefscopeError(f"Image streams have no files. Open {' or '.join(DEMOS)}.")

    def train(
        self, sources: Sequence[Source], base: Path | None, plan: TrainingPlan, progress: Progress
    ) -> Model:
        """On the training split of the source's data set, and never on the stream itself."""
        from .training import train

        if len(sources) != 1:
            raise BeliefscopeError(f"Name the data set to train on: {' or '.join(DEMOS)}.")
        return train(sources[0].info.dataset, plan, progress)

    def fetch(self, dataset: str, progress: Progress) -> Path:
        return datasets.fetch(dataset, progress)


DOMAIN: Domain = Images()

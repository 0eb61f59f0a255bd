"""The image domain as the pipeline sees it. Each method imports only what it needs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Hints, Source, SourceInfo
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.pipeline_domain import PipelineDomain

from . import datasets
from .frontend import DETAILS, WINDOWS, Darkness, ImageFrontEnd
from .noise import NOISE_KINDS

if TYPE_CHECKING:
    import torch

    from beliefscope.core.inference.models.model import Model
    from beliefscope.core.inference.train.plan import TrainingPlan
    from beliefscope.core.progress import Progress
    from beliefscope.core.session.domains import FrontEnd, ModelFacts

PICTURES_ON_SCREEN = 16
DEMOS = {f"demo:{name}": dataset.title for name, dataset in datasets.DATASETS.items()}


class Images(PipelineDomain):
    name = "images"
    title = "picture"
    demos = MappingProxyType(DEMOS)
    datasets = tuple(datasets.DATASETS)
    details = DETAILS

    def claims(self, address: str) -> bool:
        return address in DEMOS

    def open(self, address: str, hints: Hints) -> Source:
        return datasets.stream(address.removeprefix("demo:"))

    def profile(self, model: ModelFacts, info: SourceInfo) -> Profile:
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


DOMAIN = Images()

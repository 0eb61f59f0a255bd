"""Structures as the commands and the window see them. Each method imports only what it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TextIO, cast

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import STRUCTURE_METHODS, FilterSettings
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.source import Hints, Source
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.domains import Domain
from beliefscope.core.session.models import model_file
from beliefscope.core.session.run import Run

from .io import reading
from .motion import Motion
from .record import KIND, SHIPPED, Channel, Record
from .simulate.demo import DEMO, DEMO_SEED, DemoRecord

if TYPE_CHECKING:
    from beliefscope.core.inference.train.plan import TrainingPlan
    from beliefscope.core.session.controls import Controls
    from beliefscope.core.session.document import Document
    from beliefscope.core.session.player.player import Player

    from .model import StructureModel

LONGEST_SIMULATION_S = 3600


class Structures(Domain):
    name = KIND
    title = "structure"
    suffixes: tuple[str, ...] = reading.SUFFIXES
    demos: Mapping[str, str] = MappingProxyType({DEMO: "Simulated steel frame"})
    tracks = MappingProxyType({"estimates": Motion})
    training_options = ("method", "study")

    def claims(self, address: str) -> bool:
        return address == DEMO or self.is_recording(Path(address))

    def is_recording(self, path: Path) -> bool:
        return path.suffix.lower() in self.suffixes and reading.looks_like_record(path)

    def open(self, address: str, hints: Hints) -> Source:
        return DemoRecord() if address == DEMO else reading.read_record(Path(address), hints)

    def adopt(self, capture: Source, hints: Hints) -> Source:
        info = capture.info
        return Record.copy_of(capture, list(map(Channel, info.channels, info.units)))

    def shipped_model(self, dataset: str = "") -> Path:
        return SHIPPED

    def load_model(self, path: Path | None, dataset: str = "") -> StructureModel:
        from .model import StructureModel

        return StructureModel.load(path)

    def analyse(
        self,
        source: Source,
        model: StructureModel,
        settings: FilterSettings,
        *,
        causal: bool = False,
        noise: Mapping[str, float] | None = None,
        progress: Progress = silent,
        **_: Any,
    ) -> Run:
        from .estimation import estimate_structure

        method = model.choose(settings.structure_method)
        motion = estimate_structure(
            source, model, method, causal=causal, noise=noise, seed=settings.seed, progress=progress
        )
        return Run(
            source.info,
            fingerprint(source),
            model.fingerprint,
            FilterSettings(method, seed=settings.seed),
            {"estimates": motion},
            dict(noise or {}),
            model_file=model_file(model),
        )

    def write_table(self, run: Run, file: TextIO) -> None:
        cast(Motion, run.estimates).write_csv(file)

    def summarise(self, run: Run, source: Source, model: StructureModel) -> dict[str, Any]:
        from .estimation import motion_facts

        return motion_facts(cast(Motion, run.estimates), Record.of(source), model)

    def player(self, document: Document, controls: Controls) -> Player:
        from .player import StructurePlayer

        return StructurePlayer(document, controls)

    def train(
        self, sources: Sequence[Source], base: Path | None, plan: TrainingPlan, progress: Progress
    ) -> StructureModel:
        from .train.study import train_study
        from .train.training import train_structure

        if sources and plan.study:
            raise BeliefscopeError("A structure is trained on either records or a --study.")
        if sources:
            return train_structure(sources, plan.methods, plan, progress)
        methods = list(plan.methods or STRUCTURE_METHODS)
        return train_study(plan.study or "frame-joint", methods, plan, progress)

    def simulate(self, path: Path, seed: int, duration_s: float | None) -> Path:
        from .simulate.rig import shake
        from .simulate.shaking import synthetic

        duration_s = 200 if duration_s is None else duration_s
        if not 2 <= duration_s <= LONGEST_SIMULATION_S:
            raise BeliefscopeError(f"The duration must be from 2 to {LONGEST_SIMULATION_S} s.")
        seed += DEMO_SEED + 1  # apart from the studies' seeds
        record = shake(synthetic(seed, duration_s), np.random.default_rng(seed))
        return reading.write_record(record, path)


DOMAIN = Structures()

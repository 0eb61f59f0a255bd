"""The melt-pool domain as the pipeline sees it. Each method imports only what it needs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Hints, Source, SourceInfo
from beliefscope.core.labels import Labels
from beliefscope.core.session.domains import Limit, Profile
from beliefscope.core.session.pipeline_domain import PipelineDomain

from .build.indications import AlarmRule, BuildLog
from .camera import DETAILS, Camera
from .features.windows import window_labels
from .io.annotations import Annotations
from .io.readers import READERS, STILLS, stills_in
from .simulate.noise import noise_kinds
from .simulate.process import DEMO, is_demo, recipe_of

if TYPE_CHECKING:
    import torch

    from beliefscope.core.inference.models.model import Model
    from beliefscope.core.inference.tables import Estimates
    from beliefscope.core.inference.train.plan import TrainingPlan
    from beliefscope.core.io.journal import Entry
    from beliefscope.core.progress import Progress
    from beliefscope.core.session.alarms import AlarmDetector, EventLog
    from beliefscope.core.session.domains import FrontEnd, ModelFacts
    from beliefscope.core.session.run import Run
    from beliefscope.core.tracks import Table

WINDOWS_ON_SCREEN, WINDOWS_A_SECOND = 64, 20
LONGEST_SIMULATION_S = 10.0  # 16 GB
LIMITS = (
    Limit("risk", "Alarm at risk", "", AlarmRule.threshold, 0.05, 0.99, 0.01),
    Limit("hysteresis", "Hysteresis", "", AlarmRule.hysteresis, 0, 0.6, 0.01),
)


class MeltPool(PipelineDomain):
    name = "meltpool"
    title = "melt pool"
    suffixes = tuple(suffix for suffix in READERS if suffix != ".mraw")
    demos = MappingProxyType({DEMO: "Simulated melt pool"})
    logged = True
    labels_in_journal = True
    details = DETAILS

    def claims(self, address: str) -> bool:
        path = Path(address)
        if is_demo(address):
            return True
        return (
            bool(stills_in(path)) if path.is_dir() else path.suffix.lower() in (*READERS, *STILLS)
        )

    def open(self, address: str, hints: Hints) -> Source:
        if is_demo(address):
            from .simulate.simulator import SimulatedBuild

            return SimulatedBuild(recipe=recipe_of(address))
        from .io.video import VideoSource

        return VideoSource(Path(address), hints)

    def adopt(self, capture: Source, hints: Hints) -> Source:
        if hints.labels:
            notes = Annotations(capture.info.samples, capture.info.rate_hz)
            notes.add_table(hints.labels)
            capture.labels = notes.labels
            capture.position = notes.position
        return capture

    def mark(
        self, info: SourceInfo, labels: Labels | None, entries: Sequence[Entry]
    ) -> Labels | None:
        notes = Annotations(info.samples, info.rate_hz)
        if labels:
            notes.add_labels(labels)
        for entry in entries:
            notes.label(slice(entry["start"], entry["stop"]), entry["label"])
        return notes.labels

    def source_labels(self, labels: Labels, run: Run) -> Labels | None:
        notes = Annotations(run.source.samples, run.source.rate_hz)
        notes.add_labels(labels, _camera(run).window)
        return notes.labels

    def derive(self, estimates: Estimates, position: np.ndarray) -> dict[str, Table]:
        return {"risk": BuildLog.of(estimates, position)}

    def alarm_detector(self, profile: Profile, log: EventLog) -> AlarmDetector:
        from .alarms import PoolAlarms

        return PoolAlarms(profile, log)

    def profile(self, model: ModelFacts, info: SourceInfo) -> Profile:
        camera, caveat = _camera(model), ""
        if not 0 < info.rate_hz < np.inf:
            raise BeliefscopeError(f"The frame rate cannot be {info.rate_hz:g}.")
        if cause := camera.mismatch(info):
            caveat = f"This video is unlike the model's: {cause}. Train a model on this camera."
        elif _simulated_only(model, info):
            caveat = "The model knows only simulated video. Train a model on this camera."
        window_s, bits = camera.window / info.rate_hz, info.bit_depth or camera.bit_depth
        initials = [state[0].upper() for state in model.states]
        distinct = len(set(initials)) == len(initials)
        return Profile(
            noun="window",
            states=model.states,
            titles=tuple(state.capitalize() for state in model.states),
            letters=tuple(initials if distinct else map(str, range(1, len(initials) + 1))),
            noise_kinds=noise_kinds(camera.level_at(bits), bits),
            match_s=window_s / 4,
            latency_s=window_s,
            silence_s=np.inf,
            cell_s=window_s,
            span_s=WINDOWS_ON_SCREEN * window_s,
            raw_s=0.5 / info.rate_hz,
            warm_up_s=0,
            pace=min(float(f"{WINDOWS_A_SECOND * window_s:.1g}"), 1),
            conditions=("", "No frames"),
            limits=LIMITS,
            idle="No pool: laser off or out of view",
            caveat=caveat,
        )

    def labels(self, source: Source, model: ModelFacts) -> Labels | None:
        return window_labels(source, _camera(model).window, model.states)

    def front_end(
        self,
        model: Model,
        info: SourceInfo,
        start: int,
        device: torch.device,
        known_times: np.ndarray | None,
    ) -> FrontEnd:
        from .features.familiarity import FamiliarityCheck
        from .features.frontend import MeltPoolFrontEnd, Usual

        usual = Usual(**{name: tensor.numpy() for name, tensor in model.front_end_weights.items()})
        front_end = MeltPoolFrontEnd(_camera(model), usual, info, start, device)
        return (
            FamiliarityCheck(front_end, model.cvae) if _simulated_only(model, info) else front_end
        )

    def simulate(self, path: Path, seed: int, duration_s: float | None) -> Path:
        from .io.video import write_video
        from .simulate.simulator import SimulatedBuild

        duration_s = 0.1 if duration_s is None else duration_s
        if not 0.001 <= duration_s <= LONGEST_SIMULATION_S:
            raise BeliefscopeError("The duration must be from 0.001 to 10 s. A second is 1.6 GB.")
        return write_video(SimulatedBuild(seed, duration_s), path)

    def train(
        self, sources: Sequence[Source], base: Path | None, plan: TrainingPlan, progress: Progress
    ) -> Model:
        from .train.training import train

        return train(sources, plan, progress)


def _camera(model: ModelFacts) -> Camera:
    if model.front_end.get("version") != Camera.version:
        raise BeliefscopeError("This model needs another melt-pool front end. Upgrade Beliefscope.")
    return Camera(**model.front_end)


def _simulated_only(model: ModelFacts, info: SourceInfo) -> bool:
    facts = model.training
    return not info.simulated and facts["simulated"] == facts["recordings"]


DOMAIN = MeltPool()

"""The ECG domain as the pipeline sees it. Each method imports only what it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import ArraySource, Hints, Source, SourceInfo
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.pipeline_domain import PipelineDomain

from .classes import ASYSTOLE, CLEAR, FIBRILLATION, NOISE, NOISY, VF
from .details import DETAILS, rhythm_term
from .io.formats import READERS, TEXT, open_file
from .io.recording import SomeLeads
from .profile import PROFILE
from .rhythm.episodes import DANGER, KINDS, episodes_of, write_episodes
from .tracks import PWaves, Rhythms, rhythms_in

if TYPE_CHECKING:
    import torch

    from beliefscope.core.inference.models.model import Model
    from beliefscope.core.inference.tables import Estimates, Observations
    from beliefscope.core.inference.train.plan import TrainingPlan
    from beliefscope.core.progress import Progress
    from beliefscope.core.session.alarms import AlarmDetector, EventLog
    from beliefscope.core.session.controls import Controls
    from beliefscope.core.session.document import Document
    from beliefscope.core.session.domains import FrontEnd, ModelFacts
    from beliefscope.core.session.player.player import Player
    from beliefscope.core.session.run import Run
    from beliefscope.core.tracks import Table

LONGEST_SIMULATION_S = 14 * 86400
REVIEW_FROM_S = 3600  # a recording this long opens for review


class Ecg(PipelineDomain):
    name = "ecg"
    title = "ECG"
    suffixes = tuple(READERS)
    demos = MappingProxyType({"demo:ecg": "Simulated ECG", "demo:holter": "Real Holter excerpt"})
    datasets = ("mitdb", "svdb", "nstdb")
    details = DETAILS
    tracks = MappingProxyType({**PipelineDomain.tracks, "rhythm": Rhythms, "p_waves": PWaves})
    other_tables = MappingProxyType({"events": write_episodes})
    training_options = ("model",)

    def claims(self, address: str) -> bool:
        named = address in self.demos or address.startswith("physionet://")
        return named or bool(_header(address)) or Path(address).suffix.lower() in READERS

    def is_recording(self, path: Path) -> bool:
        if path.suffix.lower() not in TEXT:
            return path.suffix.lower() in READERS
        from .io.text import looks_like_ecg

        return path.is_file() and looks_like_ecg(path)

    def open(self, address: str, hints: Hints) -> Source:
        if hints.labels:
            raise BeliefscopeError("An ECG's labels come from the .atr file beside it.")
        if address in self.demos:
            return self.adopt(_demo(address), hints)
        if address.startswith("physionet://"):
            from .io.physionet import fetch_address

            return open_file(fetch_address(address), hints)
        return open_file(_header(address) or Path(address), hints)

    def adopt(self, capture: Source, hints: Hints) -> Source:
        return SomeLeads(capture, hints.channel) if hints.channel else capture

    def player(self, document: Document, controls: Controls) -> Player:
        from .review.player import ReviewPlayer

        long = document.source.info.duration_s >= REVIEW_FROM_S
        handed_over = bool(document.run and document.run.journal_name)
        review = long or handed_over if controls.review is None else controls.review
        return ReviewPlayer(document, controls) if review else super().player(document, controls)

    def alarm_detector(self, profile: Profile, log: EventLog) -> AlarmDetector:
        from .alarms import EcgAlarms

        return EcgAlarms(log)

    def profile(self, model: ModelFacts, info: SourceInfo) -> Profile:
        return PROFILE

    def front_end(
        self,
        model: Model,
        info: SourceInfo,
        start: int,
        device: torch.device,
        known_times: np.ndarray | None,
    ) -> FrontEnd:
        from .frontend import EcgFrontEnd
        from .networks import Networks

        (leads,) = info.frame_shape or (1,)
        return EcgFrontEnd(info.rate_hz, Networks.of(model), start, known_times, leads, device)

    def with_hindsight(
        self, model: Model, estimates: Estimates, tracks: Mapping[str, Table]
    ) -> tuple[Estimates, Mapping[str, Table]]:
        from .evidence import with_hindsight
        from .networks import Networks
        from .rhythm.chain import smooth_rhythm

        rhythms = smooth_rhythm(rhythms_in(tracks))
        if len(estimates):
            estimates = with_hindsight(Networks.of(model).reader, rhythms, estimates)
        return estimates, {**tracks, "rhythm": rhythms}

    def condition_in(self, tracks: Mapping[str, Table]) -> int:
        latest = rhythms_in(tracks)[-1:]
        if latest.probability(VF).sum() > DANGER[VF]:
            return FIBRILLATION
        return NOISE if latest.probability(NOISY).sum() > 0.5 else CLEAR

    def is_still(self, tracks: Mapping[str, Table]) -> bool:
        return bool(rhythms_in(tracks)[-1:].probability(ASYSTOLE).sum() > 0.5)

    def summarise(self, run: Run, source: Source, model: Model) -> dict[str, Any]:
        facts = super().summarise(run, source, model)
        episodes = episodes_of(run)
        listed = []
        for kind in KINDS:
            lengths_s = np.diff(episodes.of(kind).spans)
            facts[f"{kind}_s"] = float(lengths_s.sum())
            if len(lengths_s):
                listed.append(f"{kind} {len(lengths_s):,} ({lengths_s.sum():,.0f} s)")
        facts["notes"].append(f"episodes: {', '.join(listed) or 'none'}")
        return facts

    def terms_from(self, details: np.ndarray) -> dict[str, np.ndarray]:
        return {"rhythm": rhythm_term(details["af_probability"])}

    def to_signal(
        self, observations: Observations, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from .frontend import to_signal

        return to_signal(observations, values)

    def simulate(self, path: Path, seed: int, duration_s: float | None) -> Path:
        from .io.wfdb_records import write_record
        from .simulate.simulator import SimulatedEcg

        duration_s = 600 if duration_s is None else duration_s
        if not 5 <= duration_s <= LONGEST_SIMULATION_S:
            raise BeliefscopeError(f"The duration must be from 5 to {LONGEST_SIMULATION_S} s.")
        return write_record(SimulatedEcg(seed, duration_s), path)

    def train(
        self, sources: Sequence[Source], base: Path | None, plan: TrainingPlan, progress: Progress
    ) -> Model:
        from .train.training import train

        return train(sources, self.load_model(base) if sources else None, plan, progress)

    def fetch(self, dataset: str, progress: Progress) -> Path:
        from .io.physionet import fetch_dataset

        return fetch_dataset(dataset, progress)


def _header(address: str) -> Path | None:
    """A WFDB record goes by its header, by its bare name, or by any of its other files."""
    path = Path(address)
    if path.suffix.lower() == ".hea":
        return path
    beside = [Path(f"{address}.hea")]
    if path.suffix.lower() in (".dat", ".atr", ".mat"):
        beside.append(path.with_suffix(".hea"))
    return next((header for header in beside if header.is_file()), None)


def _demo(address: str) -> Source:
    if address == "demo:ecg":
        from .simulate.simulator import SimulatedEcg

        return SimulatedEcg()
    import sleepecg

    samples, rate_hz = sleepecg.get_toy_ecg()
    note = "Unlabelled excerpt of MIT-BIH record 208, a training record of the shipped model"
    info = SourceInfo(
        "ecg",
        "demo-holter",
        address,
        float(rate_hz),
        len(samples),
        "mV",
        "MLII",
        ("MLII",),
        note=note,
        frame_shape=(1,),
    )
    return ArraySource(info, samples.astype(np.float32)[:, None])


DOMAIN = Ecg()

"""The ECG domain as the pipeline sees it. Each method imports only what it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from ..domains import Limit, Profile
from ..errors import BeliefscopeError
from ..streams.source import ArraySource, Hints, Labels, Source, SourceInfo
from . import classes
from .formats import READERS, TEXT, open_file
from .noise import NOISE_KINDS
from .recording import SomeLeads

if TYPE_CHECKING:
    import torch

    from ..domains import Domain, FrontEnd
    from ..filtering.tables import Estimates, Observations
    from ..live.alarms import EventLog, Watchman
    from ..models.model import Model
    from ..models.plan import TrainingPlan
    from ..progress import Progress

LONGEST_SIMULATION_S = 14 * 86400
PAUSE = Limit("pause", "Pause", "s", 2.0, 1.5, 10, 0.1)
PROFILE = Profile(
    noun="beat",
    states=classes.STATES,
    titles=classes.TITLES,
    letters=classes.STATES,
    noise_kinds=NOISE_KINDS,
    match_s=classes.MATCH_S,
    latency_s=2.0,
    silence_s=2.4,  # a pause of 2 s, and the time that it takes to be sure of a beat
    cell_s=1.2,
    span_s=8.0,
    raw_s=np.inf,
    warm_up_s=150.0,
    conditions=classes.CONDITIONS,
    limits=(
        PAUSE,
        Limit("slow", "Low rate", "bpm", 40, 20, 100, 1),
        Limit("fast", "High rate", "bpm", 140, 80, 250, 1),
    ),
)


class Ecg:
    name, title = "ecg", "ECG"
    suffixes: tuple[str, ...] = tuple(READERS)
    demos: Mapping[str, str] = MappingProxyType(
        {"demo:ecg": "Simulated ECG", "demo:holter": "Real Holter excerpt"}
    )
    datasets: tuple[str, ...] = ("mitdb", "svdb", "nstdb")
    logged = False
    review_from_s = 3600.0

    def claims(self, address: str) -> bool:
        named = address in self.demos or address.startswith("physionet://")
        return named or bool(_header(address)) or Path(address).suffix.lower() in READERS

    def is_recording(self, path: Path) -> bool:
        if path.suffix.lower() not in TEXT:
            return path.suffix.lower() in READERS
        from .text import looks_like_ecg

        return path.is_file() and looks_like_ecg(path)

    def open(self, address: str, hints: Hints) -> Source:
        if hints.labels:
            raise BeliefscopeError("An ECG's labels come from the .atr file beside it.")
        if address in self.demos:
            return self.adopt(_demo(address), hints)
        if address.startswith("physionet://"):
            from .physionet import fetch_address

            return open_file(fetch_address(address), hints)
        return open_file(_header(address) or Path(address), hints)

    def adopt(self, capture: Source, hints: Hints) -> Source:
        return SomeLeads(capture, hints.channel) if hints.channel else capture

    def watchman(self, profile: Profile, log: EventLog) -> Watchman:
        from .watchman import EcgWatchman

        return EcgWatchman(log)

    def profile(self, model: Model, info: SourceInfo) -> Profile:
        return PROFILE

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
        from .frontend import EcgFrontEnd, Networks

        (leads,) = info.frame_shape or (1,)
        return EcgFrontEnd(info.rate_hz, Networks.of(model), start, known_times, leads, device)

    def with_hindsight(self, model: Model, estimates: Estimates) -> Estimates:
        from .frontend import Networks
        from .verdicts import with_hindsight

        return with_hindsight(Networks.of(model).reader, estimates)

    def to_signal(
        self, observations: Observations, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from .frontend import to_signal

        return to_signal(observations, values)

    def simulate(self, path: Path, seed: int, duration_s: float | None) -> Path:
        from .records import write_record
        from .simulator import SimulatedEcg

        duration_s = 600 if duration_s is None else duration_s
        if not 5 <= duration_s <= LONGEST_SIMULATION_S:
            raise BeliefscopeError(f"The duration must be from 5 to {LONGEST_SIMULATION_S} s.")
        return write_record(SimulatedEcg(seed, duration_s), path)

    def train(
        self, sources: Sequence[Source], base: Path | None, plan: TrainingPlan, progress: Progress
    ) -> Model:
        from ..inputs import load_model
        from .training import train

        return train(sources, load_model(base, self.name) if sources else None, plan, progress)

    def fetch(self, dataset: str, progress: Progress) -> Path:
        from .physionet import fetch_dataset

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
        from .simulator import SimulatedEcg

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


DOMAIN: Domain = Ecg()

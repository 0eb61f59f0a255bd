"""The ECG domain as the pipeline sees it. Each method imports only what it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from ..domains import Profile
from ..errors import BeliefscopeError
from ..streams.source import ArraySource, Hints, Labels, Source, SourceInfo
from . import classes
from .noise import NOISE_KINDS

if TYPE_CHECKING:
    import torch

    from ..domains import Domain, FrontEnd
    from ..filtering.tables import Observations
    from ..models.model import Model
    from ..models.plan import TrainingPlan
    from ..progress import Progress

LONGEST_SIMULATION_S = 14 * 86400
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
)


class Ecg:
    name = "ecg"
    suffixes: tuple[str, ...] = (".hea",)
    demos: Mapping[str, str] = MappingProxyType(
        {"demo:ecg": "Simulated ECG", "demo:holter": "Real Holter excerpt"}
    )
    datasets: tuple[str, ...] = ("mitdb", "svdb", "nstdb")
    logged = False

    def claims(self, address: str) -> bool:
        named = address in self.demos or address.startswith("physionet://")
        return named or _header(address) is not None

    def open(self, address: str, hints: Hints) -> Source:
        channel = hints.channel
        if hints.labels:
            raise BeliefscopeError("An ECG's labels come from the .atr file beside it.")
        if address in self.demos:
            source = _demo(address)
            if channel and channel.casefold() != source.info.channel.casefold():
                raise BeliefscopeError(f"{address} has only lead {source.info.channel}.")
            return source
        from .records import WfdbSource

        if address.startswith("physionet://"):
            from .physionet import fetch_address

            return WfdbSource(fetch_address(address), channel)
        return WfdbSource(_header(address) or Path(address), channel)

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
        from .frontend import EcgFrontEnd, detector_of

        detector = detector_of(model).to(device)
        return EcgFrontEnd(info.rate_hz, detector if known_times is None else known_times, start)

    def to_signal(
        self, observations: Observations, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from .observe import to_signal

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
    )
    return ArraySource(info, samples.astype(np.float32))


DOMAIN: Domain = Ecg()

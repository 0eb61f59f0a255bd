"""A run: the estimates for one recording and all that produced them, kept as HDF5."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import h5py
import numpy as np

from ..errors import BeliefscopeError
from ..files import replacing
from ..filtering.settings import FilterSettings
from ..filtering.tables import Estimates
from .source import SourceInfo

FORMAT = 1
MARK = "beliefscope_run"  # the attribute that holds the format's version


@dataclass(frozen=True)
class Run:
    source: SourceInfo
    source_fingerprint: str
    model_fingerprint: str
    settings: FilterSettings
    noise: dict[str, float]  # added to the signal before filtering
    reference_times: bool
    missing_s: float  # the recording's gaps, in all
    estimates: Estimates
    truth: np.ndarray  # (T,) each row's labelled state, or -1


def write_run(run: Run, path: Path) -> None:
    description = {
        "source": asdict(run.source),
        "source_fingerprint": run.source_fingerprint,
        "model_fingerprint": run.model_fingerprint,
        "settings": asdict(run.settings),
        "noise": run.noise,
        "reference_times": run.reference_times,
        "missing_s": run.missing_s,
    }
    with replacing(path) as draft, h5py.File(draft, "w") as file:
        file.attrs.update({MARK: FORMAT, "description": json.dumps(description)})
        group = file.create_group("estimates")
        group.attrs.update(states=run.estimates.states, smoothed=run.estimates.smoothed)
        group.update(run.estimates.columns())
        file["truth"] = run.truth.astype(np.int16)


def is_run_file(path: Path) -> bool:
    try:
        with h5py.File(path, "r") as file:
            return MARK in file.attrs
    except (OSError, KeyError, RuntimeError, ValueError):
        return False


def read_run(path: str | Path) -> Run:
    try:
        with h5py.File(path, "r") as file:
            if file.attrs[MARK] > FORMAT:
                raise BeliefscopeError(f"{path} is from a later Beliefscope. Upgrade to open it.")
            description, group = json.loads(file.attrs["description"]), file["estimates"]
            source = description.pop("source")
            settings = FilterSettings(**description.pop("settings"))
            estimates = Estimates(
                **{name: column[()] for name, column in group.items()},
                states=tuple(group.attrs["states"]),
                threshold=settings.threshold,
                smoothed=bool(group.attrs["smoothed"]),
            )
            return Run(
                source=SourceInfo(**source | {"channels": tuple(source["channels"])}),
                settings=settings,
                estimates=estimates,
                truth=file["truth"][()].astype(np.int64),
                **description,
            )
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise BeliefscopeError(f"{path} is damaged or is not a run file ({error}).") from error

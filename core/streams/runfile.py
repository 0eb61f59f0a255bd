"""A run: the estimates for one recording and all that produced them, kept as HDF5."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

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
    model_training: dict[str, Any]  # what it was trained on, and its held-out scores
    front_end: dict[str, Any]  # its front end's settings
    settings: FilterSettings
    noise: dict[str, float]  # added to the signal before filtering
    reference_times: bool
    missing_s: float  # the recording's gaps, in all
    caveat: str  # what was wrong with using this model on this recording, if anything
    position: np.ndarray  # (T, [x, y, z in mm, layer]), NaN where it is not known
    estimates: Estimates
    truth: np.ndarray  # (T,) each row's labelled state, or -1


def write_run(run: Run, path: Path) -> None:
    description = {
        "source": asdict(run.source),
        "source_fingerprint": run.source_fingerprint,
        "model_fingerprint": run.model_fingerprint,
        "model_training": run.model_training,
        "front_end": run.front_end,
        "settings": asdict(run.settings),
        "noise": run.noise,
        "reference_times": run.reference_times,
        "missing_s": run.missing_s,
        "caveat": run.caveat,
    }
    with replacing(path) as draft, h5py.File(draft, "w") as file:
        file.attrs.update({MARK: FORMAT, "description": json.dumps(description)})
        group = file.create_group("estimates")
        group.attrs.update(states=run.estimates.states, smoothed=run.estimates.smoothed)
        group.update(run.estimates.columns())
        file["truth"] = run.truth.astype(np.int16)
        file.create_dataset("position", data=run.position, compression="gzip", compression_opts=1)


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
            source |= {name: tuple(source[name]) for name in ("channels", "frame_shape")}
            settings = FilterSettings(**description.pop("settings"))
            estimates = Estimates(
                **{name: column[()] for name, column in group.items()},
                states=tuple(group.attrs["states"]),
                threshold=settings.threshold,
                smoothed=bool(group.attrs["smoothed"]),
            )
            return Run(
                source=SourceInfo(**source),
                settings=settings,
                estimates=estimates,
                position=file["position"][()],
                truth=file["truth"][()].astype(np.int64),
                **description,
            )
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise BeliefscopeError(f"{path} is damaged or is not a run file ({error}).") from error

"""A run: the estimates for one recording and all that produced them, kept as HDF5.

A live capture's run file also has the group `capture`. Its tables grow while it is recorded, and
only the rows that `capture/committed` counts are read, so a crash cannot show half-written ones.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.tables import Conditions, Estimates

from .events import Event
from .source import SourceInfo, nowhere

FORMAT = 1
MARK = "beliefscope_run"  # the attribute that holds the format's version
NOTE = "note"  # and the one in which a batch keeps what it needs to resume
COUNTS = ("length", "estimates", "conditions", "events", "gaps", "files")  # in `committed`
EVENT = np.dtype([("time_s", "<f8"), ("stop_s", "<f8"), ("kind", "S16"), ("text", "S240")])
TABLES = ("position", "estimates", "truth", "conditions", "events", "captured")  # of Run
DAMAGE = (OSError, LookupError, RuntimeError, TypeError, ValueError, AttributeError)
BEST_COMPRESSION = 1100  # gzip's is 1032 to 1


@dataclass(frozen=True)
class Run:
    source: SourceInfo
    source_fingerprint: str
    model_fingerprint: str
    model_training: dict[str, Any]  # what it was trained on, and its held-out scores
    front_end: dict[str, Any]  # its front end's settings
    chain: list[Any]  # its log transition matrix and log initial shares, at the prior weight used
    settings: FilterSettings
    noise: dict[str, float]  # added to the signal before filtering
    reference_times: bool
    missing_s: float  # the recording's gaps, in all
    caveat: str  # what was wrong with using this model on this recording, if anything
    position: np.ndarray  # (T, [x, y, z in mm, layer]), NaN where it is not known
    estimates: Estimates
    truth: np.ndarray  # (T,) each row's labelled state, or -1
    conditions: Conditions
    events: tuple[Event, ...] = ()
    captured: bool = False  # whether its file is the recording itself


class Head(NamedTuple):
    """What any run file says of itself."""

    source: SourceInfo
    source_fingerprint: str
    captured: bool
    facts: dict[str, Any]  # the rest
    note: dict[str, Any]


def write_head(file: h5py.File, run: Run) -> None:
    """All but the tables."""
    described = {name: value for name, value in vars(run).items() if name not in TABLES}
    described |= {"source": asdict(run.source), "settings": asdict(run.settings)}
    file.attrs.update({MARK: FORMAT, "description": json.dumps(described)})
    file.create_group("conditions")
    group = file.create_group("estimates")
    group.attrs.update(states=run.estimates.states, smoothed=run.estimates.smoothed)


def write_run(file: h5py.File, run: Run) -> None:
    write_head(file, run)
    file["estimates"].update(run.estimates.columns())
    file["conditions"].update(run.conditions.columns())
    file["truth"] = run.truth.astype(np.int16)
    file.create_dataset("position", data=run.position, compression="gzip", compression_opts=1)


def is_run_file(path: Path) -> bool:
    try:
        with h5py.File(path, "r", swmr=True) as file:
            return MARK in file.attrs
    except DAMAGE:
        return False


def read_head(path: str | Path) -> Head | None:
    """None unless it is a run file."""
    if not is_run_file(Path(path)):
        return None
    with opened(path) as file:
        facts = describe(file)
        source, known = facts.pop("source"), facts.pop("source_fingerprint")
        rows = committed(file).get("estimates", len(file["estimates/time_s"]))
        facts |= {"estimates": rows, "smoothed": bool(file["estimates"].attrs["smoothed"])}
        return Head(
            source,
            known,
            "capture" in file,
            facts | {"events": read_events(file)},
            json.loads(file.attrs.get(NOTE, "{}")),
        )


@contextmanager
def opened(path: str | Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", swmr=True) as file:
            check_sizes(file)
            yield file
    except DAMAGE as error:
        raise BeliefscopeError(f"{path} is damaged or is not a run file ({error}).") from error


def check_sizes(file: h5py.File) -> None:
    """Refuse a table that claims more than the file could hold, before any memory goes to it."""
    most = BEST_COMPRESSION * Path(file.filename).stat().st_size

    def check(name: str, node: h5py.HLObject) -> None:
        if isinstance(node, h5py.Dataset) and node.size * node.dtype.itemsize > most:
            raise ValueError(f"{name} claims {node.size:,} values")

    file.visititems(check)


def read_run(path: str | Path) -> Run:
    with opened(path) as file:
        counts, description = committed(file), describe(file)
        if "settings" not in description:
            raise BeliefscopeError(f"{path} holds a structure's motion, which has no states.")

        def table(name: str) -> dict[str, np.ndarray]:
            return {key: column[: counts.get(name)] for key, column in file[name].items()}

        columns = table("estimates")
        if "evidence" not in columns:
            from beliefscope.core.session.format1 import named_columns

            columns = named_columns(description["source"].kind, columns)
        estimates = Estimates(
            **columns,
            states=tuple(file["estimates"].attrs["states"]),
            threshold=description["settings"].threshold,
            smoothed=bool(file["estimates"].attrs["smoothed"]),
        )
        run = Run(
            estimates=estimates,
            position=nowhere(len(estimates)) if counts else file["position"][()],
            truth=np.full(len(estimates), -1) if counts else file["truth"][()].astype(np.int64),
            conditions=Conditions(**table("conditions")),
            events=read_events(file),
            captured=bool(counts),
            **description,
        )
        rows, states = len(estimates), len(estimates.states)
        wanted = {"position": (rows, 4)}
        for name, column in {**estimates.columns(), "position": run.position}.items():
            if column.shape != wanted.get(name, (rows, states) if "log_" in name else (rows,)):
                raise ValueError(f"{name} has the shape {column.shape}")
        return run


def committed(file: h5py.File) -> dict[str, int]:
    """A capture's length in samples, and its tables' in rows. Any other run has none."""
    if "capture" not in file:
        return {}
    return dict(zip(COUNTS, file["capture/committed"][()].tolist(), strict=True))


def describe(file: h5py.File) -> dict[str, Any]:
    """The fields of Run that `write_head` stored."""
    if file.attrs[MARK] > FORMAT:
        raise BeliefscopeError(f"{file.filename} is from a later Beliefscope. Upgrade to open it.")
    description: dict[str, Any] = json.loads(file.attrs["description"])
    source = description["source"]
    source |= {name: tuple(source[name]) for name in ("channels", "frame_shape")}
    if counts := committed(file):
        source["samples"] = counts["length"]
        lost = [event for event in read_events(file) if event.kind == "gap"]
        description["missing_s"] = sum(event.stop_s - event.time_s for event in lost)
    if "settings" in description:
        description["settings"] = FilterSettings(**description["settings"])
    return description | {"source": SourceInfo(**source)}


def read_events(file: h5py.File) -> tuple[Event, ...]:
    counts = committed(file)
    rows = file["capture/events"][: counts["events"]].tolist() if counts else []
    return tuple(
        Event(a, b, kind.decode(), text.decode(errors="ignore")) for a, b, kind, text in rows
    )

"""A run to its file and back."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.io.runfile import RunFile, opened, write_description, write_facts
from beliefscope.core.io.source import nowhere
from beliefscope.core.labels import Labels
from beliefscope.core.tracks import Table

from . import format1
from .domains import any_domain
from .run import Run

DESCRIBED = (
    *("source_fingerprint", "model_fingerprint", "model_training", "front_end", "chain"),
    *("noise", "reference_times", "missing_s", "caveat", "diary"),
)


def write_head(file: h5py.File, run: Run) -> None:
    """All but the rows, which a capture adds as they come."""
    description = {name: getattr(run, name) for name in DESCRIBED}
    description |= {"source": asdict(run.source), "settings": asdict(run.settings)}
    write_description(file, description)
    for name, table in run.tracks.items():
        write_facts(file, name, table)
    if run.model_file:
        file["model"] = np.frombuffer(run.model_file, np.uint8)
    if run.journal_name:
        file.attrs["journal"] = json.dumps({"name": run.journal_name, "entries": run.journals})


def write_run(file: h5py.File, run: Run) -> None:
    write_head(file, run)
    for name, table in run.tracks.items():
        file[name].update(table.columns())
    if len(run.truth):
        file["truth"] = run.truth.astype(np.int16)
        file.create_dataset("position", data=run.position, compression="gzip", compression_opts=1)
    if labels := run.labels:
        group = file.create_group("labels")
        group.update(time_s=labels.time_s, state=labels.state, unscored=labels.unscored)
        group.attrs["states"] = json.dumps(labels.states)
        group.create_group("episodes").update(labels.episodes)


def read_run(path: str | Path) -> Run:
    with opened(path) as stored:
        description = read_description(stored)
        types = any_domain(stored.source.kind).tracks
        tracks = {name: _track(stored, name, types[name]) for name in types if name in stored.file}
        rows = len(tracks["estimates"])
        journal = stored.json("journal")
        run = Run(
            source=stored.source,
            source_fingerprint=stored.source_fingerprint,
            tracks=tracks,
            model_file=stored.array("model").tobytes() if "model" in stored.file else b"",
            labels=_labels(stored) if "labels" in stored.file else None,
            truth=_column(stored, "truth", np.full(rows, -1)),
            position=_column(stored, "position", nowhere(rows)),
            events=stored.events(),
            captured=stored.captured,
            journal_name=str(journal.get("name", "")),
            journals=dict(journal.get("entries", {})),
            **description,
        )
    marks = [(event.time_s, event.text) for event in run.events if event.kind == "mark"]
    return replace(run, diary=marks or run.diary)


def read_description(stored: RunFile) -> dict[str, Any]:
    """The fields of a Run that are quick to read."""
    description = format1.description(stored.description)
    description["settings"] = FilterSettings(**description["settings"])
    description["diary"] = [(float(at), str(text)) for at, text in description.get("diary", ())]
    if gaps := [event for event in stored.events() if event.kind == "gap"]:
        description["missing_s"] = sum(gap.stop_s - gap.time_s for gap in gaps)
    return description


def _track(stored: RunFile, name: str, kind: type[Table]) -> Table:
    fields = stored.columns(name) | stored.facts(name)
    if stored.format == 1:
        fields = format1.track(stored, fields)
    table = kind(**fields)
    table.check()
    return table


def _column(stored: RunFile, name: str, default: np.ndarray) -> np.ndarray:
    if name not in stored.file:
        return default
    column = stored.array(name)
    if column.shape != default.shape:
        raise ValueError(f"{name} has the shape {column.shape}")
    return column.astype(default.dtype)


def _labels(stored: RunFile) -> Labels:
    group = stored.file["labels"]
    time_s = stored.array("labels/time_s")
    return Labels(
        time_s,
        stored.array("labels/state", len(time_s)),
        stored.array("labels/unscored").reshape(-1, 2),
        tuple(json.loads(group.attrs["states"])),
        {name: stored.array(f"labels/episodes/{name}") for name in group["episodes"]},
    )

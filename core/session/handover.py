"""A document as one file, to be opened on another machine."""

import math
import secrets
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import replacing
from beliefscope.core.io.hdf5 import new_hdf5
from beliefscope.core.io.runfile import FILE, event_rows, name_counts
from beliefscope.core.io.source import Source
from beliefscope.core.progress import Progress, silent

from .document import Document
from .run import Run
from .runfiles import write_run

MOST_VALUES = 2**32  # a larger recording is left out: two weeks of 12 leads at 256 Hz fit
CHUNK_VALUES = 2**16
CHUNKS_AT_ONCE = 32
TASK = "Saving as one file"


def hand_over(document: Document, run: Run, path: Path, progress: Progress = silent) -> bool:
    """The run with its model, samples and journals, but no file name, which can be a patient's.

    Later edits to the file are kept apart from those to the recording. Returns whether the samples
    are in it.
    """
    check_handover_path(path)
    document.journal(progress=progress)
    document.follow()
    source = document.recording
    model = document.model()
    info = replace(run.source, name="", address="", channels=_channels(source))
    run = replace(
        run,
        source=info,
        source_fingerprint=source.identity,
        model_file=model.to_bytes() if model else b"",
        diary=list(source.diary),
        events=document.events,
        journal_name=secrets.token_hex(16),
        journals={which: journal.entries for which, journal in document.journals.items()},
    )
    pieces = list(source.gaps.split(0, info.samples))
    held = sum(stop - start for start, stop, before in pieces if before is not None)
    fits = held * math.prod(info.frame_shape) <= MOST_VALUES
    with replacing(path) as draft, new_hdf5(draft) as file:
        write_run(file, run)
        if fits:
            _write_samples(file, source, held, progress)
            _write_tables(file, run, [piece[:2] for piece in pieces if piece[2] is None])
    return fits


def check_handover_path(path: Path) -> None:
    if path.suffix.lower() not in (".h5", ".hdf5"):
        raise BeliefscopeError(f"It is an HDF5 file. Name it {path.stem}.h5")
    if path.exists():
        raise BeliefscopeError(f"{path} exists, and is never overwritten. Choose another name.")


def _channels(source: Source) -> tuple[str, ...]:
    """Those that `read` gives."""
    info = source.info
    return info.channels if info.units else tuple(info.channel.split(", "))


def _write_samples(file: h5py.File, source: Source, held: int, progress: Progress) -> None:
    info = source.info
    rows = info.samples_in(CHUNK_VALUES)
    samples = file.create_dataset(
        "capture/samples",
        (held, *info.frame_shape),
        source.read(0, 1).dtype,
        maxshape=(None, *info.frame_shape),
        chunks=(rows, *info.frame_shape),
        compression="gzip",
        compression_opts=1,
    )
    step = CHUNKS_AT_ONCE * rows
    for at in range(0, info.samples, step):
        progress(TASK, at / info.samples)
        for start, stop, before in source.gaps.split(at, min(at + step, info.samples)):
            if before is not None:
                samples[before : before + stop - start] = source.read(start, stop)


def _write_tables(file: h5py.File, run: Run, gaps: list[tuple[int, int]]) -> None:
    """The rest of what a capture's file has."""
    capture = file["capture"]
    capture.attrs["folder"] = ""
    capture["gaps"] = np.array(gaps, np.int64).reshape(-1, 2)
    capture["events"] = event_rows(run.events)
    capture["files"] = np.empty(0, FILE)
    counts = {name: len(table) for name, table in run.tracks.items()}
    counts |= {"length": run.source.samples, "events": len(run.events), "gaps": len(gaps)}
    capture["committed"] = [counts.get(name, 0) for name in name_counts(capture, run.tracks)]

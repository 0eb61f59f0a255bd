"""Saving a run as its tables and its run file, without ever replacing anything else."""

import csv
import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import replacing, starts_with
from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.io.hdf5 import new_hdf5
from beliefscope.core.io.identity import fingerprint, has_telling_sketch, sketch
from beliefscope.core.io.runfile import is_run_file, opened
from beliefscope.core.io.source import Source

from .domains import any_domain
from .run import Run
from .runfiles import write_run

HEADER = ("time_s", "state", "set", "flag", "truth")
EVENTS_HEADER = b"start_s,stop_s,kind,probability"
ROWS_AT_ONCE = 2**15


def claim_outputs(source: Source, folder: Path, stem: str, address: str) -> tuple[Path, Path]:
    """The paths of the CSV and the run file. They may hold an earlier result for this source,
    unless that is the very file that it was opened by."""
    table, run_file = folder / f"{stem}.csv", folder / f"{stem}.h5"
    if Path(address).resolve() in (table.resolve(), run_file.resolve()):
        raise BeliefscopeError(f"The result would replace {address}. Choose another folder.")
    if run_file.exists() and not _is_result_for(source, run_file):
        raise _in_the_way(run_file)
    for path in (table, *other_tables(source.info.kind, table)):
        if path.exists() and not (run_file.exists() and is_estimates_table(path)):
            raise _in_the_way(path)
    return table, run_file


def other_tables(kind: str, table: Path) -> dict[Path, Callable[[Run, TextIO], None]]:
    """Those that lie beside that one, each with what writes it."""
    writers = any_domain(kind).other_tables
    return {table.with_suffix(f".{name}.csv"): write for name, write in writers.items()}


def is_estimates_table(path: Path) -> bool:
    return starts_with(path, (",".join(HEADER).encode(), b"time_s,flag,", EVENTS_HEADER))


def export(run: Run, table: Path, run_file: Path, note: Mapping[str, Any] | None = None) -> None:
    """However it is stopped, a table is never left beside another's run."""
    kind = run.source.kind
    writers = {table: any_domain(kind).write_table, **other_tables(kind, table)}
    with ExitStack() as drafts:  # which take their places in the reverse order
        for path, write in writers.items():
            draft = drafts.enter_context(replacing(path))
            with draft.open("w", newline="", encoding="utf-8") as text:
                write(run, text)
        with new_hdf5(drafts.enter_context(replacing(run_file))) as file:
            write_run(file, replace(run, journal_name=""))
            file.attrs["note"] = json.dumps(note or {})
        for path in writers:
            path.unlink(missing_ok=True)


def write_beliefs(run: Run, file: TextIO) -> None:
    states = run.estimates.states
    names = np.array([*states, ""])  # -1 is no state
    flags = np.array([flag.word for flag in Flag])
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*HEADER, *(f"p_{state}" for state in states)])
    for start in range(0, len(run.estimates), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        part = run.estimates[rows]
        words = names[part.state], _set_names(part), flags[part.flag], names[run.truth[rows]]
        time_s, *beliefs = (
            [f"{number:.6f}" for number in column.tolist()]
            for column in (part.time_s, *part.belief.T)
        )
        writer.writerows(zip(time_s, *(each.tolist() for each in words), *beliefs, strict=True))


def _set_names(estimates: Estimates) -> np.ndarray:
    """Each distinct set is spelt once."""
    sets, states = estimates.sets, np.array(estimates.states)
    codes = sets @ 2 ** np.arange(len(states))
    _, examples, which = np.unique(codes, return_index=True, return_inverse=True)
    return np.array(["|".join(states[members]) for members in sets[examples]])[which]


def _is_result_for(source: Source, run_file: Path) -> bool:
    if not is_run_file(run_file):
        return False
    with opened(run_file) as stored:
        if stored.is_original:
            return False
        address, known = stored.source.address, stored.source_fingerprint
    if address == source.info.address:
        return True
    if known == sketch(source):  # of format 1
        return has_telling_sketch(source)
    return known == fingerprint(source)


def _in_the_way(path: Path) -> BeliefscopeError:
    return BeliefscopeError(
        f"{path} exists and is not an earlier result for this recording. Choose another folder."
    )

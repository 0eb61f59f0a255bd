"""Saving a run as its pair of files, without ever replacing anything else."""

import csv
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import h5py
import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import replacing, starts_with
from beliefscope.core.inference.tables import Flag
from beliefscope.core.io.runfile import NOTE, Run, read_head, write_run
from beliefscope.core.io.source import Source, fingerprint

HEADER = ("time_s", "state", "set", "flag", "truth")
ROWS_AT_ONCE = 2**15


def claim_outputs(source: Source, folder: Path, stem: str, opened: str) -> tuple[Path, Path]:
    """The paths of the CSV and the run file. They may hold an earlier result for this source,
    unless that is the very file that it was `opened` by."""
    table, run_file = folder / f"{stem}.csv", folder / f"{stem}.h5"
    if Path(opened).resolve() in (table.resolve(), run_file.resolve()):
        raise BeliefscopeError(f"The result would replace {opened}. Choose another folder.")
    if run_file.exists():
        earlier = read_head(run_file)
        if (
            not earlier
            or earlier.captured
            or not (
                earlier.source.address == source.info.address
                or earlier.source_fingerprint == fingerprint(source)
            )
        ):
            raise _in_the_way(run_file)
    if table.exists() and not (run_file.exists() and is_estimates_table(table)):
        raise _in_the_way(table)
    return table, run_file


def is_estimates_table(path: Path) -> bool:
    return starts_with(path, (",".join(HEADER).encode(), b"time_s,flag,"))


@contextmanager
def pair(table: Path, run_file: Path) -> Iterator[tuple[h5py.File, TextIO]]:
    """The two files, open. However it is stopped, a table is never left beside another's run."""
    with replacing(table) as text_draft, replacing(run_file) as draft:
        with (
            h5py.File(draft, "w") as store,
            text_draft.open("w", newline="", encoding="utf-8") as text,
        ):
            yield store, text
        table.unlink(missing_ok=True)


def export(run: Run, table: Path, run_file: Path, note: Mapping[str, Any] | None = None) -> None:
    with pair(table, run_file) as (store, file):
        write_run(store, run)
        store.attrs[NOTE] = json.dumps(note or {})
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*HEADER, *(f"p_{state}" for state in run.estimates.states)])
        names = np.array([*run.estimates.states, ""])  # -1 is no state
        flags = np.array([flag.word for flag in Flag])
        for start in range(0, len(run.estimates), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            part = run.estimates[rows]
            _, example, which = np.unique(
                (sets := part.sets) @ 2 ** np.arange(len(part.states)), True, True
            )
            set_names = np.array(["|".join(names[:-1][members]) for members in sets[example]])
            words = (names[part.state], set_names[which], flags[part.flag], names[run.truth[rows]])
            numbers = [
                [f"{number:.6f}" for number in column.tolist()]
                for column in (part.time_s, *part.belief.T)
            ]
            writer.writerows(
                zip(numbers[0], *(w.tolist() for w in words), *numbers[1:], strict=True)
            )


def _in_the_way(path: Path) -> BeliefscopeError:
    return BeliefscopeError(
        f"{path} exists and is not an earlier result for this recording. Choose another folder."
    )

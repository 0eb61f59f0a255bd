"""The one table of all the results."""

import csv
from collections.abc import Mapping
from pathlib import Path

from beliefscope.core.files import check_replaceable, replacing

from .job import Facts

FIRST = ("result", "input", "status", "problem")
UNLISTED = ("noun", "notes", "resumed")


def check_summary(path: Path) -> None:
    check_replaceable(path, ",".join(FIRST).encode())


def write_summary(path: Path, rows: Mapping[str, Facts]) -> None:
    """A row for each result's name. A cell is empty where the figure does not apply."""
    keys = (key for row in rows.values() for key in row if key not in UNLISTED)
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="replace") as file,
    ):
        writer = csv.DictWriter(
            file, dict.fromkeys([*FIRST, *keys]), extrasaction="ignore", lineterminator="\n"
        )
        writer.writeheader()
        for name, row in rows.items():
            cells = row | {"result": name, "status": "failed" if "problem" in row else "done"}
            writer.writerow({key: _cell(value) for key, value in cells.items()})


def _cell(value: object) -> object:
    """A spreadsheet would take text that starts like a formula for one."""
    if isinstance(value, float):
        return f"{value:.10g}" if value == value else ""
    return f"'{value}" if isinstance(value, str) and value.startswith((*"=+-@\t\r",)) else value

"""The cells of text tables, as people and their programs write them."""

import csv
import re
from collections.abc import Collection

SECONDS = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
MISSING = ("", "nan", "na", "n/a")
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}(?:[,.' ]\d{3})+(?:[.,]\d+)?")
CLOCK = re.compile(r"['\[ ]*(\d{4}-\d\d-\d\d[T ])?\d+:\d\d[\d:.,]*( ?(Z|[-+][\d:]+))?['\] ]*")


def split_line(line: str, separator: str) -> list[str]:
    """A space stands for any white space."""
    if separator == " ":
        return line.replace('"', "").split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def kind_of(cell: str, units: Collection[str] = ()) -> str:
    """Either "number", "clock" or "text"; or "" for a missing value.

    `(5)`, `5-`, `1,234.5` and `5 mm` count as numbers, so that their column is refused when it is
    read, and not passed over as text.
    """
    if cell.casefold() in MISSING:
        return ""
    plain = re.sub(r"^\((?=.*\)$)|(?<=\d)[-)]$", "", cell)
    number = NUMBER.match(plain)
    suffix = plain[number.end() :].strip().casefold() if number else ""
    if (number and suffix in ("", *units)) or THOUSANDS.fullmatch(plain):
        return "number"
    return "clock" if CLOCK.fullmatch(cell) else "text"


def split_title(title: str, units: Collection[str]) -> tuple[str, str]:
    """`Time [ms]`, `time_ms` and `time / ms` are all (time, ms). Brackets may hold any unit."""
    title = " ".join(title.replace("_", " ").strip(" #\"'").split())
    bare = "|".join(re.escape(unit) for unit in (*SECONDS, *units) if unit)
    pattern = rf"(.*?)(?:\s*[(\[](.*)[)\]]|(?: in | ?/ ?| )({bare}))?"
    parts = re.fullmatch(pattern, title, re.DOTALL | re.IGNORECASE)
    assert parts
    return parts[1], (parts[2] or parts[3] or "").strip().casefold()

"""Working out, from its first lines, how a text file lays its signals out."""

import csv
import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from beliefscope.core.errors import BeliefscopeError

from .cells import MISSING, SECONDS, is_number, split_title

HEAD_CHARACTERS = 2**15
CLOCK = re.compile(r"['\[ ]*(\d{4}-\d\d-\d\d[T ])?\d+:\d\d[\d:.,]*( ?(Z|[-+][\d:]+))?['\] ]*")
RATE = re.compile(
    r"(?:sampl|\bfs\b|\brate\b|frequency)\D*(\d[\d.,]*)|(\d[\d.,]*) ?(?:hz|hertz)", re.IGNORECASE
)
NOT_THE_RATE = re.compile(
    r"heart|pulse|filter|pass|notch|mains|line|samples|count|interval", re.IGNORECASE
)
LEAD = re.compile(r"^\W*lead\W+(.+?)\W*$", re.IGNORECASE | re.MULTILINE)
START = re.compile(r"(?:record|start)\D*(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """What a domain's files say."""

    noun: str
    units: Collection[str]  # in lower case
    stated_unit: re.Pattern[str]  # finds one in the lines above the table
    signal: re.Pattern[str]  # the name of a column that is surely one
    rates_hz: tuple[float, float]  # the lowest and highest; they tell the unit of bare times


@dataclass(frozen=True)
class Layout:
    skipped: int  # lines before the data
    separator: str  # a space stands for any white space
    decimal: str
    names: list[str]  # "" for a column without one
    units: list[str]
    kinds: list[str]  # "number", "clock" or "text"
    rate_hz: float | None  # from the lines above the table, as are the next
    start: str


def find_layout(path: Path, dialect: Dialect) -> Layout:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = unicodedata.normalize("NFKC", file.read(HEAD_CHARACTERS))
        lines = head.split("\n")[: -1 if file.read(1) else None]
    if "\0" in head:
        raise BeliefscopeError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    filled = [number for number, line in enumerate(lines) if line.strip(',;|\t "')]
    body = [lines[number] for number in filled[len(filled) // 2 :]]
    separator = next((s for s in ";\t|," if 2 * sum(s in line for line in body) > len(body)), " ")
    if separator == "," and _is_decimal_comma([lines[number] for number in filled], body, path):
        separator = ";"

    cells = partial(_cells, separator=separator)
    rows = [cells(line) for line in body]
    width = sorted(map(len, rows))[len(rows) // 2] if rows else 0
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    kinds = [_commonest_kind(column) for column in columns]
    if "number" not in kinds:
        raise BeliefscopeError(f"{path} holds no {dialect.noun}: it has no column of numbers.")

    def is_data(number: int) -> bool:
        row = cells(lines[number])
        pairs = zip(row, kinds, strict=False)
        fits = all(kind in ("text", "") or _kind(cell) in (kind, "") for cell, kind in pairs)
        return fits and len(row) > kinds.index("number")

    starts = (n for n, then in pairwise([*filled, filled[-1]]) if is_data(n) and is_data(then))
    first = next(starts, len(lines))
    above = [lines[number] for number in filled if number < first]
    for row in map(cells, above[-2:]):  # or a bad row near the top would pass for the header
        values = sum(_kind(cell) in ("number", "clock") for cell in row)
        is_fact = RATE.search(" ".join(row)) or row == list(map(str, range(width)))
        if len(row) == width and values >= width / 2 and not is_fact:
            line = filled[len(above) - 1] + 1
            raise BeliefscopeError(f"Line {line} of {path} is neither a header nor numbers.")
    names, units, facts = _header(above, width, cells, dialect)
    commas = any("," in cell for row in rows for cell in row if is_number(cell))
    start = START.search("\n".join(facts))
    return Layout(
        skipped=first,
        separator=separator,
        decimal="," if commas and separator != "," else ".",
        names=names,
        units=units,
        # A signal may be empty at first.
        kinds=[
            k or ("number" if dialect.signal.fullmatch(n) else "text")
            for k, n in zip(kinds, names, strict=True)
        ],
        rate_hz=_rate(facts),
        start="T".join(start.groups()) if start else "",
    )


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.replace('"', "").split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def _header(
    above: list[str], width: int, cells: Callable[[str], list[str]], dialect: Dialect
) -> tuple[list[str], list[str], list[str]]:
    """Each column's name and unit, and the lines that are left over."""
    titles = units = [""] * width
    known = {*SECONDS, *dialect.units}
    row = [cell.strip("()[]'\" -").casefold() for cell in cells(above[-1])] if above else []
    formats = all(not cell or cell in known or ":" in cell or " " in cell for cell in row)
    if len(row) == width and known & {*row} and formats:  # a row of units, under any header
        units, above = [cell if cell in known else "" for cell in row], above[:-1]
    if above and width == 1 and not re.search(r"[,;:=\t]", above[-1]):
        titles, above = [above[-1]], above[:-1]
    elif above and width > 1 and len(row := cells(above[-1].lstrip("#"))) == width:
        titles, above = row, above[:-1]
    elif width == 1 and (lead := LEAD.search("\n".join(above))):
        titles = [lead[1]]
    stated = dialect.stated_unit.search("\n".join(above))
    names, own = map(list, zip(*(split_title(title, known) for title in titles), strict=True))
    usual = stated[1].casefold() if stated else ""
    return (
        names,
        [first or second or usual for first, second in zip(own, units, strict=True)],
        above,
    )


def _kind(cell: str) -> str:
    if cell.casefold() in MISSING:
        return ""
    # So that a column written like this is refused by its value, and not passed over as text.
    plain = re.sub(r"^−|^\((?=.*\)$)|(?<=\d)[-)]$", "", cell)
    return "number" if is_number(plain) else "clock" if CLOCK.fullmatch(cell) else "text"


def _commonest_kind(column: tuple[str, ...]) -> str:
    kinds = [kind for cell in column if (kind := _kind(cell))]
    if not kinds:  # a signal that starts with a gap, or an empty column
        return "number" if any(column) else ""
    return max(("number", "clock", "text"), key=kinds.count)


def _is_decimal_comma(lines: list[str], body: list[str], path: Path) -> bool:
    """`-245,165` is one number on an Apple Watch in Europe, and two anywhere else."""
    pairs = [re.fullmatch(r"(-?\d+)(?:,(\d+))?", line.strip()) for line in body]
    if not all(pairs):
        return False
    whole = [int(pair[1]) for pair in pairs if pair]
    if whole == sorted(set(whole)):  # a counter, or a time
        return False
    above = [line for line in lines if not re.fullmatch(r"-?\d+(,\d+)?", line.strip())]
    if above:
        return "," not in above[-1] or any(
            RATE.search(line) for line in above[:-1] if "ertz" in line
        )
    if any(pair[2] is None or re.match(r"0\d", pair[2]) for pair in pairs if pair):
        return True
    raise BeliefscopeError(f"{path} may be two columns, or one with decimal commas. Add a header.")


def _rate(lines: list[str]) -> float | None:
    found = [m for line in lines if not NOT_THE_RATE.search(line) and (m := RATE.search(line))]
    rates = {(m[1] or m[2]).rstrip(".,").replace(",", ".") for m in found}
    return float(rates.pop()) if len(rates) == 1 and is_number(min(rates)) else None

"""The reader of tables in CSV or plain text, for every domain.

A title or footer may name a patient, so a message gives a cell's place and never its text.
"""

import re
import unicodedata
from collections.abc import Collection
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from beliefscope.core.errors import BeliefscopeError, explained

from .cells import MISSING, NUMBER, SECONDS, THOUSANDS, kind_of, split_line, split_title

SEPARATORS = ";\t|,"
LARGEST_BYTES = 2**32
HEAD_CHARACTERS = 2**15  # the layout is worked out from these
HEADER_LINES = 30  # a header that is known by its names is among these
ROWS_AT_ONCE = 2**17
RATE = re.compile(r"(?i)(?:sampl|\bfs\b|\brate\b|frequency)\D*(\d[\d.,]*)|(\d[\d.,]*) ?h(?:ert)?z")


class Dialect(NamedTuple):
    """What a domain's files say."""

    noun: str
    units: Collection[str]  # in lower case
    known_name: re.Pattern[str]  # of a column that surely belongs to the domain
    stated_unit: re.Pattern[str] | None = None  # finds one in the notes
    rates_hz: tuple[float, float] = (0, np.inf)  # they tell the unit of times that state none
    by_name: bool = False  # whether those names show the header, where the data may all be words


class TextTable:
    """Making one reads only the first lines, to find each column's name, unit and kind."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path = path
        self.dialect = dialect
        self._open = partial(path.open, encoding="utf-8-sig", errors="replace")
        with self._open() as file:
            lines = unicodedata.normalize("NFKC", file.read(HEAD_CHARACTERS)).split("\n")
            if file.read(1):
                lines.pop()  # it is cut short
        filled = [number for number, line in enumerate(lines) if line.strip(',;|\t "')]
        self._lines = [lines[number] for number in filled]
        self._line_numbers = [*filled, len(lines)]
        first = (dialect.by_name and self._find_by_names()) or self._find_by_values()
        self._skipped = self._line_numbers[first]
        self._decimal = self._decimal_mark(self._lines[first:])

    def read(self, kinds: dict[int, str]) -> dict[int, np.ndarray]:
        """These columns: floats for the kind "number", and strings for any other."""
        if self.path.stat().st_size > LARGEST_BYTES:
            raise BeliefscopeError(f"{self.path} is larger than 4 GB. Split it.")
        import pandas as pd

        # A label may be a word such as "none", and a frame may have a row of NaN.
        by_name = self.dialect.by_name
        missing = [case(word) for word in MISSING for case in (str, str.upper)]
        parts = []
        with self._open() as file, explained(f"A row of {self.path} is not like the first rows"):
            for _ in range(self._skipped):
                file.readline()
            for chunk in pd.read_csv(
                file,
                sep=r"\s+" if self._separator == " " else self._separator,
                decimal=self._decimal,
                names=range(len(self.names)),
                index_col=False,
                usecols=None if by_name else list(kinds),
                dtype={column: str for column, kind in kinds.items() if kind != "number"},
                na_values=[""] if by_name else missing,
                keep_default_na=not by_name,
                skipinitialspace=True,
                low_memory=False,
                chunksize=ROWS_AT_ONCE,
            ):
                # An empty row is passed over. In a single column, `nan` marks a gap.
                may_be_empty = len(self.names) > 1 and chunk.iloc[:, 0].hasnans
                rows = chunk.dropna(how="all") if may_be_empty else chunk
                parts.append([self._convert(rows[column], kind) for column, kind in kinds.items()])
        if not any(len(part[0]) for part in parts):
            raise BeliefscopeError(f"{self.path} has no rows below its header.")
        return dict(zip(kinds, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def _cells(self, line: str) -> list[str]:
        return split_line(line, self._separator)

    def _convert(self, cells: Any, kind: str) -> np.ndarray:
        """From a pandas column. A number may have a typeset minus, or the other decimal mark."""
        if kind != "number":
            return np.asarray(cells.fillna(""), object)
        if cells.dtype.kind in "fiu":
            return np.asarray(cells, float)
        import pandas as pd

        text = cells.fillna("").astype(str).str.normalize("NFKC").str.strip().str.replace("−", "-")
        plain = text if self._separator == "," else text.str.replace(",", ".")
        numbers = pd.to_numeric(plain, errors="coerce")
        wrong = numbers.isna() & ~text.str.casefold().isin(MISSING)
        wrong |= text.str.fullmatch(THOUSANDS.pattern) & ~text.str.contains(f"[{self._decimal}]")
        if wrong.any():
            raise BeliefscopeError(
                f"Data row {wrong.idxmax() + 1} of {self.path} has no plain number in column "
                f"{cells.name + 1}. Remove any footer, units or thousands separators."
            )
        return np.asarray(numbers, float)

    def _decimal_mark(self, data: list[str]) -> str:
        numbers = [cell for line in data for cell in self._cells(line) if NUMBER.fullmatch(cell)]
        if self._separator == "," or not any("," in number for number in numbers):
            return "."
        if any("." in number for number in numbers) and any(map(THOUSANDS.fullmatch, numbers)):
            raise BeliefscopeError(f"{self.path} may have thousands separators. Remove them.")
        return ","

    def _find_by_names(self) -> int:
        """The header is the line with the most known names. Returns where the data start, or 0."""
        candidates = [(0, 0, 0, "")]  # of equal ones, the earliest wins, and then the widest
        for header, separator in product(range(len(self._lines[:HEADER_LINES])), SEPARATORS):
            titles = split_line(self._lines[header], separator)
            names = {split_title(title, self.dialect.units)[0].casefold() for title in titles}
            known = sum(bool(self.dialect.known_name.fullmatch(name)) for name in names)
            known -= any(map(NUMBER.fullmatch, titles))  # `7,pore` is data
            candidates.append((-known, header, -len(titles), separator))
        score, header, _, self._separator = min(candidates)
        if score >= 0:
            return 0
        titles, below = map(self._cells, [*self._lines, ""][header : header + 2])
        units = [_bare_unit(cell) for cell in below]
        has_units = len(titles) > 1 and self._are_units(units)
        titles += [""] * (len(below) - len(titles))
        self._name_columns(titles, units if has_units else [], self._lines[:header])
        return header + (2 if has_units else 1)

    def _find_by_values(self) -> int:
        """The later lines show each column's kind. Returns where lines of those kinds start."""
        lines = self._lines
        self._separator = _find_separator(lines, self.path)
        rows = [self._cells(line) for line in lines[len(lines) // 2 :]]
        width = sorted(map(len, rows))[len(rows) // 2] if rows else 0
        columns = zip(*(row for row in rows if len(row) == width), strict=True)
        self.kinds = [self._commonest_kind(column) for column in columns]
        if "number" not in self.kinds:
            cause = "it has no column of numbers, or is not saved as UTF-8"
            raise BeliefscopeError(f"{self.path} holds no {self.dialect.noun}: {cause}.")
        pairs = enumerate(pairwise(map(self._is_data, [*lines, lines[-1]])))
        first = next((index for index, pair in pairs if all(pair)), len(lines))
        for row in map(self._cells, lines[:first][-2:]):  # a bad row must not pass for the header
            values = sum(kind_of(cell) in ("number", "clock") for cell in row)
            is_note = RATE.search(" ".join(row)) or row == list(map(str, range(width)))
            if len(row) == width and values >= width / 2 and not is_note:
                line = f"Line {self._line_numbers[first - 1] + 1} of {self.path}"
                raise BeliefscopeError(f"{line} is neither a header nor numbers.")
        self._read_header(lines[:first], width)
        for column, name in enumerate(self.names):  # a signal may be empty at first
            if not self.kinds[column] and self.dialect.known_name.fullmatch(name):
                self.kinds[column] = "number"
        return first

    def _commonest_kind(self, column: tuple[str, ...]) -> str:
        kinds = [kind for cell in column if (kind := kind_of(cell, self.dialect.units))]
        if not kinds:  # a signal that starts with a gap, or an empty column
            return "number" if any(column) else ""
        return max(("number", "clock", "text"), key=kinds.count)

    def _is_data(self, line: str) -> bool:
        row = self._cells(line)
        return len(row) > self.kinds.index("number") and all(
            kind in ("text", "") or kind_of(cell, self.dialect.units) in (kind, "")
            for cell, kind in zip(row, self.kinds, strict=False)
        )

    def _are_units(self, cells: list[str]) -> bool:
        """A row of dashes counts too."""
        has_unit = not {*SECONDS, *self.dialect.units}.isdisjoint(cells)
        return (has_unit or {*cells} == {""}) and not any(map(NUMBER.fullmatch, cells))

    def _read_header(self, above: list[str], width: int) -> None:
        """From the data upwards: perhaps a row of units, perhaps the titles, and then notes."""
        titles = [""] * width
        row = [_bare_unit(cell) for cell in self._cells(above[-1])] if above else []
        units = [cell if cell in (*SECONDS, *self.dialect.units) else "" for cell in row]
        has_titles = any(re.fullmatch(r"[^: ]+", cell) for cell in {*row} - {*units})
        has_units = len(row) == width and self._are_units(row) and not has_titles
        if has_units:
            above.pop()
        if above and width == 1 and not re.search(r"[,;:=\t]", above[-1]):
            titles = [above.pop()]
        elif above and width > 1 and len(self._cells(above[-1].lstrip("#"))) == width:
            titles = self._cells(above.pop().lstrip("#"))
        self._name_columns(titles, units if has_units else [], above)

    def _name_columns(self, titles: list[str], units: list[str], notes: list[str]) -> None:
        """A title's own unit comes first, then the one below it, then one that the notes state."""
        stated = self.dialect.stated_unit and self.dialect.stated_unit.search("\n".join(notes))
        usual = stated[1].casefold() if stated else ""
        below = dict(enumerate(units))
        pairs = [split_title(title, self.dialect.units) for title in titles]
        self.names = [name for name, _ in pairs]
        self.units = [unit or below.get(at) or usual for at, (_, unit) in enumerate(pairs)]
        self.notes = notes  # the lines above the header


def _bare_unit(cell: str) -> str:
    return cell.strip("()[]'\" -").casefold()


def _find_separator(lines: list[str], path: Path) -> str:
    """`-245,165` is one number on an Apple Watch in Europe, and two anywhere else."""
    body = lines[len(lines) // 2 :]
    common = (mark for mark in SEPARATORS if sum(mark in line for line in body) > len(body) / 2)
    separator = next(common, " ")
    pair = re.compile(r"\s*(-?\d+)(?:,(\d+))?\s*")
    pairs = [found for line in body if (found := pair.fullmatch(line))]
    whole = [int(found[1]) for found in pairs]
    if separator != "," or len(pairs) < len(body) or whole == sorted(set(whole)):  # as times do
        return separator
    if above := [line for line in lines if not pair.fullmatch(line)]:
        is_watch = any(RATE.search(line) for line in above[:-1] if "ertz" in line)
        return ";" if is_watch or "," not in above[-1] else ","
    if any(found[2] is None or re.match(r"0\d", found[2]) for found in pairs):
        return ";"
    raise BeliefscopeError(f"{path} may be two columns, or one with decimal commas. Add a header.")

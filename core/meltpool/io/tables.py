"""CSV files of labels and positions, as spreadsheets and scan controllers save them."""

import csv
import io
import re
import unicodedata
from pathlib import Path

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.cells import MISSING, SECONDS, is_number, split_title

LARGEST_BYTES = 2**30
# What each column may be called, in lower case and without its unit.
NAMES = {
    "frame": r"frames?( (no|number|index))?",
    "time": r"t|time|timestamp",
    "start": r"start( time)?|from",
    "stop": r"(stop|end)( time)?|to",
    "x": r"((pos|position) )?x( (pos|position))?",
    "y": r"((pos|position) )?y( (pos|position))?",
    "z": r"((pos|position) )?z( (pos|position))?",
    "radius": r"r|radius",
    "diameter": r"d|diameter|size",
    "layer": r"layer( (no|number|index))?",
    "power": r"p|(laser )?power",
    "trigger": r"trigger",
    "label": r"(\w+ )?labels?|state|class|pore|porosity",
}
MILLIMETRES = {"": 1, "mm": 1, "um": 1e-3, "μm": 1e-3, "cm": 10, "m": 1e3, "in": 25.4}
UNITS = dict.fromkeys(("time", "start", "stop"), SECONDS | {"": 1})
UNITS |= dict.fromkeys(("x", "y", "z", "radius", "diameter"), MILLIMETRES)


def read_table(path: Path) -> dict[str, np.ndarray]:
    """The known columns: `label` as text, and the rest as seconds, millimetres or plain numbers.

    Four columns of numbers with no header are a scan controller's X, Y, power and trigger.
    """
    import pandas as pd

    if path.stat().st_size > LARGEST_BYTES:
        raise BeliefscopeError(f"{path} is larger than 1 GB. Keep one row for each frame.")
    text = unicodedata.normalize("NFKC", path.read_text(encoding="utf-8-sig", errors="replace"))
    skipped, separator, columns = _find_header(text, path)
    try:
        rows = pd.read_csv(
            io.StringIO(text), sep=separator, header=None, skiprows=skipped, dtype=str,
            skipinitialspace=True, keep_default_na=False, skip_blank_lines=True,
        )  # fmt: skip
    except (pd.errors.EmptyDataError, pd.errors.ParserError) as error:
        raise BeliefscopeError(f"The rows of {path} cannot be read ({error}).") from error
    rows = rows.fillna("")
    rows = rows[(rows != "").any(axis=1)]
    units = [cell.strip(" ()[]-").casefold() for cell in rows.iloc[0]] if len(rows) else []
    if (
        ({*units} & {*SECONDS, *MILLIMETRES} - {""} or {*units} == {""})
        and len(columns) > 1
        and not any(map(is_number, units))
    ):
        rows = rows[1:]  # a row of units under the header
        columns = {name: (index, unit or units[index]) for name, (index, unit) in columns.items()}
    table = {}
    for name, (index, unit) in columns.items():
        cells = rows.get(index, pd.Series("", rows.index)).str.strip()
        if name == "label":
            table[name] = cells.str.casefold().to_numpy(str)
            continue
        if name in UNITS and unit not in UNITS[name]:
            raise BeliefscopeError(f"{path} gives {name} in {unit}, which is not a known unit.")
        plain = cells.str.replace("−", "-")
        numbers = pd.to_numeric(
            plain if separator == "," else plain.str.replace(",", "."), "coerce"
        )
        if len(wrong := cells[~np.isfinite(numbers) & ~cells.str.casefold().isin(MISSING)]):
            raise BeliefscopeError(f"{path} has {wrong.iloc[0]!r} under {name}. It needs a number.")
        table[name] = numbers.to_numpy(float) * (UNITS[name][unit] if name in UNITS else 1)
    return table


def _find_header(text: str, path: Path) -> tuple[int, str, dict[str, tuple[int, str]]]:
    """(lines before the data, separator, each known column's index and unit)."""
    best: tuple[int, str, dict[str, tuple[int, str]]] = (0, ",", {})
    for number, line in enumerate(text[:20_000].split("\n")[:30]):
        for separator in ",;\t|":
            cells = next(csv.reader([line.replace("\0", "")], delimiter=separator), [])
            if not best[2] and len(cells) == 4 and all(map(is_number, cells)):
                return number, separator, _columns(["x", "y", "power", "trigger"], path)
            if len(columns := _columns(cells, path)) > len(best[2]):
                best = number + 1, separator, columns
            elif best[2] and any(map(is_number, cells)):
                return best
    if not best[2]:
        raise BeliefscopeError(
            f"{path} has no header that names a column such as frame, label, x, y or layer. "
            "It must be saved as UTF-8 text."
        )
    return best


def _columns(cells: list[str], path: Path) -> dict[str, tuple[int, str]]:
    columns: dict[str, tuple[int, str]] = {}
    titles = [" ".join(cell.casefold().replace("_", " ").strip(' #"').split()) for cell in cells]
    for index, title in enumerate(titles):
        bare, unit = split_title(title, {*SECONDS, *MILLIMETRES, "w"})
        bare = "trigger" if title == "t" and titles[:3] == ["x", "y", "p"] else bare
        for name, pattern in NAMES.items():
            if re.fullmatch(pattern, bare):
                if name in columns and title != titles[columns[name][0]] and not bare.isalpha():
                    raise BeliefscopeError(f"{path} has two columns of {name}. Keep one.")
                columns.setdefault(name, (index, unit))
    return columns

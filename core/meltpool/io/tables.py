"""The columns that a table of labels or positions may have."""

import re
from pathlib import Path

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.cells import SECONDS
from beliefscope.core.io.text_table import Dialect, TextTable

# What each column may be called, in lower case and without its unit.
NAMES = {
    "frame": r"frames?( (no|number|index))?",
    "time": r"t|time|timestamp",
    "start": r"start( time)?|from",
    "stop": r"(stop|end)( time)?|to",
    **{axis: rf"((pos|position) )?{axis}( (pos|position))?" for axis in "xyz"},
    "radius": r"r|radius",
    "diameter": r"d|diameter|size",
    "layer": r"layer( (no|number|index))?",
    "power": r"p|(laser )?power",
    "trigger": r"trigger",
    "label": r"(\w+ )?labels?|state|class|pore|porosity",
}
ANY_NAME = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in NAMES.items()))
MILLIMETRES = {"mm": 1, "um": 1e-3, "μm": 1e-3, "cm": 10, "m": 1e3, "in": 25.4}
UNITS = dict.fromkeys(("time", "start", "stop"), SECONDS)
UNITS |= dict.fromkeys(("x", "y", "z", "radius", "diameter"), MILLIMETRES)
DIALECT = Dialect("labels or positions", {*MILLIMETRES, "w"}, ANY_NAME, by_name=True)


def read_table(path: Path) -> dict[str, np.ndarray]:
    """The known columns: `label` as text, and the rest as seconds, millimetres or plain numbers."""
    table = TextTable(path, DIALECT)
    titles = [name.casefold() for name in table.names]
    if titles == [""] * 4 or titles[:4] == ["x", "y", "p", "t"]:  # a scan controller's file
        titles[:4] = "x", "y", "power", "trigger"
    columns: dict[str, int] = {}
    for column, title in enumerate(titles):
        if found := ANY_NAME.fullmatch(title):
            first = columns.setdefault(str(found.lastgroup), column)
            if title != titles[first] and not title.isalpha():
                raise BeliefscopeError(f"{path} has two columns of {found.lastgroup}. Keep one.")
    if not columns:
        raise BeliefscopeError(f"{path} has no header that names a frame, label, x, y or layer.")
    cells = table.read({columns[name]: "text" if name == "label" else "number" for name in columns})
    return {name: _converted(cells[c], name, table.units[c], path) for name, c in columns.items()}


def _converted(cells: np.ndarray, name: str, unit: str, path: Path) -> np.ndarray:
    if name == "label":
        return np.strings.lower(cells.astype(str))
    if np.isinf(cells).any() or (name == "frame" and (cells % 1 > 0).any()):
        raise BeliefscopeError(f"{path} has an impossible {name}. Remove any thousands separators.")
    if unit and name in UNITS and unit not in UNITS[name]:
        raise BeliefscopeError(f"{path} gives {name} in {unit}, which is not a known unit.")
    return cells * UNITS.get(name, {}).get(unit, 1)

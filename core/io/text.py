"""Signals in CSV or plain text: a column for each, and a column of time or a stated rate."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from beliefscope.core.errors import BeliefscopeError, UnknownRateError, explained

from .cells import MISSING, SECONDS
from .text_layout import Dialect, Layout, find_layout

SUFFIXES = (".csv", ".tsv", ".txt")
LARGEST_BYTES = 2**32
TIME = re.compile(r"t|s|ms|sec(ond)?s?|.*(time|elapsed|zeit|date).*", re.IGNORECASE)
COUNTER = re.compile(
    r"n|i|no\.?|nr|idx|index|samples?( ?(#|no\.?|n(um)?(ber)?|index))?", re.IGNORECASE
)


class Columns(NamedTuple):
    names: list[str]
    units: list[str]  # "" where the file does not say
    values: list[np.ndarray]
    rate_hz: float
    resumed: np.ndarray  # the first row, and each that follows a gap
    placed: np.ndarray  # the sample that each of those is
    start: str


def read_columns(path: Path, dialect: Dialect, rate_hz: float | None) -> Columns:
    if path.stat().st_size > LARGEST_BYTES:
        raise BeliefscopeError(f"{path} is larger than 4 GB. Split it.")
    layout = find_layout(path, dialect)
    numbers = [column for column, kind in enumerate(layout.kinds) if kind == "number"]
    timed = [column for column in numbers if TIME.fullmatch(layout.names[column])]
    clocks = [column for column, kind in enumerate(layout.kinds) if kind == "clock"]
    signals = [column for column in numbers if column not in timed]
    if not signals:
        raise BeliefscopeError(f"{path} holds no {dialect.noun}: only its times are plain numbers.")
    table = _table(path, layout, [*signals, *timed[-1:], *([] if timed else clocks[:1])])
    if len(signals) > 1 and _counts_up(table[signals[0]], layout.names[signals[0]]):
        counter = signals.pop(0)
        is_time = not layout.names[counter] and np.median(np.diff(table[counter])) != 1
        timed = timed or [counter] * bool(is_time)
    columns = [table[column].astype(np.float32) for column in signals]
    if any(map(_has_thousands, columns)):
        raise BeliefscopeError(f"{path} seems to have thousands separators. Save it without them.")
    time, unit = None, ""
    if timed:
        time, unit = table[timed[-1]], layout.units[timed[-1]]
        if unit in ("min", "minutes", "h", "hours", "d", "days"):
            raise BeliefscopeError(f"{path} gives its times in {unit}. Give them in s or ms.")
    elif clocks:
        time, unit = _seconds(table[clocks[0]], path), "s"
    rate_hz, resumed, placed = rate_hz or layout.rate_hz, np.zeros(1, int), np.zeros(1)
    if time is not None and len(time) > 1:
        rate_hz, resumed, placed = time_axis(time, SECONDS.get(unit), rate_hz, dialect, path)
    if not rate_hz:
        raise UnknownRateError(f"{path} has no times, and no sampling rate. Give it with --rate.")
    return Columns(
        [layout.names[c] for c in signals],
        # A micro sign from another encoding is unreadable, and so states no unit.
        [layout.units[c] * ("\ufffd" not in layout.units[c]) for c in signals],
        *(columns, rate_hz, resumed, placed),
        layout.start or (_first_clock(path, layout, clocks[0]) if clocks else ""),
    )


def _read(path: Path, layout: Layout, columns: list[int], **options: Any) -> Any:
    import pandas as pd

    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for _ in range(layout.skipped):
            file.readline()
        return pd.read_csv(
            file,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal=layout.decimal,
            header=None,
            names=range(len(layout.kinds)),
            index_col=False,
            usecols=columns,
            skipinitialspace=True,
            na_values=[case(word) for word in MISSING for case in (str, str.upper)],
            **options,
        )


def _table(path: Path, layout: Layout, columns: list[int]) -> dict[int, np.ndarray]:
    """A row with nothing in it is no sample. In a single column, only `nan` marks a gap."""
    kinds = {column: float if layout.kinds[column] == "number" else str for column in columns}
    with explained(f"A row of {path} is not like the first rows"):
        rows = _read(path, layout, columns, dtype=kinds)
    if len(layout.kinds) > 1:
        rows = rows.dropna(how="all")
    return {column: rows[column].to_numpy() for column in columns}


def _counts_up(column: np.ndarray, name: str) -> bool:
    return (not name or bool(COUNTER.fullmatch(name))) and bool((np.diff(column) > 0).all())


def _has_thousands(column: np.ndarray) -> bool:
    """Among whole numbers in the hundreds, a few like 1.243 are 1,243 misread."""
    whole = column == np.rint(column)
    parts = np.abs(column[~whole & np.isfinite(column)])
    return bool(
        0 < len(parts) < whole.sum()
        and parts.min() > 1
        and parts.max() < np.median(np.abs(column[whole]))
    )


def _first_clock(path: Path, layout: Layout, column: int) -> str:
    cell = _read(path, layout, [column], dtype=str, nrows=1)[column].iloc[0]
    found = re.search(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)", str(cell))
    return "T".join(found.groups()) if found else ""


def _seconds(cells: np.ndarray, path: Path) -> np.ndarray:
    import pandas as pd

    clock = pd.Series(cells).str.strip("'[] ").str.replace(",", ".")
    with explained(f"The times in {path} cannot be read"):
        if "-" in clock[0]:
            moments = pd.to_datetime(clock, format="ISO8601", utc=True)
            return np.asarray((moments - moments[0]).dt.total_seconds())
        clock = clock.where(clock.str.count(":") > 1, "0:" + clock)
        return np.unwrap(pd.to_timedelta(clock).dt.total_seconds(), period=86400)


def time_axis(
    time: np.ndarray, unit_s: float | None, rate_hz: float | None, dialect: Dialect, path: Path
) -> tuple[float, np.ndarray, np.ndarray]:
    """(the rate, the rows that follow a gap, and the sample that each of those is).

    Times may be rounded, or shared by a whole packet, so a gap is a step longer than usual ones.
    """
    steps = np.diff(time)
    if not (steps >= 0).all() or not steps.any():
        row = np.argmin(steps >= 0) + 2
        raise BeliefscopeError(f"The times in {path} are missing or go back, at data row {row}.")
    heads = np.append(0, np.flatnonzero(steps) + 1)  # the rows with a new time
    steps, counts = np.diff(time[heads]), np.diff(heads)
    longest = np.quantile(each := steps / counts, 0.9)
    jumps = each > longest + 0.6 * each[each <= longest].mean()
    if jumps[-1] and steps[-1] > 100 * longest * counts[-1] and heads[-1] == len(time) - 1:
        raise BeliefscopeError(f"The last row of {path} is far from the rest. Is it a total?")
    period = float(steps[~jumps].sum() / counts[~jumps].sum())
    lowest, highest = dialect.rates_hz
    fitting = (u for u in SECONDS.values() if 0.99 * lowest <= 1 / (u * period) <= highest)
    if period != 1 or unit_s or not rate_hz:  # or else the times only count samples
        rate_hz = 1 / (period * (unit_s or next(fitting, 1)))
        if abs(round(rate_hz) / rate_hz - 1) * len(time) < 1 + longest / period:
            rate_hz = round(rate_hz)
    resumed = np.append(0, heads[1:][jumps])
    missing = np.rint(steps[jumps] / period) - counts[jumps]
    return float(rate_hz), resumed, resumed + np.append(0, missing.cumsum())

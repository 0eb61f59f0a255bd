"""Signals in CSV or plain text: a column for each, and a column of time or a stated rate."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from beliefscope.core.errors import BeliefscopeError, UnknownRateError, explained

from .cells import NUMBER, SECONDS
from .text_table import RATE, Dialect, TextTable

SUFFIXES = (".csv", ".tsv", ".txt")
TIME = re.compile(r"t|s|ms|sec(ond)?s?|.*(time|elapsed|zeit|date).*", re.IGNORECASE)
COUNTER = re.compile(r"(?i)|n|i|no\.?|nr|idx|index|samples?( ?(#|no\.?|n(um)?(ber)?|index))?")
NOT_THE_RATE = re.compile(r"(?i)heart|pulse|filter|pass|notch|mains|line|samples|count|interval")
MOMENT = r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)"
START = re.compile(rf"(?:record|start)\D*{MOMENT}", re.IGNORECASE)
DAY_S = 86400
GAP_MARGIN = 0.6  # of a usual step in time


class Columns(NamedTuple):
    names: list[str]
    units: list[str]  # "" where the file does not say
    values: list[np.ndarray]
    rate_hz: float
    resumed: np.ndarray  # the first row, and each that follows a gap
    placed: np.ndarray  # the sample that each of those is
    start: str


def read_columns(table: TextTable, rate_hz: float | None) -> Columns:
    path = table.path
    numbers = [column for column, kind in enumerate(table.kinds) if kind == "number"]
    clocks = [column for column, kind in enumerate(table.kinds) if kind == "clock"]
    timed = [column for column in numbers if TIME.fullmatch(table.names[column])]
    signals = [column for column in numbers if column not in timed]
    if not signals:
        raise BeliefscopeError(f"{path} holds no {table.dialect.noun}: only its times are numbers.")
    cells = table.read({c: table.kinds[c] for c in (*signals, *timed[-1:], *clocks[:1])})
    if len(signals) > 1 and _counts_up(cells[signals[0]], table.names[signals[0]]):
        counter = signals.pop(0)
        if not timed and not table.names[counter] and np.median(np.diff(cells[counter])) != 1:
            timed = [counter]
    values = [cells[column].astype(np.float32) for column in signals]
    if any(map(_has_thousands, values)):
        raise BeliefscopeError(f"{path} seems to have thousands separators. Save it without them.")

    start = START.search("\n".join(table.notes))
    if clocks and not start:
        start = re.search(MOMENT, cells[clocks[0]][0])
    rate_hz = rate_hz or stated_rate(table)
    resumed = placed = np.zeros(1, int)
    if (timed or clocks) and len(values[0]) > 1:
        time = cells[timed[-1]] if timed else _seconds(cells[clocks[0]], path)
        unit = table.units[timed[-1]] if timed else "s"
        if unit in ("min", "minutes", "h", "hours", "d", "days"):
            raise BeliefscopeError(f"{path} gives its times in {unit}. Give them in s or ms.")
        rate_hz, resumed, placed = time_axis(time, SECONDS.get(unit), rate_hz, table.dialect, path)
    if not rate_hz:
        raise UnknownRateError(f"{path} has no times, and no sampling rate. Give it with --rate.")
    names = [table.names[column] for column in signals]
    # A micro sign from another encoding is unreadable, and so states no unit.
    units = ["" if "\ufffd" in table.units[column] else table.units[column] for column in signals]
    began = "T".join(start.groups()) if start else ""
    return Columns(names, units, values, rate_hz, resumed, placed, began)


def stated_rate(table: TextTable) -> float | None:
    """From the notes, if they give just one."""
    found = (RATE.search(line) for line in table.notes if not NOT_THE_RATE.search(line))
    rates = {(each[1] or each[2]).rstrip(".,").replace(",", ".") for each in found if each}
    return float(rates.pop()) if len(rates) == 1 and NUMBER.fullmatch(min(rates)) else None


def _counts_up(column: np.ndarray, name: str) -> bool:
    return bool(len(column) > 1 and COUNTER.fullmatch(name) and (np.diff(column) > 0).all())


def _has_thousands(column: np.ndarray) -> bool:
    """Among whole numbers in the hundreds, a few like 1.243 are 1,243 misread."""
    whole = column == np.rint(column)
    parts = np.abs(column[~whole & np.isfinite(column)])
    return bool(
        0 < len(parts) < whole.sum()
        and parts.min() > 1
        and parts.max() < np.median(np.abs(column[whole]))
    )


def _seconds(cells: np.ndarray, path: Path) -> np.ndarray:
    import pandas as pd

    clock = pd.Series(cells).str.strip("'[] ").str.replace(",", ".")
    with explained(f"A time in {path} cannot be read. Remove any footer", cause=False):
        if "-" in clock[0]:
            moments = pd.to_datetime(clock, format="ISO8601", utc=True)
            return np.asarray((moments - moments[0]).dt.total_seconds())
        clock = clock.where(clock.str.count(":") > 1, "0:" + clock)
        return np.unwrap(pd.to_timedelta(clock).dt.total_seconds(), period=DAY_S)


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
    steps = np.diff(time[heads])
    counts = np.diff(heads)
    periods = steps / counts
    longest = np.quantile(periods, 0.9)
    jumps = periods > longest + GAP_MARGIN * periods[periods <= longest].mean()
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

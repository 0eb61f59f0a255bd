"""A structure's records in CSV and HDF5. A column's name says its part, and its unit what it is."""

import csv
import re
import unicodedata
from pathlib import Path

import h5py
import numpy as np

from beliefscope.core.errors import BeliefscopeError, ChoiceNeededError, UnknownRateError, explained
from beliefscope.core.files import replacing
from beliefscope.core.io import text
from beliefscope.core.io.cells import SECONDS, split_title
from beliefscope.core.io.source import Hints
from beliefscope.core.io.text_table import Dialect, TextTable
from beliefscope.core.structures.record import UNITS, Channel, Record

SUFFIXES = (*text.SUFFIXES, ".h5", ".hdf5")
MOST_CHANNELS, MOST_VALUES, RATES_HZ = 64, 50_000_000, (1.0, 1e6)
INPUT = re.compile(
    r"u\d*|a ?g|(.*\b)?(inputs?|ground|base|table|shaker|force|excitation|drive)(\d+|\b.*)",
    re.IGNORECASE,
)
TRUTH, SIMULATED = "true ", "simulated"
RATE_NAMES = ("rate_hz", "fs", "rate", "sample_rate", "sampling_rate", "sampling_frequency")
LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "μm": 1e-6, "ft": 0.3048, "in": 0.0254}
# Each way to write a unit -> its size, and its order.
SIZES = {
    length + per: (size, order)
    for length, size in LENGTHS.items()
    for order, ways in enumerate([[""], ["/s"], ["/s2", "/s^2", "/s/s", "/s**2", " s-2"]])
    for per in ways
} | {"g": (9.80665, 2), "mg": (9.80665e-3, 2), "gal": (1e-2, 2)}
STATED = re.compile(r"(?:units?\W+|\bin |[(\[])([cm]?m/s\^?2|m?g|gal)(?!\w)", re.IGNORECASE)
DIALECT = Dialect("record", {*SIZES} - {"in"}, INPUT, STATED, RATES_HZ)


def looks_like_record(path: Path) -> bool:
    """Whether it is a table with an input and something else in it."""
    try:
        if path.suffix.lower() in text.SUFFIXES:
            names = TextTable(path, DIALECT).names
            return any(map(INPUT.fullmatch, names)) and not re.search("e[ck]g", str(names).lower())
        with h5py.File(path, "r") as file:
            found = _datasets(file)
            return all(each.ndim < 3 for each in found) and any(
                INPUT.fullmatch(name) for each in found for name, _ in _titles(each)
            )
    except (BeliefscopeError, OSError, RuntimeError, KeyError, ValueError):
        return False


def read_record(path: Path, hints: Hints) -> Record:
    if path.suffix.lower() in text.SUFFIXES:
        table = text.read_columns(TextTable(path, DIALECT), hints.rate_hz)
        with path.open("rb") as file:
            simulated = file.read(64).lower().startswith(f"# {SIMULATED}".encode())
    else:
        with explained(f"{path} cannot be read as HDF5"), h5py.File(path, "r") as file:
            table, simulated = _hdf5_columns(file, path, hints), bool(file.attrs.get(SIMULATED))
    if not RATES_HZ[0] <= table.rate_hz <= RATES_HZ[1]:
        raise BeliefscopeError(f"{path} is sampled at {table.rate_hz:g} Hz, not 1 Hz to 1 MHz.")
    lengths = np.diff(table.resumed, append=len(table.values[0]))
    _check_size(path, table.placed[-1] + lengths[-1], len(table.values))
    rows = np.arange(lengths.sum()) + np.repeat(table.placed.astype(int) - table.resumed, lengths)
    columns, truth = dict[Channel, np.ndarray](), {}
    for index, (title, unit, values) in enumerate(zip(*table[:3], strict=True)):
        channel, size = _channel(title or f"column {index + 1}", unit or hints.unit or "")
        if channel.name in {each.name for each in columns}:
            raise BeliefscopeError(f"{path} has two columns called {channel.name}. Rename one.")
        column = np.full(len(rows) and rows[-1] + 1, np.nan, np.float32)
        column[rows] = np.where(np.abs(values) < 1e30, values, np.nan) * size
        if title.casefold().startswith(TRUTH):
            truth[channel.name[len(TRUTH) :]] = column
        else:
            columns[channel] = column
    inputs = _inputs(list(columns), hints.channel, path)
    responses = [channel for channel in columns if channel not in inputs]
    if not responses or len(rows) < 2:
        raise BeliefscopeError(f"{path} holds no response to its input.")
    if len(columns) > MOST_CHANNELS:
        raise BeliefscopeError(f"{path} has more than {MOST_CHANNELS} channels. Leave some out.")
    samples = np.column_stack([columns[channel] for channel in (*inputs, *responses)])
    address = str(path.resolve())
    return Record(
        inputs,
        responses,
        samples,
        table.rate_hz,
        truth,
        path.stem,
        address,
        simulated,
        hints.unit or "",
    )


def write_record(record: Record, path: Path) -> Path:
    """A simulated one, with its truth."""
    path = path if path.suffix else path.with_suffix(".h5")
    if path.suffix.lower() not in (".csv", ".h5", ".hdf5"):
        raise BeliefscopeError(f"{path} must end in .h5 or .csv")
    if path.exists() and not (
        looks_like_record(path) and read_record(path, Hints()).info.simulated
    ):
        raise BeliefscopeError(f"{path} exists and is not a simulation. Choose another name.")
    channels = [*record.inputs, *record.responses]
    units = {
        f"{c.name}_{k}": u
        for c in channels
        for k, u in zip(("displacement", "velocity"), UNITS, strict=False)
    }
    units |= dict(channels)
    channels += [Channel(f"true_{name}", units.get(name, "")) for name in record.truth]
    table = np.column_stack([record.samples, *record.truth.values()]).astype(np.float32)
    with replacing(path) as draft:
        if path.suffix.lower() == ".csv":
            with draft.open("w", newline="", encoding="utf-8") as file:
                titles = [
                    "time_s",
                    *(f"{name} [{unit}]" if unit else name for name, unit in channels),
                ]
                csv.writer(file, lineterminator="\n").writerows([[f"# {SIMULATED}"], titles])
                time_s = np.arange(len(table)) / record.info.rate_hz
                np.savetxt(file, np.column_stack([time_s, table]), "%.8g", ",")
        else:
            with h5py.File(draft, "w", track_order=True) as store:
                store.attrs.update({"rate_hz": record.info.rate_hz, SIMULATED: True})
                for (name, unit), column in zip(channels, table.T, strict=True):
                    store.create_dataset(name, data=column).attrs["unit"] = unit
    return path


def _channel(title: str, unit: str) -> tuple[Channel, float]:
    """Its name is one word in lower case, which no spreadsheet takes for a formula."""
    name = re.sub(r"[^\w.]+", "_", title.casefold()).strip("_") or "channel"
    unit = unicodedata.normalize("NFKC", unit).strip().casefold()
    size, order = SIZES.get(unit, (1.0, None))
    return Channel(name, unit if order is None else UNITS[order]), size


def _inputs(channels: list[Channel], named: str | None, path: Path) -> list[Channel]:
    names = [channel.name for channel in channels]
    wanted = [_channel(title, "")[0].name for title in named.split(",")] if named else []
    if unknown := set(wanted) - set(names):
        raise BeliefscopeError(f"{path} has no {unknown.pop()}. It has {', '.join(names)}.")
    wanted = wanted or [name for name in names if INPUT.fullmatch(name.replace("_", " "))]
    if not wanted:
        raise ChoiceNeededError(
            f"Which column of {path.name} is the input?", "Name it with --input:", names
        )
    return [channel for channel in channels if channel.name in wanted]


def _check_size(path: Path, rows: float, columns: int) -> None:
    if rows * columns > MOST_VALUES:
        raise BeliefscopeError(f"{path} spans more than {MOST_VALUES:,} values. Split it.")


def _datasets(group: h5py.Group) -> list[h5py.Dataset]:
    found: list[h5py.Dataset] = []
    group.visititems(lambda _, each: found.append(each) if isinstance(each, h5py.Dataset) else None)
    return [each for each in found if each.dtype.kind in "fiu" and each.shape is not None]


def _texts(dataset: h5py.Dataset, *keys: str) -> list[str]:
    given: object = next((dataset.attrs[key] for key in keys if key in dataset.attrs), [])
    return [x.decode() if isinstance(x, bytes) else str(x) for x in np.atleast_1d(np.array(given))]


def _titles(dataset: h5py.Dataset) -> list[tuple[str, str]]:
    """A name and a unit for each column. Time runs along the longer side of a table."""
    count = min(*dataset.shape, 4 * MOST_CHANNELS) if dataset.ndim == 2 else 1
    own, names = dataset.name.strip("/").replace("/", " "), _texts(dataset, "names", "channels")
    if len(names) != count:
        names = [own] if count == 1 else [f"{own} {index + 1}" for index in range(count)]
    elif INPUT.fullmatch(own):
        names = [
            name if INPUT.fullmatch(name.replace("_", " ")) else f"{own} {name}" for name in names
        ]
    units = np.resize(_texts(dataset, "unit", "units") or [""], count).tolist()
    titles = [split_title(name, DIALECT.units) for name in names]
    return [(name, own_unit or unit) for (name, own_unit), unit in zip(titles, units, strict=True)]


def _hdf5_columns(file: h5py.File, path: Path, hints: Hints) -> text.Columns:
    found = _datasets(file)
    facts = {key.lower(): x for each in (*found, file) for key, x in each.attrs.items()}
    facts |= {each.name.split("/")[-1].lower(): each[()] for each in found if each.size == 1}
    rates = (
        [facts[key] for key in RATE_NAMES if key in facts] or [1 / facts["dt"]]
        if {*RATE_NAMES, "dt"} & {*facts}
        else []
    )
    rate_hz = hints.rate_hz or (float(np.ravel(rates[0])[0]) if rates else None)
    series = [each for each in found if each.ndim in (1, 2) and each.size > MOST_CHANNELS]
    if len(lengths := {max(each.shape) for each in series}) != 1:
        raise BeliefscopeError(f"{path} must hold signals of one length, not of {sorted(lengths)}.")
    _check_size(path, sum(each.size for each in series), 1)
    names, units, values, resumed, placed = [], [], [], np.zeros(1, int), np.zeros(1)
    for each in series:
        table = each[()].reshape(len(each), -1)
        for (name, unit), column in zip(
            _titles(each), table if len(table) < table.shape[1] else table.T, strict=True
        ):
            if text.TIME.fullmatch(name):
                rate_hz, resumed, placed = text.time_axis(
                    column.astype(float), SECONDS.get(unit), rate_hz, DIALECT, path
                )
            else:
                names.append(name)
                units.append(unit)
                values.append(column)
    if not values:
        raise BeliefscopeError(f"{path} holds only times.")
    if not rate_hz:
        raise UnknownRateError(
            f"{path} has no times, and no attribute rate_hz. Give it with --rate."
        )
    return text.Columns(names, units, values, rate_hz, resumed, placed, "")

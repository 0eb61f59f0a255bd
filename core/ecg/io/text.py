"""ECG in CSV or plain text."""

import re
from pathlib import Path

from beliefscope.core.ecg.limits import HIGHEST_RATE_HZ, LOWEST_RATE_HZ
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Hints
from beliefscope.core.io.text import TIME, read_columns, stated_rate
from beliefscope.core.io.text_table import Dialect, TextTable

from .recording import ECG_NAME, NO_NAME, NOT_ECG, Channel, Signals, with_gaps
from .units import MILLIVOLTS

UNIT = re.compile(r"(?<![a-z])([muμn]V|m(?:icro|illi)volts)\b", re.IGNORECASE)
SIGNAL_NAME = re.compile(
    rf"(lead |e[ck]g )?((ml)?i{{1,3}}|av[rlf]|v\d)|\w*({NOT_ECG.pattern})\w*", re.IGNORECASE
)
LEAD = re.compile(r"^\W*lead\W+(.+?)\W*$", re.IGNORECASE | re.MULTILINE)
DIALECT = Dialect("ECG", MILLIVOLTS, ECG_NAME, UNIT, (LOWEST_RATE_HZ, HIGHEST_RATE_HZ))


def read_text(path: Path, hints: Hints) -> Signals:
    table = TextTable(path, DIALECT)
    names, units, leads, rate_hz, resumed, placed, start = read_columns(table, hints.rate_hz)
    if len(table.names) == 1:
        stated = LEAD.search("\n".join(table.notes))
        name = names[0] or (stated[1] if stated else "")
        names = [name if SIGNAL_NAME.fullmatch(name) else "ECG"]  # a title may name the patient
    signals = Signals(
        list(map(Channel, names, units)),
        rate_hz,
        len(leads[0]),
        lambda channels, first, last: [leads[channel][first:last] for channel in channels],
        named=len(leads) > 1,
        start=start,
    )
    return with_gaps(signals, resumed, placed) if len(resumed) > 1 else signals


def looks_like_ecg(path: Path) -> bool:
    """For telling recordings from the other text files in a folder."""
    try:
        table = TextTable(path, DIALECT)
    except BeliefscopeError:
        return False
    names = [name for name, kind in zip(table.names, table.kinds, strict=True) if kind == "number"]
    is_timed = stated_rate(table) or "clock" in table.kinds or any(map(TIME.fullmatch, names))
    if any(map(ECG_NAME.fullmatch, names)):
        return bool(is_timed) or len(names) > 1
    return bool(is_timed) and any(map(NO_NAME.fullmatch, names))

"""ECG in CSV or plain text."""

import re
from pathlib import Path

from beliefscope.core.ecg.limits import HIGHEST_RATE_HZ, LOWEST_RATE_HZ
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Hints
from beliefscope.core.io.text import TIME, read_columns
from beliefscope.core.io.text_layout import Dialect, find_layout

from .recording import ECG_NAME, NO_NAME, NOT_ECG, Channel, Signals, with_gaps
from .units import MILLIVOLTS

UNIT = re.compile(r"(?<![a-z])([muμn]V|m(?:icro|illi)volts)\b", re.IGNORECASE)
SIGNAL_NAME = re.compile(
    rf"(lead |e[ck]g )?((ml)?i{{1,3}}|av[rlf]|v\d)|\w*({NOT_ECG.pattern})\w*", re.IGNORECASE
)
DIALECT = Dialect("ECG", MILLIVOLTS, UNIT, ECG_NAME, (LOWEST_RATE_HZ, HIGHEST_RATE_HZ))


def read_text(path: Path, hints: Hints) -> Signals:
    names, units, leads, rate_hz, resumed, placed, start = read_columns(
        path, DIALECT, hints.rate_hz
    )
    if len(find_layout(path, DIALECT).kinds) == 1 and not SIGNAL_NAME.fullmatch(names[0]):
        names = ["ECG"]  # it is a title, and may name the patient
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
        layout = find_layout(path, DIALECT)
    except BeliefscopeError:
        return False
    names = [n for n, kind in zip(layout.names, layout.kinds, strict=True) if kind == "number"]
    paced = layout.rate_hz or "clock" in layout.kinds or any(map(TIME.fullmatch, names))
    named = len(names) > 1 and any(map(ECG_NAME.fullmatch, names))
    return named or bool(
        paced and any(ECG_NAME.fullmatch(n) or NO_NAME.fullmatch(n) for n in names)
    )

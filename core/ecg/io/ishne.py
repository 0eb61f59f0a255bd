"""ISHNE Holter files, and the annotation file beside one."""

import struct
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from beliefscope.core.ecg.classes import N, Q, S, V
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Hints
from beliefscope.core.labels import Labels

from .recording import Channel, Signals

HEADER = 522
LEAD_OFF = -32768
LEADS = (
    ",,X,Y,Z,I,II,III,aVR,aVL,aVF,V1,V2,V3,V4,V5,V6,ES,AS,AI"  # by code; the first two say nothing
).split(",")
STATE_OF_LETTER = {"N": N, "B": N, "S": S, "V": V, "P": Q}


def read_ishne(path: Path, hints: Hints) -> Signals:
    """The header's name fields are never read."""
    with path.open("rb") as file:
        head = file.read(HEADER)
    if len(head) < HEADER or not head.startswith(b"ISHNE1.0"):
        raise BeliefscopeError(f"{path} is not an ISHNE file: it does not start with ISHNE1.0")
    stated, _, offset = struct.unpack_from("<3i", head, 14)
    day, month, year, *_, hour, minute, second, count = struct.unpack_from("<10h", head, 138)
    codes, nanovolts = (struct.unpack_from("<12h", head, at)[:count] for at in (158, 206))
    (rate_hz,) = struct.unpack_from("<h", head, 272)
    if not (0 < count <= 12 and offset >= HEADER and rate_hz > 0 and min(nanovolts) > 0):
        raise BeliefscopeError(f"The header of {path} is damaged.")
    frames = max(path.stat().st_size - offset, 0) // (2 * count)
    if frames < stated != frames * count:  # writers count the samples of one lead, or of all
        raise BeliefscopeError(f"{path} is truncated: it has {frames} of {stated} samples.")
    gains = list(map(float, nanovolts))

    def read(channels: list[int], first: int, last: int) -> Sequence[np.ndarray]:
        counts = np.fromfile(path, "<i2", (last - first) * count, offset=offset + 2 * first * count)
        leads = counts.reshape(-1, count).T
        return [np.where(leads[c] == LEAD_OFF, np.nan, leads[c] * gains[c]) for c in channels]

    try:
        start = datetime(year, month, day, hour, minute, second).isoformat()
    except ValueError:
        start = ""
    channels = [Channel(LEADS[code] if 0 <= code < len(LEADS) else "", "nV") for code in codes]
    labels = _read_labels(path.with_suffix(".ann"), rate_hz)
    return Signals(channels, rate_hz, frames, read, start=start, labels=labels)


def _read_labels(path: Path, rate_hz: float) -> Labels | None:
    """After a copy of the header comes a position, and then a letter and a step for each mark."""
    if not path.is_file() or not (data := path.read_bytes()).startswith(b"ANN  1.0"):
        return None
    at = HEADER + int.from_bytes(data[10:14], "little")
    body = data[at + 4 :]
    marks = np.frombuffer(body, "S1,S1,<u2", len(body) // 4)
    sample = int.from_bytes(data[at : at + 4], "little") + marks["f2"].cumsum(dtype=np.int64)
    state = np.array([STATE_OF_LETTER.get(mark.decode("latin-1"), -1) for mark in marks["f0"]])
    return Labels(sample[state >= 0] / rate_hz, state[state >= 0]) if (state >= 0).any() else None

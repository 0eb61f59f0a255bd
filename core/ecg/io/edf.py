"""EDF, EDF+ and BDF, read a stretch at a time, with the gaps of EDF+D where they belong.

The libraries for these formats either join such gaps up or load a whole BDF file at once.
"""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from beliefscope.core.ecg.limits import LOWEST_RATE_HZ
from beliefscope.core.errors import BeliefscopeError, explained
from beliefscope.core.io.source import Hints

from .recording import Channel, Signals, with_gaps

# The width of each field of a signal's header. Each field is listed for all signals in turn.
FIELDS = {"label": 16, "sensor": 80, "unit": 8, "low": 8, "high": 8, "least": 8, "most": 8}
FIELDS |= {"filters": 80, "count": 8}
ONSET = re.compile(rb"([+-][\d.]+)\x14\x14")  # each data record's notes open with its time
NOTE = re.compile(rb"([+-][\d.]+)(?:\x15[\d.]*)?\x14+([^\x00\x14][^\x00]*)\x00")
BYTES_AT_ONCE = 2**24
ROUNDING_S = 1e-3  # of the records' times


def read_edf(path: Path, hints: Hints) -> Signals:
    with explained(f"{path} is not an EDF or BDF file, or its header is damaged", cause=False):
        file = _File(path)
    annotations = [index for index, label in enumerate(file.labels) if "DF Annotations" in label]
    data = [index for index in range(len(file.labels)) if index not in annotations]
    if not data or not file.records:
        raise BeliefscopeError(f"{path} holds no ECG: it has no signals.")
    data = [i for i in data if file.counts[i] >= LOWEST_RATE_HZ * file.record_s] or data
    frames = math.gcd(*(file.counts[index] for index in data))  # in each data record

    def read(channels: list[int], first: int, last: int) -> Sequence[np.ndarray]:
        block = file.read(first // frames, -(-last // frames))
        leads = []
        for index in (data[channel] for channel in channels):
            step = file.counts[index] // frames
            skipped = first % frames
            lead = file.physical(block, index)
            leads.append(lead[skipped * step : (skipped + last - first) * step])
        return leads

    notes = file.notes(annotations)
    origin_s = float(found[1]) if (found := ONSET.match(notes)) else 0.0
    signals = Signals(
        [Channel(file.labels[i], file.units[i], file.counts[i] // frames) for i in data],
        frames / file.record_s,
        frames * file.records,
        read,
        named=True,
        start=file.start,
        diary=[
            (float(onset) - origin_s, text.decode(errors="replace").replace("\x14", " ").strip())
            for onset, text in NOTE.findall(notes)
        ],
    )
    if not file.discontinuous:
        return signals
    onsets = np.array(ONSET.findall(notes), float) - origin_s
    if len(onsets) != file.records or (np.diff(onsets) < file.record_s - ROUNDING_S).any():
        raise BeliefscopeError(f"The times of the data records of {path} are missing or overlap.")
    resumed = np.flatnonzero(np.diff(onsets, prepend=-np.inf) > file.record_s + ROUNDING_S)
    return with_gaps(signals, resumed * frames, np.rint(onsets[resumed] * signals.frame_hz))


class _File:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            head = file.read(256).decode("latin-1")
            signals = int(head[252:256])
            text = file.read(256 * signals).decode("latin-1")
        self._width = {"0": 2, "\xff": 3}[head[0]]
        fields = {}
        at = 0
        for name, width in FIELDS.items():
            fields[name] = [text[at + i * width :][:width].strip() for i in range(signals)]
            at += width * signals
        self.labels = fields["label"]
        self.units = fields["unit"]
        self.counts = [int(count) for count in fields["count"]]
        low, high, least, most = (
            np.array([cell.replace(",", ".") for cell in fields[name]], float)
            for name in ("low", "high", "least", "most")
        )
        self._gain = (high - low) / np.where(most > least, most - least, np.nan)
        self._offset = low - least * self._gain
        self._edges = self._width * np.cumsum([0, *self.counts])
        self._header = 256 * (signals + 1)
        self._size = int(self._edges[-1])
        self.record_s = float(head[244:252])
        self.discontinuous = head[195:197] == "+D"
        if min(self.counts) < 1 or not 0 <= self.record_s < math.inf:
            raise ValueError
        self.records = (path.stat().st_size - self._header) // self._size if self.record_s else 0
        if self.record_s and self.records < (stated := int(head[236:244])):
            raise BeliefscopeError(f"{path} is truncated: {self.records} of {stated} records.")
        try:
            start = datetime.strptime(head[168:184], "%d.%m.%y%H.%M.%S")
        except ValueError:
            self.start = ""
        else:  # an anonymised file keeps its time of day only
            self.start = (start.time() if head[88:99] == "Startdate X" else start).isoformat()

    def read(self, first: int, last: int) -> np.ndarray:
        """(records, bytes)."""
        offset = self._header + first * self._size
        data = np.fromfile(self._path, np.uint8, (last - first) * self._size, offset=offset)
        return data.reshape(last - first, self._size)

    def physical(self, block: np.ndarray, signal: int) -> np.ndarray:
        raw = np.ascontiguousarray(self._bytes(block, signal)).reshape(-1, self._width)
        if self._width == 2:
            digital = raw.view("<i2")
        else:
            digital = np.pad(raw, ((0, 0), (1, 0))).view("<i4") >> 8
        return digital[:, 0] * self._gain[signal] + self._offset[signal]

    def notes(self, signals: list[int]) -> bytes:
        step = max(BYTES_AT_ONCE // self._size, 1)
        parts = []
        for first in range(0, self.records if signals else 0, step):
            block = self.read(first, min(first + step, self.records))
            padded = np.hstack([self._bytes(block, signal) for signal in signals]).ravel()
            parts.append(padded[(padded | np.roll(padded, 1)) > 0].tobytes())
        return b"".join(parts)

    def _bytes(self, block: np.ndarray, signal: int) -> np.ndarray:
        return block[:, self._edges[signal] : self._edges[signal + 1]]

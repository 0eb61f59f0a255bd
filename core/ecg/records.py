"""WFDB records as sources: one lead, in millivolts, read a block at a time."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import wfdb

from ..errors import BeliefscopeError, explained
from ..streams.source import Labels, Source, SourceInfo, chunks
from .classes import STATE_OF_SYMBOL, STATES
from .resampling import check_rate

MILLIVOLTS = {"mv": 1.0, "uv": 1e-3, "μv": 1e-3, "nv": 1e-6, "v": 1e3}
# WFDB reads a missing unit as mV, so other signals have to be known by name too.
NOT_ECG = re.compile(r"pleth|ppg|resp|spo2|co2|bp|\b(art|pap|cvp|icp)\b|eeg|emg|eog", re.IGNORECASE)
PREFERRED_LEADS = ("mlii", "ii")
SIMULATED = "Simulated by Beliefscope"
LONGEST_DAYS = 31
READ_AHEAD = 2**14  # frames; each read parses the header again, which costs a millisecond


class WfdbSource:
    """One lead of a record. Labels come from the `.atr` file beside it, if there is one."""

    position: np.ndarray | None = None

    def __init__(self, path: Path, lead: str | None = None) -> None:
        self._path = path
        if not path.is_file():
            raise BeliefscopeError(f"{path} does not exist. A WFDB record needs its .hea header.")
        try:
            header = wfdb.read_header(path)
        except (ValueError, LookupError):  # its text quotes the header, which can name the patient
            raise BeliefscopeError(
                f"{path} is empty or is not a WFDB header. A header is plain text with no byte "
                "order mark and LF or CRLF line ends, and starts like: 100 2 360 650000"
            ) from None
        with explained(f"The signal file of {path} is missing or damaged"):
            first = wfdb.read_record(path, layout="expanded", stop=1)
            signals = first.metadata.signals
            if any(signal.units is None for signal in signals):  # the record opens with a gap
                layout = path.with_name(f"{header.segments[0].name}.hea")
                signals = wfdb.read_header(layout).signals
        leads = _ecg_leads(signals)
        lead = _choose(leads, lead, path)
        self._index = leads[lead]
        self._gain = MILLIVOLTS[signals[self._index].units.casefold()]
        self._per_frame = first.signals.samples_per_frame[self._index]
        check_rate(header.fs * self._per_frame)
        if (header.n_frames or 0) / header.fs > LONGEST_DAYS * 86400:
            raise BeliefscopeError(f"{path} claims more than {LONGEST_DAYS} days. Split it.")

        # A header need not state a length, and then only reading everything tells it.
        self._frames = header.n_frames or None
        self._load(self._frames - 1 if self._frames else 0, self._frames)
        self._frames = self._frames or len(self._block) // self._per_frame
        self.labels = _read_labels(path.with_suffix(".atr"), header.fs)
        self.info = SourceInfo(
            kind="ecg",
            name=path.stem,
            address=str(path.resolve()),
            rate_hz=float(header.fs * self._per_frame),
            samples=self._frames * self._per_frame,
            unit="mV",
            channel=lead,
            channels=tuple(leads),
            simulated=any(SIMULATED in comment for comment in header.comments),
        )

    def other_lead(self, lead: str) -> "WfdbSource":
        return WfdbSource(self._path, lead)

    def read(self, start: int, stop: int) -> np.ndarray:
        stop = min(stop, self.info.samples)
        if stop <= start:
            return np.empty(0, np.float32)
        if start < self._origin or stop > self._origin + len(self._block):
            first = start // self._per_frame
            last = max(-(-stop // self._per_frame), first + READ_AHEAD)
            self._load(first, min(last, self.info.samples // self._per_frame))
        return self._block[start - self._origin : stop - self._origin].copy()

    def _load(self, first: int, last: int | None) -> None:
        with explained(f"The signal file of {self._path} is truncated or damaged"):
            record = wfdb.read_record(
                self._path, layout="expanded", start=first, stop=last, channels=[self._index]
            )
        self._block: np.ndarray = (record.signals.values[0] * self._gain).astype(np.float32)
        self._origin: int = first * self._per_frame


def write_record(source: Source, path: Path) -> Path:
    """Save a simulated source as `.hea`, `.dat` and `.atr` files, and return the header."""
    assert source.labels is not None
    if path.suffix not in ("", ".hea", ".dat"):
        raise BeliefscopeError(f"A simulated ECG is a WFDB record. Name it {path.stem}.hea")
    header = path.with_suffix(".hea")
    taken = any(path.with_suffix(suffix).exists() for suffix in (".hea", ".dat", ".atr"))
    if taken and not (header.is_file() and SIMULATED.encode() in header.read_bytes()):
        raise BeliefscopeError(f"A record named {path.stem} is there already. Choose another name.")
    rate_hz = source.info.rate_hz
    microvolts = np.concatenate([np.rint(part * 1000).astype(np.int16) for part in chunks(source)])
    beats = wfdb.Annotation(
        path.stem,
        "atr",
        sample=np.rint(source.labels.time_s * rate_hz).astype(int),
        symbol=["/" if STATES[state] == "Q" else STATES[state] for state in source.labels.state],
        fs=rate_hz,
    )
    with explained(f"{path} cannot be written as a WFDB record"):
        path.parent.mkdir(parents=True, exist_ok=True)
        wfdb.write_signals(
            path.with_suffix(""),
            microvolts[:, None],
            fs=rate_hz,
            kind="digital",
            formats="16",
            channel_names=[source.info.channel],
            units=["mV"],
            adc_gain=[1000.0],
            baseline=[0],
            missing="none",
            comments=[SIMULATED],
            annotations={"atr": beats},
        )
    return header


def _ecg_leads(signals: Any) -> dict[str, int]:
    """The signals that can be ECG, by name. A blank or repeated name gets its signal's number."""
    leads: dict[str, int] = {}
    for index, signal in enumerate(signals):
        name = signal.name or ""
        if signal.units.casefold() in MILLIVOLTS and not NOT_ECG.search(name):
            unique = name and name not in leads
            leads[name if unique else f"{name or 'signal'} {index}"] = index
    return leads


def _choose(leads: dict[str, int], wanted: str | None, path: Path) -> str:
    if not leads:
        raise BeliefscopeError(f"{path} holds no ECG: none of its signals is a lead in volts.")
    by_name = {name.casefold(): name for name in leads}
    if wanted is None:
        return next((by_name[n] for n in PREFERRED_LEADS if n in by_name), next(iter(leads)))
    if wanted.casefold() not in by_name:
        raise BeliefscopeError(f"{path} has no ECG lead {wanted}. It has {', '.join(leads)}.")
    return by_name[wanted.casefold()]


def _read_labels(path: Path, frame_hz: float) -> Labels | None:
    if not path.is_file():
        return None
    with explained(f"{path} is damaged. Move it away to open the record without labels"):
        annotations = wfdb.read_annotations(path)
    order = np.argsort(annotations.sample, kind="stable")
    time_s = annotations.sample[order] / (annotations.fs or frame_hz)
    symbols = np.array(annotations.symbol, dtype=object)[order]
    state = np.array([STATE_OF_SYMBOL.get(symbol, -1) for symbol in symbols], dtype=np.int64)
    # Ventricular flutter runs from "[" to the next "]", or to the end.
    starts, stops = time_s[symbols == "["], np.append(time_s[symbols == "]"], np.inf)
    flutter = np.column_stack([starts, stops[np.searchsorted(stops, starts)]])
    beats = state >= 0
    return Labels(time_s[beats], state[beats], flutter) if beats.any() else None

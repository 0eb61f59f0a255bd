"""WFDB records and their annotation files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import wfdb

from beliefscope.core.ecg.classes import STATE_OF_SYMBOL, STATES, VF
from beliefscope.core.errors import BeliefscopeError, explained
from beliefscope.core.io.source import Hints, Source, chunks
from beliefscope.core.labels import Labels
from beliefscope.core.spans import union

from .recording import Channel, Signals

SIMULATED = "Simulated by Beliefscope"
# Each rhythm's notes in an annotation file. The first is the one that is written.
RHYTHM_NOTES = {
    "sinus": "(N (NSR (SBR (B (T (AB (BI (PREX (SAB",
    "af": "(AFIB (AF",
    "flutter": "(AFL",
    "svt": "(SVTA",
    "vt": "(VT",
    "ivr": "(IVR (VER",
    "vf": "(VF (VFIB (VFL",
    "av-block": "(BII (B3",
    "paced": "(P (PM",
    "noise": "(NOISE",
    "asystole": "(ASYS",
}


def read_wfdb(path: Path, hints: Hints) -> Signals:
    """Labels come from the `.atr` file beside the header, if there is one."""
    if not path.is_file():
        raise BeliefscopeError(f"{path} does not exist. A WFDB record needs its .hea header.")
    try:
        header = wfdb.read_header(path)
    except (ValueError, LookupError):  # its text quotes the header, which can name the patient
        raise BeliefscopeError(
            f"{path} is empty or is not a WFDB header. A header is plain text with no byte "
            "order mark and LF or CRLF line ends, and starts like: 100 2 360 650000"
        ) from None

    if isinstance(header, wfdb.SingleSegmentHeader):
        if header.n_signals != len(header.signals):
            raise BeliefscopeError(
                f"{path} claims {header.n_signals} signals and describes {len(header.signals)}."
            )
        if any(signal.samples_per_frame > 2**16 for signal in header.signals):
            raise BeliefscopeError(f"{path} claims more than 65,536 samples in a frame.")

    def read(channels: list[int], first: int, last: int | None) -> Sequence[np.ndarray]:
        record = wfdb.read_record(
            path, layout="expanded", start=first, stop=last, channels=channels
        )
        values: Sequence[np.ndarray] = record.signals.values
        return values

    with explained(f"The signal file of {path} is missing or damaged"):
        files = _signal_files(path)
        opening = wfdb.read_record(path, layout="expanded", stop=1)
        described = opening.metadata.signals
        per_frame = opening.signals.samples_per_frame
        if any(signal.units is None for signal in described):  # the record opens with a gap
            described = wfdb.read_header(path.with_name(f"{header.segments[0].name}.hea")).signals
        # A header need not state a length, and then only reading everything tells it.
        frames = header.n_frames or len(read([0], 0, None)[0]) // per_frame[0]
    clock = [part.isoformat() for part in (header.base_date, header.base_time) if part is not None]
    return Signals(
        [Channel(s.name or "", s.units, n) for s, n in zip(described, per_frame, strict=True)],
        header.fs,
        frames,
        read,
        start="T".join(clock) if header.base_time is not None else "",
        labels=_read_labels(path.with_suffix(".atr"), header.fs, frames / header.fs),
        simulated=any(SIMULATED in comment for comment in header.comments),
        files=files,
    )


def _signal_files(path: Path) -> list[Path]:
    """Those that a header names; for a record in segments, their headers and files."""
    header = wfdb.read_header(path)
    if isinstance(header, wfdb.SingleSegmentHeader):
        return [path.parent / signal.file_name for signal in header.signals]
    segments = [path.parent / f"{each.name}.hea" for each in header.segments if each.name != "~"]
    return [file for segment in segments for file in (segment, *_signal_files(segment))]


def annotation(name: str, labels: Labels, rate_hz: float) -> wfdb.Annotation:
    """Beats, changes of rhythm, and ventricular flutter. A beat of no state is artefact."""
    symbols = np.array([*STATES[:-1], "/", "|"])[labels.state]
    marks = [(at, str(symbol), "") for at, symbol in zip(labels.time_s, symbols, strict=True)]
    starts_s = {start_s for spans in labels.episodes.values() for start_s, _ in spans}
    for kind, spans in labels.episodes.items():
        for start_s, stop_s in spans:
            marks.append((start_s, "+", RHYTHM_NOTES[kind].split()[0]))
            if stop_s not in starts_s:
                marks.append((stop_s, "+", "(N"))
    for start_s, stop_s in labels.unscored:
        marks += [(start_s, "[", ""), (stop_s, "]", "")]
    time_s, symbol, note = zip(*sorted(marks, key=lambda mark: mark[0]), strict=True)
    sample = np.rint(np.array(time_s).clip(0) * rate_hz).astype(int)
    return wfdb.Annotation(
        name, "atr", sample=sample, symbol=list(symbol), aux_note=list(note), fs=rate_hz
    )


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
    leads = len(source.info.channels)
    with explained(f"{path} cannot be written as a WFDB record"):
        path.parent.mkdir(parents=True, exist_ok=True)
        wfdb.write_signals(
            path.with_suffix(""),
            microvolts,
            fs=rate_hz,
            kind="digital",
            formats="16",
            channel_names=list(source.info.channels),
            units=["mV"] * leads,
            adc_gain=[1000.0] * leads,
            baseline=[0] * leads,
            missing="none",
            comments=[SIMULATED],
            annotations={"atr": annotation(path.stem, source.labels, rate_hz)},
        )
    return header


def _read_labels(path: Path, frame_hz: float, end_s: float) -> Labels | None:
    if not path.is_file():
        return None
    with explained(f"{path} is damaged. Move it away to open the record without labels"):
        annotations = wfdb.read_annotations(path)
    order = np.argsort(annotations.sample, kind="stable")
    time_s = annotations.sample[order] / (annotations.fs or frame_hz)
    symbols = np.array(annotations.symbol, dtype=object)[order]
    state = np.array([STATE_OF_SYMBOL.get(symbol, -1) for symbol in symbols], dtype=np.int64)
    # Ventricular flutter runs from "[" to the next "]", or to the end.
    starts = time_s[symbols == "["]
    stops = np.append(time_s[symbols == "]"], np.inf)
    flutter = np.column_stack([starts, stops[np.searchsorted(stops, starts)]])
    changes = symbols == "+"
    notes = np.array([(note or "").strip("\0 ") for note in annotations.aux_note])[order][changes]
    rhythms = np.column_stack([time_s[changes], np.append(time_s[changes], end_s)[1:]])
    episodes = {name: rhythms[np.isin(notes, own.split())] for name, own in RHYTHM_NOTES.items()}
    episodes[VF] = union(np.vstack([episodes[VF], flutter.clip(0, end_s)]))
    beats = state >= 0
    if not (beats.any() or any(map(len, episodes.values()))):
        return None
    unscored = flutter if beats.any() else np.array([[0, np.inf]])
    return Labels(time_s[beats], state[beats], unscored, episodes=episodes)

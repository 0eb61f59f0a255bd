"""A file's signals as a source: its ECG leads, in millivolts, at one rate, a block at a time."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from beliefscope.core.ecg.limits import LONGEST_DAYS, MOST_LEADS, check_rate
from beliefscope.core.errors import BeliefscopeError, UnknownUnitError, explained
from beliefscope.core.io.gaps import Gaps
from beliefscope.core.io.source import Hints, Source, SourceInfo
from beliefscope.core.io.stamps import Stamps
from beliefscope.core.labels import Labels

from .units import millivolts, unit_by_size

# WFDB reads a missing unit as mV, so other signals have to be known by name too.
NOT_ECG = re.compile(r"pleth|ppg|resp|spo2|co2|bp|\b(art|pap|cvp|icp)\b|eeg|emg|eog", re.IGNORECASE)
ECG_NAME = re.compile(r".*(ecg|ekg|lead).*|(ml)?i{1,3}|av[rlf]|(v|mcl|cm)\d?r?", re.IGNORECASE)
NO_NAME = re.compile(r"(ch|chan|channel|col|sig|signal|value|voltage)?\W*\d*", re.IGNORECASE)
LARGEST_SWING_MV = 50.0  # within two seconds, most of the time
READ_AHEAD = 2**14  # samples; each read of a WFDB record parses its header again


class Channel(NamedTuple):
    name: str
    unit: str  # "" if the file does not say
    per_frame: int = 1  # samples


@dataclass(frozen=True)
class Signals:
    """What a format's reader gives."""

    channels: Sequence[Channel]
    frame_hz: float
    frames: int
    read: Callable[[list[int], int, int], Sequence[np.ndarray]]  # channels, frames [first, last)
    named: bool = False  # whether the format holds other signals so often that ECG must be named
    start: str = ""
    labels: Labels | None = None
    diary: Sequence[tuple[float, str]] = field(default_factory=list)
    simulated: bool = False
    files: Sequence[Path] = ()  # that it reads, besides the one that was named


def with_gaps(signals: Signals, stored: np.ndarray, placed: np.ndarray) -> Signals:
    """Move the stretches that start at frames `stored` to frames `placed`, with NaN between."""
    lengths = np.diff(stored, append=signals.frames)
    placed = placed.clip(0, 2**60).astype(np.int64)
    gaps = Gaps(zip(placed + lengths, placed[1:], strict=False))

    def read(channels: list[int], first: int, last: int) -> Sequence[np.ndarray]:
        steps = [signals.channels[channel].per_frame for channel in channels]
        leads = [np.full((last - first) * step, np.nan) for step in steps]
        for start, stop, held in gaps.split(first, last):
            pieces = () if held is None else signals.read(channels, held, held + stop - start)
            for lead, piece, step in zip(leads, pieces, steps, strict=False):
                lead[(start - first) * step : (stop - first) * step] = piece
        return leads

    return replace(signals, frames=int(placed[-1] + lengths[-1]), read=read)


class EcgSource(Source):
    """Leads that are slower than the fastest are interpolated to its rate. Any thread may read."""

    def __init__(self, path: Path, signals: Signals, hints: Hints, stamps: Stamps) -> None:
        self.stamps = stamps
        self._path = path
        self._signals = signals
        self._lock = threading.Lock()
        self.labels = signals.labels
        self.diary = signals.diary
        if not signals.frames:
            raise BeliefscopeError(f"{path} holds no ECG: it has no samples.")
        if not 0 < signals.frames <= LONGEST_DAYS * 86400 * signals.frame_hz:
            raise BeliefscopeError(f"{path} claims more than {LONGEST_DAYS} days. Split it.")
        names = lead_names([channel.name for channel in signals.channels])
        leads = _ecg_leads(signals, hints)
        chosen = choose_leads(names, hints.channel, path) if hints.channel else leads
        if not chosen:
            raise BeliefscopeError(
                f"{path} holds no ECG: none of its signals is in volts and named like a lead. "
                + (f"To use one of {', '.join(names)}, give --lead." if signals.named else "")
            )
        gains = {}
        notes = set()
        check_rate(signals.frame_hz * max(signals.channels[index].per_frame for index in chosen))
        for index in chosen[: MOST_LEADS + 1]:
            unit = hints.unit or signals.channels[index].unit
            swing = self._swing(index)
            if not unit and (unit := unit_by_size(swing)):
                notes.add(f"No unit is stated. By its size the signal is in {unit}.")
            if not millivolts(unit):
                raise UnknownUnitError(f"{names[index]} of {path} is not in volts. Give --unit.")
            if swing * millivolts(unit) <= LARGEST_SWING_MV:
                gains[index] = millivolts(unit)
        if not gains:
            raise UnknownUnitError(
                f"{path} holds no ECG in {unit}: its signals swing by thousands of times too much. "
                "If they are microvolts, give --unit uV."
            )
        if len(gains) > MOST_LEADS:
            raise BeliefscopeError(f"{path} has over {MOST_LEADS} leads. Choose some with --lead.")
        self._gains = gains
        self._per_frame = max(signals.channels[index].per_frame for index in gains)
        offered = sorted({*gains, *leads}) if hints.channel else gains
        self.info = SourceInfo(
            kind="ecg",
            name=path.stem,
            address=str(path.resolve()),
            rate_hz=float(signals.frame_hz * self._per_frame),
            samples=signals.frames * self._per_frame,
            unit="mV",
            channel=", ".join(names[index] for index in gains),
            channels=tuple(names[index] for index in offered),
            simulated=signals.simulated,
            note=" ".join(sorted(notes)),
            frame_shape=(len(gains),),
            given_unit=hints.unit or "",
            start=signals.start,
        )
        if hints.channel and leads and chosen != leads:
            self.whole = EcgSource(path, signals, replace(hints, channel=None), stamps)
        self._load(signals.frames - 1, signals.frames)  # so that truncation shows at once

    def read(self, start: int, stop: int) -> np.ndarray:
        stop = min(stop, self.info.samples)
        with self._lock, self.stamps.unchanged():
            if stop <= start:
                return self._block[:0].copy()
            if start < self._origin or stop > self._origin + len(self._block):
                # Sequential reads, as in playing, read ahead. A jump reads only what it needs.
                onward = self._origin <= start <= self._origin + len(self._block)
                end = max(stop, start + READ_AHEAD) if onward else stop
                last = -(-end // self._per_frame)
                self._load(start // self._per_frame, min(last, self._signals.frames))
            return self._block[start - self._origin : stop - self._origin].copy()

    def _load(self, first: int, last: int) -> None:
        block = np.empty(((last - first) * self._per_frame, len(self._gains)), np.float32)
        leads = self._read(list(self._gains), first, min(last + 1, self._signals.frames))
        for column, (index, lead) in enumerate(zip(self._gains, leads, strict=True)):
            if (step := self._signals.channels[index].per_frame / self._per_frame) < 1:
                lead = np.interp(np.arange(len(block)) * step, np.arange(len(lead)), lead)
            np.multiply(lead[: len(block)], self._gains[index], block[:, column], casting="unsafe")
        self._block: np.ndarray = block
        self._origin: int = first * self._per_frame

    def _read(self, channels: list[int], first: int, last: int) -> Sequence[np.ndarray]:
        problem = f"The signals of {self._path} are truncated or damaged"
        with self.stamps.unchanged(), explained(problem):
            return self._signals.read(channels, first, last)

    def _swing(self, channel: int) -> float:
        """The usual range within two seconds, in the file's own unit, wherever there is any."""
        frames = self._signals.frames
        count = max(round(2 * self._signals.frame_hz), 1)
        swings = []
        for first in np.linspace(0, max(frames - count, 0), 7, dtype=int).tolist():
            (lead,) = self._read([channel], first, min(first + count, frames))
            if len(lead := lead[np.isfinite(lead)]) and (swing := float(np.ptp(lead))):
                swings.append(swing)
        return float(np.median(swings)) if swings else 0.0


class SomeLeads(Source):
    """Chosen leads of a source that is not a file."""

    whole: Source

    def __init__(self, whole: Source, wanted: str) -> None:
        self.whole = whole
        self.labels = whole.labels
        names = whole.info.channels
        self.diary = whole.diary
        self.gaps = whole.gaps
        self._columns = choose_leads(names, wanted, whole.info.address)
        channel = ", ".join(names[column] for column in self._columns)
        self.info = replace(whole.info, channel=channel, frame_shape=(len(self._columns),))

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.whole.read(start, stop)[:, self._columns]


def lead_names(given: Sequence[str]) -> list[str]:
    """A blank or repeated name gets its signal's number. Commas join names, so they go."""
    names: list[str] = []
    for index, name in enumerate(" ".join(each.replace(",", " ").split()) for each in given):
        names.append(name if name and name not in names else f"{name or 'signal'} {index}")
    return names


def choose_leads(names: Sequence[str], wanted: str, where: object) -> list[int]:
    by_name = {name.casefold(): index for index, name in enumerate(names)}
    parts = [part.strip() for part in wanted.split(",")]
    if missing := [part for part in parts if part.casefold() not in by_name]:
        raise BeliefscopeError(f"{where} has no lead {missing[0]}. It has {', '.join(names)}.")
    return list(dict.fromkeys(by_name[part.casefold()] for part in parts))


def _ecg_leads(signals: Signals, hints: Hints) -> list[int]:
    names = {
        index: name.strip()
        for index, (name, unit, _) in enumerate(signals.channels)
        if not NOT_ECG.search(name) and (not unit or millivolts(unit) or hints.unit)
    }
    if not signals.named:
        return list(names)
    plain = [index for index, name in names.items() if ECG_NAME.fullmatch(name)]
    return plain or [index for index, name in names.items() if NO_NAME.fullmatch(name)]

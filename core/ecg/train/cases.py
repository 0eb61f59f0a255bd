"""Recordings to learn from, with what is known of each: beats, rhythms or waves' bounds."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import wfdb

from beliefscope.core.ecg.classes import (
    AF,
    ASYSTOLE,
    AV_BLOCK,
    FLUTTER,
    IVR,
    NOISY,
    PACED,
    RHYTHMS,
    SINUS,
    SVT,
    VF,
    VT,
    N,
    Q,
)
from beliefscope.core.ecg.io import datasets
from beliefscope.core.ecg.io.formats import open_file
from beliefscope.core.ecg.io.recording import NOT_ECG
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels

UNKNOWN = -2  # the state of a beat that has no label; -1 is no beat
EVERYWHERE = np.array([[0, np.inf]])
NO_BEATS = Labels(np.empty(0), np.empty(0, np.int64), EVERYWHERE)
LONGEST_S = 3600  # of a public record that is read
ALARM_S = 300  # when each bedside alarm sounded
ALARM_WINDOW_S = 16

# Of a beat: P's onset, peak and end; the QRS's onset, peak and end; and T's onset and end.
MARKS = "(p", "p", "p)", "(N", "N", "N)", "(t", "t)"
CHAPMAN_RHYTHMS = {
    "164889003": AF,
    "164890007": FLUTTER,
    **dict.fromkeys(("426177001", "426783006", "427084000", "427393009"), SINUS),
    **dict.fromkeys(("426761007", "713422000", "233896004", "233897008"), SVT),
}
CHAPMAN_BLOCKS = {"195042002", "54016002", "28189009", "27885002"}
CHAPMAN_ECTOPY = {"284470004", "17338001", "251173003", "251180001", "426995002", "75532003"}
CHAPMAN_VAGUE_BLOCK = "233917008"


class Span(NamedTuple):
    """A stretch whose rhythm is one of these."""

    start_s: float
    stop_s: float
    rhythms: Sequence[str]


@dataclass(frozen=True)
class Case:
    dataset: str
    name: str
    leads: np.ndarray  # (lead, sample) mV
    rate_hz: float
    labels: Labels = NO_BEATS
    spans: Sequence[Span] = ()  # a later one overrides an earlier
    marks: np.ndarray = field(default_factory=lambda: np.empty((0, len(MARKS))))  # seconds, or NaN
    assumed: int = UNKNOWN  # the state of its beats, where a diagnosis settles that
    verdict: str = ""  # a strip's class, or an alarm's kind and truth
    patient: int = 0  # cases that share one are held out together

    @property
    def duration_s(self) -> float:
        return self.leads.shape[1] / self.rate_hz


def case_of(source: Source, dataset: str = "", usual: Sequence[str] = (SINUS,)) -> Case:
    """`usual` are the rhythms that it may have where none is labelled."""
    info, labels = source.info, source.labels
    if labels is None:
        raise BeliefscopeError(f"{info.address} has no beat labels: no .atr file is beside it.")
    stop = min(info.samples, round(LONGEST_S * info.rate_hz)) if dataset else info.samples
    spans = [Span(0, np.inf, usual)]
    for rhythm in sorted(labels.episodes, key=lambda name: name == VF):
        spans += [Span(start_s, stop_s, [rhythm]) for start_s, stop_s in labels.episodes[rhythm]]
    labels = labels.between(0, stop / info.rate_hz)
    return Case(dataset, info.name, source.read(0, stop).T.copy(), info.rate_hz, labels, spans)


def public_cases(names: Sequence[str] = datasets.TRAINING_SETS) -> list[Case]:
    """All that may be trained on, of these data sets. A patient's number never varies."""
    readers = {
        "mitdb": _holters,
        "svdb": _holters,
        "nsrdb": _holters,
        "edb": _holters,
        "vfdb": _rhythms,
        "cudb": _rhythms,
        "qtdb": _qtdb,
        "ludb": _ludb,
        "chapman": _chapman,
        "challenge-2015": _alarms,
        "challenge-2017": _strips,
    }
    nsrdb = [path.stem for path in datasets.training_paths("nsrdb")]
    cases = []
    for dataset in names:
        first = 100_000 * datasets.TRAINING_SETS.index(dataset)
        for index, case in enumerate(readers[dataset](dataset)):
            patient = first + index
            if (name := case.name.removeprefix("sel")) in nsrdb:
                patient = 100_000 * datasets.TRAINING_SETS.index("nsrdb") + nsrdb.index(name)
            cases.append(replace(case, patient=patient))
    return cases


def _holters(dataset: str) -> Iterator[Case]:
    for path in datasets.training_paths(dataset):
        case = case_of(open_file(path), dataset)
        if known := datasets.SVDB_RHYTHMS.get(case.name):
            own = {AF: [AF], FLUTTER: [AF, FLUTTER, SVT]}
            spans = [Span(*span, own[rhythm]) for rhythm in known for span in known[rhythm]]
            episodes = {rhythm: np.array(each, float) for rhythm, each in known.items()}
            labels = replace(case.labels, episodes=episodes)
            case = replace(case, labels=labels, spans=[*case.spans, *spans])
        yield case


def _rhythms(dataset: str) -> Iterator[Case]:
    """Their beats have no classes, and noise or asystole there may hide another rhythm."""
    for path in datasets.training_paths(dataset):
        case = case_of(open_file(path), dataset, _all_but(VF, NOISY))
        loose = {NOISY: [NOISY, SINUS, AF, PACED], ASYSTOLE: [ASYSTOLE, AV_BLOCK, IVR]}
        if case.name not in datasets.VFDB_PLAIN_VT:
            loose[VT] = [VT, VF]
        spans = [s._replace(rhythms=loose.get(s.rhythms[0], s.rhythms)) for s in case.spans]
        yield replace(case, labels=replace(NO_BEATS, episodes=case.labels.episodes), spans=spans)


def _qtdb(dataset: str) -> Iterator[Case]:
    for path in datasets.training_paths(dataset):
        if path.with_suffix(".atr").is_file():
            case = case_of(open_file(path), dataset)
        else:
            case = _strip(dataset, path, _all_but(VF, NOISY))[0]
        yield replace(case, marks=_marks(path.with_suffix(".q1c"), case.rate_hz))


def _ludb(dataset: str) -> Iterator[Case]:
    for path in datasets.training_paths(dataset):
        case, comments = _strip(dataset, path, ())
        phrases = {"III degree": AV_BLOCK, "ventricular pacing": PACED}
        phrases |= {"Atrial fibrillation": AF, "Atrial flutter": FLUTTER}
        rhythms = [rhythm for phrase, rhythm in phrases.items() if phrase in comments] or [SINUS]
        assumed = {AV_BLOCK: UNKNOWN, PACED: Q}.get(rhythms[0], N)
        yield replace(
            case,
            spans=[Span(0, np.inf, [PACED] if PACED in rhythms else rhythms)],
            marks=_marks(path.with_suffix(".ii"), case.rate_hz),
            assumed=UNKNOWN if "extrasystole" in comments else assumed,
        )


def _chapman(dataset: str) -> Iterator[Case]:
    for path in datasets.training_paths(dataset):
        case, comments = _strip(dataset, path, ())
        codes = set(re.findall(r"\d{8,}", comments))
        rhythms = sorted({CHAPMAN_RHYTHMS[code] for code in codes & CHAPMAN_RHYTHMS.keys()})
        if codes & CHAPMAN_BLOCKS:
            rhythms = [AV_BLOCK]
        elif CHAPMAN_VAGUE_BLOCK in codes:
            rhythms.append(AV_BLOCK)
        plain = rhythms in ([SINUS], [AF], [FLUTTER]) and not codes & CHAPMAN_ECTOPY
        spans = [Span(0, np.inf, rhythms or RHYTHMS)]
        yield replace(case, spans=spans, assumed=N if plain else UNKNOWN, verdict="|".join(rhythms))


def _strips(dataset: str) -> Iterator[Case]:
    classes = {"N": [SINUS], "A": [AF], "O": _all_but(AF, VF, NOISY, ASYSTOLE), "~": [NOISY]}
    verdicts = {Path(name).name: verdict for name, verdict in _table(dataset, "REFERENCE-v3.csv")}
    for path in datasets.training_paths(dataset):
        if verdict := verdicts.get(path.stem):
            case = _strip(dataset, path, classes[verdict])[0]
            yield replace(case, assumed=N if verdict == "N" else UNKNOWN, verdict=verdict)


def _alarms(dataset: str) -> Iterator[Case]:
    """A false alarm says what the rhythm was not. A true one says too little of when it was."""
    ruled_out = {"Asystole": (ASYSTOLE, VF), "Ventricular_Tachycardia": (VT, VF, ASYSTOLE)}
    verdicts = {name: verdict for name, *verdict in _table(dataset, "ALARMS")}
    for path in datasets.training_paths(dataset):
        kind, truth = verdicts[path.stem]
        case = _strip(dataset, path, _all_but(VF), ALARM_S)[0]
        if truth == "0":
            last = _all_but(*ruled_out.get(kind, [VF]))
        else:
            last = RHYTHMS if kind.startswith(("Ventricular", "Asystole")) else _all_but(VF, NOISY)
        spans = [*case.spans, Span(ALARM_S - ALARM_WINDOW_S, np.inf, last)]
        yield replace(case, spans=spans, verdict=f"{kind},{truth}")


def _all_but(*rhythms: str) -> tuple[str, ...]:
    return tuple(rhythm for rhythm in RHYTHMS if rhythm not in rhythms)


def _table(dataset: str, name: str) -> list[list[str]]:
    path = next(datasets.folder_of(dataset).rglob(name), None)
    if not path:
        raise BeliefscopeError(f"{datasets.folder_of(dataset)} lacks the file {name}.")
    return [row for row in csv.reader(path.read_text(encoding="ascii").splitlines()) if row]


def _strip(
    dataset: str, path: Path, rhythms: Sequence[str], longest_s: float = LONGEST_S
) -> tuple[Case, str]:
    """With its header's comments. There are thousands, so it skips the checks of a user's file."""
    record = wfdb.read_record(path, layout="expanded")
    header = record.metadata
    named = zip(header.signals, record.signals.values, strict=True)
    leads = np.array(
        [each for signal, each in named if not NOT_ECG.search(signal.name)], np.float32
    )
    leads = leads[:, : round(longest_s * header.fs)].copy()
    case = Case(dataset, path.stem, leads, float(header.fs), spans=[Span(0, np.inf, rhythms)])
    return case, " ".join(header.comments or ())


def _marks(path: Path, rate_hz: float) -> np.ndarray:
    """(beats, MARKS) from marks such as ( p ) ( N ) t )."""
    annotations = wfdb.read_annotations(path)
    time_s = annotations.sample / rate_hz
    symbols = ["", *(each if each in "()ptu" else "N" for each in annotations.symbol), ""]
    beats_s = time_s[np.array(symbols[1:-1]) == "N"]
    marks = np.full((len(beats_s), len(MARKS)), np.nan)
    for index, (before, wave, after) in enumerate(
        zip(symbols, symbols[1:], symbols[2:], strict=False)
    ):
        row = np.searchsorted(beats_s, time_s[index]) - (wave == "t")
        if wave not in "pNt" or not 0 <= row < len(marks):
            continue
        if wave in MARKS:
            marks[row, MARKS.index(wave)] = time_s[index]
        if before == "(":
            marks[row, MARKS.index(f"({wave}")] = time_s[index - 1]
        if after == ")":
            marks[row, MARKS.index(f"{wave})")] = time_s[index + 1]
    return marks

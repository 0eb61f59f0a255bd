"""A training excerpt, and what each network should make of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from beliefscope.core.ecg.beats import detector
from beliefscope.core.ecg.beats.detector import FRAME_HZ, STRIDE, bumps
from beliefscope.core.ecg.classes import (
    AF,
    ASYSTOLE,
    IVR,
    NOISY,
    PACED,
    RHYTHMS,
    SINUS,
    SVT,
    TACHYCARDIA_BPM,
    VF,
    VT,
    Q,
    S,
    V,
)
from beliefscope.core.ecg.resampling import RATE_HZ
from beliefscope.core.inference.train.trainer import SYNTHETIC
from beliefscope.core.labels import Labels
from beliefscope.core.spans import runs_of, union, within

from .cases import MARKS, UNKNOWN, Span

SHORTEST_ASYSTOLE_S = 3.5
SHORTEST_SVT_S = 3.0  # a shorter run may pass for sinus rhythm with ectopy


@dataclass
class Draft:
    """An excerpt that is still being altered."""

    signal: np.ndarray  # (2, samples) mV at 128 Hz; a lead that is not there is NaN
    labels: Labels  # its unscored spans are those whose beats have no labels
    spans: list[Span]
    patients: tuple[int, ...] = ()  # all whose waves are in it
    group: int = SYNTHETIC  # the patient whose own rhythm this is
    marks: np.ndarray = field(default_factory=lambda: np.empty((0, len(MARKS))))
    p_s: np.ndarray | None = None  # the peak of every P wave, if they are all known
    assumed: int = UNKNOWN
    must: Sequence[str] = ()  # one of these rhythms is somewhere in its last seconds


@dataclass(frozen=True)
class Excerpt:
    kind: str
    signal: np.ndarray  # in half precision
    labels: Labels
    targets: np.ndarray  # (frames, outputs) for the wave network; NaN where it is not known
    allowed: np.ndarray  # (seconds, rhythms) what each second may be
    assumed: np.ndarray  # (seconds,) the state of an unlabelled beat then, or UNKNOWN
    patients: tuple[int, ...]
    group: int
    must: Sequence[str]

    @classmethod
    def of(cls, kind: str, draft: Draft) -> "Excerpt":
        samples = draft.signal.shape[1]
        allowed = allowed_rhythms(draft.spans, draft.labels, round(samples / RATE_HZ))
        assumed = np.full(len(allowed), draft.assumed, np.int8)
        for rhythms, state in (((VT, IVR), V), ((PACED,), Q)):
            inside = is_one_of(allowed, rhythms) == 1
            assumed[inside & np.roll(inside, 1) & np.roll(inside, -1)] = state
        assumed[is_one_of(allowed, [VF]) == 1] = -1
        targets = _targets(draft, allowed, samples // STRIDE).astype(np.float16)
        signal = draft.signal.clip(-1e3, 1e3).astype(np.float16)
        facts = draft.patients, draft.group, draft.must
        return cls(kind, signal, draft.labels, targets, allowed, assumed, *facts)


def allowed_rhythms(spans: Sequence[Span], labels: Labels, seconds: int) -> np.ndarray:
    """(seconds, rhythms). A run of ectopic beats is a rhythm, whether or not it is labelled so."""
    allowed = np.ones((seconds, len(RHYTHMS)), bool)

    def rows(start_s: float, stop_s: float) -> slice:
        return slice(*np.rint(np.clip([start_s, stop_s], 0, seconds)).astype(int))

    for start_s, stop_s, rhythms in spans:
        brief = [*rhythms] == [ASYSTOLE] and stop_s - start_s < SHORTEST_ASYSTOLE_S
        allowed[rows(start_s, stop_s)] = np.isin(RHYTHMS, [SINUS, ASYSTOLE] if brief else rhythms)
    for state in (S, V):
        for first, last in zip(*runs_of(labels.state == state), strict=True):
            start_s, stop_s = labels.time_s[[first, last]]
            if last - first < 2:
                continue
            fast = 60 * (last - first) / (stop_s - start_s) > TACHYCARDIA_BPM
            during = allowed[rows(start_s - 0.25, stop_s + 0.25)]
            if state == V and fast:
                during[:] = np.isin(RHYTHMS, [VT])
            elif state == V:
                during[is_one_of(during, [SINUS, AF, VT]) == 1] = np.isin(RHYTHMS, [IVR])
            else:
                plain = fast and stop_s - start_s >= SHORTEST_SVT_S
                rhythms = [SVT] if plain else [SVT, SINUS]
                during[is_one_of(during, [SINUS]) == 1] = np.isin(RHYTHMS, rhythms)
    return allowed


def is_one_of(allowed: np.ndarray, rhythms: Sequence[str]) -> np.ndarray:
    """For each second 1, 0, or NaN if it may or may not be."""
    named = np.isin(RHYTHMS, rhythms)
    may_be = allowed[:, named].any(axis=1)
    return np.where(may_be & allowed[:, ~named].any(axis=1), np.nan, may_be)


def _targets(draft: Draft, allowed: np.ndarray, frames: int) -> np.ndarray:
    time_s = np.arange(frames) / FRAME_HZ
    second = time_s.astype(int).clip(0, len(allowed) - 1)
    targets = np.full((frames, detector.OUTPUTS), np.nan, np.float32)
    for index, rhythms in enumerate(detector.HINTS, detector.IN_T + 1):
        targets[:, index] = is_one_of(allowed, rhythms)[second]
    labelled = draft.labels.scored(time_s)
    targets[labelled, detector.BEAT] = bumps(draft.labels.time_s, frames)[labelled]
    if draft.p_s is not None:
        targets[:, detector.P_PEAK] = bumps(draft.p_s, frames)
    targets[is_one_of(allowed, [AF])[second] == 1, detector.P_PEAK] = 0
    if len(draft.marks):
        _mark_waves(targets, draft.marks, time_s)
    no_beats = is_one_of(allowed, [VF]) == 1
    no_beats &= np.roll(no_beats, 1) & np.roll(no_beats, -1)
    no_beats = no_beats[second] | labelled & (is_one_of(allowed, [NOISY])[second] == 1)
    targets[no_beats, : detector.IN_T + 1] = 0
    targets[
        ~np.isfinite(draft.signal[:, ::STRIDE][:, :frames]).any(axis=0), : detector.IN_T + 1
    ] = 0
    return targets


def _mark_waves(targets: np.ndarray, marks: np.ndarray, time_s: np.ndarray) -> None:
    """Only around the beats that have been marked."""
    p_on, p_peak, p_end, qrs_on, peak, qrs_end, t_on, t_end = marks.T
    whole = np.isfinite(qrs_on + qrs_end + t_end)
    first_s = np.fmin(p_on - 0.05, qrs_on - 0.3)
    first_s[0] = np.fmin(p_on[0], qrs_on[0]) - 0.03
    known = within(union(np.column_stack([first_s, t_end + 0.1])[whole]), time_s)

    def share(onsets_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
        edges_s = np.append(time_s, time_s[-1] + 1 / FRAME_HZ) - 0.5 / FRAME_HZ
        covered_s = np.nansum((edges_s[:, None] - onsets_s).clip(0, ends_s - onsets_s), axis=1)
        return (np.diff(covered_s) * FRAME_HZ).clip(0, 1)

    columns = {
        detector.BEAT: bumps(peak, len(time_s)),
        detector.P_PEAK: bumps(p_peak[np.isfinite(p_peak)], len(time_s)),
        detector.IN_P: share(p_on, p_end),
        detector.IN_QRS: share(qrs_on, qrs_end),
        detector.IN_ST_T: share(qrs_end, t_end),
    }
    if np.isfinite(t_on[whole]).all():
        columns[detector.IN_T] = share(t_on, t_end)
    for output, column in columns.items():
        targets[known, output] = column[known]

"""Events: what a cardiologist would point to in the sequence of beats."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from beliefscope.core.ecg.classes import (
    AF,
    AV_BLOCK,
    CONDITIONS,
    FIBRILLATION,
    FLUTTER,
    RATE_BEATS,
    SHORTEST_AF_S,
    UNREADABLE,
    VT,
    S,
    V,
)
from beliefscope.core.ecg.profile import PAUSE
from beliefscope.core.ecg.rhythm.episodes import RUN_BEATS, UNREAD_S, Episodes
from beliefscope.core.inference.tables import Conditions, Estimates
from beliefscope.core.session.domains import Limit
from beliefscope.core.spans import overlapping, runs_of
from beliefscope.core.tracks import Table

from .beats import Beats
from .edits import CONFIRMED, REJECTED, Decision

# The gravest first.
TITLES = {
    "vf": "Ventricular fibrillation or flutter",
    "v_run": "Ventricular run",
    VT: "Possible ventricular tachycardia",  # by the rhythm, where the beats show no run
    "pause": "Pause",
    AV_BLOCK: "AV block",
    AF: "Atrial fibrillation",
    FLUTTER: "Atrial flutter",
    "v_couplet": "Ventricular couplet",
    "bigeminy": "Ventricular bigeminy",
    "trigeminy": "Ventricular trigeminy",
    "s_run": "Supraventricular run",
    "s_couplet": "Supraventricular couplet",
    "fastest": "Highest rate",
    "slowest": "Lowest rate",
    "diary": "Diary mark",
    "unread": "Not analysed",
}
KINDS = list(TITLES)
BY_RHYTHM = VT, AV_BLOCK, FLUTTER
# Each kind's number in a signature. Those of format 1 come first.
CODES = np.argsort(np.argsort(np.isin(KINDS, BY_RHYTHM), kind="stable"))
RUNS = {"v_run": V, "v_couplet": V, "s_run": S, "s_couplet": S}  # and the state of their beats
ECTOPIC = RUNS | {"bigeminy": V, "trigeminy": V}
LIMITS = (PAUSE, Limit("af", "Shortest AF", "s", SHORTEST_AF_S, 5, 120, 5))
CYCLES = 3  # of bigeminy or trigeminy, at least
BREAK_S = 10.0  # atrial fibrillation goes on through a stretch this short without beats
SAME_TIME_S = 1e-3

Spans = tuple[str, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Events(Table):
    stop_s: np.ndarray
    kind: np.ndarray  # indices into KINDS
    beats: np.ndarray
    bpm: np.ndarray  # NaN with fewer than two beats
    status: np.ndarray  # CONFIRMED, REJECTED or 0
    text: np.ndarray  # of a diary mark, or why a stretch was not analysed

    @property
    def length_s(self) -> np.ndarray:
        return self.stop_s - self.time_s

    @property
    def codes(self) -> np.ndarray:
        return CODES[self.kind].astype(self.kind.dtype)

    def of(self, *kinds: str) -> "Events":
        """Those that have not been rejected."""
        return self[np.isin(self.kind, [KINDS.index(k) for k in kinds]) & (self.status != REJECTED)]


def find_af(time_s: np.ndarray, fibrillation: np.ndarray, shortest_s: float) -> np.ndarray:
    """(M, 2) spans, from each beat's probability."""
    joined = (fibrillation[1:] > 0.5) & (np.diff(time_s) < BREAK_S)
    first, last = runs_of(joined)
    spans = np.column_stack([time_s[first], time_s[last + 1]])
    return spans[spans[:, 1] - spans[:, 0] >= shortest_s]


def beyond_the_beats(episodes: Episodes, estimates: Estimates) -> Episodes:
    """Without the ventricular tachycardias that the unedited beats show as runs."""
    rows = np.searchsorted(estimates.time_s, episodes.spans + np.array([-1, 1]) * SAME_TIME_S)
    ventricular = np.diff(np.append(0, np.cumsum(estimates.state == V))[rows])[:, 0]
    shown = (ventricular >= RUN_BEATS) & (2 * ventricular > np.diff(rows)[:, 0])
    return episodes[~(shown & episodes.are(VT))]


def find_events(
    beats: Beats,
    af: np.ndarray,
    episodes: Episodes,
    conditions: Conditions,
    diary: Sequence[tuple[float, str]],
    duration_s: float,
    decisions: Sequence[Decision],
    limits: Mapping[str, float],
) -> Events:
    vf = conditions.spans([FIBRILLATION], duration_s)
    marks = np.array([time_s for time_s, _ in diary], float)
    found: list[Spans] = [
        ("vf", vf[:, 0], vf[:, 1]),
        (AF, af[:, 0], af[:, 1]),
        ("diary", marks, marks),
        *_patterns(beats),
        *_rhythms(episodes, limits["af"]),
        *_silences(beats, conditions, duration_s, limits["pause"]),
        *_extremes(beats, decisions),
    ]
    parts = []
    for kind, start_s, stop_s in found:
        text = np.full(len(start_s), "", object)
        if kind == "diary":
            text[:] = [note for _, note in diary]
        elif kind == "unread":
            text[:] = np.array(["Artefact", *CONDITIONS[1:]])[conditions.at((start_s + stop_s) / 2)]
        none = np.zeros(len(start_s), np.int8)
        events = Events(start_s, stop_s, none + KINDS.index(kind), none, none, none, text)
        parts.append(apply_decisions(events, kind, decisions))
    events = Events.join(parts)
    events = events[np.lexsort((events.kind, events.time_s))]
    first = np.searchsorted(beats.time_s, events.time_s - SAME_TIME_S)
    count = np.searchsorted(beats.time_s, events.stop_s + SAME_TIME_S) - first
    # Rates come from the measured intervals, since a peak's time shifts with the lead in use.
    apart_s = np.diff(beats.time_s, prepend=0)
    elapsed_s = np.where(np.isfinite(beats.interval_s), beats.interval_s, apart_s).cumsum()
    ends = np.append(elapsed_s, np.nan)[[first, first + count - 1]]
    length_s = np.where(count > 1, ends[1] - ends[0], np.nan)
    return replace(events, beats=count, bpm=60 * (count - 1) / length_s)


def apply_decisions(events: Events, kind: str, decisions: Sequence[Decision]) -> Events:
    """Apply the decisions on one kind. A rejected event stays listed, to be restored."""
    for _, start_s, stop_s, status, resized in (each for each in decisions if each.kind == kind):
        spans = np.array([(start_s, stop_s), resized or (start_s, stop_s)])
        # Spans shrink, since two pauses can share a beat. One with no length, a mark, grows.
        margins = np.where(np.diff(spans) > 0.2, 0.05, -0.05) * [1, -1]
        meets = overlapping(spans + margins, events.time_s, events.stop_s)
        if status == CONFIRMED and (not resized or kind in RUNS):  # its beats say where it is
            events = replace(events, status=np.where(meets, status, events.status))
        else:
            index = np.array([KINDS.index(kind)])
            none = np.zeros(1, np.int8)
            text = np.append(events.text[meets], "")[:1].astype(object)
            own = Events(spans[1, :1], spans[1, 1:], index, none, none, none + status, text)
            events = Events.join([events[~meets], own])
    return events


def _patterns(beats: Beats) -> Iterator[Spans]:
    time_s = beats.time_s
    linked = np.isfinite(beats.interval_s)
    for letter, state in (("v", V), ("s", S)):
        ectopic = beats.state == state
        first, last = runs_of(ectopic[1:] & ectopic[:-1] & linked[1:])
        for name, rows in ((f"{letter}_couplet", first == last), (f"{letter}_run", first < last)):
            yield name, time_s[first[rows]], time_s[last[rows] + 1]
    rows = np.flatnonzero(beats.state == V)
    breaks = np.cumsum(~linked)
    for name, step in (("bigeminy", 2), ("trigeminy", 3)):
        first, last = runs_of((np.diff(rows) == step) & (np.diff(breaks[rows]) == 0))
        kept = last - first + 2 >= CYCLES
        yield name, time_s[rows[first[kept]]], time_s[rows[last[kept] + 1]]


def _rhythms(episodes: Episodes, shortest_af_s: float) -> Iterator[Spans]:
    for kind in BY_RHYTHM:
        own = episodes.of(kind)
        if kind == FLUTTER:
            own = own[own.stop_s - own.time_s >= shortest_af_s]
        yield kind, own.time_s, own.stop_s


def _silences(
    beats: Beats, conditions: Conditions, duration_s: float, pause_s: float
) -> Iterator[Spans]:
    """A pause never includes lost signal. It may run to the end of the recording."""
    edges = np.concatenate([[0], beats.time_s, [duration_s]])
    unreadable = overlapping(conditions.spans(UNREADABLE, duration_s), edges[-2:-1], edges[-1:])[0]
    ends_clear = len(beats) and beats.state[-1] >= 0 and not unreadable
    read = np.append(np.isfinite(beats.interval_s), bool(ends_clear))
    paused = read & (np.diff(edges) >= pause_s)
    yield "pause", edges[:-1][paused], edges[1:][paused]
    first, last = runs_of(~read)
    long = edges[last + 1] - edges[first] >= UNREAD_S
    yield "unread", edges[first[long]], edges[last[long] + 1]


def _extremes(beats: Beats, decisions: Sequence[Decision]) -> Iterator[Spans]:
    """When one is rejected, the next takes its place."""
    rates = beats.rates()
    start_s = np.roll(beats.time_s, RATE_BEATS)
    for kind, sign in (("fastest", 1), ("slowest", -1)):
        refused = np.array([d[1:3] for d in decisions if d.kind == kind and d.status == REJECTED])
        allowed = np.isfinite(rates) & ~overlapping(refused.reshape(-1, 2), start_s, beats.time_s)
        best = np.flatnonzero(allowed)[[np.argmax(sign * rates[allowed])] if allowed.any() else []]
        yield kind, start_s[best], beats.time_s[best]

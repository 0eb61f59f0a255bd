"""Episodes: stretches of one rhythm, from the beliefs in the beats and in the rhythm.

A dangerous rhythm is an episode at a lower probability than the others, since a miss costs more.
The beliefs themselves are never edited.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TextIO

import numpy as np

from beliefscope.core.ecg.classes import (
    AF,
    ASYSTOLE,
    AV_BLOCK,
    CLEAR,
    FIBRILLATION,
    FLAT,
    FLUTTER,
    GAP,
    IVR,
    NOISE,
    NOISY,
    PACED,
    RATE_BEATS,
    RHYTHMS,
    SVT,
    TACHYCARDIA_BPM,
    VF,
    VT,
    S,
    V,
)
from beliefscope.core.ecg.tracks import Rhythms, rhythms_in
from beliefscope.core.inference.tables import Conditions, Estimates
from beliefscope.core.session.run import Run
from beliefscope.core.spans import complement, overlapping, runs_of, union, within
from beliefscope.core.tracks import Table

PAUSE = "pause"
BRADYCARDIA = "bradycardia"
TACHYCARDIA = "tachycardia"
UNREADABLE = "unreadable"
# The gravest first.
KINDS = VF, VT, PAUSE, AV_BLOCK, IVR, SVT, AF, FLUTTER, BRADYCARDIA, TACHYCARDIA, PACED, UNREADABLE
COLUMNS = "start_s", "stop_s", "kind", "probability", "beats", "rate_bpm"
DANGER = {VF: 0.3, VT: 0.35}  # the probability from which these are episodes
BREAK_S = 3.0  # an episode of a rhythm goes on through a break this short
RUN_BEATS = 3
UNREAD_S = 5.0  # without a classified beat or another reason for that, the signal is unreadable
NOISIEST = 0.15  # of the normal beat's height; more noise than this can hide a beat
LONGEST_LINK_S = 2.5  # between the beats of a run


class Limits(NamedTuple):
    pause_s: float = 2.0
    slow_bpm: float = 50
    fast_bpm: float = TACHYCARDIA_BPM
    rate_s: float = 30.0  # for which a rate has to be beyond those


@dataclass(frozen=True)
class Episodes(Table):
    stop_s: np.ndarray
    kind: np.ndarray  # indices into KINDS
    probability: np.ndarray
    beats: np.ndarray
    rate_bpm: np.ndarray  # NaN with fewer than two beats

    @property
    def spans(self) -> np.ndarray:
        return np.column_stack([self.time_s, self.stop_s])

    def are(self, *kinds: str) -> np.ndarray:
        return np.isin(self.kind, [KINDS.index(kind) for kind in kinds])

    def of(self, *kinds: str) -> "Episodes":
        return self[self.are(*kinds)]


def find_episodes(
    estimates: Estimates,
    rhythms: Rhythms,
    conditions: Conditions,
    end_s: float,
    limits: Limits = Limits(),  # noqa: B008
    start_s: float = 0.0,
) -> Episodes:
    """From `start_s` up to `end_s`, at which one may still be going on."""
    state = estimates.state
    beats_s = estimates.time_s[state >= 0]
    spans = rhythm_spans(rhythms, conditions, end_s)
    hidden = union(np.vstack([spans[VF], spans[UNREADABLE]]))
    chances = {}
    for kind, ectopic, found in _runs(estimates, state):
        spans[kind] = union(np.vstack([spans[kind], found]))
        chances[kind] = _chance_of_run(estimates, ectopic, spans[kind])
    spans[PAUSE] = _pauses(estimates, state, rhythms, conditions, hidden, (start_s, end_s), limits)
    spans |= _rates(estimates.time_s, state, hidden, limits)
    explained = np.vstack(
        [np.column_stack([beats_s, beats_s]), *(spans[k] for k in (VF, VT, PAUSE))]
    )
    unread = complement(explained, end_s).clip(start_s)
    unread = unread[unread[:, 1] - unread[:, 0] >= min(UNREAD_S, end_s - start_s)]
    spans[UNREADABLE] = union(np.vstack([spans[UNREADABLE], unread]))

    parts = []
    for index, kind in enumerate(KINDS):
        own = spans[kind].clip(start_s, end_s)
        if kind in RHYTHMS:
            probability = np.maximum(_mean(rhythms, own, kind), chances.get(kind, 0))
        elif kind == UNREADABLE:
            probability = np.maximum(_mean(rhythms, own, NOISY), 0.5)
        else:
            probability = np.maximum(1 - _mean(rhythms, own, NOISY, VF), 0.5)
        first = np.searchsorted(beats_s, own[:, 0] - 1e-3)
        count = np.searchsorted(beats_s, own[:, 1] + 1e-3) - first
        if kind == PAUSE:
            count[:] = 0
        ends_s = np.append(beats_s, np.nan)[[first, first + count - 1]]
        rate_bpm = 60 * (count - 1) / np.where(count > 1, ends_s[1] - ends_s[0], np.nan)
        kinds = np.full(len(own), index, np.int8)
        parts.append(Episodes(own[:, 0], own[:, 1], kinds, probability.clip(0, 1), count, rate_bpm))
    episodes = Episodes.join(parts)
    return episodes[np.lexsort((episodes.kind, episodes.time_s))]


def episodes_of(run: Run) -> Episodes:
    rhythms = rhythms_in(run.tracks)
    return find_episodes(run.estimates, rhythms, run.conditions, run.source.duration_s)


def write_episodes(run: Run, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    columns = (column.tolist() for column in episodes_of(run).columns().values())
    for start_s, stop_s, kind, probability, beats, rate_bpm in zip(*columns, strict=True):
        rate = "" if np.isnan(rate_bpm) else f"{rate_bpm:.1f}"
        times = f"{start_s:.3f}", f"{stop_s:.3f}"
        writer.writerow([*times, KINDS[kind], f"{probability:.3f}", beats, rate])


def conditions_of(run: Run) -> Conditions:
    """The signal's own, and where it has none, fibrillation and noise by the rhythm."""
    rhythms = rhythms_in(run.tracks)
    if not len(rhythms):
        return run.conditions
    spans = rhythm_spans(rhythms, Conditions.empty(), run.source.duration_s)
    edges_s = np.unique([*run.conditions.time_s, *spans[VF].ravel(), *spans[UNREADABLE].ravel()])
    edges_s = edges_s[edges_s < run.source.duration_s]
    code = run.conditions.at(edges_s).astype(np.int8)
    for kind, condition in ((VF, FIBRILLATION), (UNREADABLE, NOISE)):
        code[(code == CLEAR) & within(spans[kind], edges_s + 1e-6)] = condition
    return Conditions(edges_s, code)[np.diff(code, prepend=CLEAR) != 0]


def rhythm_spans(rhythms: Rhythms, conditions: Conditions, end_s: float) -> dict[str, np.ndarray]:
    """(M, 2) for each rhythm that is an episode, and for what is unreadable."""
    likeliest = rhythms.belief.argmax(axis=1)
    during = {name: likeliest == index for index, name in enumerate(RHYTHMS)}
    for name, threshold in DANGER.items():
        during[name] |= rhythms.probability(name) > threshold
    both = during[VF] & during[VT]
    during[VT] &= ~both
    during[NOISY] &= ~(during[VF] | during[VT]) & (conditions.at(rhythms.time_s) != FLAT)
    spans = {}
    for name, rows in during.items():
        first, last = runs_of(rows)
        stops_s = np.where(last == len(rows) - 1, end_s, rhythms.time_s[last] + 0.5)
        reach_s = 0 if name == NOISY else BREAK_S
        joined = union(np.column_stack([rhythms.time_s[first] - 0.5, stops_s + reach_s]))
        spans[name] = joined - [0, reach_s]
    spans[UNREADABLE] = union(np.vstack([spans.pop(NOISY), conditions.spans([GAP], end_s)]))
    return spans


def could_hide_a_beat(estimates: Estimates) -> np.ndarray:
    """(T,) whether the noise at each one could."""
    return estimates.noise > NOISIEST * np.abs(estimates.details["scale_mv"])


def running_rate(time_s: np.ndarray, state: np.ndarray) -> np.ndarray:
    """(T,) beats a minute over the last RATE_BEATS intervals; NaN if one of them is not known."""
    rate = np.full(len(time_s), np.nan)
    flagged = np.cumsum(np.append(0, state < 0))
    whole = flagged[RATE_BEATS + 1 :] == flagged[: -RATE_BEATS - 1]
    elapsed_s = time_s[RATE_BEATS:] - time_s[:-RATE_BEATS]
    rate[RATE_BEATS:] = np.where(whole, 60 * RATE_BEATS / elapsed_s, np.nan)
    return rate


def _runs(estimates: Estimates, state: np.ndarray) -> Iterator[tuple[str, int, np.ndarray]]:
    time_s = estimates.time_s
    linked = np.diff(time_s) < LONGEST_LINK_S
    for ectopic in (V, S):
        first, last = runs_of((state[1:] == ectopic) & (state[:-1] == ectopic) & linked)
        long = last - first + 2 >= RUN_BEATS
        first, last = first[long], last[long] + 1
        spans = np.column_stack([time_s[first], time_s[last]])
        fast = 60 * (last - first) > TACHYCARDIA_BPM * (time_s[last] - time_s[first])
        if ectopic == V:
            yield VT, V, spans[fast]
            yield IVR, V, spans[~fast]
        else:
            yield SVT, S, spans


def _chance_of_run(estimates: Estimates, ectopic: int, spans: np.ndarray) -> np.ndarray:
    """That of the least sure beat, in the surest three in a row."""
    log_chance = estimates.log_belief[:, ectopic]
    least = np.exp(np.minimum(np.minimum(log_chance[:-2], log_chance[1:-1]), log_chance[2:]))
    rows = np.searchsorted(estimates.time_s, spans + np.array([-1e-3, 1e-3]))
    return np.array(
        [least[first : max(stop - 2, 0)].max(initial=0) for first, stop in rows.tolist()]
    )


def _pauses(
    estimates: Estimates,
    state: np.ndarray,
    rhythms: Rhythms,
    conditions: Conditions,
    hidden: np.ndarray,
    ends_s: tuple[float, float],
    limits: Limits,
) -> np.ndarray:
    """Stretches that are readable and have no beat.

    A detection that is flagged may be a beat, and noise may hide one, unless the rhythm says that
    there are none.
    """
    start_s, end_s = ends_s
    time_s = estimates.time_s
    still = rhythms.at(time_s[state < 0])[:, np.isin(RHYTHMS, (ASYSTOLE, AV_BLOCK))].sum(axis=1)
    beats_s = np.concatenate([time_s[state >= 0], time_s[state < 0][still < 0.5]])
    quiet = complement(np.vstack([hidden, np.column_stack([beats_s, beats_s])]), end_s)
    quiet = quiet[quiet[:, 1] - quiet[:, 0].clip(start_s) >= limits.pause_s]
    sure_s = np.append(time_s[state >= 0], end_s)
    after_a_beat = np.isin(quiet[:, 0], sure_s)
    between_beats = after_a_beat & np.isin(quiet[:, 1], sure_s)
    flat = overlapping(conditions.spans([FLAT], end_s), *quiet.T)
    plain = _mean(rhythms, quiet, ASYSTOLE, AV_BLOCK) > 0.5
    noisy = np.append(could_hide_a_beat(estimates), False)[np.searchsorted(time_s, quiet)].any(
        axis=1
    )
    return quiet[between_beats & ~noisy | np.where(flat, after_a_beat, plain)]


def _rates(
    time_s: np.ndarray, state: np.ndarray, hidden: np.ndarray, limits: Limits
) -> dict[str, np.ndarray]:
    rate = running_rate(time_s, state)
    rate[overlapping(hidden, np.roll(time_s, RATE_BEATS), time_s)] = np.nan
    longest_s = np.diff(time_s, prepend=0)
    for shift in (1, 2, 4):  # the longest of the RATE_BEATS intervals
        longest_s = np.maximum(longest_s, np.roll(longest_s, shift))
    rate[longest_s * rate > 4 * 60] = np.nan  # a pause is no rate
    found = {}
    for kind, rows in (
        (BRADYCARDIA, rate < limits.slow_bpm),
        (TACHYCARDIA, rate > limits.fast_bpm),
    ):
        first, last = runs_of(rows)
        spans = union(np.column_stack([time_s[first - RATE_BEATS], time_s[last]]))
        found[kind] = spans[spans[:, 1] - spans[:, 0] >= limits.rate_s]
    return found


def _mean(rhythms: Rhythms, spans: np.ndarray, *names: str) -> np.ndarray:
    """The probability of any of these rhythms, over each span."""
    if not (len(rhythms) and len(spans)):
        return np.zeros(len(spans))
    sums = np.append(0, rhythms.probability(*names).cumsum(dtype=float))
    first = np.searchsorted(rhythms.time_s, spans[:, 0]).clip(0, len(rhythms) - 1)
    stop = np.maximum(np.searchsorted(rhythms.time_s, spans[:, 1]), first + 1)
    return (sums[stop] - sums[first]) / (stop - first)

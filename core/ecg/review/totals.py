"""The figures of a Holter report."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from beliefscope.core.ecg.classes import AF, STATES, N, S, V
from beliefscope.core.inference.metrics import share
from beliefscope.core.spans import overlapping

from .beats import Beats
from .events import Events

# The filter's errors go together within one patient. This is the deviation, between patients, of
# the error in its log odds for a state. With it, nine in ten held-out training patients'
# true burdens lie in their intervals.
PATIENT_ERROR = 2.5
Z_90 = 1.645
SDANN_S = 300


class Burden(NamedTuple):
    """A share of the classified beats, and its 90% credible interval."""

    share: float
    low: float
    high: float


class Variability(NamedTuple):
    """Of normal-to-normal intervals outside fibrillation and pauses. All but the last are in ms."""

    sdnn: float
    sdann: float
    rmssd: float
    pnn50: float


@dataclass(frozen=True)
class Totals:
    analysed_s: float
    counts: np.ndarray  # (K,) beats of each state
    artefact: int
    decided: int
    mean_bpm: float
    burdens: dict[int, Burden]  # of V and of S
    variability: Variability


def total(beats: Beats, events: Events) -> Totals:
    intervals = beats.interval_s[np.isfinite(beats.interval_s)]
    counts = np.bincount(beats.state + 1, minlength=len(STATES) + 1)
    return Totals(
        analysed_s=float(intervals.sum()),
        counts=counts[1:],
        artefact=int(counts[0]),
        decided=int(beats.decided.sum()),
        mean_bpm=60 * share(len(intervals), intervals.sum()),
        burdens={state: burden(beats, state) for state in (V, S)},
        variability=variability(beats, events),
    )


def burden(beats: Beats, state: int) -> Burden:
    classified = beats.state >= 0
    labelled = int(np.sum(beats.state == state))
    certain = np.sum(beats.decided & (beats.state == state))
    odds = logit(beats.belief[classified & ~beats.decided, state].clip(1e-6, 1 - 1e-6))
    ends = []
    for sign in (-1, 1):
        chances = expit(odds + sign * Z_90 * PATIENT_ERROR)
        scatter = math.sqrt((chances * (1 - chances)).sum())
        ends.append(certain + np.clip(round(chances.sum() + sign * scatter), 0, len(odds)))
    counts = labelled, min(ends[0], labelled), max(ends[1], labelled)
    return Burden(*(share(count, classified.sum()) for count in counts))


def variability(beats: Beats, events: Events) -> Variability:
    excluded = events.of(AF, "pause")
    time_s = beats.time_s
    spans = np.column_stack([excluded.time_s + 0.05, excluded.stop_s - 0.05])
    normal = (beats.state == N) & (np.roll(beats.state, 1) == N) & beats.exact
    normal &= np.isfinite(beats.interval_s) & ~overlapping(spans, np.roll(time_s, 1), time_s)
    ms = 1000 * beats.interval_s
    steps = np.diff(ms)[normal[1:] & normal[:-1]]
    if len(steps) < 2:
        return Variability(math.nan, math.nan, math.nan, math.nan)
    segment = (time_s[normal] // SDANN_S).astype(int)
    sums = np.bincount(segment, ms[normal])
    counts = np.bincount(segment)
    filled = sums > 1000 * SDANN_S / 2
    means = sums[filled] / counts[filled]
    return Variability(
        sdnn=float(ms[normal].std(ddof=1)),
        sdann=float(means.std(ddof=1)) if len(means) > 1 else math.nan,
        rmssd=math.sqrt(np.square(steps).mean()),
        pnn50=float(np.mean(np.abs(steps) > 50)),
    )

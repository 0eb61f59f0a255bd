"""The hidden rhythm. It is a second Markov chain, above the beats', with a step each second."""

from dataclasses import replace

import numpy as np

from beliefscope.core.ecg.classes import RHYTHMS
from beliefscope.core.ecg.tracks import Rhythms
from beliefscope.core.inference.recursion import Chain, backward, forward

SWITCH = 0.05  # the chance each second that the rhythm becomes another
POWER = 0.4  # of each second's evidence: neighbours are judged on much the same signal
LATER = 4  # with hindsight, a second is judged so many seconds after it
ROWS_AT_ONCE = 2**16
OVERLAP = 200  # seconds, after which the chain has forgotten where it started

_OTHERS = len(RHYTHMS) - 1
CHAIN = Chain(
    np.log(np.where(np.eye(len(RHYTHMS)), 1 - SWITCH, SWITCH / _OTHERS)),
    np.log([0.5, *[0.5 / _OTHERS] * _OTHERS]),
)


def smooth_rhythm(rhythms: Rhythms) -> Rhythms:
    """Each second judged with the LATER after it, where there are those, and then smoothed."""
    evidence = rhythms.evidence[:, 0].copy()
    evidence[:-LATER] = rhythms.evidence[LATER:, 1]
    belief = np.empty_like(rhythms.belief)
    for start in range(0, len(rhythms), ROWS_AT_ONCE):
        lead_in = min(start, OVERLAP)
        part = evidence[start - lead_in : start + ROWS_AT_ONCE + OVERLAP]
        unbroken = np.zeros(len(part), bool)
        smoothed = backward(CHAIN, *filter_rhythm(part, CHAIN.log_initial), unbroken)
        belief[start : start + ROWS_AT_ONCE] = np.exp(smoothed[lead_in:][:ROWS_AT_ONCE])
    return replace(rhythms, belief=belief, smoothed=True)


def filter_rhythm(evidence: np.ndarray, previous: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(T, R) log priors and log beliefs."""
    log_likelihood = POWER * evidence.astype(np.float64)
    return forward(CHAIN, previous, log_likelihood, np.zeros(len(evidence), bool))

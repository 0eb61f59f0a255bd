"""The hidden rhythm: atrial fibrillation, or not. It is a second Markov chain, above the beats'."""

import numpy as np

from beliefscope.core.ecg.classes import SHORTEST_AF_S
from beliefscope.core.inference.recursion import Chain, backward, forward
from beliefscope.core.spans import runs_of

SWITCH = 1e-4  # the chance at each beat that fibrillation starts or ends
POWER = 0.25  # of each beat's likelihood: neighbours are judged on much the same intervals
BIAS = -0.7  # fibrillation is far commoner in training than in life
RHYTHM = Chain(np.log([[1 - SWITCH, SWITCH], [SWITCH, 1 - SWITCH]]), np.log([0.9, 0.1]))
BREAK_S = 10.0  # an episode goes on through a stretch this short without beats


def filter_rhythm(
    logits: np.ndarray, previous: np.ndarray = RHYTHM.log_initial
) -> tuple[np.ndarray, np.ndarray]:
    """(T, 2) log priors and log beliefs, from the reader's logits of fibrillation."""
    log_likelihood = np.zeros((len(logits), 2))
    log_likelihood[:, 1] = POWER * (logits.clip(-6, 6) + BIAS)
    return forward(RHYTHM, previous, log_likelihood, np.zeros(len(logits), bool))


def smooth_rhythm(logits: np.ndarray) -> np.ndarray:
    """(T,) the probability of fibrillation."""
    return np.exp(backward(RHYTHM, *filter_rhythm(logits), np.zeros(len(logits), bool))[:, 1])


def find_af(
    time_s: np.ndarray, fibrillation: np.ndarray, shortest_s: float = SHORTEST_AF_S
) -> np.ndarray:
    """(M, 2) spans, from each beat's probability."""
    joined = (fibrillation[1:] > 0.5) & (np.diff(time_s) < BREAK_S)
    first, last = runs_of(joined)
    spans = np.column_stack([time_s[first], time_s[last + 1]])
    return spans[spans[:, 1] - spans[:, 0] >= shortest_s]

"""The Markov prior and Bayes' rule, in log space so that no probability underflows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from beliefscope.core.jit import jit

PSEUDOCOUNT = 1.0  # added to every transition, so that one never seen is rare, not impossible
RAREST = 1e-6  # the same for a matrix that a user has typed


class Chain(NamedTuple):
    log_transition: np.ndarray  # (K, K); [i, j] is log P(next is j | now is i), equation 6
    log_initial: np.ndarray  # (K,) the prior at the start, and after a gap

    @classmethod
    def estimate(
        cls, sequences: Iterable[np.ndarray], states: int, shrinkage: float = 0
    ) -> "Chain":
        """Count the transitions in labelled sequences. A negative label breaks a sequence.

        `shrinkage` mixes each row with the states' overall shares. Counts pooled over sources
        overstate how sticky a state is when a few sources stay in it throughout.
        """
        counts = np.full((states, states), PSEUDOCOUNT)
        for labels in sequences:
            known = (labels[:-1] >= 0) & (labels[1:] >= 0)
            np.add.at(counts, (labels[:-1][known], labels[1:][known]), 1)
        shares = counts.sum(axis=0) / counts.sum()
        counted = counts / counts.sum(axis=1, keepdims=True)
        return cls(np.log((1 - shrinkage) * counted + shrinkage * shares), np.log(shares))

    def replaced(self, transition: np.ndarray) -> "Chain":
        shares = transition / transition.sum(axis=1, keepdims=True)
        return Chain(normalise(np.log(np.maximum(shares, RAREST))), self.log_initial)

    def memoryless(self) -> "Chain":
        """Every state is followed by the states' overall shares."""
        return Chain(np.tile(self.log_initial, (len(self.log_initial), 1)), self.log_initial)

    def weighted(self, weight: float) -> "Chain":
        """Raise the prior to a power: 0 makes it uniform, and 1 leaves it as it is."""
        return Chain(normalise(weight * self.log_transition), normalise(weight * self.log_initial))


def normalise(log_weights: np.ndarray) -> np.ndarray:
    return log_weights - np.logaddexp.reduce(log_weights, axis=-1, keepdims=True)


@jit
def predict(log_transition: np.ndarray, log_belief: np.ndarray, log_prior: np.ndarray) -> None:
    """Equation 7, prior = A' belief, written into `log_prior`."""
    for following in range(len(log_prior)):
        log_prior[following] = _log_dot(log_belief, log_transition[:, following])


@jit
def condition(log_prior: np.ndarray, log_likelihood: np.ndarray, log_belief: np.ndarray) -> None:
    """Equation 1, belief = likelihood x prior / evidence, written into `log_belief`."""
    log_evidence = _log_dot(log_prior, log_likelihood)
    for state in range(len(log_belief)):
        log_belief[state] = log_prior[state] + log_likelihood[state] - log_evidence


@jit
def forward(
    chain: Chain, previous: np.ndarray, log_likelihood: np.ndarray, restart: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Filter (T, K) likelihoods on from the log belief `previous`: (log priors, log beliefs)."""
    log_prior = np.empty(log_likelihood.shape)
    log_belief = np.empty(log_likelihood.shape)
    for row in range(len(log_belief)):
        if restart[row]:
            for state in range(len(previous)):
                log_prior[row, state] = chain.log_initial[state]
        else:
            predict(chain.log_transition, log_belief[row - 1] if row else previous, log_prior[row])
        condition(log_prior[row], log_likelihood[row], log_belief[row])
    return log_prior, log_belief


@jit
def backward(
    chain: Chain, log_prior: np.ndarray, log_belief: np.ndarray, restart: np.ndarray
) -> np.ndarray:
    """Smooth: smoothed[t, i] = belief[t, i] sum_j A[i, j] smoothed[t + 1, j] / prior[t + 1, j].

    This form needs the filtered beliefs alone, so it serves every measurement update.
    """
    smoothed = log_belief.copy()
    states = log_belief.shape[1]
    surprise = np.empty(states)
    for row in range(len(smoothed) - 2, -1, -1):
        if not restart[row + 1]:
            for state in range(states):
                surprise[state] = smoothed[row + 1, state] - log_prior[row + 1, state]
            for state in range(states):
                smoothed[row, state] += _log_dot(chain.log_transition[state], surprise)
    return smoothed


@jit
def _log_dot(first: np.ndarray, second: np.ndarray) -> float:
    """log(exp(first) . exp(second))."""
    peak = -np.inf
    for index in range(len(first)):
        peak = max(peak, first[index] + second[index])
    total = 0.0
    for index in range(len(first)):
        total += np.exp(first[index] + second[index] - peak)
    return float(peak + np.log(total))

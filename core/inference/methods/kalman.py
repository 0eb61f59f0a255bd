"""The `kalman` baseline: the state's one-hot vector is taken for a linear-Gaussian state.

    s_t = A' s_(t-1) + N(0, Q),     features_t = H' s_t + N(0, R)

Q is the covariance of the Markov chain's own steps. The update is in information form, so it
needs only z = H R^-1 features and J = H R^-1 H', whatever the number of features.
"""

import numpy as np

from beliefscope.core.inference.recursion import Chain
from beliefscope.core.jit import jit

SETTLED = 64  # steps after a restart, by which the covariance has stopped changing


class Kalman:
    def __init__(self, chain: Chain, information: np.ndarray) -> None:
        transition = np.exp(chain.log_transition)
        shares = np.exp(chain.log_initial)
        process = np.diag(shares @ transition) - transition.T @ np.diag(shares) @ transition
        predicted = np.diag(shares) - np.outer(shares, shares)
        covariances = []
        for _ in range(SETTLED):
            updated = np.linalg.solve(np.eye(len(shares)) + predicted @ information, predicted)
            covariances.append(updated)
            predicted = transition.T @ updated @ transition + process
        self._system = transition, shares, information, np.array(covariances)
        self._mean = shares.copy()
        self._age = 0

    def __call__(self, measured: np.ndarray, restart: np.ndarray) -> np.ndarray:
        """(T, K) z -> (T, K) the state's posterior means."""
        means = np.empty(measured.shape)
        self._age = _filter(*self._system, self._mean, self._age, measured, restart, means)
        return means


@jit
def _filter(
    transition: np.ndarray,
    shares: np.ndarray,
    information: np.ndarray,
    covariances: np.ndarray,
    mean: np.ndarray,
    age: int,
    measured: np.ndarray,
    restart: np.ndarray,
    means: np.ndarray,
) -> int:
    for row in range(len(measured)):
        age = 0 if restart[row] else min(age + 1, SETTLED - 1)
        predicted = shares if restart[row] else mean @ transition
        mean[:] = predicted + covariances[age] @ (measured[row] - information @ predicted)
        means[row] = mean
    return age

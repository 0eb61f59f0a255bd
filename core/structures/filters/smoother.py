"""The extended Rauch-Tung-Striebel smoother, compiled. The letters are those of kalman.py.

Särkkä's form has the gain G = P F' (F P F' + Q)^-1. This is Bryson and Frazier's, which gives the
same result and inverts nothing. It carries back an (N,) adjoint r, which sums what the later
innovations say of the state, and the (N, N) covariance W of r. Both start at 0. With the filter's
m and P at a sample, and r and W from the samples after it:

    smoothed mean = m + P r,        smoothed covariance = P - P W P
"""

from typing import NamedTuple

import numpy as np

from beliefscope.core.jit import jit

from .kalman import Belief, History, Track, filtered, run_filter
from .linalg import add_outer, add_scaled, copy_into, dot, symmetrise
from .statespace import System

BLOCK = 256  # steps between checkpoints


class Score(NamedTuple):
    """The log likelihood's gradient by the diagonals of Q and R is (observed - expected) / 2."""

    observed: np.ndarray  # (N + M,) the sums of r^2, and then of each sensor's e^2
    expected: np.ndarray  # and of their variances


def smoothed(
    system: System, belief: Belief, inputs: np.ndarray, measured: np.ndarray
) -> tuple[Track, Score]:
    """Each row from all the samples. Blocks are filtered again on the way back, to spare memory."""
    blocks = [slice(start, start + BLOCK) for start in range(0, len(inputs), BLOCK)]
    checkpoints = [belief.copy()]
    for rows in blocks[:-1]:
        checkpoints.append(checkpoints[-1].copy())
        filtered(system, checkpoints[-1], inputs[rows], measured[rows])

    N = len(belief.mean)
    r = np.zeros(N)
    W = np.zeros((N, N))
    score = Score(*np.zeros((2, N + len(system.measurement_noise))))
    track = Track.empty(system, len(inputs))
    history = History.empty(system, min(len(inputs), BLOCK))
    for rows in reversed(blocks):
        part = Track(*(column[rows] for column in track))
        run_filter(system, checkpoints.pop(), inputs[rows], measured[rows], part, history)
        _smooth(history, part, r, W, score)
    return track, score


@jit
def _smooth(history: History, track: Track, r: np.ndarray, W: np.ndarray, score: Score) -> None:
    """Turn a filtered track into the smoothed one, from its last row to its first."""
    N = len(r)
    WF = np.empty_like(W)
    for k in range(len(track.states) - 1, -1, -1):
        for i in range(N):
            score.observed[i] += r[i] ** 2
            score.expected[i] += W[i, i]

        # Back through the prediction: r = F' r, and W = F' W F.
        F = history.transition_jacobians[k]
        copy_into(r, r @ F)
        np.dot(W, F, WF)
        np.dot(F.T, WF, W)
        symmetrise(W)

        # The state gains P r. The outputs gain H P r, and their variances lose diag(H P W P H').
        P = history.covariances[k]
        H = history.output_jacobians[k]
        HP = H @ P  # (outputs, N)
        HPW = HP @ W
        add_scaled(track.states[k], 1.0, P @ r)
        for i in range(len(H)):
            track.means[k, i] += dot(HP[i], r)
            track.variances[k, i] -= dot(HPW[i], HP[i])

        # Back through each sensor's update, with its (N,) row of H and its (N,) gain K.
        for j in range(track.innovations.shape[1] - 1, -1, -1):
            precision = history.precisions[k, j]
            if precision == 0:
                continue
            K = history.gains[k, j]
            WK = W @ K
            e = track.innovations[k, j] * np.sqrt(precision) - dot(K, r)  # e = v / S - K' r
            D = precision + dot(K, WK)  # its variance, D = 1 / S + K' W K
            score.observed[N + j] += e * e
            score.expected[N + j] += D
            add_scaled(r, e, H[j])  # r = r + H' e
            # W = W - H' K' W - W K H + H' D H, as two outer products with W K - H' D / 2.
            add_scaled(WK, -D / 2, H[j])
            add_outer(W, -1.0, H[j], WK)
            add_outer(W, -1.0, WK, H[j])

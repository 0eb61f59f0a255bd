"""Subspace identification (N4SID): a linear model of a structure, from its records alone.

    x_k+1 = A x_k + B u_k,        y_k = C x_k + D u_k

The state is whatever the past says of the future. So the future responses are regressed on the past
samples, and the few directions that explain most are the state. A, B, C and D are then a regression
too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import eigh, lstsq

from beliefscope.core.errors import BeliefscopeError

PAST_VALUES = 240  # the past has about this many, over all its signals
FEWEST_LAGS = 12
MOST_LAGS = 60
MOST_WINDOWS = 40_000
RIDGE = 1e-9  # added to the regressors' second moments

Signals = tuple[np.ndarray, np.ndarray]  # (T, inputs) and (T, channels); NaN where missing


class Realisation(NamedTuple):
    """A model with n states, and the W samples that it was fitted to."""

    A: np.ndarray  # (n, n)
    C: np.ndarray  # (channels, n)
    x: np.ndarray  # (W, n)
    x_next: np.ndarray  # (W, n) a sample later
    u: np.ndarray  # (W, inputs)
    y: np.ndarray  # (W, channels)


def realise(records: Sequence[Signals], states: int) -> Realisation:
    inputs, channels = (signal.shape[1] for signal in records[0])
    lags = int(np.clip(PAST_VALUES // (inputs + channels), FEWEST_LAGS, MOST_LAGS))
    windows = _windows(records, lags)  # (W, inputs + channels, 2 lags); the present is at `lags`
    count = len(windows)
    past = windows[:, :, :lags].reshape(count, -1)
    next_past = windows[:, :, 1 : lags + 1].reshape(count, -1)
    future_u = windows[:, :inputs, lags:].reshape(count, -1)
    future_y = windows[:, inputs:, lags:].reshape(count, -1)

    basis = _state_basis(past, future_u, future_y, states)
    x = past @ basis
    x_next = next_past @ basis
    u = windows[:, :inputs, lags]
    y = windows[:, inputs:, lags]

    # [x_next, y] = [[A, B], [C, D]] [x, u], by least squares.
    matrices = lstsq(np.hstack([x, u]), np.hstack([x_next, y]))[0].T
    n = x.shape[1]
    return Realisation(matrices[:n, :n], matrices[n:, :n], x, x_next, u, y)


def _windows(records: Sequence[Signals], lags: int) -> np.ndarray:
    """Those of 2 `lags` samples that have no gap: the columns of the block Hankel matrix."""
    stride = sum(len(u) for u, _ in records) // MOST_WINDOWS + 1
    parts = []
    for u, y in records:
        if len(u) > 2 * lags:
            windows = sliding_window_view(np.hstack([u, y]), 2 * lags, axis=0)[::stride]
            parts.append(windows[np.isfinite(windows).all(axis=(1, 2))])
    past_values = lags * sum(signal.shape[1] for signal in records[0])
    if sum(map(len, parts)) < 3 * past_values:
        raise BeliefscopeError("There are too few samples without gaps to find the modes from.")
    return np.concatenate(parts).astype(float)


def _state_basis(
    past: np.ndarray, future_u: np.ndarray, future_y: np.ndarray, states: int
) -> np.ndarray:
    """(past values, states), which turns a past into a state whose entries have unit variance."""
    count, size = past.shape
    # The oblique projection: future_y = past weights + (what future_u adds), by ridge regression.
    regressors = np.hstack([past, future_u])
    moments = regressors.T @ regressors / count + RIDGE * np.eye(regressors.shape[1])
    weights = np.linalg.solve(moments, regressors.T @ future_y / count)[:size]
    # Its leading right singular vectors are the last eigenvectors of its second moments.
    directions = eigh(weights.T @ moments[:size, :size] @ weights)[1][:, -states:]
    basis = weights @ directions
    return basis / (past @ basis).std(axis=0)

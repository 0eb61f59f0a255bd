"""Missing samples, guessed from the samples near them on every channel, as if all were Gaussian.

The Markov models' networks learn to lean on the one or two sensors that see a mode best, and a
dead one would otherwise read to them as a structure that is nearly still.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .examples import Example

NEAR = 7  # samples, centred on the one in question
RIDGE = 1e-4
ROWS_AT_ONCE = 2**14


def second_moments(examples: Sequence[Example]) -> np.ndarray:
    """Of the NEAR samples of each response and then each input."""
    total = np.zeros(1)
    count = 0
    for inputs, measured, _ in examples:
        for start in range(0, len(inputs), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            near = _near(inputs[rows], measured[rows])
            # A channel that is dead throughout must not cost the others their rows.
            alive = np.isfinite(near).any(axis=0)
            whole = np.nan_to_num(near[np.isfinite(near[:, alive]).all(axis=1)])
            total = total + whole.T @ whole
            count += len(whole)
    return total / max(count, 1)


def fill(
    moments: np.ndarray, inputs: np.ndarray, measured: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(B, T, channels) without gaps; and (B, T, 1), the largest share of any channel's variance
    that its guess leaves unexplained."""
    filled = measured.copy()
    unexplained = np.zeros((*measured.shape[:2], 1))
    missing = np.isnan(measured)
    incomplete = missing.any(axis=-1)
    if not incomplete.any():
        return filled, unexplained
    near = _near(inputs, measured)[incomplete]
    patterns, pattern_of_row = np.unique(np.isfinite(near), axis=0, return_inverse=True)
    centres = np.arange(measured.shape[-1]) * NEAR + NEAR // 2
    moments = moments + RIDGE * np.eye(len(moments))
    guesses = np.empty((len(near), len(centres)))
    shares = np.empty((len(near), 1))
    for index, known in enumerate(patterns):
        rows = pattern_of_row.ravel() == index
        cross = moments[known][:, centres]
        weights = np.linalg.solve(moments[known][:, known], cross)
        guesses[rows] = near[rows][:, known] @ weights
        shares[rows] = np.max(1 - np.sum(cross * weights, axis=0) / moments[centres, centres])
    filled[incomplete] = np.where(missing[incomplete], guesses, measured[incomplete])
    unexplained[incomplete] = shares
    return filled, unexplained


def _near(inputs: np.ndarray, measured: np.ndarray) -> np.ndarray:
    signals = np.concatenate([measured, inputs], axis=-1, dtype=float)
    edges = [(0, 0)] * (signals.ndim - 2) + [(NEAR // 2, NEAR // 2), (0, 0)]
    padded = np.pad(signals, edges, constant_values=np.nan)
    return sliding_window_view(padded, NEAR, axis=-2).reshape(*signals.shape[:-1], -1)

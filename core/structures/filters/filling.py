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


def second_moments(examples: Sequence[Example]) -> np.ndarray:
    """Of the NEAR samples of each response and then each input."""
    total, count = np.zeros(1), 0
    for inputs, measured, _ in examples:
        for start in range(0, len(inputs), 2**14):
            rows = slice(start, start + 2**14)
            near = _near(inputs[rows], measured[rows])
            # A channel that is dead throughout must not cost the others their rows.
            near = np.nan_to_num(
                near[np.isfinite(near[:, np.isfinite(near).any(axis=0)]).all(axis=1)]
            )
            total, count = total + near.T @ near, count + len(near)
    return total / max(count, 1)


def fill(
    moments: np.ndarray, inputs: np.ndarray, measured: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(B, T, channels) without gaps; and (B, T, 1), the largest share of any channel's variance
    that its guess leaves unexplained."""
    filled, missing = measured.copy(), np.isnan(measured)
    doubt = np.zeros((*measured.shape[:2], 1))
    if not (wanting := missing.any(axis=-1)).any():
        return filled, doubt
    near = _near(inputs, measured)[wanting]
    patterns, kinds = np.unique(np.isfinite(near), axis=0, return_inverse=True)
    centres = np.arange(measured.shape[-1]) * NEAR + NEAR // 2
    moments = moments + RIDGE * np.eye(len(moments))
    guesses, shares = np.empty((len(near), len(centres))), np.empty((len(near), 1))
    for kind, known in enumerate(patterns):
        rows, across = kinds.ravel() == kind, moments[known][:, centres]
        weights = np.linalg.solve(moments[known][:, known], across)
        guesses[rows] = near[rows][:, known] @ weights
        shares[rows] = np.max(1 - np.sum(across * weights, axis=0) / moments[centres, centres])
    filled[wanting], doubt[wanting] = np.where(missing[wanting], guesses, measured[wanting]), shares
    return filled, doubt


def _near(inputs: np.ndarray, measured: np.ndarray) -> np.ndarray:
    signals = np.concatenate([measured, inputs], axis=-1, dtype=float)
    edges = [(0, 0)] * (signals.ndim - 2) + [(NEAR // 2, NEAR // 2), (0, 0)]
    padded = np.pad(signals, edges, constant_values=np.nan)
    return sliding_window_view(padded, NEAR, axis=-2).reshape(*signals.shape[:-1], -1)

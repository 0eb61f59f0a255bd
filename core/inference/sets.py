"""The uncertainty set: equation 15 of the GBF paper."""

import numpy as np


def uncertainty_set(belief: np.ndarray, threshold: float) -> np.ndarray:
    """The fewest states, most probable first, whose probabilities reach `threshold`.

    (T, K) probabilities -> (T, K) membership. Of equally probable states the earlier goes first.
    """
    order = np.argsort(-belief, axis=1, kind="stable")
    ranked = np.take_along_axis(belief, order, axis=1)
    held_before = np.zeros_like(ranked)
    np.cumsum(ranked[:, :-1], axis=1, out=held_before[:, 1:])
    members = np.empty(belief.shape, bool)
    np.put_along_axis(members, order, held_before < threshold, axis=1)
    return members

"""Pairing of estimates with labels by time."""

import numpy as np

from beliefscope.core.labels import Labels


def match(time_s: np.ndarray, labelled_s: np.ndarray, tolerance_s: float) -> np.ndarray:
    """For each time, the index of its label, or -1.

    A pair are each other's nearest and lie within the tolerance, so no label is used twice.
    """
    if not len(time_s) or not len(labelled_s):
        return np.full(len(time_s), -1)
    label = _nearest(time_s, labelled_s)
    mutual = _nearest(labelled_s[label], time_s) == np.arange(len(time_s))
    return np.where(mutual & (np.abs(labelled_s[label] - time_s) <= tolerance_s), label, -1)


def truth_at(time_s: np.ndarray, labels: Labels | None, tolerance_s: float) -> np.ndarray:
    """For each time, its labelled state, or -1."""
    if labels is None:
        return np.full(len(time_s), -1)
    return np.append(labels.state, -1)[match(time_s, labels.time_s, tolerance_s)]


def _nearest(time_s: np.ndarray, among: np.ndarray) -> np.ndarray:
    return np.searchsorted((among[1:] + among[:-1]) / 2, time_s)

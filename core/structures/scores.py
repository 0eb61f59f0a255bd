"""How near estimates are to the truth. Arrays are (..., quantities), with NaN where unknown."""

import numpy as np

from .scene import REACH


def nrmse(mean: np.ndarray, truth: np.ndarray) -> float:
    """The RMSE as a share of the truth's RMS, averaged over the quantities. NaN without it."""
    known = np.isfinite(mean + truth)
    samples = tuple(range(known.ndim - 1))
    error = np.sum((mean - truth) ** 2, axis=samples, where=known)
    power = np.sum(truth**2, axis=samples, where=known)
    if not len(power) or not power.all():
        return np.nan
    return float(np.sqrt(error / power).mean())


def coverage(mean: np.ndarray, deviation: np.ndarray, truth: np.ndarray) -> float:
    """The share of the truth that lies inside the 90% bands. NaN without it."""
    beyond = np.abs(mean - truth) - REACH * deviation
    beyond = beyond[np.isfinite(beyond)]
    return float(np.mean(beyond <= 0)) if len(beyond) else np.nan

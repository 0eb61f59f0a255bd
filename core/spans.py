"""Stretches of time, as (M, 2) starts and stops."""

import numpy as np


def within(spans: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """Which of these times lie in one of the (M, 2) spans, which are in order."""
    start, stop = spans.T
    return time_s <= np.append(stop, -np.inf)[np.searchsorted(start, time_s, side="right") - 1]


def overlapping(spans: np.ndarray, start_s: np.ndarray, stop_s: np.ndarray) -> np.ndarray:
    """Which stretches meet any of the (M, 2) spans, which may be in any order."""
    begun = np.searchsorted(np.sort(spans[:, 0]), stop_s, side="left")
    return begun > np.searchsorted(np.sort(spans[:, 1]), start_s, side="right")


def runs_of(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last index of each run of true values."""
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return changes[::2], changes[1::2] - 1


def union(spans: np.ndarray) -> np.ndarray:
    """The same stretches in order, with those that touch made one."""
    starts, stops = np.sort(spans, axis=0).T
    apart = np.flatnonzero(starts[1:] > stops[:-1])
    return np.column_stack(
        [np.append(starts[:1], starts[apart + 1]), np.append(stops[apart], stops[-1:])]
    )


def complement(spans: np.ndarray, end_s: float) -> np.ndarray:
    """The stretches from 0 to `end_s` that lie in none of the spans."""
    edges = np.concatenate([[0], union(spans).ravel(), [end_s]]).clip(0, end_s)
    rest = edges.reshape(-1, 2)
    return rest[rest[:, 0] < rest[:, 1]]

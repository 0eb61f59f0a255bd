"""A whole recording's beats, grouped by the shape of their QRS."""

from typing import NamedTuple

import numpy as np

from beliefscope.core.inference.tables import Estimates

MOST_SHAPES = 30
SAMPLED = 500  # beats of each state, so that rare shapes are found too
ALIKE = 0.07  # the distance within which beats start a shape
STRAY = 0.2  # and within which a beat joins one
MIXED = MOST_SHAPES  # the shape of beats that are like none
FEWEST = 3  # beats in a shape
MINOR_SHARE = 0.05  # of a state's beats
ROWS_AT_ONCE = 2**16


class Family(NamedTuple):
    """Beats of one shape that now have one state."""

    shape: int
    state: int  # -1 is artefact
    time_s: np.ndarray


def find_shapes(estimates: Estimates) -> np.ndarray:
    """(T,) each beat's shape. They are found densest first, and no edit changes them."""
    outlines = np.nan_to_num(estimates.details["outline"])
    state = estimates.state
    groups = [np.flatnonzero(state == each) for each in range(len(estimates.states))]
    sample = outlines[np.concatenate([rows[:: len(rows) // SAMPLED + 1] for rows in groups])]
    near = (_distances(sample, sample) < ALIKE).astype(np.float32)
    centres: list[np.ndarray] = []
    free = np.ones(len(sample), np.float32)
    while len(centres) < MOST_SHAPES and (support := free * (near @ free)).max(initial=0) >= FEWEST:
        densest = support.argmax()
        centre = sample[(near[densest] * free) > 0].mean(axis=0)
        centres.append(centre)
        free[_distances(sample, centre[None])[:, 0] < 1.5 * ALIKE] = 0
        free[densest] = 0
    shapes = np.full(len(outlines), MIXED, np.int8)
    for start in range(0, len(outlines) if centres else 0, ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        apart = _distances(outlines[part], np.array(centres))
        shapes[part] = np.where(apart.min(axis=1) < STRAY, apart.argmin(axis=1), MIXED)
    return shapes


def group(time_s: np.ndarray, shape: np.ndarray, state: np.ndarray) -> list[Family]:
    """By state and then by size, with each state's minor families after all the rest."""
    key = state.astype(np.int16) * (MIXED + 1) + shape
    order = np.argsort(key, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(key) else []
    found = [Family(int(shape[rows[0]]), int(state[rows[0]]), time_s[rows]) for rows in parts]
    counts = np.bincount(state + 1)

    def rank(family: Family) -> tuple[bool, bool, int, int]:
        minor = len(family.time_s) < MINOR_SHARE * counts[family.state + 1] or family.state < 0
        return minor, family.state < 0, family.state, -len(family.time_s)

    return sorted(found, key=rank)


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """|a - b|^2 / (|a|^2 + |b|^2): 0 if equal, 1 if unrelated and 2 if opposite."""
    squares = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1)
    return 1 - 2 * (a @ b.T) / (squares + 1e-12)

"""A whole recording's beats, grouped by the shape of their QRS."""

from typing import NamedTuple

import numpy as np

from beliefscope.core.inference.tables import Estimates

MOST_SHAPES, SAMPLED = 30, 500  # the latter of each state, so that rare shapes are found too
ALIKE, STRAY = 0.07, 0.2  # distances within which a beat founds a shape, and joins one
MIXED = MOST_SHAPES  # the shape of beats that are like none
FEWEST = 3


class Family(NamedTuple):
    """Beats of one shape that now have one state."""

    shape: int
    state: int  # -1 is artefact
    time_s: np.ndarray


def find_shapes(estimates: Estimates) -> np.ndarray:
    """(T,) each beat's shape. They are found densest first, and no edit changes them."""
    outlines, state = np.nan_to_num(estimates.details["outline"]), estimates.state
    groups = [np.flatnonzero(state == each) for each in range(len(estimates.states))]
    sample = outlines[np.concatenate([rows[:: len(rows) // SAMPLED + 1] for rows in groups])]
    near = (_unlikeness(sample, sample) < ALIKE).astype(np.float32)
    centres: list[np.ndarray] = []
    free = np.ones(len(sample), np.float32)
    while len(centres) < MOST_SHAPES and (support := free * (near @ free)).max(initial=0) >= FEWEST:
        centres.append(centre := sample[(near[support.argmax()] * free) > 0].mean(axis=0))
        free[_unlikeness(sample, centre[None])[:, 0] < 1.5 * ALIKE] = free[support.argmax()] = 0
    shapes = np.full(len(outlines), MIXED, np.int8)
    for start in range(0, len(outlines) if centres else 0, 2**16):
        apart = _unlikeness(outlines[start : start + 2**16], np.array(centres))
        shapes[start : start + 2**16] = np.where(
            apart.min(axis=1) < STRAY, apart.argmin(axis=1), MIXED
        )
    return shapes


def group(time_s: np.ndarray, shape: np.ndarray, state: np.ndarray) -> list[Family]:
    """By state and then by size, with the stragglers of each state after all the rest."""
    key = (state.astype(np.int16) % 100) * 100 + shape
    order = np.argsort(key, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(key) else []
    found = [Family(int(shape[rows[0]]), int(state[rows[0]]), time_s[rows]) for rows in parts]
    counts = np.bincount(state + 1)

    def rank(family: Family) -> tuple[bool, int, int]:
        minor = len(family.time_s) < 0.05 * counts[family.state + 1] or family.state < 0
        return minor, family.state % 100, -len(family.time_s)

    return sorted(found, key=rank)


def _unlikeness(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """|a - b|^2 / (|a|^2 + |b|^2): 0 if equal, 1 if unrelated and 2 if opposite."""
    return 1 - 2 * (a @ b.T) / (
        np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) + 1e-12
    )

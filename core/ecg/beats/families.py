"""Running families of beat shapes, and the choice of the patient's normal beat among them.

The choice never looks at the filter's beliefs, so the likelihoods do not depend on the prior.
Beats vote for their own family. Early beats do not vote, nor does a fast rhythm of a new
shape, so neither bigeminy nor any length of ventricular tachycardia becomes "normal".
"""

from typing import NamedTuple

import numpy as np

from beliefscope.core.ecg.classes import TACHYCARDIA_BPM
from beliefscope.core.jit import jit

from .windows import LENGTH, SLIDE, difference, vertex, width

FAMILIES = 8
SHAPE_MEMORY, SHARE_MEMORY, VOTE_MEMORY = 12, 48, 32  # in beats
UNCONDUCTED_VOTE = 0.02  # of a broader beat with no P wave, so that an escape rhythm stays strange
MARGIN = 0.15  # by which one shape is plainly broader than another
FAST_S = 60 / TACHYCARDIA_BPM


class Families(NamedTuple):
    shape: np.ndarray  # (family, LENGTH) running mean, mV
    variance: np.ndarray  # (family, LENGTH) around that mean
    members: np.ndarray  # (family,) beats ever assigned
    share: np.ndarray  # (family,) of recent beats
    votes: np.ndarray  # (family,)
    timing: np.ndarray  # (family, 3) means of the log interval, earliness and following pause

    @classmethod
    def empty(cls) -> "Families":
        shapes, numbers = np.zeros((2, FAMILIES, LENGTH)), np.zeros((3, FAMILIES))
        return cls(
            shapes[0], shapes[1], numbers[0], numbers[1], numbers[2], np.zeros((FAMILIES, 3))
        )


@jit
def normal_family(families: Families) -> int:
    best = 0
    for family in range(FAMILIES):
        if families.votes[family] > families.votes[best]:
            best = family
    return best


@jit
def nearest(families: Families, window: np.ndarray, normal: int) -> tuple[int, float, float]:
    """(the most alike family, how unlike it is, the slide in samples that lines the two up)."""
    best, least, best_slide, handicap = normal, 2.0, 0, 1.0
    for family in range(FAMILIES):
        if families.members[family]:
            # The normal family wins close calls, or noise would split it in two.
            factor = 0.6 if family == normal else 1.0
            for slide in range(-SLIDE, SLIDE + 1):
                unlike = difference(window, families.shape[family], slide)
                if unlike * factor < least * handicap:
                    best, least, best_slide, handicap = family, unlike, slide, factor
    before = difference(window, families.shape[best], best_slide - 1)
    after = difference(window, families.shape[best], best_slide + 1)
    return best, least, best_slide + vertex(before, least, after)


@jit
def found_family(families: Families, normal: int) -> int:
    """Empty the least used family for a new shape."""
    spare = -1
    for family in range(FAMILIES):
        taken = family == normal and families.members[family] > 0
        if not taken and (spare < 0 or families.share[family] < families.share[spare]):
            spare = family
    families.members[spare] = families.share[spare] = families.votes[spare] = 0
    return spare


@jit
def admit(
    families: Families,
    family: int,
    normal: int,
    window: np.ndarray,
    intervals: tuple[float, ...],
    p_chance: float,
) -> None:
    """Add a beat, given the log intervals (before last, before it, after it)."""
    previous, before, after = intervals
    families.members[family] += 1
    rate = 1 / min(families.members[family], SHAPE_MEMORY)
    for i in range(LENGTH):
        step = window[i] - families.shape[family, i]
        families.shape[family, i] += rate * step
        families.variance[family, i] += rate * ((1 - rate) * step**2 - families.variance[family, i])
    earliness = before - (previous + after) / 2
    for column, value in enumerate((before, before - previous, after - before)):
        families.timing[family, column] += rate * (value - families.timing[family, column])

    duration = width(families.shape[family])
    vote = min(max(2 + earliness / 0.1, 0.001), 1.0)
    broader = duration - width(families.shape[normal])
    faster = before < min(np.log(FAST_S), families.timing[normal, 0] - 0.1)
    conducted = (
        p_chance > 0.5 and broader < MARGIN
    )  # a broad beat's own onset can pass for a P wave
    if family != normal and faster and broader > -MARGIN:
        vote = 0.1 * vote if conducted else 0.0
    elif family != normal and broader > 0 and not conducted:
        vote *= UNCONDUCTED_VOTE

    for other in range(FAMILIES):
        families.share[other] *= 1 - 1 / SHARE_MEMORY
        families.votes[other] *= 1 - vote / VOTE_MEMORY
    families.share[family] += 1 / SHARE_MEMORY
    families.votes[family] += vote * np.exp(-3 * duration)  # of two common shapes, the narrower

"""How much a reviewer's few answers correct: a script answers prompts from the reference labels."""

from collections.abc import Callable

import numpy as np

from beliefscope.core.ecg import scoring
from beliefscope.core.ecg.classes import MATCH_S, STATES
from beliefscope.core.ecg.review.edits import labelling
from beliefscope.core.ecg.review.review import Findings, Review
from beliefscope.core.inference.matching import truth_at
from beliefscope.core.labels import Labels
from beliefscope.core.session.run import Run

PROMPTS = 25


def errors_left(run: Run, labels: Labels, prompt: Callable[[Findings], float] | None) -> int:
    """Wrong, flagged, missed and invented beats, after the prompts or, with none, before them."""
    review = Review(run)
    truth = truth_at(run.estimates.time_s, labels, MATCH_S)
    for _ in range(PROMPTS if prompt else 0):
        assert prompt
        time_s = prompt(review.findings)
        state = truth[np.searchsorted(run.estimates.time_s, time_s)]
        review.edit(labelling(STATES[state] if state >= 0 else "-", [time_s]))
    return scoring.tally(review.estimates, labels).errors


def from_queue(findings: Findings) -> float:
    return float(findings.queue_s[0])


def at_random(seed: int) -> Callable[[Findings], float]:
    rng = np.random.default_rng(seed)
    return lambda findings: float(rng.choice(findings.beats.time_s[~findings.beats.decided]))

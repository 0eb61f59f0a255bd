"""What a model file says of its training."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.source import Source


def describe_training(
    sources: Mapping[str, Source],
    plan: TrainingPlan,
    states: Sequence[str],
    labels: np.ndarray,
    held_out: int,
    scores: Mapping[str, float],
) -> dict[str, Any]:
    """`sources` go by their fingerprints. Only those and counts are kept: a file's name can be a
    patient's.
    """
    counts = np.bincount(labels[labels >= 0], minlength=len(states)).tolist()
    return {
        "recordings": len(sources),
        "simulated": sum(source.info.simulated for source in sources.values()),
        "seconds": round(sum(source.info.duration_s for source in sources.values()), 3),
        "labels": dict(zip(states, counts, strict=True)),
        "fingerprints": sorted(sources),
        "seed": plan.seed,
        "effort": plan.effort,
        "folds": min(plan.folds, held_out),
        "held_out": {name: round(s, 4) for name, s in scores.items() if not math.isnan(s)},
    }

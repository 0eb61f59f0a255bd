"""What a model file says of its training."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..streams.source import Source, fingerprint
from .plan import TrainingPlan


def describe_training(
    sources: Sequence[Source],
    plan: TrainingPlan,
    states: Sequence[str],
    labels: np.ndarray,
    held_out: int,
    scores: Mapping[str, float],
) -> dict[str, Any]:
    """Counts and fingerprints only, since a file's name can be a patient's."""
    counts = np.bincount(labels[labels >= 0], minlength=len(states)).tolist()
    return {
        "recordings": len(sources),
        "simulated": sum(source.info.simulated for source in sources),
        "seconds": round(sum(source.info.duration_s for source in sources), 3),
        "labels": dict(zip(states, counts, strict=True)),
        "fingerprints": sorted(map(fingerprint, sources)),
        "seed": plan.seed,
        "effort": plan.effort,
        "folds": min(plan.folds, held_out),
        "held_out": {name: round(s, 4) for name, s in scores.items() if not math.isnan(s)},
    }

"""What a replay publishes: all that the panels draw, and nothing that will change again."""

from dataclasses import dataclass

import numpy as np

from ..evaluation.metrics import Tally
from ..filtering.tables import Estimates, Observations, Table
from .source import Labels

MARKS = 600  # bins along the whole recording


@dataclass(frozen=True)
class Reconstructions(Table):
    """Observations and the model's accounts of them, in the signal's own unit."""

    grid_s: np.ndarray  # (T, D) when each value was measured
    observed: np.ndarray  # (T, D)
    by_state: np.ndarray  # (T, K, D)


@dataclass(frozen=True)
class Rival:
    """Another method's account of the same observations."""

    method: str
    estimates: Estimates
    tally: Tally


@dataclass(frozen=True)
class Cloud:
    time_s: float
    paths: np.ndarray  # (steps + 1, particles, K + Z) state weights and embeddings


@dataclass(frozen=True)
class Snapshot:
    position_s: float  # the clock, which is the right edge of the screen
    span_s: float
    first_sample: int
    samples: np.ndarray  # those on screen, with any added noise
    estimates: Estimates  # those on screen; causal
    observations: Observations  # that they were made from
    truth: np.ndarray  # each estimate's labelled state, or -1
    reconstructions: Reconstructions  # of each estimate
    labels: Labels | None  # those on screen
    diary: list[tuple[float, str]]  # the marks on screen
    tally: Tally
    scored_from_s: float  # where `tally` starts
    marks: np.ndarray  # ([labelled, estimated], MARKS) the highest state in each bin
    marks_s: float  # the time that those bins span
    silence: str  # why the latest belief no longer holds, or ""
    warming_up: bool
    finished: bool
    lag_s: float  # from the latest observation to its estimate
    device: str
    present: bool = False  # whether it shows a live capture as it happens
    rivals: tuple[Rival, ...] = ()

"""What a replay publishes: all that the panels draw, and nothing that will change again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.tables import Estimates, Observations
from beliefscope.core.labels import Labels
from beliefscope.core.tracks import Table

MARKS = 600  # bins along the whole recording
NOT_ANALYSED = -2  # the mark of a bin that the estimates do not cover


@dataclass(frozen=True)
class Reconstructions(Table):
    """Observations and the model's accounts of them, in the signal's own unit."""

    grid_s: np.ndarray  # (T, D) when each value was measured
    observed: np.ndarray  # (T, D)
    by_state: np.ndarray  # (T, K, D)


@dataclass(frozen=True)
class MethodResult:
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
    estimates: Estimates  # those on screen; causal, unless they say that they are smoothed
    observations: Observations | None  # that they were made from, if they were made just now
    truth: np.ndarray  # each estimate's labelled state, or -1
    labels: Labels | None  # those on screen
    diary: list[tuple[float, str]]  # the marks on screen
    tally: Tally
    silence: str  # why the latest belief no longer holds, or ""
    lag_s: float  # from the latest observation to its estimate
    tracks: Mapping[str, Table]  # the rows on screen of the domain's other tracks
    scored_from_s: float = 0.0  # where `tally` starts
    # Of each estimate. None without a model or samples, and NaN in a row that has none.
    reconstructions: Reconstructions | None = None
    # ([labelled, estimated], MARKS) the highest state in each bin, or NOT_ANALYSED.
    marks: np.ndarray = field(default_factory=lambda: np.zeros((2, MARKS), int))
    marks_s: float = 1.0  # the time that those bins span
    covered: np.ndarray | None = None  # (M, 2) the spans that are analysed; None is all on screen
    stored: bool = False  # whether the estimates are those of a whole analysis
    present: bool = False  # whether it shows a live capture as it happens
    warming_up: bool = False
    finished: bool = False
    device: str = ""
    compared: tuple[MethodResult, ...] = ()
    cloud: Cloud | None = None
    drawn: np.ndarray | None = None  # (K, count, D) samples of each state, from the CVAE

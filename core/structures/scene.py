"""What a structure's playback is asked for, and what it publishes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from beliefscope.core.tracks import Table

from .setup import USUAL

BAND, REACH = 0.9, 1.6448536  # the share that a band holds, and its reach in deviations
SPAN, HORIZON = 600, 180  # samples on screen, and in a forecast


@dataclass(frozen=True)
class PlaybackSettings:
    method: str | None = None  # None is the model's default
    noise: float = 0.0  # added, as a share of each channel's RMS in training
    off: frozenset[int] = frozenset()  # responses that are withheld
    parameters: tuple[float, ...] = USUAL  # of the simulated frame; no filter sees them
    origin: int = HORIZON  # of the forecast, in samples before now
    seed: int = 0


@dataclass(frozen=True)
class Rows(Table):
    """Consecutive samples, in their own units. NaN is what is not known."""

    inputs: np.ndarray
    measured: np.ndarray  # with any added noise, and NaN where a sensor is off
    mean: np.ndarray  # (T, outputs)
    deviation: np.ndarray
    truth: np.ndarray
    flag: np.ndarray


class Output(NamedTuple):
    name: str
    unit: str
    kind: str  # "response", "displacement", "velocity", "latent" or "parameter"
    row: int  # among the filter's outputs
    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Scene:
    method: str
    causal: bool  # or else each estimate has read a window, which ended no later than now
    outputs: list[Output]
    position_s: float
    span_s: float
    rows: Rows  # those on screen
    forecast: Rows
    sway: np.ndarray | None  # the simulated frame's, now: ([true, estimated], joints, [x, y])
    spectra: tuple[np.ndarray, np.ndarray]  # Hz, and (latent coordinates, Hz) amplitudes
    modes_hz: list[float]
    finished: bool
    marks: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))  # as in a Snapshot: flags
    marks_s: float = 1.0
    stored: bool = False  # whether the estimates are those of a whole analysis

    def column(self, name: str) -> int | None:
        return next((i for i, output in enumerate(self.outputs) if output.name == name), None)

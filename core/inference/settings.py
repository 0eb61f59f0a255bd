"""Every choice that a user can make about the filter."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from beliefscope.core.errors import BeliefscopeError


class Update(Enum):
    """How a method scores an observation under each state."""

    IMPORTANCE = auto()  # the CVAE's likelihood, by importance sampling
    ELBO = auto()  # the CVAE's lower bound on that
    LANGEVIN = auto()  # particles that move towards the posterior
    NETWORK = auto()  # a plain network
    CLEAN_NETWORK = auto()  # the same, trained on clean signal only
    KALMAN = auto()  # a linear Kalman filter


class Method(NamedTuple):
    summary: str
    update: Update
    markov: bool = False  # whether the chain gives its prior
    particles: int = 4  # by default: draws per state, or Langevin chains
    baseline: bool = False  # whether it is there only to be compared with the filter
    calibration_row: int | None = None  # of a model's table of temperatures and biases
    front_end_terms: tuple[str, ...] | None = None  # those that it adds in; None is all
    in_paper: bool = True

    def heeds(self, term: str) -> bool:
        return self.front_end_terms is None or term in self.front_end_terms


DISCRIMINATIVE = "network", "rhythm"  # the terms that owe nothing to a generative model


METHODS = {
    "gbf": Method("the filter, summing exactly over the states", Update.IMPORTANCE, markov=True),
    "gbf-langevin": Method("the paper's Algorithm 1", Update.LANGEVIN, markov=True, particles=32),
    "cvae": Method("gbf without the Markov prior", Update.IMPORTANCE),
    "nn": Method(
        "a plain network",
        Update.NETWORK,
        baseline=True,
        calibration_row=0,
        front_end_terms=DISCRIMINATIVE,
    ),
    "hmmnn": Method(
        "the plain network in a hidden Markov model",
        Update.NETWORK,
        markov=True,
        baseline=True,
        calibration_row=1,
        front_end_terms=DISCRIMINATIVE,
    ),
    "scale": Method(
        "the CVAE's ELBO as each state's energy", Update.ELBO, baseline=True, calibration_row=2
    ),
    "deepbayes": Method(
        "the CVAE's likelihood, by importance sampling",
        Update.IMPORTANCE,
        particles=16,
        baseline=True,
        calibration_row=3,
    ),
    "kalman": Method(
        "a linear Kalman filter of the state's one-hot vector",
        Update.KALMAN,
        baseline=True,
        calibration_row=4,
    ),
    "nn-clean": Method(
        "the plain network on its own, trained on clean signal only",
        Update.CLEAN_NETWORK,
        baseline=True,
        front_end_terms=(),
        in_paper=False,
    ),
}
OF_THE_PAPER = tuple(name for name, method in METHODS.items() if method.in_paper)
STRUCTURE_METHODS = {
    "neural-ekf": "learned dynamics in an extended Kalman filter",
    "pgdmm": "the physics-guided Deep Markov Model",
    "dmm": "the Deep Markov Model",
    "kalman": "a Kalman filter on a linear model",
}
ALL_METHODS = (*METHODS, *(name for name in STRUCTURE_METHODS if name not in METHODS))
DEVICES = ("auto", "cpu", "cuda")
MOST_PARTICLES = 256
MOST_COMPARED = 3
HEAVIEST_PRIOR = 3.0


@dataclass(frozen=True)
class FilterSettings:
    method: str = "gbf"
    prior_weight: float = 1.0  # the power to which the Markov prior is raised
    threshold: float = 0.95  # the probability that an uncertainty set must hold
    particles: int | None = None  # None is the method's default
    seed: int = 0
    device: str = "auto"
    transition: tuple[tuple[float, ...], ...] = ()  # in place of the model's; rows are normalised
    guarded: bool = True  # False lets a baseline answer for flagged observations, as published

    def __post_init__(self) -> None:
        object.__setattr__(self, "transition", tuple(tuple(map(float, r)) for r in self.transition))
        checks = {
            f"The method must be one of {', '.join(ALL_METHODS)}": self.method in ALL_METHODS,
            f"The device must be one of {', '.join(DEVICES)}": self.device in DEVICES,
            f"The prior weight must be from 0 to {HEAVIEST_PRIOR:g}": (
                0 <= self.prior_weight <= HEAVIEST_PRIOR
            ),
            "The set threshold must be above 0 and at most 1": 0 < self.threshold <= 1,
            f"The particles must number from 1 to {MOST_PARTICLES}": (
                self.particles is None or 1 <= self.particles <= MOST_PARTICLES
            ),
            "The seed must be from 0 to 2147483647": 0 <= self.seed < 2**31,
            "Transitions must be a square of weights from 0 up, with some in each row": all(
                len(row) == len(self.transition) and 0 < sum(row) < math.inf and min(row) >= 0
                for row in self.transition
            ),
        }
        for rule, holds in checks.items():
            if not holds:
                raise BeliefscopeError(f"{rule}.")

    @property
    def title(self) -> str:
        """For reports."""
        return f"{self.method} with edited transitions" if self.transition else self.method

    @property
    def structure_method(self) -> str | None:
        """None leaves it to the model."""
        return None if self.method == FilterSettings.method else self.method

    @property
    def particle_count(self) -> int:
        return self.particles or METHODS[self.method].particles


def for_comparison(settings: FilterSettings, method: str) -> FilterSettings:
    """For a comparison, in which a baseline answers for every observation, as published."""
    particles = settings.particles if method == settings.method else None
    return replace(settings, method=method, particles=particles, guarded=False)

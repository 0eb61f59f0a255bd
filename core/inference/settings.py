"""Every choice that a user can make about the filter."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from beliefscope.core.errors import BeliefscopeError


class Method(NamedTuple):
    summary: str
    markov: bool  # whether the chain gives its prior
    particles: int = 4  # by default: draws per state, or Langevin chains


METHODS = {
    "gbf": Method("the filter, summing exactly over the states", True),
    "gbf-langevin": Method("the paper's Algorithm 1", True, 32),
    "cvae": Method("gbf without the Markov prior", False),
    "nn": Method("a plain network", False),
    "hmmnn": Method("the plain network in a hidden Markov model", True),
    "scale": Method("the CVAE's ELBO as each state's energy", False),
    "deepbayes": Method("the CVAE's likelihood, by importance sampling", False, 16),
    "kalman": Method("a linear Kalman filter of the state's one-hot vector", False),
    "nn-clean": Method("the plain network on its own, trained on clean signal only", False),
}
OF_THE_PAPER = tuple(METHODS)[:-1]
CALIBRATED = ("nn", "hmmnn", "scale", "deepbayes", "kalman")
UNAIDED = ("nn-clean",)  # these take neither calibration nor the front end's evidence
BASELINES = (*CALIBRATED, *UNAIDED)  # they share no update with gbf
STRUCTURE_METHODS = {
    "neural-ekf": "learned dynamics in an extended Kalman filter",
    "pgdmm": "the physics-guided Deep Markov Model",
    "dmm": "the Deep Markov Model",
    "kalman": "a Kalman filter on a linear model",
}
ALL_METHODS = (*METHODS, *(name for name in STRUCTURE_METHODS if name not in METHODS))
DEVICES = ("auto", "cpu", "cuda")
MOST_PARTICLES, MOST_COMPARED = 256, 3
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
        return self.method + " with edited transitions" * bool(self.transition)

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

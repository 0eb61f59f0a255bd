"""Every choice that a user can make about the filter."""

from dataclasses import dataclass

from ..errors import BeliefscopeError

# Each method's default number of particles: draws per state for gbf, chains for gbf-langevin.
METHODS = {"gbf": 4, "gbf-langevin": 32}
DEVICES = ("auto", "cpu", "cuda")
MOST_PARTICLES = 256
HEAVIEST_PRIOR = 3.0


@dataclass(frozen=True)
class FilterSettings:
    method: str = "gbf"
    prior_weight: float = 1.0  # the power to which the Markov prior is raised
    threshold: float = 0.95  # the probability that an uncertainty set must hold
    particles: int | None = None  # None is the method's default
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        checks = {
            f"The method must be one of {', '.join(METHODS)}": self.method in METHODS,
            f"The device must be one of {', '.join(DEVICES)}": self.device in DEVICES,
            f"The prior weight must be from 0 to {HEAVIEST_PRIOR:g}": (
                0 <= self.prior_weight <= HEAVIEST_PRIOR
            ),
            "The set threshold must be above 0 and at most 1": 0 < self.threshold <= 1,
            f"The particles must number from 1 to {MOST_PARTICLES}": (
                self.particles is None or 1 <= self.particles <= MOST_PARTICLES
            ),
            "The seed must be from 0 to 2147483647": 0 <= self.seed < 2**31,
        }
        for rule, holds in checks.items():
            if not holds:
                raise BeliefscopeError(f"{rule}.")

    @property
    def particle_count(self) -> int:
        return self.particles or METHODS[self.method]

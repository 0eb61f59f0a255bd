"""The Bouc-Wen spring. For a stretch d, with z its hysteretic part and e the integral of z dd:

force = k (alpha d + (1 - alpha) z)
dz/dd = (A - nu (beta sgn(z) sgn(d') + gamma) |z|^m) / eta
nu = 1 + delta_nu e,     eta = 1 + delta_eta e
"""

import math
from typing import NamedTuple

from ..jit import jit

LONGEST_STEP = 0.5  # of the yield stretch; a longer Runge-Kutta step can go unstable


class BoucWen(NamedTuple):
    """The defaults are the benchmark's, under which a real earthquake leaves the frame linear."""

    stiffness: float = 2e8
    alpha: float = 0.25
    amplitude: float = 1.0  # A
    beta: float = 3.0
    gamma: float = 2.0
    exponent: float = 1.0  # m
    delta_nu: float = 0.0
    delta_eta: float = 0.0

    @property
    def initial_stiffness(self) -> float:
        return self.stiffness * (self.alpha + (1 - self.alpha) * self.amplitude)


@jit
def stretch(law: BoucWen, z: float, energy: float, change: float) -> tuple[float, float]:
    """z, and dz/dd, after d has changed. The degradation is held as it was."""
    nu, eta, way = 1 + law.delta_nu * energy, 1 + law.delta_eta * energy, math.copysign(1, change)
    keenness = (abs(law.beta) + abs(law.gamma)) / law.amplitude
    keenness = keenness if law.exponent == 1 else keenness ** (1 / law.exponent)
    steps = int(abs(change) * keenness / LONGEST_STEP) + 1
    size = change / steps
    for _ in range(steps):
        first = _slope(law, z, nu, eta, way)
        second = _slope(law, z + size / 2 * first, nu, eta, way)
        third = _slope(law, z + size / 2 * second, nu, eta, way)
        fourth = _slope(law, z + size * third, nu, eta, way)
        z += size / 6 * (first + 2 * second + 2 * third + fourth)
    return z, _slope(law, z, nu, eta, way)


@jit
def _slope(law: BoucWen, z: float, nu: float, eta: float, way: float) -> float:
    size = abs(z) if law.exponent == 1 else abs(z) ** law.exponent
    return (law.amplitude - nu * (law.beta * math.copysign(1, z) * way + law.gamma) * size) / eta

"""The Bouc-Wen spring. For a stretch d, with z its hysteretic part and e the integral of z dd:

force = k (alpha d + (1 - alpha) z)
dz/dd = (A - nu (beta sgn(z) sgn(d') + gamma) |z|^m) / eta
nu = 1 + delta_nu e,     eta = 1 + delta_eta e
"""

from typing import NamedTuple

import numpy as np

from beliefscope.core.jit import jit

LONGEST_STEP = 0.5  # of the yield stretch; a longer Runge-Kutta step can go unstable
RUNGE_KUTTA = ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0))  # weight, and next probe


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
def stretch(
    law: BoucWen,
    z: np.ndarray,
    energy: np.ndarray,
    change: np.ndarray,
    tangent: np.ndarray,
    steps: int = 1,
) -> int:
    """Move z on by a change in each d, and fill in dz/dd. The degradation is held as it was.

    All the springs take as many steps, so that it vectorises: `steps` at least. Their number is
    returned, since a solver that let it go up and down could fail to settle.
    """
    # This turns a stretch into a multiple of the yield stretch.
    over_yield = ((abs(law.beta) + abs(law.gamma)) / law.amplitude) ** (1 / law.exponent)
    steps = max(int(np.abs(change).max() * over_yield / LONGEST_STEP) + 1, steps)
    size = change / steps
    probe = z.copy()
    mean = np.empty_like(z)
    for _ in range(steps):
        mean[:] = 0
        for weight, ahead in RUNGE_KUTTA:
            _slopes(law, probe, energy, change, tangent)
            for i in range(len(z)):
                mean[i] += weight * tangent[i]
                probe[i] = z[i] + ahead * size[i] * tangent[i]
        for i in range(len(z)):
            z[i] += size[i] * mean[i]
            probe[i] = z[i]
    _slopes(law, z, energy, change, tangent)
    return steps


@jit
def _slopes(
    law: BoucWen, z: np.ndarray, energy: np.ndarray, change: np.ndarray, slopes: np.ndarray
) -> None:
    for i in range(len(z)):
        slopes[i] = abs(z[i])
    if law.exponent != 1:
        slopes **= law.exponent
    for i in range(len(z)):
        loading = (z[i] > 0) == (change[i] > 0)
        shape = (law.beta if loading else -law.beta) + law.gamma
        yielding = (1 + law.delta_nu * energy[i]) * shape * slopes[i]
        slopes[i] = (law.amplitude - yielding) / (1 + law.delta_eta * energy[i])

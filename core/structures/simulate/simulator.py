"""The frame's response to ground motion, by Newmark's average acceleration.

The frame is its linear self, K0, loaded by what the links' hysteresis takes away:

    M u'' + C u' + K0 u = -s a_g - B' shortfall,      shortfall = (1 - alpha) k (z - A d)

In the modes of K0, all 312 of them, the left side is diagonal. So each step iterates on the 240
stretches d alone, and nothing is factorised.
"""

from typing import NamedTuple

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.jit import jit

from .bouc_wen import BoucWen, stretch
from .frame import Frame, matrices

TOLERANCE = 1e-8  # as a share of the stretches' norm
MOST_ITERATIONS = 500


class Response(NamedTuple):
    """One row for each sample of the ground's motion, relative to the ground."""

    displacement: np.ndarray  # (T, chosen degrees of freedom)
    velocity: np.ndarray
    acceleration: np.ndarray
    stretch: np.ndarray  # (T, chosen springs)
    force: np.ndarray


class _System(NamedTuple):
    damping: np.ndarray  # (modes,)
    load: np.ndarray
    compliance: np.ndarray  # each mode's displacement in one step, under a unit force
    spring_shapes: np.ndarray  # (springs, modes) B Phi
    coupling: np.ndarray  # (springs, springs) what each stretch loses to a unit shortfall
    shapes: np.ndarray  # (chosen degrees of freedom, modes)
    springs: np.ndarray  # those chosen


class Simulator:
    """It starts at rest, and carries its state from one chunk of ground motion to the next."""

    def __init__(
        self, frame: Frame, step_s: float, dofs: list[int], springs: list[int] | None = None
    ) -> None:
        frequencies, shapes = frame.modes
        squares = frequencies**2
        spring_shapes = matrices().incidence @ shapes
        damping = frame.damping[0] + frame.damping[1] * squares
        compliance = 1 / (4 / step_s**2 + 2 * damping / step_s + squares)
        self._system = _System(
            damping=damping,
            load=shapes.T @ frame.load,
            compliance=compliance,
            spring_shapes=spring_shapes,
            coupling=(spring_shapes * compliance) @ spring_shapes.T,
            shapes=shapes[dofs],
            springs=np.array(springs or [], np.int64),
        )
        self._law = BoucWen(*map(float, frame.link))
        self._step_s = float(step_s)
        self._shapes = shapes
        self._modal = np.zeros((3, len(squares)))  # displacements, velocities and accelerations
        self._links = np.zeros((4, len(spring_shapes)))  # d, z, energy and the last change in d

    def take_over(self, earlier: "Simulator") -> None:
        """Go on from where another frame's motion has got to."""
        self._modal = earlier._modal @ earlier._shapes.T @ matrices().mass @ self._shapes
        self._links = earlier._links

    def advance(self, ground: np.ndarray) -> Response:
        """One step for each of (T,) accelerations of the ground."""
        if not np.isfinite(ground).all():
            raise BeliefscopeError("The ground's motion has values that are not numbers.")
        system = self._system
        motion = np.empty((3, len(ground), len(system.shapes)))
        links = np.empty((2, len(ground), len(system.springs)))
        ground = ground.astype(float)
        state = self._modal, self._links
        if not _advance(system, self._law, self._step_s, ground, *state, motion, links):
            raise BeliefscopeError("The frame's links do not settle. Use a shorter time step.")
        return Response(*motion, *links)


@jit
def _advance(
    system: _System,
    law: BoucWen,
    step_s: float,
    ground: np.ndarray,
    modal: np.ndarray,
    links: np.ndarray,
    motion: np.ndarray,
    chosen: np.ndarray,
) -> bool:
    q, v, a = modal[0], modal[1], modal[2]
    d, z, energy, change = links[0], links[1], links[2], links[3]
    softening = (1 - law.alpha) * law.stiffness
    rate = 2 / step_s
    diagonal = softening * np.diag(system.coupling)
    tangent = np.empty_like(d)
    for row in range(len(ground)):
        history = rate * (rate * q + 2 * v) + a + system.damping * (rate * q + v)
        free = system.compliance * (history - system.load * ground[row])
        unloaded = system.spring_shapes @ free
        # Newton's method on d - unloaded + coupling shortfall(d), with its Jacobian's diagonal.
        trial = d + change
        settled = False
        steps = 1
        for _ in range(MOST_ITERATIONS):
            trial_z = z.copy()
            steps = stretch(law, trial_z, energy, trial - d, tangent, steps)
            shortfall = softening * (trial_z - law.amplitude * trial)
            residual = trial - unloaded + system.coupling @ shortfall
            settled = np.dot(residual, residual) <= TOLERANCE**2 * np.dot(trial, trial)
            if settled:
                break
            trial -= residual / (1 + diagonal * (tangent - law.amplitude))
        if not settled:
            return False
        moved = free - system.compliance * (shortfall @ system.spring_shapes) - q
        a[:] = rate * (rate * moved - 2 * v) - a
        v[:] = rate * moved - v
        q += moved
        change[:] = trial - d
        energy += (z + trial_z) / 2 * change
        d[:] = trial
        z[:] = trial_z
        for order in range(3):
            motion[order, row] = system.shapes @ modal[order]
        for index, i in enumerate(system.springs):
            chosen[0, row, index] = d[i]
            chosen[1, row, index] = law.stiffness * law.alpha * d[i] + softening * z[i]
    return True

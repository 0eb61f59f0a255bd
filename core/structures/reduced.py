"""Linear models of the frame in a few modal coordinates q:

q'' + damping q' + frequencies^2 q = -participation a_g
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.linalg import eigh, expm
from scipy.optimize import linear_sum_assignment

from .frame import Frame, matrices
from .shaking import STEP_S
from .simulator import Simulator

MODES, SNAPSHOT_EVERY = 16, 10


class Reduced(NamedTuple):
    frequencies: np.ndarray  # (MODES,) angular
    damping: np.ndarray
    participation: np.ndarray
    shapes: np.ndarray  # (degrees of freedom, MODES), of unit modal mass

    def discrete(self, interval_s: float) -> tuple[np.ndarray, np.ndarray]:
        """(A, B) in z+ = A z + B [a_g, a_g+], for a ground motion that is linear between samples.

        z is (frequencies q, q'), so that both halves are of one size.
        """
        modes, omega = len(self.frequencies), np.diag(self.frequencies)
        rates = np.zeros((2 * modes + 2, 2 * modes + 2))
        rates[:-2, :-2] = np.block([[0 * omega, omega], [-omega, -np.diag(self.damping)]])
        rates[modes:-2, -2], rates[-2, -1] = -self.participation, 1 / interval_s
        step = expm(rates * interval_s)[:-2]
        return step[:, :-2], np.column_stack([step[:, -2] - step[:, -1], step[:, -1]])

    def readout(self, dofs: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """(C, D): the acceleration of these, relative to the ground, is C z + D a_g."""
        shapes = self.shapes[dofs]
        by_state = np.hstack([shapes * self.frequencies, shapes * self.damping])
        return -by_state, -shapes @ self.participation


def basis_of(frames: Sequence[Frame], ground: np.ndarray, modes: int = MODES) -> np.ndarray:
    """The leading singular vectors of their displacements. Of the exact modes, many never stir."""
    everything = list(range(len(matrices().mass)))
    snapshots = [
        Simulator(frame, STEP_S, everything).advance(ground).displacement[::SNAPSHOT_EVERY]
        for frame in frames
    ]
    return np.linalg.svd(np.vstack(snapshots), full_matrices=False)[2][:modes].T


def reduce(frame: Frame, basis: np.ndarray) -> Reduced:
    squares, mixes = eigh(basis.T @ frame.stiffness @ basis, basis.T @ matrices().mass @ basis)
    shapes, (by_mass, by_stiffness) = basis @ mixes, frame.damping
    return Reduced(np.sqrt(squares), by_mass + by_stiffness * squares, frame.load @ shapes, shapes)


class Family:
    """Reduced models on a grid of two parameters, interpolated between its points.

    Modes cross, and an eigenvector's sign is arbitrary, so each is first matched to the middle's.
    """

    def __init__(
        self,
        frame_at: Callable[[float, float], Frame],
        axes: Sequence[np.ndarray],
        basis: np.ndarray,
    ) -> None:
        middle = reduce(frame_at(*(float(np.median(axis)) for axis in axes)), basis)

        def matched(first: float, second: float) -> np.ndarray:
            model = reduce(frame_at(first, second), basis)
            likeness = middle.shapes.T @ matrices().mass @ model.shapes
            rows, order = linear_sum_assignment(np.abs(likeness), maximize=True)
            table = np.vstack(model)[:, order]
            table[2:] *= np.sign(likeness[rows, order])
            return table

        tables = np.array([[matched(first, second) for second in axes[1]] for first in axes[0]])
        self._tables = RegularGridInterpolator(axes, tables)

    def at(self, first: float, second: float) -> Reduced:
        frequencies, damping, participation, *shapes = self._tables((first, second))
        return Reduced(frequencies, damping, participation, np.array(shapes))

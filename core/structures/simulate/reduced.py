"""Linear models of the frame in a few modal coordinates q:

q'' + damping q' + frequencies^2 q = -participation a_g
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment

from beliefscope.core.structures.filters.modes import Modes

from .frame import CHANNELS, DIRECTION, Frame, matrices
from .shaking import STEP_S
from .simulator import Simulator

MODES = 16
SNAPSHOT_EVERY = 10  # steps
DRIVE = 0.35  # with it, an earthquake of unit RMS gives a mode about unit RMS


class Reduced(NamedTuple):
    frequencies: np.ndarray  # (MODES,) angular
    damping: np.ndarray
    participation: np.ndarray
    shapes: np.ndarray  # (degrees of freedom, MODES), of unit modal mass

    def modes(self, rate_hz: float, ground_rms: float, channel_rms: np.ndarray) -> Modes:
        """As the sensors feel it, when every signal is divided by its RMS."""
        omega = self.frequencies
        shapes = self.shapes[CHANNELS] * self.participation * ground_rms / channel_rms[:, None]
        carried = np.resize(DIRECTION, len(CHANNELS)) * ground_rms / channel_rms
        return Modes(
            frequency=omega / rate_hz,
            damping=self.damping / (2 * omega),
            participation=np.full((len(omega), 1), -DRIVE),
            shapes=shapes / DRIVE,
            feedthrough=np.column_stack([carried, np.zeros_like(carried)]),
            share=np.mean(shapes**2, axis=0),
        )

    def only(self, kept: np.ndarray) -> "Reduced":
        return Reduced(*(part[..., kept] for part in self))


def basis_of(frames: Sequence[Frame], ground: np.ndarray, modes: int = MODES) -> np.ndarray:
    """The leading singular vectors of their displacements. Of the exact modes, many never stir."""
    everything = list(range(len(matrices().mass)))
    snapshots = [
        Simulator(frame, STEP_S, everything).advance(ground).displacement[::SNAPSHOT_EVERY]
        for frame in frames
    ]
    return np.linalg.svd(np.vstack(snapshots), full_matrices=False)[2][:modes].T


def reduce(frame: Frame, basis: np.ndarray) -> Reduced:
    squares, vectors = eigh(basis.T @ frame.stiffness @ basis, basis.T @ matrices().mass @ basis)
    shapes = basis @ vectors
    by_mass, by_stiffness = frame.damping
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
            cross_mass = middle.shapes.T @ matrices().mass @ model.shapes
            rows, order = linear_sum_assignment(np.abs(cross_mass), maximize=True)
            table = np.vstack(model)[:, order]
            table[2:] *= np.sign(cross_mass[rows, order])
            return table

        tables = np.array([[matched(first, second) for second in axes[1]] for first in axes[0]])
        self._tables = RegularGridInterpolator(axes, tables)

    def at(self, first: float, second: float) -> Reduced:
        frequencies, damping, participation, *shapes = self._tables((first, second))
        return Reduced(frequencies, damping, participation, np.array(shapes))

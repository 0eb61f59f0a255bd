"""The benchmark frame of Vlachas and others (2021): two storeys of beams, joined by 40 links.

Its equation of motion, for displacements u relative to the ground, is

    M u'' + C u' + K_members u + B' r(B u) = -s a_g

A link has no length. It ties a beam's end to its joint by six springs, one for each degree of
freedom: ux, uy, uz, rx, ry, rz.
"""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from beliefscope.core.structures.setup import JOINTS, MEMBERS, SENSOR_JOINTS

from .bouc_wen import BoucWen

MODULUS = 210e9  # of steel, in Pa
SHEAR_RATIO = 1 / 2.6  # its shear modulus over that
DENSITY = 8000  # kg/m3
AREA = 5383e-6  # of an HEA 200, in m2
TORSION = 204.3e-9  # its torsion constant, in m4
STRONG = 36.92e-6  # its second moments of area about its two axes
WEAK = 13.36e-6
DIRECTION = np.array([np.cos(np.pi / 4), np.sin(np.pi / 4)])  # of the ground's motion
BENCHMARK_JOINT_KG = 79.3461


class Matrices(NamedTuple):
    """Over the free degrees of freedom, of which the joints' come first, six to a joint."""

    mass: np.ndarray
    members: np.ndarray  # K_members at the nominal modulus
    incidence: np.ndarray  # B: each spring's stretch; the base links come first
    inertia: np.ndarray  # s for the whole mass


@dataclass(frozen=True)
class Frame:
    """The defaults are the benchmark's."""

    modulus: float = 1.0  # as a multiple of MODULUS
    link: BoucWen = field(default_factory=BoucWen)
    damping: tuple[float, float] = (0.5222147, 7.584794e-4)  # C = a M + b K0; 2% in two modes
    whole_mass: bool = False  # the benchmark shakes only a lump at each joint, a quarter of it

    @cached_property
    def stiffness(self) -> np.ndarray:
        """K0, the tangent at rest."""
        _, members, incidence, _ = matrices()
        return self.modulus * members + self.link.initial_stiffness * incidence.T @ incidence

    @cached_property
    def modes(self) -> tuple[np.ndarray, np.ndarray]:
        """The angular frequencies, rising, and as columns their shapes of unit modal mass."""
        # The frequencies span 4.6 decades. Inverted, the low ones keep their precision.
        flexibilities, shapes = eigh(matrices().mass, self.stiffness)
        return flexibilities[::-1] ** -0.5, (shapes / np.sqrt(flexibilities))[:, ::-1]

    @property
    def load(self) -> np.ndarray:
        """s."""
        if self.whole_mass:
            return matrices().inertia
        lumps = np.zeros(len(matrices().mass))
        lumps[sway(range(len(JOINTS)))] = BENCHMARK_JOINT_KG * np.tile(DIRECTION, len(JOINTS))
        return lumps


# Its modes 1, 3 and 4 round to the 3.9, 5.2 and 6.3 Hz of Liu, Vlachas and Chatzi, and a real
# earthquake makes it yield. The values are a fit to those three figures, and not the authors' own.
PAPER_LIKE = Frame(1.2, BoucWen(stiffness=6e7, beta=3e4, gamma=2e4), (0, 1e-4), whole_mass=True)


def sway(joints: "range | list[int]") -> list[int]:
    """The degrees of freedom ux and uy of each of these joints, counted from 0."""
    return [6 * joint + axis for joint in joints for axis in (0, 1)]


CHANNELS = sway(SENSOR_JOINTS)


@cache
def matrices() -> Matrices:
    links: list[tuple[int, int]] = []  # (extra node, joint)
    ends = []  # each member's two nodes

    def linked(joint: int) -> int:
        links.append((len(JOINTS) + len(links), joint))
        return links[-1][0]

    fixed = [linked(joint) for joint in range(6)]
    for start, stop in MEMBERS:
        is_column = stop == start + 6
        is_upper = is_column and start >= 6
        ends.append((start if is_column else linked(start), stop if is_upper else linked(stop)))
    size = 6 * (len(JOINTS) + len(links))
    dofs = np.arange(size).reshape(-1, 6)
    mass, members = np.zeros((2, size, size))
    for (start, stop), nodes in zip(MEMBERS, ends, strict=True):
        place = np.ix_(*[dofs[list(nodes)].ravel()] * 2)
        own_mass, own_stiffness = _member(JOINTS[stop] - JOINTS[start])
        mass[place] += own_mass
        members[place] += own_stiffness
    extra, joint = np.eye(size)[dofs[np.transpose(links)].reshape(2, -1)]
    carried = np.tile([*DIRECTION, 0, 0, 0, 0], len(dofs))
    free = np.delete(dofs, fixed, axis=0).ravel()
    square = np.ix_(free, free)
    return Matrices(mass[square], members[square], (extra - joint)[:, free], (mass @ carried)[free])


def _member(span: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An Euler-Bernoulli beam's consistent mass and its stiffness, in global axes."""
    length = float(np.linalg.norm(span))
    member_kg = DENSITY * AREA * length
    mass = np.zeros((12, 12))
    stiffness = np.zeros((12, 12))
    axial = np.ix_([0, 6], [0, 6])
    torsional = np.ix_([3, 9], [3, 9])
    bar = np.array([[1, -1], [-1, 1]])
    stiffness[axial] = AREA / length * bar
    stiffness[torsional] = SHEAR_RATIO * TORSION / length * bar
    mass[axial] = member_kg / 6 * np.array([[2, 1], [1, 2]])
    # Textbooks have +1 off the diagonal. This is the benchmark's sign.
    mass[torsional] = DENSITY * TORSION * length / 6 * np.array([[2, -1], [-1, 2]])
    bending = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
    inertia = np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]])
    for plane, moment, arm in (([1, 5, 7, 11], WEAK, length), ([2, 4, 8, 10], STRONG, -length)):
        arms = np.outer([1, arm, 1, arm], [1, arm, 1, arm])
        stiffness[np.ix_(plane, plane)] = moment / length**3 * bending * arms
        mass[np.ix_(plane, plane)] = member_kg / 420 * inertia * arms
    along = span / length
    across = np.array([0.0, 1, 0]) if along[2] else np.cross([0, 0, 1], along)
    rotation = np.kron(np.eye(4), np.array([along, across, np.cross(along, across)]))
    return rotation.T @ mass @ rotation, MODULUS * rotation.T @ stiffness @ rotation

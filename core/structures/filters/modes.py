"""A structure's modes, identified from its records. Time is in samples, and signals have unit RMS.

As in Chopra, Dynamics of Structures, each mode has a natural frequency omega, a damping ratio zeta,
a participation factor Gamma for each input u, and a shape phi. Its coordinate q obeys

    q'' + 2 zeta omega q' + omega^2 q = omega^2 Gamma u

The omega^2 on the right makes Gamma u the static displacement. A channel reads phi times q,
q' / omega or q'' / omega^2, all of one size, by its order: 0 for displacement, 2 for acceleration.
One of unknown order (-1) is fitted as an acceleration, with more freedom.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lstsq

from beliefscope.core.errors import BeliefscopeError

from .subspace import Signals, realise

MOST_MODES = 8
STATES_A_MODE = 3  # a mode needs two, and the spare ones take up the noise
HIGHEST_FREQUENCY = 2.8  # in radians a sample, a little short of Nyquist's pi
LEAST_DAMPING = 1e-3
MOST_DAMPING = 0.35
LEAST_SHARE = 1e-4  # of the variance
SAME_FREQUENCY = 0.2  # two poles are one mode if their log frequencies are this close,
SAME_SHAPE = 0.9  # and the cosine between their shapes is above this


class Modes(NamedTuple):
    frequency: np.ndarray  # (m,) omega, in radians a sample
    damping: np.ndarray  # (m,) zeta
    participation: np.ndarray  # (m, inputs) Gamma
    shapes: np.ndarray  # (channels, m) phi
    feedthrough: np.ndarray  # (channels, inputs + 1) what each reads of the inputs, and its offset
    share: np.ndarray  # (m,) of the channels' variance


def identify(records: Sequence[Signals], orders: Sequence[int], most: int = MOST_MODES) -> Modes:
    """Lowest first, with each q scaled to unit RMS."""
    model = realise(records, STATES_A_MODE * most)

    # A = V diag(mu) V^-1, so each complex coordinate of z = V^-1 x moves by itself, as mu z.
    mu, V = np.linalg.eig(model.A)  # (n,) and (n, n)
    to_modal = np.linalg.inv(V).T
    z = model.x @ to_modal  # (W, n)
    z_next = model.x_next @ to_modal
    complex_shapes = model.C @ V * np.sqrt(np.mean(np.abs(z) ** 2, axis=0))  # (channels, n)
    share = 2 * np.mean(np.abs(complex_shapes) ** 2, axis=0)  # a pole and its conjugate

    # The poles in continuous time are log mu = -zeta omega +- i omega sqrt(1 - zeta^2).
    poles = np.log(mu + 0j)
    omega = np.abs(poles)
    zeta = -poles.real / omega
    kept = _physical_poles(poles, zeta, complex_shapes, share, most)

    # Turn and scale each z to be q - i q' / omega.
    scale = _phase(complex_shapes[:, kept], orders)
    scale /= (z[:, kept] * scale).real.std(axis=0)
    z = z[:, kept] * scale  # (W, m)
    z_next = z_next[:, kept] * scale

    # What z gains beyond its free swing is an impulse, which adds omega Gamma u to q' / omega.
    impulses = -(z_next / mu[kept] - z).imag
    participation = lstsq(model.u, impulses / omega[kept])[0].T

    displacement = z.real
    velocity = -z.imag
    acceleration = model.u @ participation.T - displacement  # the equation of motion, undamped
    motions = displacement, velocity, acceleration
    shapes, feedthrough = _fit_channels(motions, model.u, model.y, orders)
    damping = zeta[kept].clip(min=LEAST_DAMPING)
    return Modes(omega[kept], damping, participation, shapes, feedthrough, share[kept])


def _physical_poles(
    poles: np.ndarray, zeta: np.ndarray, shapes: np.ndarray, share: np.ndarray, most: int
) -> list[int]:
    """The strongest distinct resonances, one pole of each conjugate pair, by rising frequency."""
    swinging = (poles.imag > 0) & (poles.imag < HIGHEST_FREQUENCY)
    resonant = swinging & (zeta < MOST_DAMPING) & (share > LEAST_SHARE)
    kept: list[int] = []
    for i in np.argsort(-share):
        if resonant[i] and not any(_same_mode(poles[[i, j]], shapes[:, [i, j]]) for j in kept):
            kept.append(i)
    if not kept:
        raise BeliefscopeError(
            "No resonance was found in the response. Check which channels are the input."
        )
    return sorted(kept[:most], key=lambda i: poles[i].imag)


def _same_mode(poles: np.ndarray, shapes: np.ndarray) -> bool:
    """Whether two poles are one mode, which a structure that yields shows at several frequencies.

    The cosine is the square root of the modal assurance criterion.
    """
    apart = abs(np.log(poles[0].imag / poles[1].imag))
    cosine = np.abs(np.vdot(*shapes.T)) / np.linalg.norm(shapes, axis=0).prod()
    return bool(apart < SAME_FREQUENCY and cosine > SAME_SHAPE)


def _phase(complex_shapes: np.ndarray, orders: Sequence[int]) -> np.ndarray:
    """(m,) unit complex numbers that bring each coordinate into phase with its displacement."""
    # A classically damped shape lies along one line of the complex plane. This is the nearest.
    along = np.exp(0.5j * np.angle(np.sum(complex_shapes**2, axis=0)))
    # Each derivative that the channels measure leads by a quarter of a turn.
    usual_order = int(np.median(np.mod(orders, 3)))
    return along / 1j**usual_order


def _fit_channels(
    motions: Sequence[np.ndarray], u: np.ndarray, y: np.ndarray, orders: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """y = shapes motion + feedthrough [u, 1], with the (W, m) motion of each channel's order."""
    ones = np.ones((len(u), 1))
    regressors = [np.hstack([motion, u, ones]) for motion in motions]
    rows = np.array([lstsq(regressors[order], y[:, c])[0] for c, order in enumerate(orders)])
    modes = motions[0].shape[1]
    return rows[:, :modes], rows[:, modes:]

"""The state space model that the Kalman filter and smoother run on.

In the notation of Särkkä, Bayesian Filtering and Smoothing, with known inputs u:

    x_k = f(x_k-1, u_k-1) + q_k-1,      q ~ N(0, Q)
    y_k = h(x_k, u_k) + r_k,            r ~ N(0, R)

The state x has N = n + p entries: the structure's n, and then its p parameters theta, which take a
random walk. Q and R are diagonal. With s = [the structure's states, u, 1], of length L:

    f = the springs and the network of transition.py, applied to A(theta) s
    h = C(theta) s

The first M rows of C are the sensors. The rest are further readouts, which nothing measures.
"""

from typing import NamedTuple

import numpy as np

from beliefscope.core.jit import jit

from .linalg import add_product, dot
from .transition import Network

FARTHEST = 1.25  # parameters are trained from -1 to 1, and a polynomial soon goes wild outside
GRID = 32  # A and C are expanded about the nearest multiple of 1 / GRID in each parameter


class System(NamedTuple):
    """A and C are polynomials in theta, with a matrix of coefficients for each term."""

    transition: np.ndarray  # A: (terms, n + the network's units, L)
    readout: np.ndarray  # C: (terms, readouts, L)
    powers: np.ndarray  # (terms, p) of each parameter in each term
    network: Network
    process_noise: np.ndarray  # (N,) the diagonal of Q
    measurement_noise: np.ndarray  # (M,) the diagonal of R
    adaptation_rate: float = 0.0  # how much of Q and R is learned anew at each step


class Expansion(NamedTuple):
    """A or C to first order in theta. Evaluating the polynomial at every step would be slow."""

    centre: np.ndarray  # (p,)
    value: np.ndarray  # (rows, L) at the centre
    slopes: np.ndarray  # (p, rows, L) its derivative by each parameter there


@jit
def is_near(expansion: Expansion, parameters: np.ndarray) -> bool:
    """Whether it is the expansion that these parameters would be given."""
    near = True
    for i in range(len(parameters)):
        near &= np.rint(parameters[i] * GRID) / GRID == expansion.centre[i]
    return near


@jit
def expand(
    coefficients: np.ndarray, powers: np.ndarray, parameters: np.ndarray, jacobian: np.ndarray
) -> Expansion:
    """Also fill in the Jacobian's columns for the structure's states, which s does not change."""
    terms, p = powers.shape
    centre = np.rint(parameters * GRID) / GRID
    monomials = np.ones((1 + p, terms))  # each term's value, and then its derivatives
    for row, term, i in np.ndindex(1 + p, terms, p):
        power = powers[term, i]
        if row == 1 + i:
            monomials[row, term] *= power * centre[i] ** max(power - 1, 0)
        else:
            monomials[row, term] *= centre[i] ** power
    sums = monomials @ coefficients.reshape(terms, -1)
    matrices = sums.reshape(1 + p, *coefficients.shape[1:])
    for row, column in np.ndindex(matrices.shape[1], jacobian.shape[1] - p):
        jacobian[row, column] = matrices[0, row, column]
    return Expansion(centre, matrices[0], matrices[1:])


@jit
def evaluate(
    expansion: Expansion,
    parameters: np.ndarray,
    s: np.ndarray,
    out: np.ndarray,
    jacobian: np.ndarray,
) -> None:
    """out = matrix(theta) s. Also fill in the Jacobian's columns for theta, which are its last."""
    out[:] = 0
    add_product(expansion.value, s, out)
    for i in range(len(parameters)):
        offset = parameters[i] - expansion.centre[i]
        for row in range(len(expansion.value)):
            slope = dot(expansion.slopes[i, row], s)
            out[row] += offset * slope
            jacobian[row, i - len(parameters)] = slope

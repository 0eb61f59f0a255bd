"""One step of a learned structure, and its derivatives, compiled.

With s = [state, inputs, 1], one matrix gives a row for each state and each first-layer unit:

    y = matrix s
    next state = y, but the first states are hysteretic, and a network adds to the last ones

A hysteretic state h takes its y as a stretch d. It is the Bouc-Wen spring with beta = gamma = 1/2
and m = 2, solved exactly: dh/dd is 1 while it unloads and 1 - h^2 while it loads.
"""

import math
from typing import NamedTuple

import numpy as np

from beliefscope.core.jit import jit

from .linalg import add_product, copy_into

SATURATED = 15.0  # beyond this, tanh is 1 to rounding


class Network(NamedTuple):
    """What follows the matrix. Both hidden layers have H units, and H may be 0."""

    hidden: np.ndarray  # (H, H)
    bias: np.ndarray  # (H,)
    out: np.ndarray  # (states that it adds to, H)
    springs: int  # hysteretic states


@jit
def trace_size(network: Network) -> int:
    """A trace holds both layers' activations, then each spring's dh+/dh and dh+/dd."""
    return 2 * (len(network.bias) + network.springs)


@jit
def complete(network: Network, y: np.ndarray, state: np.ndarray, trace: np.ndarray) -> None:
    """Turn y[:len(state)] into the next state, in place, and fill in the trace."""
    units = len(network.bias)
    size = len(state)
    if units:
        first = trace[:units]
        second = trace[units : 2 * units]
        _activate(y[size:], first)
        copy_into(second, network.bias)
        add_product(network.hidden, first, second)
        _activate(second, second)
        add_product(network.out, second, y[size - len(network.out) : size])
    for i in range(network.springs):
        y[i], by_state, by_stretch = _spring(state[i], y[i])
        trace[2 * units + i] = by_state
        trace[2 * units + network.springs + i] = by_stretch


@jit
def _spring(h: float, d: float) -> tuple[float, float, float]:
    """h+ after the stretch d, with dh+/dh and dh+/dd."""
    sign = 1.0 if d >= 0 else -1.0
    loaded = max(sign * h, 0.0)
    loading = sign * d + min(sign * h, 0.0)  # the stretch that is left once it has unloaded
    if loading > 0:
        # |h+| = tanh(artanh(loaded) + loading), by the addition formula.
        tanh = 1 - 2 / (math.exp(2 * min(loading, SATURATED)) + 1)
        scale = 1 / (1 + loaded * tanh)
        by_state = (1 - tanh * tanh) * scale * scale
        return sign * (loaded + tanh) * scale, by_state, by_state * (1 - loaded * loaded)
    return sign * loading, 1.0, 1.0


@jit
def linearise(
    network: Network, rows: np.ndarray, trace: np.ndarray, jacobian: np.ndarray, work: np.ndarray
) -> None:
    """From the derivatives of y, `rows`, to the next state's. The state's columns come first.

    `work` is room for three arrays of the shape of `network.out`.
    """
    units = len(network.bias)
    springs = network.springs
    size = len(rows) - units
    width = rows.shape[1]
    for i in range(size):
        by_stretch = trace[2 * units + springs + i] if i < springs else 1.0
        for j in range(width):
            jacobian[i, j] = by_stretch * rows[i, j]
        if i < springs:
            jacobian[i, i] += trace[2 * units + i]
    if units:
        # The chain rule, from the network's output back to its input.
        by_sum = work[0]
        by_activation = work[1]
        slopes = work[2, 0]
        _through(network.out, trace[units : 2 * units], slopes, by_sum)
        np.dot(by_sum, network.hidden, by_activation)
        _through(by_activation, trace[:units], slopes, by_sum)
        added = by_sum @ rows[size:]
        for i in range(len(added)):
            for j in range(width):
                jacobian[size - len(added) + i, j] += added[i, j]


@jit
def roll_out(network: Network, matrices: np.ndarray, path: np.ndarray, traces: np.ndarray) -> None:
    """Fill in the states of (B, S, T + 1, len(s)) paths from their first. Each B has its matrix."""
    y = np.empty(matrices.shape[1], matrices.dtype)
    size = len(y) - len(network.bias)
    for b, run, t in np.ndindex(traces.shape[:3]):
        np.dot(matrices[b], path[b, run, t], y)
        complete(network, y, path[b, run, t, :size], traces[b, run, t])
        for i in range(size):
            path[b, run, t + 1, i] = y[i]


@jit
def roll_back(
    network: Network,
    matrices: np.ndarray,
    traces: np.ndarray,
    by_state: np.ndarray,
    by_y: np.ndarray,
    by_second: np.ndarray,
) -> None:
    """The adjoint. `by_state` comes as a loss's direct gradient and leaves as the whole one.

    The other two receive the gradient by y and by the second layer's input.
    """
    units = len(network.bias)
    springs = network.springs
    size = by_state.shape[-1]
    earlier = np.empty(matrices.shape[2], matrices.dtype)
    for b, run in np.ndindex(traces.shape[:2]):
        for t in range(traces.shape[2] - 1, -1, -1):
            later = by_state[b, run, t + 1]
            trace = traces[b, run, t]
            y = by_y[b, run, t]
            copy_into(y, later)
            for i in range(springs):
                y[i] *= trace[2 * units + springs + i]
                by_state[b, run, t, i] += later[i] * trace[2 * units + i]
            if units:
                second = by_second[b, run, t]
                first = y[size:]
                np.dot(later[size - len(network.out) :], network.out, second)
                _scale_by_slope(second, trace[units : 2 * units])
                np.dot(second, network.hidden, first)
                _scale_by_slope(first, trace[:units])
            np.dot(y, matrices[b], earlier)
            for i in range(size):
                by_state[b, run, t, i] += earlier[i]


@jit
def _activate(x: np.ndarray, out: np.ndarray) -> None:
    """(x + sqrt(x^2 + 1)) / 2. It has the shape of a softplus, and it vectorises."""
    for i in range(len(x)):
        out[i] = (x[i] + np.sqrt(x[i] * x[i] + np.float32(1))) * np.float32(0.5)


@jit
def _scale_by_slope(values: np.ndarray, activations: np.ndarray) -> None:
    for i in range(len(values)):
        square = activations[i] * activations[i]
        values[i] *= square / (square + np.float32(0.25))


@jit
def _through(
    rows: np.ndarray, activations: np.ndarray, slopes: np.ndarray, out: np.ndarray
) -> None:
    """Each row, times the activations' slopes."""
    slopes[:] = 1
    _scale_by_slope(slopes, activations)
    for i in range(len(rows)):
        for j in range(len(slopes)):
            out[i, j] = rows[i, j] * slopes[j]

"""The extended Kalman filter and the RTS smoother, compiled.

The state is [the structure's n states, its p parameters]. Parameters take a random walk. Readouts
are linear in [states, inputs, 1], and the first M of them are the sensors.

Channels are taken one at a time, which is exact since their noises are independent. So nothing is
inverted, no jitter is added, and a missing sample (NaN) is simply left out.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from beliefscope.core.jit import jit
from beliefscope.core.machine import cores

from .transition import Network, add_product, complete, linearise, trace_size

GRID = 32  # the matrices are linearised in the parameters at the nearest multiple of 1 / GRID
FARTHEST = 1.25  # parameters are trained from -1 to 1, and a polynomial soon goes wild outside
OUTLIER = 25.0  # while the noise adapts, a squared surprise counts for at most this
QUIETEST = 0.25  # and a sensor's variance stays above this share of what it was in training
DOUBT_PACE, LEAST_DOUBT, MOST_DOUBT = 20.0, 0.3, 1e4
BLOCK = 256  # steps between the smoother's checkpoints


class System(NamedTuple):
    """Both matrices are polynomials in the parameters, with one coefficient for each term."""

    moves: np.ndarray  # (terms, n + H, n + inputs + 1): the transition's matrix
    reads: np.ndarray  # (terms, readouts, n + inputs + 1)
    powers: np.ndarray  # (terms, p)
    network: Network
    process: np.ndarray  # (n + p,) variances
    sensors: np.ndarray  # (M,) variances
    adaptation: float = 0.0  # how much of each sensor's variance is learned anew at each step


class Belief(NamedTuple):
    """Before a sample is seen. The filter moves it on in place."""

    mean: np.ndarray
    covariance: np.ndarray
    sensors: np.ndarray  # their variances, as adapted so far
    doubt: np.ndarray  # (1,) the factor on the process noise, likewise
    surprises: np.ndarray  # the last

    @classmethod
    def of(cls, system: System, mean: np.ndarray, covariance: np.ndarray) -> "Belief":
        return cls(mean, covariance, system.sensors, np.ones(1), 0 * system.sensors).copy()

    def copy(self) -> "Belief":
        return Belief(*(part.copy() for part in self))


class Track(NamedTuple):
    states: np.ndarray  # (T, n + p)
    means: np.ndarray  # (T, readouts + p): the parameters follow the readouts
    variances: np.ndarray
    surprises: np.ndarray  # (T, M) innovations over their deviations; NaN where missing
    doubt: np.ndarray  # (T, 1)


class Score(NamedTuple):
    """For each process variance and then each sensor's: d log likelihood = (pull - push) / 2."""

    pull: np.ndarray
    push: np.ndarray


class _Tape(NamedTuple):
    """What the smoother needs of each step. With one row, each step writes over the last."""

    means: np.ndarray  # filtered, as are the covariances
    covariances: np.ndarray
    readouts: np.ndarray  # their Jacobians
    transitions: np.ndarray
    gains: np.ndarray  # (T, M, n + p)
    precisions: np.ndarray  # (T, M) of the innovations; 0 where missing


def filtered(system: System, belief: Belief, inputs: np.ndarray, measured: np.ndarray) -> Track:
    """Each row from the samples up to it. With no measurements this is a forecast."""
    track = _track(system, len(inputs))
    _forward(system, belief, _plain(inputs), _plain(measured), track, _tape(system, 1))
    return track


def filtered_batch(
    system: System, prior: Belief, inputs: Iterable[np.ndarray], measured: Iterable[np.ndarray]
) -> list[Track]:
    """Separate sequences from one prior, shared among the cores."""
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(lambda u, y: filtered(system, prior.copy(), u, y), inputs, measured))


def smoothed(
    system: System, belief: Belief, inputs: np.ndarray, measured: np.ndarray
) -> tuple[Track, Score]:
    """Each row from all the samples. Blocks are filtered again on the way back, to spare memory."""
    inputs, measured = _plain(inputs), _plain(measured)
    size, blocks = len(belief.mean), [slice(t, t + BLOCK) for t in range(0, len(inputs), BLOCK)]
    track, tape = _track(system, len(inputs)), _tape(system, min(len(inputs), BLOCK))
    checkpoints = [belief.copy()]
    for rows in blocks[:-1]:
        checkpoints.append(checkpoints[-1].copy())
        filtered(system, checkpoints[-1], inputs[rows], measured[rows])
    score = Score(*np.zeros((2, size + len(system.sensors))))
    adjoint = np.zeros(size), np.zeros((size, size))
    for rows in reversed(blocks):
        part = Track(*(column[rows] for column in track))
        _forward(system, checkpoints.pop(), inputs[rows], measured[rows], part, tape)
        _backward(tape, part, *adjoint, score)
    return track, score


def _plain(array: np.ndarray) -> np.ndarray:
    """Of one type, so that the kernels are compiled once."""
    return np.require(array, float, ["C", "W"])


def _track(system: System, steps: int) -> Track:
    outputs = system.reads.shape[1] + system.powers.shape[1]
    widths = len(system.process), outputs, outputs, len(system.sensors), 1
    return Track(*(np.empty((steps, width)) for width in widths))


def _tape(system: System, steps: int) -> _Tape:
    n, m = len(system.process), len(system.sensors)
    outputs = system.reads.shape[1] + system.powers.shape[1]
    shapes = (n,), (n, n), (outputs, n), (n, n), (m, n), (m,)
    return _Tape(*(np.zeros((steps, *shape)) for shape in shapes))


@jit
def _forward(
    system: System,
    belief: Belief,
    inputs: np.ndarray,
    measured: np.ndarray,
    track: Track,
    tape: _Tape,
) -> None:
    mean, covariance = belief.mean, belief.covariance
    network, size, free = system.network, len(mean), system.powers.shape[1]
    n, readouts = size - free, system.reads.shape[1]
    s, anchor, offset = np.ones(system.moves.shape[2]), np.zeros(free), np.zeros(free)
    trace, change, product = np.empty(trace_size(network)), np.empty(size), np.empty((size, size))
    moves, reads = system.moves, system.reads
    rows, sensing = np.zeros((moves.shape[1], size)), np.zeros((readouts + free, size))
    y, spread = np.empty(len(rows)), np.empty_like(sensing)
    work, turned = np.empty((3, *network.out.shape)), np.empty_like(product)
    for i in range(free):
        sensing[readouts + i, n + i] = 1
    for t in range(len(inputs)):
        slot = t % len(tape.means)
        moved = t == 0
        for i in range(free):
            nearest = np.rint(mean[n + i] * GRID) / GRID
            moved |= nearest != anchor[i]
            anchor[i], offset[i] = nearest, mean[n + i] - nearest
        if moved:
            moves, reads = (
                _near(system.moves, system.powers, anchor),
                _near(system.reads, system.powers, anchor),
            )
            rows[:, :n], sensing[:readouts, :n] = moves[0, :, :n], reads[0, :, :n]
        _copy(mean[:n], s)
        for i in range(inputs.shape[1]):
            s[n + i] = 0.0 if np.isnan(inputs[t, i]) else inputs[t, i]
        values = track.means[t]
        _evaluate(reads, s, offset, values[:readouts], sensing)
        _copy(mean[n:], values[readouts:])

        change[:] = 0
        for c in range(measured.shape[1]):
            track.surprises[t, c], tape.precisions[slot, c] = np.nan, 0
            if np.isfinite(measured[t, c]):
                unknown = 0.0  # a missing input has a variance of 1, since inputs are standardised
                for i in range(inputs.shape[1]):
                    unknown += np.isnan(inputs[t, i]) * reads[0, c, n + i] ** 2
                gain, error = tape.gains[slot, c], measured[t, c] - values[c]
                gain[:] = 0
                add_product(covariance, sensing[c], gain)
                error -= _dot(sensing[c], change)
                variance = belief.sensors[c] + unknown + _dot(sensing[c], gain)
                if system.adaptation:
                    variance = max(variance, error * error / OUTLIER)
                    excess = error * error / variance - 1
                    share = max(belief.sensors[c] / variance, 0.1)
                    adapted = belief.sensors[c] * (1 + system.adaptation * share * excess)
                    belief.sensors[c] = max(adapted, QUIETEST * system.sensors[c])
                precision = 1 / variance
                _add_outer(covariance, -precision, gain, gain)
                for i in range(size):
                    gain[i] *= precision
                    change[i] += gain[i] * error
                track.surprises[t, c] = error * np.sqrt(precision)
                tape.precisions[slot, c] = precision
        if system.adaptation and tape.precisions[slot].any():
            _adapt(system, belief, track.surprises[t])
        track.doubt[t, 0] = belief.doubt[0]
        np.dot(sensing, covariance, spread)
        for r in range(len(sensing)):
            values[r] += _dot(sensing[r], change)
            track.variances[t, r] = _dot(sensing[r], spread[r])
        for i in range(size):
            mean[i] += change[i]
            track.states[t, i] = mean[i]
        if len(inputs) <= len(tape.means):
            _copy(covariance.ravel(), tape.covariances[slot].ravel())
            _copy(sensing.ravel(), tape.readouts[slot].ravel())

        for i in range(n, size):
            mean[i] = min(max(mean[i], -FARTHEST), FARTHEST)
            offset[i - n] = mean[i] - anchor[i - n]
        _copy(mean[:n], s)
        _evaluate(moves, s, offset, y, rows)
        complete(network, y, s[:n], trace)
        _copy(y[:n], mean)
        jacobian = tape.transitions[slot]
        linearise(network, rows, trace, jacobian, work)
        for i in range(n, size):
            jacobian[i, i] = 1
        np.dot(jacobian, covariance, product)
        for i in range(size):  # small products are quickest when neither factor is transposed
            for j in range(size):
                turned[i, j] = product[j, i]
        np.dot(jacobian, turned, covariance)
        for i in range(inputs.shape[1]):
            if np.isnan(inputs[t, i]):
                change[:], change[:n] = 0, moves[0, :n, n + i]
                _add_outer(covariance, 1.0, change, change)
        for i in range(size):
            covariance[i, i] += belief.doubt[0] * system.process[i]
        _mirror(covariance)


@jit
def _adapt(system: System, belief: Belief, surprises: np.ndarray) -> None:
    """Noise in a sensor makes surprises large. Error in the model makes them last."""
    lasting = 0.0
    for c in range(len(surprises)):
        if np.isfinite(surprises[c] + belief.surprises[c]):
            lasting += surprises[c] * belief.surprises[c] / len(surprises)
        belief.surprises[c] = surprises[c]
    doubt = belief.doubt[0] ** (1 - system.adaptation) * np.exp(
        DOUBT_PACE * system.adaptation * lasting
    )
    belief.doubt[0] = min(max(doubt, LEAST_DOUBT), MOST_DOUBT)


@jit
def _backward(tape: _Tape, track: Track, pull: np.ndarray, push: np.ndarray, score: Score) -> None:
    """RTS in Bryson and Frazier's form, which inverts nothing. With r = `pull` and N = `push`:

    smoothed mean = m + P F' r,        smoothed covariance = P - P F' N F P
    """
    size, product = len(pull), np.empty_like(push)
    for t in range(len(track.states) - 1, -1, -1):
        for i in range(size):
            score.pull[i] += pull[i] ** 2
            score.push[i] += push[i, i]
        jacobian, sensing = tape.transitions[t], tape.readouts[t]
        _copy(pull @ jacobian, pull)
        np.dot(push, jacobian, product)
        np.dot(jacobian.T, product, push)
        _mirror(push)
        spread, moved = sensing @ tape.covariances[t], tape.covariances[t] @ pull
        shrunk = spread @ push
        for i in range(size):
            track.states[t, i] += moved[i]
        for r in range(len(sensing)):
            track.means[t, r] += _dot(spread[r], pull)
            track.variances[t, r] -= _dot(shrunk[r], spread[r])
        for c in range(track.surprises.shape[1] - 1, -1, -1):
            precision = tape.precisions[t, c]
            if precision == 0:
                continue
            gain = tape.gains[t, c]
            error = track.surprises[t, c] * np.sqrt(precision) - _dot(gain, pull)
            passed = push @ gain
            weight = precision + _dot(gain, passed)
            score.pull[size + c] += error * error
            score.push[size + c] += weight
            for i in range(size):
                pull[i] += error * sensing[c, i]
                passed[i] -= weight / 2 * sensing[c, i]
            _add_outer(push, -1.0, sensing[c], passed)
            _add_outer(push, -1.0, passed, sensing[c])


@jit
def _near(coefficients: np.ndarray, powers: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    """A polynomial's value at `anchor`, followed by its derivative by each parameter."""
    terms, free = powers.shape
    weights = np.ones((1 + free, terms))
    for row, term, i in np.ndindex(1 + free, terms, free):
        power = powers[term, i]
        weights[row, term] *= (
            power * anchor[i] ** max(power - 1, 0) if row == 1 + i else anchor[i] ** power
        )
    return (weights @ coefficients.reshape(terms, -1)).reshape(1 + free, *coefficients.shape[1:])


@jit
def _evaluate(
    near: np.ndarray, s: np.ndarray, offset: np.ndarray, y: np.ndarray, jacobian: np.ndarray
) -> None:
    """y = matrix s. Its derivatives by the parameters go in the Jacobian's last columns."""
    y[:] = 0
    add_product(near[0], s, y)
    for i in range(len(offset)):
        for row in range(len(y)):
            slope = _dot(near[1 + i, row], s)
            y[row] += offset[i] * slope
            jacobian[row, i - len(offset)] = slope


@jit
def _add_outer(matrix: np.ndarray, weight: float, left: np.ndarray, right: np.ndarray) -> None:
    for i in range(len(left)):
        factor = weight * left[i]
        for j in range(len(right)):
            matrix[i, j] += factor * right[j]


@jit
def _mirror(matrix: np.ndarray) -> None:
    """No measurement damps what rounding leaves of asymmetry, so it could grow without bound."""
    for i in range(len(matrix)):
        for j in range(i):
            matrix[j, i] = matrix[i, j]


@jit
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@jit
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Numba's slice assignment is several times slower."""
    for i in range(len(source)):
        target[i] = source[i]

"""The extended Kalman filter, compiled. statespace.py has the model and the sizes N, n, p and M.

The letters are Särkkä's: the state's mean m and covariance P, the Jacobians F of f and H of h, the
innovation v, its variance S, and the gain K. Each sample has an update and then a prediction.

The update takes one sensor at a time, which is exact since R is diagonal. So S is a number, nothing
is inverted, no jitter is added, and a missing measurement (NaN) is simply left out. A missing input
is taken as noise with mean 0 and variance 1, since inputs are standardised.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from beliefscope.core.jit import jit
from beliefscope.core.machine import cores

from .linalg import add_outer, add_product, add_scaled, copy_into, dot, symmetrise, transpose_into
from .statespace import FARTHEST, Expansion, System, evaluate, expand, is_near
from .transition import complete, linearise, trace_size

# Limits on the adaptation of Q and R.
OUTLIER = 25.0  # the most that v^2 / S counts for
LEAST_SHARE = 0.1  # of S that R is taken to explain
LEAST_NOISE = 0.25  # R stays above this share of what it was in training
INFLATION_RATE = 20.0  # as a multiple of the system's adaptation rate
LEAST_INFLATION = 0.3
MOST_INFLATION = 1e4


class Belief(NamedTuple):
    """Before a sample is seen. The filter moves it on in place."""

    mean: np.ndarray  # (N,) m
    covariance: np.ndarray  # (N, N) P
    measurement_noise: np.ndarray  # (M,) R, as adapted so far
    inflation: np.ndarray  # (1,) the factor on Q, likewise
    innovations: np.ndarray  # (M,) the last sample's v / sqrt(S)

    @classmethod
    def of(cls, system: System, mean: np.ndarray, covariance: np.ndarray) -> "Belief":
        noise = system.measurement_noise
        return cls(mean, covariance, noise, np.ones(1), np.zeros_like(noise)).copy()

    def copy(self) -> "Belief":
        return Belief(*(part.copy() for part in self))


class Track(NamedTuple):
    """A row for each sample. Its outputs are the readouts and then the parameters."""

    states: np.ndarray  # (T, N) m
    means: np.ndarray  # (T, outputs)
    variances: np.ndarray  # (T, outputs)
    innovations: np.ndarray  # (T, M) v / sqrt(S); NaN where missing
    inflation: np.ndarray  # (T, 1)

    @classmethod
    def empty(cls, system: System, steps: int) -> "Track":
        states, sensors, outputs = _sizes(system)
        widths = states, outputs, outputs, sensors, 1
        return cls(*(np.empty((steps, width)) for width in widths))


class History(NamedTuple):
    """What the smoother needs of each step. With one row, each step writes over the last."""

    covariances: np.ndarray  # (T, N, N) P after the update
    output_jacobians: np.ndarray  # (T, outputs, N) H
    transition_jacobians: np.ndarray  # (T, N, N) F
    gains: np.ndarray  # (T, M, N) K
    precisions: np.ndarray  # (T, M) 1 / S; 0 where missing

    @classmethod
    def empty(cls, system: System, steps: int) -> "History":
        states, sensors, outputs = _sizes(system)
        square = states, states
        shapes = square, (outputs, states), square, (sensors, states), (sensors,)
        return cls(*(np.zeros((steps, *shape)) for shape in shapes))


def filtered(system: System, belief: Belief, inputs: np.ndarray, measured: np.ndarray) -> Track:
    """Each row from the samples up to it. With no measurements this is a forecast."""
    track = Track.empty(system, len(inputs))
    run_filter(system, belief, inputs, measured, track, History.empty(system, 1))
    return track


def filtered_batch(
    system: System, prior: Belief, inputs: Iterable[np.ndarray], measured: Iterable[np.ndarray]
) -> list[Track]:
    """Separate sequences from one prior, shared among the cores."""
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(lambda u, y: filtered(system, prior.copy(), u, y), inputs, measured))


def run_filter(
    system: System,
    belief: Belief,
    inputs: np.ndarray,
    measured: np.ndarray,
    track: Track,
    history: History,
) -> None:
    """Fill in the track and the history from (T, inputs) and (T, M) samples."""
    u = np.require(inputs, float, ["C", "W"])  # of one type, so that it is compiled once
    y = np.require(measured, float, ["C", "W"])
    _filter(system, belief, u, y, track, history)


def _sizes(system: System) -> tuple[int, int, int]:
    """How many states, sensors and outputs it has."""
    outputs = system.readout.shape[1] + system.powers.shape[1]
    return len(system.process_noise), len(system.measurement_noise), outputs


@jit
def _filter(
    system: System, belief: Belief, u: np.ndarray, y: np.ndarray, track: Track, history: History
) -> None:
    m = belief.mean
    P = belief.covariance
    N = len(m)
    p = system.powers.shape[1]
    n = N - p
    theta = m[n:]
    readouts = system.readout.shape[1]

    # Every array is made here, so that the steps allocate nothing.
    s = np.ones(system.readout.shape[2])
    H = np.zeros((readouts + p, N))
    for i in range(p):
        H[readouts + i, n + i] = 1
    HP = np.empty_like(H)
    PH = np.empty(N)
    correction = np.empty(N)
    As = np.empty(system.transition.shape[1])
    As_jacobian = np.zeros((len(As), N))
    trace = np.empty(trace_size(system.network))
    network_room = np.empty((3, *system.network.out.shape))
    FP = np.empty((N, N))
    PF = np.empty((N, N))
    A = expand(system.transition, system.powers, theta, As_jacobian)
    C = expand(system.readout, system.powers, theta, H)

    for k in range(len(u)):
        row = k % len(history.gains)
        if not is_near(A, theta):
            A = expand(system.transition, system.powers, theta, As_jacobian)
            C = expand(system.readout, system.powers, theta, H)

        # The outputs as predicted, h(m, u), and their Jacobian H.
        outputs = track.means[k]
        inputs_missing = _stack(m[:n], u[k], s)
        evaluate(C, theta, s, outputs, H)
        copy_into(outputs[readouts:], theta)

        # The update, by each sensor j with its (N,) row of H. Their changes to m are added up.
        correction[:] = 0
        for j in range(y.shape[1]):
            track.innovations[k, j] = np.nan
            history.precisions[row, j] = 0
            if np.isfinite(y[k, j]):
                v = y[k, j] - outputs[j] - dot(H[j], correction)  # v = y - h(m)
                PH[:] = 0
                add_product(P, H[j], PH)  # P H'    (N,)
                R = belief.measurement_noise[j]
                S = dot(H[j], PH) + R  # S = H P H' + R
                if inputs_missing:
                    S += _missing_input_variance(C, j, u[k])
                if system.adaptation_rate:
                    S = max(S, v * v / OUTLIER)
                    R = _adapted_noise(R, v, S, system.adaptation_rate)
                    belief.measurement_noise[j] = max(R, LEAST_NOISE * system.measurement_noise[j])
                precision = 1 / S
                K = history.gains[row, j]
                for i in range(N):
                    K[i] = PH[i] * precision  # K = P H' / S    (N,)
                    correction[i] += K[i] * v  # m = m + K v    (N,)
                add_outer(P, -precision, PH, PH)  # P = P - K S K'    (N, N)
                track.innovations[k, j] = v * np.sqrt(precision)
                history.precisions[row, j] = precision
        add_scaled(m, 1.0, correction)
        if system.adaptation_rate and history.precisions[row].any():
            _adapt_inflation(belief, track.innovations[k], system.adaptation_rate)

        # The outputs as updated: h + H correction, with the variances diag(H P H').
        np.dot(H, P, HP)
        for i in range(len(H)):
            outputs[i] += dot(H[i], correction)
            track.variances[k, i] = dot(H[i], HP[i])
        copy_into(track.states[k], m)
        track.inflation[k, 0] = belief.inflation[0]
        if len(u) <= len(history.gains):
            copy_into(history.covariances[row].ravel(), P.ravel())
            copy_into(history.output_jacobians[row].ravel(), H.ravel())

        # The prediction of the mean, m = f(m, u), and its Jacobian F. theta stays as it is.
        F = history.transition_jacobians[row]
        for i in range(p):
            theta[i] = min(max(theta[i], -FARTHEST), FARTHEST)
            F[n + i, n + i] = 1
        copy_into(s, m[:n])
        evaluate(A, theta, s, As, As_jacobian)
        complete(system.network, As, s[:n], trace)
        linearise(system.network, As_jacobian, trace, F, network_room)
        copy_into(m, As[:n])

        # The prediction of the covariance, P = F P F' + Q. All are (N, N).
        np.dot(F, P, FP)
        transpose_into(PF, FP)
        np.dot(F, PF, P)
        if inputs_missing:
            _add_missing_inputs(P, A, u[k])
        for i in range(N):
            P[i, i] += belief.inflation[0] * system.process_noise[i]
        symmetrise(P)


@jit
def _stack(states: np.ndarray, u: np.ndarray, s: np.ndarray) -> bool:
    """s = [states, u, 1], where the 1 is already in place. Returns whether any input is missing."""
    copy_into(s, states)
    missing = False
    for i in range(len(u)):
        missing |= np.isnan(u[i])
        s[len(states) + i] = 0.0 if np.isnan(u[i]) else u[i]
    return missing


@jit
def _missing_input_variance(C: Expansion, sensor: int, u: np.ndarray) -> float:
    """D D', where D is the sensor's row of C in the columns of the missing inputs."""
    first = C.value.shape[1] - 1 - len(u)
    variance = 0.0
    for i in range(len(u)):
        if np.isnan(u[i]):
            variance += C.value[sensor, first + i] ** 2
    return variance


@jit
def _add_missing_inputs(P: np.ndarray, A: Expansion, u: np.ndarray) -> None:
    """P = P + B B', where B is the (n,) column of A for each missing input."""
    n = A.value.shape[1] - 1 - len(u)
    for i in range(len(u)):
        if np.isnan(u[i]):
            B = A.value[:n, n + i].copy()
            add_outer(P, 1.0, B, B)


@jit
def _adapted_noise(R: float, v: float, S: float, rate: float) -> float:
    """Noise in a sensor makes innovations large, so R moves towards where v^2 / S averages 1."""
    excess = v * v / S - 1
    share = max(R / S, LEAST_SHARE)
    return R * (1 + rate * share * excess)


@jit
def _adapt_inflation(belief: Belief, innovations: np.ndarray, rate: float) -> None:
    """Error in the model makes innovations last, so Q grows with their autocorrelation."""
    correlation = 0.0
    for j in range(len(innovations)):
        if np.isfinite(innovations[j] + belief.innovations[j]):
            correlation += innovations[j] * belief.innovations[j] / len(innovations)
        belief.innovations[j] = innovations[j]
    relaxed = belief.inflation[0] ** (1 - rate)  # towards 1
    inflation = relaxed * np.exp(INFLATION_RATE * rate * correlation)
    belief.inflation[0] = min(max(inflation, LEAST_INFLATION), MOST_INFLATION)

"""The Neural EKF: learned dynamics inside the Kalman filter.

It is trained by variational EM on its evidence bound, with replay overshooting. The smoother gives
the best posterior for the model as it stands, so no gradient has to pass through the filter. Each
round smooths some stretches, and moves the noises towards their likeliest values. Then the
dynamics are replayed from the smoothed states with the inputs alone, over a horizon that grows,
and learn to reproduce the measurements.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn

from beliefscope.core.inference.train.optimise import optimise
from beliefscope.core.machine import cores
from beliefscope.core.progress import Progress

from .dynamics import Dynamics, Size
from .examples import LEAST_VARIANCE, SHORTEST_HORIZON, Example, Moments, cut, horizon_at, misfit
from .kalman import Belief, Track, filtered, filtered_batch
from .smoother import smoothed
from .statespace import System

ROUND = 20  # steps of the optimiser
STRETCHES = 16  # smoothed in a round
STRETCH = 400  # samples in each
REPLAYED = 400  # samples of each that a step replays
LEARNING_RATE = 6e-3
NOISE_STEP = 0.6  # the share of the way, in logarithms, that a round moves the noises
SPREAD_STEP = 0.3  # and that it moves the prior's covariance
ADAPTATION_RATE = 0.01
DRIFT = 1e-7  # the variance of a parameter's step
UNIFORM_VARIANCE = 1 / 3  # of a parameter that is anywhere from -1 to 1
FIRST_INFLATION = 1e3  # while the parameters are unknown, so is much else
SETTLING = 300  # samples
SETTLING_VARIANCES = 0.05, 0.01  # of the parameters, after each pass over those


def _moments(track: Track) -> Moments:
    return Moments(track.means, track.variances, track.inflation)


class NeuralEkf(nn.Module):
    """With no springs and no units, it is a linear Kalman filter."""

    window = 4096  # samples that it smooths at once
    block = 1  # and that it takes live

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = size
        self.dynamics = Dynamics(size)
        self.process = nn.Buffer(torch.full([size.states], 1e-3).double())
        self.sensors = nn.Buffer(torch.full([len(size.orders)], 1e-2).double())
        self.spread = nn.Buffer(torch.eye(size.states).double() / 2)  # the states' covariance

    @cached_property
    def system(self) -> System:
        process = np.append(self.process.numpy(), [DRIFT] * self.size.parameters)
        system = self.dynamics.system(process, self.sensors.numpy())
        return system._replace(adaptation_rate=ADAPTATION_RATE)

    def prior(self, system: System) -> Belief:
        free = system.powers.shape[1]
        covariance = block_diag(self.spread.numpy(), UNIFORM_VARIANCE * np.eye(free))
        belief = Belief.of(system, np.zeros(len(covariance)), covariance)
        belief.inflation[:] = FIRST_INFLATION if free else 1
        return belief

    def settled(self, system: System, inputs: np.ndarray, measured: np.ndarray) -> Belief:
        """A prior for smoothing, whose parameters and noises have been found from the start."""
        belief = self.prior(system)
        measured = measured[:SETTLING]
        for variance in SETTLING_VARIANCES:
            searching = belief.inflation[0] == FIRST_INFLATION
            track = filtered(system, belief, inputs[: len(measured)], measured)
            belief.mean[: self.size.states] = 0
            belief.covariance[:] = block_diag(self.spread, variance * np.eye(self.size.parameters))
            if searching:  # what it has learned of the noises is void
                belief.inflation[:] = 1
                belief.measurement_noise[:] = system.measurement_noise
            else:
                belief.inflation[:] = np.median(track.inflation)
        return belief

    def step(
        self, belief: Belief | None, inputs: np.ndarray, measured: np.ndarray
    ) -> tuple[Belief, Moments]:
        """Causally, from a belief that is left as it was. With none, it starts from the prior."""
        sound = belief is not None and np.isfinite(belief.mean + belief.covariance.diagonal()).all()
        belief = belief.copy() if belief and sound else self.prior(self.system)
        return belief, _moments(filtered(self.system, belief, inputs, measured))

    def follow(self, inputs: Sequence[np.ndarray], measured: Sequence[np.ndarray]) -> list[Moments]:
        """Each of several records causally, from the prior."""
        tracks = filtered_batch(self.system, self.prior(self.system), inputs, measured)
        return [_moments(track) for track in tracks]

    def forecast(self, belief: Belief | None, inputs: np.ndarray) -> Moments:
        return self.step(belief, inputs, np.full((len(inputs), len(self.sensors)), np.nan))[1]

    def estimate(self, inputs: np.ndarray, measured: np.ndarray) -> Moments:
        """Smoothed, for each of (B, T, ...) windows. Past the end of `measured`, a forecast."""
        system = self.system

        def one(u: np.ndarray, y: np.ndarray) -> Moments:
            padded = np.pad(y, ((0, len(u) - len(y)), (0, 0)), constant_values=np.nan)
            return _moments(smoothed(system, self.settled(system, u, y), u, padded)[0])

        with ThreadPoolExecutor(cores()) as pool:
            return Moments(*map(np.array, zip(*pool.map(one, inputs, measured), strict=True)))

    def fit(
        self, examples: Sequence[Example], steps: int, seed: int, task: str, progress: Progress
    ) -> None:
        """With no steps, only the noises are learned."""
        rng = np.random.default_rng(seed)
        taken = iter(range(steps))
        length = min(STRETCH, max(len(each.inputs) for each in examples))
        batch: list[Tensor] = []

        def backward() -> Tensor:
            step = next(taken)
            if step % ROUND == 0:
                stretches = cut(examples, STRETCHES, length, rng)
                batch[:] = *stretches, self._smooth(*stretches)
            loss = self._replay(horizon_at(step / steps, length // 2), rng, *batch)
            loss.backward()
            return loss

        optimise(self.dynamics, backward, steps, task, progress, LEARNING_RATE, decay=0)
        for _ in range(5 if steps else 20):
            progress(task, 1)
            self._smooth(*cut(examples, 4 * STRETCHES, length, rng))

    def _smooth(self, inputs: Tensor, measured: Tensor, parameters: Tensor) -> Tensor:
        """The smoothed states, at the parameters that are known in training."""
        process = self.process.numpy()
        sensors = self.sensors.numpy()
        tracks = []
        scores = []
        for u, y, known in zip(inputs.numpy(), measured.numpy(), parameters, strict=True):
            system = self.dynamics.system(process, sensors, known[None])
            system = system._replace(readout=system.readout[:, : len(sensors)].copy())
            track, score = smoothed(system, self.prior(system), u, y)
            tracks.append(track)
            scores.append(score)
        # These are equal at the likeliest variances. Their ratio gets there far sooner than EM.
        observed, expected = np.sum(scores, axis=0) + LEAST_VARIANCE
        variances = np.append(process, sensors) * (observed / expected).clip(0.1, 10) ** NOISE_STEP
        process[:], sensors[:] = np.split(variances.clip(LEAST_VARIANCE, 1), [len(process)])
        states = torch.from_numpy(np.array([track.states for track in tracks]))
        flat = states.flatten(0, 1)
        self.spread.lerp_(flat.T @ flat / len(flat), SPREAD_STEP)
        return states.float()

    def _replay(self, horizon: int, rng: np.random.Generator, *batch: Tensor) -> Tensor:
        inputs, measured, parameters, states = batch
        shape = len(inputs), max(REPLAYED // max(horizon, 50), 1)
        first = torch.from_numpy(rng.integers(SHORTEST_HORIZON, inputs.shape[1] - horizon, shape))
        each = torch.arange(len(inputs))[:, None, None]
        rows = first[..., None] + torch.arange(horizon)
        transition, readout = self.dynamics.matrices(parameters)
        path = self.dynamics.roll_out(transition, states[each[..., 0], first], inputs[each, rows])
        predicted = path.flatten(1, 2) @ readout[:, : measured.shape[-1]].mT
        # No accelerometer feels a constant displacement, so none is allowed.
        offset = (readout[:, -self.size.modes :] @ path.mean(dim=(1, 2))[..., None]).mean(dim=0)
        return misfit(predicted, measured[each, rows].flatten(1, 2)) + offset.square().sum()

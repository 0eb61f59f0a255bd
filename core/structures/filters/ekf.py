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
from .examples import SHORTEST_HORIZON, Example, Moments, cut, horizon_at, misfit
from .kalman import Belief, System, Track, filtered, filtered_batch, smoothed

STRETCHES, STRETCH, REPLAYED = 16, 400, 400  # smoothed in a round; their length; samples of each
ROUND, RATE, LEAST_VARIANCE = 20, 6e-3, 1e-9  # the first is in steps of the optimiser
ADAPTATION, DRIFT = 0.01, 1e-7  # the second is the variance of a parameter's step
FIRST_DOUBT = 1e3  # while the parameters are unknown, so is much else
SETTLING, SETTLING_VARIANCES = 300, (0.05, 0.01)  # samples; the parameters', after each pass


def _moments(track: Track) -> Moments:
    return Moments(track.means, track.variances, track.doubt)


class NeuralEkf(nn.Module):
    """With no springs and no units, it is a linear Kalman filter."""

    window, block = 4096, 1  # samples that it smooths at once, and that it takes live

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size, self.dynamics = size, Dynamics(size)
        self.process = nn.Buffer(torch.full([size.states], 1e-3).double())
        self.sensors = nn.Buffer(torch.full([len(size.orders)], 1e-2).double())
        self.spread = nn.Buffer(torch.eye(size.states).double() / 2)  # the states' covariance

    @cached_property
    def system(self) -> System:
        process = np.append(self.process.numpy(), [DRIFT] * self.size.parameters)
        system = self.dynamics.system(process, self.sensors.numpy())
        return system._replace(adaptation=ADAPTATION)

    def prior(self, system: System) -> Belief:
        free = system.powers.shape[1]
        covariance = block_diag(self.spread.numpy(), np.eye(free) / 3)
        belief = Belief.of(system, np.zeros(len(covariance)), covariance)
        belief.doubt[:] = FIRST_DOUBT if free else 1
        return belief

    def settled(self, system: System, inputs: np.ndarray, measured: np.ndarray) -> Belief:
        """A prior for smoothing, whose parameters and noises have been found from the start."""
        belief, n = self.prior(system), self.size.states
        for variance in SETTLING_VARIANCES:
            searching = belief.doubt[0] == FIRST_DOUBT  # what it learns of the noises is then void
            track = filtered(
                system, belief, inputs[: min(len(measured), SETTLING)], measured[:SETTLING]
            )
            belief.mean[:n], belief.doubt[:] = 0, 1 if searching else np.median(track.doubt)
            belief.covariance[:] = block_diag(self.spread, variance * np.eye(self.size.parameters))
            if searching:
                belief.sensors[:] = system.sensors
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
        return [
            *map(_moments, filtered_batch(self.system, self.prior(self.system), inputs, measured))
        ]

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
        rng, taken = np.random.default_rng(seed), iter(range(steps))
        length, batch = min(STRETCH, max(len(each.inputs) for each in examples)), list[Tensor]()

        def backward() -> Tensor:
            if (step := next(taken)) % ROUND == 0:
                batch[:] = stretches = cut(examples, STRETCHES, length, rng)
                batch.append(self._smooth(*stretches))
            loss = self._replay(horizon_at(step / steps, length // 2), rng, *batch)
            loss.backward()
            return loss

        optimise(self.dynamics, backward, steps, task, progress, RATE, decay=0)
        for _ in range(5 if steps else 20):
            progress(task, 1)
            self._smooth(*cut(examples, 4 * STRETCHES, length, rng))

    def _smooth(self, inputs: Tensor, measured: Tensor, parameters: Tensor) -> Tensor:
        """The smoothed states, at the parameters that are known in training."""
        process, sensors, tracks, scores = self.process.numpy(), self.sensors.numpy(), [], []
        for u, y, known in zip(inputs.numpy(), measured.numpy(), parameters, strict=True):
            system = self.dynamics.system(process, sensors, known[None])
            system = system._replace(reads=system.reads[:, : len(sensors)].copy())
            track, score = smoothed(system, self.prior(system), u, y)
            tracks.append(track)
            scores.append(score)
        # At the likeliest variances pull equals push. Their ratio gets there far sooner than EM.
        pull, push = np.sum(scores, axis=0) + LEAST_VARIANCE
        variances = np.append(process, sensors) * (pull / push).clip(0.1, 10) ** 0.6
        process[:], sensors[:] = np.split(variances.clip(LEAST_VARIANCE, 1), [len(process)])
        states = torch.from_numpy(np.array([track.states for track in tracks]))
        flat = states.flatten(0, 1)
        self.spread.lerp_(flat.T @ flat / len(flat), 0.3)
        return states.float()

    def _replay(self, horizon: int, rng: np.random.Generator, *batch: Tensor) -> Tensor:
        inputs, measured, parameters, states = batch
        shape = len(inputs), max(REPLAYED // max(horizon, 50), 1)
        first = torch.from_numpy(rng.integers(SHORTEST_HORIZON, inputs.shape[1] - horizon, shape))
        each, rows = (
            torch.arange(len(inputs))[:, None, None],
            first[..., None] + torch.arange(horizon),
        )
        moves, reads = self.dynamics.matrices(parameters)
        path = self.dynamics.roll_out(moves, states[each[..., 0], first], inputs[each, rows])
        predicted = path.flatten(1, 2) @ reads[:, : measured.shape[-1]].mT
        # No accelerometer feels a constant lean, so none is allowed.
        lean = (reads[:, -self.size.modes :] @ path.mean(dim=(1, 2))[..., None]).mean(dim=0)
        return misfit(predicted, measured[each, rows].flatten(1, 2)) + lean.square().sum()

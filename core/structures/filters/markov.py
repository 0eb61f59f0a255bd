"""The Deep Markov Model, and its physics-guided form. Both read a whole window at once.

    ELBO = sum_t E log p(x_t | z_t, u_t) - sum_t KL(q(z_t | z_t-1, x, u) || p(z_t | z_t-1, u_t-1))

One bidirectional GRU serves each stream of latent states. The DMM has a neural stream. The PgDMM
has a physical one, whose backbone is fixed and whose residual is learned. In its joint form that
stream is purely linear, and is mixed with a neural one: z = w z_physical + (1 - w) z_neural.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import softplus

from beliefscope.core.inference.train.optimise import optimise
from beliefscope.core.progress import Progress

from .dynamics import Dynamics, Size
from .examples import Example, Moments, cut, horizon_at, misfit
from .filling import NEAR, fill, second_moments

READER_UNITS = 100
UNITS = 50
NEURAL_STATES = 24
DISCREPANCY = 0.03  # scales what the PgDMM may add to its physical emission
LEAST_DEVIATION = 1e-4
LARGEST_STATE = 1e3  # in a forecast
DRAWS = 16
BATCH = 32  # windows in a step
SHORTEST = 20  # samples in each
LONGEST = 100
LONGEST_FORECAST = 180  # in training
DEAD_SHARE = 0.03  # of the channels are withheld in training
FORECAST_WEIGHT = 10.0
PARAMETER_WEIGHT = 100.0

Past = tuple[np.ndarray, np.ndarray]  # the latest inputs and measurements


def _network(inputs: int, outputs: int) -> nn.Sequential:
    layers = nn.Linear(inputs, UNITS), nn.Linear(UNITS, UNITS), nn.Linear(UNITS, outputs)
    layers[2].weight.data.zero_()
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


def _deviation(raw: Tensor) -> Tensor:
    """A network's output of 0 is a deviation of about 0.05."""
    return softplus(raw - 3) + LEAST_DEVIATION


def _normal(mean: Tensor, raw: Tensor) -> Normal:
    return Normal(mean, _deviation(raw), validate_args=False)


def _with_parameters(rows: Tensor, parameters: Tensor) -> Tensor:
    """(B, T, ...) rows, each followed by its window's (B, p) parameters."""
    return torch.cat([rows, parameters[:, None].expand(-1, rows.shape[1], -1)], dim=-1)


class Stream(nn.Module):
    """Latent states with a neural transition, or with the given `dynamics`."""

    def __init__(self, states: int, known: int, features: int, dynamics: Dynamics | None) -> None:
        super().__init__()
        self.dynamics = dynamics
        self.transition = _network(states + known, 2 * states)
        self.linear = None if dynamics else nn.Linear(states + known, states)
        self.recall = nn.Linear(states, READER_UNITS)
        self.posterior = nn.Linear(READER_UNITS, 2 * states)
        self.first = nn.Parameter(torch.zeros(states))
        self.shortcut = nn.Linear(features, states)  # from the NEAR samples; it learns far sooner
        self.shortcut.weight.data.zero_()

    def infer(self, features: Tensor, noise: Tensor) -> tuple[Normal, Tensor]:
        """(B, T, n) posteriors, each given the draw before it, and those draws."""
        state = self.first.expand(len(features), -1)
        rows = []
        given = features[..., :READER_UNITS], self.shortcut(features), noise
        for feature, linear, draw in zip(*(each.unbind(1) for each in given), strict=True):
            combined = (self.recall(state).tanh() + feature).relu() / 3
            mean, raw = self.posterior(combined).chunk(2, dim=-1)
            mean = mean + linear
            state = torch.addcmul(mean, _deviation(raw), draw)
            rows.append((mean, raw, state))
        means, raws, states = (torch.stack(each, dim=1) for each in zip(*rows, strict=True))
        return _normal(means, raws), states

    def prior(self, states: Tensor, known: Tensor, transition: Tensor | None) -> Normal:
        """Of what follows (B, S, n) states. `known` is the inputs and then the parameters."""
        given = torch.cat([states, known], dim=-1)
        mean, raw = self.transition(given).chunk(2, dim=-1)
        if self.linear:
            return _normal(mean + self.linear(given), raw)
        assert self.dynamics and transition is not None
        inputs = known[:, :, None, : self.dynamics.size.inputs].expand(-1, -1, 2, -1)
        path = self.dynamics.roll_out(transition, states, inputs)
        return _normal(path[:, :, 1, : mean.shape[-1]], raw)


class _Reading(NamedTuple):
    features: Tensor  # (B, T, ...) the GRU's, and then the NEAR samples themselves
    parameters: Normal  # (B, p): one block for the window, which no process noise moves
    known: Tensor  # (B, all T, inputs + p)
    transition: Tensor | None
    readout: Tensor | None


class DeepMarkov(nn.Module):
    window = 200  # samples that it reads at once
    block = 10  # and that it takes live

    def __init__(self, size: Size) -> None:
        """A `size` with no modes is the DMM's."""
        super().__init__()
        self.size = size
        channels = len(size.orders)
        known = size.inputs + size.parameters
        states = size.states or NEURAL_STATES
        width = NEAR * (channels + size.inputs)
        kinds: list[Dynamics | None] = [Dynamics(size)] if size.modes else []
        if not size.units:
            kinds.append(None)  # a neural stream
        streams = [Stream(states, known, READER_UNITS + width, dynamics) for dynamics in kinds]
        self.streams: Sequence[Stream] = nn.ModuleList(streams)  # type: ignore[assignment]
        self.moments = nn.Buffer(torch.zeros(width, width, dtype=torch.float64))
        self.mixing = nn.Parameter(torch.tensor(0.5))
        self.reader = nn.GRU(
            2 * channels + size.inputs, READER_UNITS, batch_first=True, bidirectional=True
        )
        self.guess = _network(READER_UNITS, 2 * size.parameters) if size.parameters else None
        self.emission = _network(states + known, 2 * channels)
        self.direct = nn.Identity() if size.modes else nn.Linear(states + known, channels)

    @property
    def dynamics(self) -> Dynamics | None:
        return self.streams[0].dynamics

    def step(
        self, past: Past | None, inputs: np.ndarray, measured: np.ndarray
    ) -> tuple[Past, Moments]:
        """These samples, as the last of a window that ends with them."""
        past_inputs, past_measured = past or (inputs[:0], measured[:0])
        length = max(self.window, len(inputs))
        u = np.vstack([past_inputs, inputs])[-length:]
        y = np.vstack([past_measured, measured])[-length:]
        moments = self.estimate(u[None], y[None])
        return (u, y), Moments(*(each[0, -len(inputs) :] for each in moments))

    def forecast(self, past: Past, inputs: np.ndarray) -> Moments:
        moments = self.estimate(np.vstack([past[0], inputs])[None], past[1][None])
        return Moments(*(each[0, -len(inputs) :] for each in moments))

    @torch.no_grad()
    def estimate(self, inputs: np.ndarray, measured: np.ndarray) -> Moments:
        """For each of (B, T, ...) windows. Past the end of `measured`, a forecast."""
        measured, unexplained = fill(self.moments.numpy(), inputs[:, : measured.shape[1]], measured)
        u, y = (torch.from_numpy(x).float() for x in (np.nan_to_num(inputs), measured))
        generator = torch.Generator().manual_seed(0)
        features, parameters, *rest = self._read(u, y)
        many = _Reading(
            features.repeat(DRAWS, 1, 1),
            parameters,
            *(None if x is None else x.repeat(DRAWS, 1, 1) for x in rest),  # type: ignore[arg-type]
        )
        paths = []
        for stream in self.streams:
            noise = torch.randn(DRAWS, *u.shape[:2], len(stream.first), generator=generator)
            noise[0] = 0  # the first draw is the estimate, and the rest give its spread
            noise = noise.flatten(0, 1)
            path = [stream.infer(many.features, noise[:, : y.shape[1]])[1]]
            for t in range(y.shape[1], u.shape[1]):
                prior = stream.prior(path[-1][:, -1:], many.known[:, t - 1 : t], many.transition)
                state = prior.mean + prior.stddev * noise[:, t, None]
                path.append(state.clamp(-LARGEST_STATE, LARGEST_STATE))
            paths.append(torch.cat(path, dim=1))
        drawn = self._emit(paths, many.known, many.readout)[0].unflatten(0, (DRAWS, -1))
        spread = (drawn[1:] - drawn[0]).square().mean(dim=0)
        spread[:, : y.shape[1]] += torch.from_numpy(unexplained) * drawn[0].square().mean(1, True)
        means = _with_parameters(drawn[0], parameters.mean).double().numpy()
        variances = _with_parameters(spread, parameters.variance).double().numpy()
        return Moments(means, variances, np.ones_like(means[..., :1]))

    def fit(
        self, examples: Sequence[Example], steps: int, seed: int, task: str, progress: Progress
    ) -> None:
        rng = np.random.default_rng(seed)
        taken = iter(range(steps))
        self.moments.copy_(torch.from_numpy(second_moments(examples)))
        room = max(len(each.inputs) for each in examples) // 2

        def backward() -> Tensor:
            done = next(taken) / steps
            ahead = horizon_at(done, min(LONGEST_FORECAST, room)) if self.size.units else 0
            seen = int(rng.integers(SHORTEST, min(LONGEST, room) + 1))
            loss = self._loss(*cut(examples, BATCH, seen + ahead, rng), seen)
            loss.backward()
            return loss

        optimise(self, backward, steps, task, progress, rate=5e-3, decay=0)

    def _loss(self, inputs: Tensor, measured: Tensor, parameters: Tensor, seen: int) -> Tensor:
        """Only `seen` samples are read. The forecast loss is over the rest."""
        target = measured[:, :seen]
        later = measured[:, seen - 1 :]
        dead = torch.rand(len(target), 1, target.shape[-1]) < DEAD_SHARE
        reading = self._read(inputs, target.masked_fill(dead, torch.nan))
        known = reading.known[:, :seen]
        loss = inputs.new_zeros(())
        paths = []
        last = None
        for stream in self.streams:
            noise = torch.randn(*target.shape[:2], len(stream.first))
            posterior, path = stream.infer(reading.features, noise)
            following = Normal(posterior.mean[:, 1:], posterior.stddev[:, 1:], validate_args=False)
            prior = stream.prior(path[:, :-1], known[:, :-1], reading.transition)
            loss = loss + kl_divergence(following, prior).sum(dim=-1).mean()
            paths.append(path)
            last = posterior.mean[:, -1:]
        outputs, raw = self._emit(paths, known, reading.readout)
        fits = _normal(outputs[..., : raw.shape[-1]], raw + 2).log_prob(target.nan_to_num())
        loss = loss - torch.where(target.isfinite(), fits, 0).sum(dim=-1).mean()
        if self.dynamics and later.shape[1] > 1:
            assert reading.transition is not None and last is not None
            path = self.dynamics.roll_out(reading.transition, last, inputs[:, None, seen - 1 :])
            states = path[:, 0, :, : self.size.states]
            forecast = self._emit([states], reading.known[:, seen - 1 :], reading.readout)[0]
            loss = loss + FORECAST_WEIGHT * misfit(forecast[..., : raw.shape[-1]], later)
        if self.guess:
            guess = reading.parameters
            loss = loss + PARAMETER_WEIGHT * ((guess.mean - parameters) / 2).square().sum(-1).mean()
            loss = loss - Normal(guess.mean.detach(), guess.stddev).log_prob(parameters).mean()
        return loss

    def _read(self, inputs: Tensor, measured: Tensor) -> _Reading:
        seen = [measured.nan_to_num(), measured.isnan(), inputs[:, : measured.shape[1]]]
        features = self.reader(torch.cat(seen, dim=-1))[0].unflatten(-1, (2, -1)).sum(dim=-2)
        pooled = self.guess(features).mean(dim=1) if self.guess else features[:, 0, :0]
        parameters = _normal(*pooled.tensor_split(2, dim=-1))
        signals = nn.functional.pad(torch.cat(seen[::2], dim=-1), (0, 0, NEAR // 2, NEAR // 2))
        features = torch.cat([features, signals.unfold(1, NEAR, 1).flatten(2)], dim=-1)
        block = parameters.mean.clamp(-1, 1)
        known = _with_parameters(inputs, block)
        transition, readout = self.dynamics.matrices(block) if self.dynamics else (None, None)
        return _Reading(features, parameters, known, transition, readout)

    def _emit(
        self, paths: list[Tensor], known: Tensor, readout: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The readouts, which begin with the channels; and the channels' raw deviations."""
        states = paths[0] if len(paths) == 1 else torch.lerp(paths[1], paths[0], self.mixing)
        given = torch.cat([states, known], dim=-1)
        mean, raw = self.emission(given).chunk(2, dim=-1)
        if readout is None:
            return torch.cat([mean + self.direct(given), states], dim=-1), raw
        mean = DISCREPANCY * mean
        s = nn.functional.pad(given[..., : readout.shape[-1] - 1], (0, 1), value=1)
        return s @ readout.mT + nn.functional.pad(mean, (0, readout.shape[1] - mean.shape[-1])), raw

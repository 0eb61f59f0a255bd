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

READER_UNITS, UNITS, NEURAL_STATES = 100, 50, 24
DISCREPANCY = 0.03  # scales what the PgDMM may add to its physical emission
LEAST_DEVIATION, DRAWS = 1e-4, 16
BATCH, SHORTEST, LONGEST = 32, 20, 100  # windows in a step, and their lengths
DEAD_SHARE, FORECAST_WEIGHT, PARAMETER_WEIGHT = 0.03, 10.0, 100.0

Past = tuple[np.ndarray, np.ndarray]  # the latest inputs and measurements


def _network(inputs: int, outputs: int) -> nn.Sequential:
    layers = nn.Linear(inputs, UNITS), nn.Linear(UNITS, UNITS), nn.Linear(UNITS, outputs)
    layers[2].weight.data.zero_()
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


def _normal(mean: Tensor, raw: Tensor) -> Normal:
    return Normal(mean, softplus(raw - 3) + LEAST_DEVIATION, validate_args=False)


class Stream(nn.Module):
    """Latent states with a neural transition, or with the given `dynamics`."""

    def __init__(self, states: int, known: int, features: int, dynamics: Dynamics | None) -> None:
        super().__init__()
        self.dynamics, self.transition = dynamics, _network(states + known, 2 * states)
        self.linear = None if dynamics else nn.Linear(states + known, states)
        self.recall, self.posterior = (
            nn.Linear(states, READER_UNITS),
            nn.Linear(READER_UNITS, 2 * states),
        )
        self.first = nn.Parameter(torch.zeros(states))
        self.shortcut = nn.Linear(features, states)  # from the NEAR samples; it learns far sooner
        self.shortcut.weight.data.zero_()

    def infer(self, features: Tensor, noise: Tensor) -> tuple[Normal, Tensor]:
        """(B, T, n) posteriors, each given the draw before it, and those draws."""
        state, rows = self.first.expand(len(features), -1), []
        given = features[..., :READER_UNITS], self.shortcut(features), noise
        for feature, linear, draw in zip(*(each.unbind(1) for each in given), strict=True):
            combined = (self.recall(state).tanh() + feature).relu() / 3
            mean, raw = self.posterior(combined).chunk(2, dim=-1)
            mean = mean + linear
            state = torch.addcmul(mean, softplus(raw - 3) + LEAST_DEVIATION, draw)
            rows.append((mean, raw, state))
        means, raws, states = (torch.stack(each, dim=1) for each in zip(*rows, strict=True))
        return _normal(means, raws), states

    def prior(self, states: Tensor, known: Tensor, moves: Tensor | None) -> Normal:
        """Of what follows (B, S, n) states. `known` is the inputs and then the parameters."""
        given = torch.cat([states, known], dim=-1)
        mean, raw = self.transition(given).chunk(2, dim=-1)
        if self.linear:
            return _normal(mean + self.linear(given), raw)
        assert self.dynamics and moves is not None
        inputs = known[:, :, None, : self.dynamics.size.inputs].expand(-1, -1, 2, -1)
        return _normal(
            self.dynamics.roll_out(moves, states, inputs)[:, :, 1, : mean.shape[-1]], raw
        )


class _Reading(NamedTuple):
    features: Tensor  # (B, T, ...) the GRU's, and then the NEAR samples themselves
    parameters: Normal  # (B, p): one block for the window, which no process noise moves
    known: Tensor  # (B, all T, inputs + p)
    moves: Tensor | None
    reads: Tensor | None


class DeepMarkov(nn.Module):
    window, block = 200, 10  # samples that it reads at once, and that it takes live

    def __init__(self, size: Size) -> None:
        """A `size` with no modes is the DMM's."""
        super().__init__()
        self.size, channels, known = size, len(size.orders), size.inputs + size.parameters
        states = size.states or NEURAL_STATES
        kinds = [Dynamics(size)] * bool(size.modes) + [None] * (not size.units)
        self.streams: Sequence[Stream] = nn.ModuleList(
            Stream(states, known, READER_UNITS + NEAR * (channels + size.inputs), k) for k in kinds
        )  # type: ignore[assignment]
        width = NEAR * (channels + size.inputs)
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
        earlier = past or (inputs[:0], measured[:0])
        u, y = (
            np.vstack([old, new])[-max(self.window, len(new)) :]
            for old, new in zip(earlier, (inputs, measured), strict=True)
        )
        return (u, y), Moments(
            *(each[0, -len(inputs) :] for each in self.estimate(u[None], y[None]))
        )

    def forecast(self, past: Past, inputs: np.ndarray) -> Moments:
        moments = self.estimate(np.vstack([past[0], inputs])[None], past[1][None])
        return Moments(*(each[0, -len(inputs) :] for each in moments))

    @torch.no_grad()
    def estimate(self, inputs: np.ndarray, measured: np.ndarray) -> Moments:
        """For each of (B, T, ...) windows. Past the end of `measured`, a forecast."""
        measured, guessed = fill(self.moments.numpy(), inputs[:, : measured.shape[1]], measured)
        u, y = (torch.from_numpy(x).float() for x in (np.nan_to_num(inputs), measured))
        reading, generator = self._read(u, y), torch.Generator().manual_seed(0)
        features, parameters, *rest = reading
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
                prior = stream.prior(path[-1][:, -1:], many.known[:, t - 1 : t], many.moves)
                path.append((prior.mean + prior.stddev * noise[:, t, None]).clamp(-1e3, 1e3))
            paths.append(torch.cat(path, dim=1))
        drawn = self._emit(paths, many.known, many.reads)[0].unflatten(0, (DRAWS, -1))
        spread = (drawn[1:] - drawn[0]).square().mean(dim=0)
        spread[:, : y.shape[1]] += torch.from_numpy(guessed) * drawn[0].square().mean(1, True)
        moments = drawn[0], spread
        means, variances = (
            torch.cat([own, block[:, None].expand(-1, u.shape[1], -1)], dim=-1).double().numpy()
            for own, block in zip(moments, (parameters.mean, parameters.variance), strict=True)
        )
        return Moments(means, variances, np.ones_like(means[..., :1]))

    def fit(
        self, examples: Sequence[Example], steps: int, seed: int, task: str, progress: Progress
    ) -> None:
        rng, taken = np.random.default_rng(seed), iter(range(steps))
        self.moments.copy_(torch.from_numpy(second_moments(examples)))
        room = max(len(each.inputs) for each in examples) // 2

        def backward() -> Tensor:
            ahead = horizon_at(next(taken) / steps, min(180, room)) * bool(self.size.units)
            seen = int(rng.integers(SHORTEST, min(LONGEST, room) + 1))
            loss = self._loss(*cut(examples, BATCH, seen + ahead, rng), seen)
            loss.backward()
            return loss

        optimise(self, backward, steps, task, progress, rate=5e-3, decay=0)

    def _loss(self, inputs: Tensor, measured: Tensor, parameters: Tensor, seen: int) -> Tensor:
        """Only `seen` samples are read. The forecast loss is over the rest."""
        target, later = measured[:, :seen], measured[:, seen - 1 :]
        dead = torch.rand(len(target), 1, target.shape[-1]) < DEAD_SHARE
        reading = self._read(inputs, target.masked_fill(dead, torch.nan))
        known, loss, paths, last = reading.known[:, :seen], inputs.new_zeros(()), [], None
        for stream in self.streams:
            noise = torch.randn(*target.shape[:2], len(stream.first))
            posterior, path = stream.infer(reading.features, noise)
            following = Normal(posterior.mean[:, 1:], posterior.stddev[:, 1:], validate_args=False)
            prior = stream.prior(path[:, :-1], known[:, :-1], reading.moves)
            loss = loss + kl_divergence(following, prior).sum(dim=-1).mean()
            paths.append(path)
            last = posterior.mean[:, -1:]
        outputs, raw = self._emit(paths, known, reading.reads)
        fits = _normal(outputs[..., : raw.shape[-1]], raw + 2).log_prob(target.nan_to_num())
        loss = loss - (fits * target.isfinite()).sum(dim=-1).mean()
        if self.dynamics and later.shape[1] > 1:
            assert reading.moves is not None and last is not None
            path = self.dynamics.roll_out(reading.moves, last, inputs[:, None, seen - 1 :])
            states = path[:, 0, :, : self.size.states]
            forecast = self._emit([states], reading.known[:, seen - 1 :], reading.reads)[0]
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
        known = torch.cat([inputs, block[:, None].expand(-1, inputs.shape[1], -1)], dim=-1)
        moves, reads = self.dynamics.matrices(block) if self.dynamics else (None, None)
        return _Reading(features, parameters, known, moves, reads)

    def _emit(
        self, paths: list[Tensor], known: Tensor, reads: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The readouts, which begin with the channels; and the channels' raw deviations."""
        states = paths[0] if len(paths) == 1 else torch.lerp(paths[1], paths[0], self.mixing)
        given = torch.cat([states, known], dim=-1)
        mean, raw = self.emission(given).chunk(2, dim=-1)
        if reads is None:
            return torch.cat([mean + self.direct(given), states], dim=-1), raw
        mean = DISCREPANCY * mean
        s = nn.functional.pad(given[..., : reads.shape[-1] - 1], (0, 1), value=1)
        return s @ reads.mT + nn.functional.pad(mean, (0, reads.shape[1] - mean.shape[-1])), raw

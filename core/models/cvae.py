"""The conditional VAE that gives the likelihood of an observation under each state.

    p(observation | state) = p(context | state) p(value | state, context)^temper
    p(value | state, context) = integral of Student-t(value; decoder(state, e, context)) N(e; 0, I)

Shapes: T observations, K states, S draws, D values, C context numbers, Z embedding, H hidden.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from ..filtering.tables import Observations

DEGREES = 4.0  # of the Student-t residuals: a spike in a few samples cannot decide the state
LOG_VARIANCE_RANGE = 6.0  # how far the decoder can move a log variance either way
BASE_LOG_VARIANCE = -6.0


@dataclass(frozen=True)
class CvaeShape:
    states: int
    values: int
    context: int
    embedding: int = 12
    hidden: int = 128


class Inputs(NamedTuple):
    """The columns of Observations that the networks read."""

    value: Tensor
    anchor: Tensor
    spread: Tensor
    context: Tensor

    @classmethod
    def of(cls, observations: Observations) -> "Inputs":
        return cls(*(torch.from_numpy(getattr(observations, name)) for name in cls._fields))


class Cvae(nn.Module):
    temperature: Tensor
    bias: Tensor

    def __init__(self, shape: CvaeShape, dropout: float = 0.1) -> None:
        super().__init__()
        self.shape = shape
        states, values, hidden = shape.states, shape.values, shape.hidden
        self.encoder = nn.Sequential(
            nn.Linear(3 * values + shape.context, 2 * hidden),
            nn.ReLU(),
            nn.Linear(2 * hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, states * 2 * shape.embedding),
        )
        # The decoder's first layer is split, so that the context's part is computed once.
        self.from_context = nn.Sequential(
            nn.Linear(values + shape.context, hidden // 2),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden // 2, hidden),
        )
        self.from_latent = nn.Linear(states + shape.embedding, hidden, bias=False)
        self.middle = nn.Linear(hidden, hidden)
        self.last = nn.Linear(hidden, 2 * values + 2)
        # log p(context | state), up to a term that all states share, as in a hybrid HMM.
        self.context_net = nn.Sequential(
            nn.Linear(shape.context, hidden),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, hidden // 2),
            nn.ReLU(),
            nn.Linear(hidden // 2, states),
        )
        # Neighbouring values are not independent, so their summed likelihood is overconfident.
        self.log_temper = nn.Parameter(torch.tensor(math.log(10.8 / values)))
        # Fitted afterwards, on recordings held out from training.
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("bias", torch.zeros(states))
        with torch.no_grad():
            self.last.weight *= 0.1
            self.last.bias.zero_()

    def encode(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The mean and log deviation of q(e | value, state), each (T, K, Z)."""
        surprise = torch.asinh((inputs.value - inputs.anchor) / inputs.spread) / 2
        seen = [_squash(inputs.value), _squash(inputs.anchor), surprise, inputs.context]
        moments = self.encoder(torch.cat(seen, dim=-1)).float()
        mean, log_deviation = moments.unflatten(-1, (self.shape.states, -1)).chunk(2, dim=-1)
        return mean, log_deviation.clamp(-6, 2) - 1

    def prepare(self, inputs: Inputs) -> Tensor:
        """(T, H) the context's share of the decoder's first layer."""
        return self.from_context(torch.cat([_squash(inputs.anchor), inputs.context], dim=-1))

    def decode(self, prepared: Tensor, latent: Tensor) -> Tensor:
        """g(c, e), from (..., K + Z) state weights and embeddings; `moments` unpacks it."""
        return self.last(relu(self.middle(relu(prepared + self.from_latent(latent))))).float()

    def moments(self, decoded: Tensor, anchor: Tensor, spread: Tensor) -> tuple[Tensor, Tensor]:
        """The Student-t's centre and squared scale, each (..., D).

        The decoder chooses how much of the anchor and of the measured spread to keep, and adds a
        shape and a variance of its own.
        """
        shape, keep, log_variances = self._unpack(decoded)
        variances = _variances(log_variances.tanh())
        variance = torch.addcmul(variances[..., 1:], variances[..., :1], _noise_variance(spread))
        return torch.addcmul(shape, 1 + keep, anchor), variance

    def misfit(self, decoded: Tensor, value: Tensor, anchor: Tensor, spread: Tensor) -> Tensor:
        """(...) -log p(value | c, e), less a constant."""
        centre, variance = self.moments(decoded, anchor, spread)
        widened = torch.addcmul(variance, residual := value - centre, residual, value=1 / DEGREES)
        return ((DEGREES + 1) * widened.log().sum(-1) - DEGREES * variance.log().sum(-1)) / 2

    def misfit_gradient(self, inputs: Inputs) -> Callable[[Tensor], Tensor]:
        """For one observation, the map from (N, K + Z) latents to d misfit / d latent.

        It is backpropagation written out, which takes half the operations that autograd does.
        """
        prepared, noise = self.prepare(inputs), _noise_variance(inputs.spread)
        anchor, offset = inputs.anchor, inputs.anchor - inputs.value
        first, middle, last = self.from_latent.weight, self.middle.weight, self.last.weight
        first_t, middle_t, last_t, anchor_t, noise_t = (
            matrix.T.contiguous() for matrix in (first, middle, last, anchor, noise)
        )
        middle_bias, last_bias = self.middle.bias, self.last.bias
        through_relu = torch.ops.aten.threshold_backward.default
        through_tanh = torch.ops.aten.tanh_backward.default

        def gradient(latent: Tensor) -> Tensor:
            lower = torch.addmm(prepared, latent, first_t).relu_()
            upper = torch.addmm(middle_bias, lower, middle_t).relu_()
            shape, keep, log_variances = self._unpack(torch.addmm(last_bias, upper, last_t))
            variances = _variances(bounded := log_variances.tanh())
            variance = torch.addcmul(variances[:, 1:], variances[:, :1], noise)
            error = torch.addcmul(shape, keep, anchor).add_(offset)
            inverse = torch.addcmul(variance, error, error, value=1 / DEGREES).reciprocal_()
            by_centre = error.mul_(inverse.mul_((DEGREES + 1) / DEGREES))
            by_variance = inverse.sub_(variance.reciprocal_()).mul_(
                DEGREES / 2 * LOG_VARIANCE_RANGE
            )
            by_logs = torch.cat([by_variance @ noise_t, by_variance], dim=1).mul_(variances)
            by_decoded = [by_centre, by_centre @ anchor_t, through_tanh(by_logs, bounded)]
            by_upper = through_relu(torch.cat(by_decoded, dim=1) @ last, upper, 0)
            return through_relu(by_upper @ middle, lower, 0) @ first

        return gradient

    def each_state(self, embedding: Tensor) -> Tensor:
        """(T, K, S, Z) embeddings -> (T, K, S, K + Z) latents, each led by its state's one-hot."""
        one_hot = torch.eye(self.shape.states, device=embedding.device)[:, None]
        return torch.cat([one_hot.expand(*embedding.shape[:-1], -1), embedding], dim=-1)

    def log_weights(self, inputs: Inputs, draws: Tensor) -> Tensor:
        """(T, K, S) log p(value, e | state) - log q(e), from (T, 1 or K, S, Z) normal draws.

        Their mean is the ELBO, and the mean of their exponentials is the likelihood.
        """
        mean, log_deviation = self.encode(inputs)
        embedding = torch.addcmul(mean[:, :, None], log_deviation.exp()[:, :, None], draws)
        decoded = self.decode(self.prepare(inputs)[:, None, None], self.each_state(embedding))
        misfit = self.misfit(decoded, *(column[:, None, None] for column in inputs[:3]))
        log_ratio = (draws.square().sum(-1) - embedding.square().sum(-1)) / 2
        return log_ratio + log_deviation.sum(-1, keepdim=True) - misfit

    def log_evidence(self, inputs: Inputs, draws: Tensor) -> Tensor:
        """(T, K) log p(value | state, context), by importance sampling from the encoder."""
        return self.log_weights(inputs, draws).logsumexp(-1) - math.log(draws.shape[-2])

    @property
    def temper(self) -> Tensor:
        """The power to which the value's likelihood is raised."""
        return self.log_temper.exp() / self.temperature

    def log_context(self, inputs: Inputs) -> Tensor:
        """(T, K) the context's share of the log likelihood."""
        return self.context_net(inputs.context).float() / self.temperature + self.bias

    def reconstruct(self, inputs: Inputs) -> Tensor:
        """(T, K, D) the decoder's closest account of each value, under each state."""
        latent = self.each_state(self.encode(inputs)[0][:, :, None]).squeeze(2)
        decoded = self.decode(self.prepare(inputs)[:, None], latent)
        return self.moments(decoded, inputs.anchor[:, None], inputs.spread[:, None])[0]

    def _unpack(self, decoded: Tensor) -> tuple[Tensor, ...]:
        return decoded.split_with_sizes([self.shape.values, 1, 1 + self.shape.values], dim=-1)


def _squash(values: Tensor) -> Tensor:
    return torch.asinh(4 * values)


def _variances(bounded: Tensor) -> Tensor:
    return torch.exp(LOG_VARIANCE_RANGE * bounded + BASE_LOG_VARIANCE)


def _noise_variance(spread: Tensor) -> Tensor:
    """Scaled so that a decoder output of zero keeps the measured spread as it is."""
    return spread.square() * math.exp(-BASE_LOG_VARIANCE)

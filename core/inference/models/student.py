"""A CVAE whose decoder redraws an anchor, such as a patient's normal beat, with Student-t error."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, relu

from .cvae import Cvae, CvaeShape, Inputs, Tuning

DEGREES = 4.0  # of the Student-t residuals: a spike in a few samples cannot decide the state
LOG_VARIANCE_RANGE = 6.0  # how far the decoder can move a log variance either way
BASE_LOG_VARIANCE = -6.0


class StudentCvae(Cvae):
    tuning = Tuning(sharpest=4, step_size=0.25, mu_latent=1)

    def __init__(self, shape: CvaeShape, dropout: float = 0.1) -> None:
        super().__init__(shape)
        states = shape.states
        values = shape.values
        hidden = shape.hidden
        self.feature_count = 3 * values + shape.context
        self.encoder = nn.Sequential(
            nn.Linear(self.feature_count, 2 * hidden),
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
        with torch.no_grad():
            self.last.weight *= 0.1
            self.last.bias.zero_()

    def features(self, inputs: Inputs) -> Tensor:
        surprise = torch.asinh((inputs.value - inputs.anchor) / inputs.spread) / 2
        seen = [_squash(inputs.value), _squash(inputs.anchor), surprise, inputs.context]
        return torch.cat(seen, dim=-1)

    def moments(self, inputs: Inputs, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The Student-t's centre and squared scale, each (..., D).

        The decoder chooses how much of the anchor and of the measured spread to keep, and adds a
        shape and a variance of its own.
        """
        lower = relu(self._prepare(inputs) + self.from_latent(latent))
        shape, keep, log_variances = self._unpack(self.last(relu(self.middle(lower))).float())
        variances = _variances(log_variances.tanh())
        noise = _noise_variance(inputs.spread)
        variance = torch.addcmul(variances[..., 1:], variances[..., :1], noise)
        return torch.addcmul(shape, 1 + keep, inputs.anchor), variance

    def centre(self, inputs: Inputs, latent: Tensor) -> Tensor:
        return self.moments(inputs, latent)[0]

    def misfit(self, inputs: Inputs, latent: Tensor) -> Tensor:
        centre, variance = self.moments(inputs, latent)
        residual = inputs.value - centre
        widened = torch.addcmul(variance, residual, residual, value=1 / DEGREES)
        return ((DEGREES + 1) * widened.log().sum(-1) - DEGREES * variance.log().sum(-1)) / 2

    def misfit_gradient(self, inputs: Inputs) -> Callable[[Tensor], Tensor]:
        prepared = self._prepare(inputs)
        noise = _noise_variance(inputs.spread)
        anchor = inputs.anchor
        offset = inputs.anchor - inputs.value
        first = self.from_latent.weight
        middle = self.middle.weight
        last = self.last.weight
        middle_bias = self.middle.bias
        last_bias = self.last.bias
        through_relu = torch.ops.aten.threshold_backward.default
        through_tanh = torch.ops.aten.tanh_backward.default

        def gradient(latent: Tensor) -> Tensor:
            lower = linear(latent, first).add_(prepared).relu_()
            upper = linear(lower, middle, middle_bias).relu_()
            shape, keep, log_variances = self._unpack(linear(upper, last, last_bias))
            bounded = log_variances.tanh()
            variances = _variances(bounded)
            variance = torch.addcmul(variances[..., 1:], variances[..., :1], noise)
            error = torch.addcmul(shape, keep, anchor).add_(offset)
            inverse = torch.addcmul(variance, error, error, value=1 / DEGREES).reciprocal_()
            by_centre = error.mul_(inverse.mul_((DEGREES + 1) / DEGREES))
            by_variance = inverse.sub_(variance.reciprocal_())
            by_variance.mul_(DEGREES / 2 * LOG_VARIANCE_RANGE)
            by_spread = (by_variance * noise).sum(-1, keepdim=True)
            by_logs = torch.cat([by_spread, by_variance], dim=-1).mul_(variances)
            by_keep = (by_centre * anchor).sum(-1, keepdim=True)
            by_decoded = [by_centre, by_keep, through_tanh(by_logs, bounded)]
            by_upper = through_relu(torch.cat(by_decoded, dim=-1) @ last, upper, 0)
            return through_relu(by_upper @ middle, lower, 0) @ first

        return gradient

    def log_context(self, inputs: Inputs) -> Tensor:
        return self.context_net(inputs.context).float() / self.temperature + self.bias

    def _prepare(self, inputs: Inputs) -> Tensor:
        """(..., H) the context's share of the decoder's first layer."""
        return self.from_context(torch.cat([_squash(inputs.anchor), inputs.context], dim=-1))

    def _unpack(self, decoded: Tensor) -> tuple[Tensor, ...]:
        return decoded.split_with_sizes([self.shape.values, 1, 1 + self.shape.values], dim=-1)


def _squash(values: Tensor) -> Tensor:
    return torch.asinh(4 * values)


def _variances(bounded: Tensor) -> Tensor:
    return torch.exp(LOG_VARIANCE_RANGE * bounded + BASE_LOG_VARIANCE)


def _noise_variance(spread: Tensor) -> Tensor:
    """Scaled so that a decoder output of zero keeps the measured spread as it is."""
    return spread.square() * math.exp(-BASE_LOG_VARIANCE)

"""The paper's CVAE: a Gaussian decoder, for values that have no anchor, such as pictures.

It is trained on clean values. Noise enters only here, as a model of the sensor:

    value = anchor + (1 - 2 anchor) clean + N(0, spread^2)

Flipping each pixel with probability p has these two moments, with anchor = p and
spread^2 = p (1 - p). The front end estimates both.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from .cvae import Cvae, CvaeShape, Inputs, Tuning

COMPONENTS = 96  # the principal components that the encoder reads
LEAST_GAIN = 1e-3  # at flips of one half the picture is gone, and nothing may be divided by zero
RESIDUAL_FLOOR = 1e-3  # a variance, so that a pixel never lit in training cannot decide alone


class GaussianCvae(Cvae):
    mean: Tensor  # (D,) of the training values
    axes: Tensor  # (D, D) their principal axes, as columns, largest first
    variances: Tensor  # (D,) along those
    embeddings: Tensor  # (K, bank, Z) a sample of each state's aggregate posterior
    residuals: Tensor  # (D,) the variance, along each axis, about the closest of those decoded
    binary: Tensor  # () whether every training value was 0 or 1
    tuning = Tuning(sharpest=16, step_size=0.5, mu_latent=3)

    def __init__(self, shape: CvaeShape) -> None:
        super().__init__(shape)
        states = shape.states
        values = shape.values
        hidden = shape.hidden
        self.feature_count = values
        self._components = min(values, COMPONENTS)
        self.encoder = nn.Sequential(
            nn.Linear(self._components, 2 * hidden),
            nn.ReLU(),
            nn.Linear(2 * hidden, 2 * hidden),
            nn.ReLU(),
            nn.Linear(2 * hidden, states * 2 * shape.embedding),
        )
        self.first = nn.Linear(states + shape.embedding, hidden)
        self.middle = nn.Linear(hidden, 2 * hidden)
        self.last = nn.Linear(2 * hidden, values)
        self.log_variance = nn.Parameter(torch.zeros(()))
        for name, buffer in {
            "mean": torch.zeros(values),
            "axes": torch.eye(values).half(),
            "variances": torch.ones(values),
            "embeddings": torch.zeros(states, shape.bank, shape.embedding).half(),
            "residuals": torch.ones(values),
            "binary": torch.tensor(False),
        }.items():
            self.register_buffer(name, buffer)

    @torch.no_grad()
    def survey(self, values: Tensor) -> None:
        """Before training: find the mean and principal axes of (T, D) clean values."""
        self.mean.copy_(values.mean(dim=0))
        variances, axes = torch.linalg.eigh(torch.atleast_2d(values.T.cov()).double())
        self.variances.copy_(variances.flip(0).clamp(min=1e-6))
        self.axes.copy_(axes.flip(1))
        self.binary.fill_(((values == 0) | (values == 1)).all())
        self.last.bias.copy_(self.mean)
        self.last.weight *= 0.1
        self.log_variance.copy_((0.3 * self.variances.mean()).log())
        self.log_temper.clamp_(max=0)

    @torch.no_grad()
    def fill_bank(self, inputs: Inputs, state: Tensor) -> None:
        """After training: keep embeddings of these clean values, and measure the residuals."""
        embeddings = self.encode(inputs)[0]
        left = []
        for index, kept in enumerate(self.embeddings):
            own = embeddings[state == index, index]
            kept.copy_(own[torch.arange(len(kept)) % len(own)])
        for index, decoded in enumerate(self.last(self.bank())):
            values = inputs.value[state == index][: len(decoded)]
            distance = torch.cdist(values, decoded[: len(values)])
            distance.fill_diagonal_(torch.inf)  # a value's own embedding would fit too well
            left.append(values - decoded[distance.argmin(dim=1)])
        along = torch.cat(left) @ self.axes.float()
        self.residuals.copy_(along.square().mean(dim=0) + RESIDUAL_FLOOR)

    def bank(self) -> Tensor:
        """(K, bank, 2 H) the decoder's last hidden layer for each kept embedding."""
        return self._hidden(self.each_state(self.embeddings.float()))

    def restored(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """An unbiased estimate of the clean value, and the variance of its noise."""
        gain = (1 - 2 * inputs.anchor).clamp(min=LEAST_GAIN)
        return (inputs.value - inputs.anchor) / gain, (inputs.spread / gain).square()

    def features(self, inputs: Inputs) -> Tensor:
        return inputs.value

    def centre(self, inputs: Inputs, latent: Tensor) -> Tensor:
        return self.last(self._hidden(latent))

    def misfit(self, inputs: Inputs, latent: Tensor) -> Tensor:
        value, noise = self.restored(inputs)
        variance = (self.log_variance.exp() + noise).squeeze(-1)
        error = (self.centre(inputs, latent) - value).square().sum(-1)
        return (error / variance + self.shape.values * variance.log()) / 2

    def misfit_gradient(self, inputs: Inputs) -> Callable[[Tensor], Tensor]:
        """The last layer is linear, so the values themselves are never formed."""
        value, noise = self.restored(inputs)
        precision = 1 / (self.log_variance.exp() + noise)
        last = self.last.weight
        gram = last.T @ last
        pull = (value - self.last.bias) @ last
        first = self.first
        middle = self.middle
        through_relu = torch.ops.aten.threshold_backward.default

        def gradient(latent: Tensor) -> Tensor:
            lower = linear(latent, first.weight, first.bias).relu_()
            upper = linear(lower, middle.weight, middle.bias).relu_()
            by_upper = through_relu((upper @ gram).sub_(pull), upper, 0)
            return (through_relu(by_upper @ middle.weight, lower, 0) @ first.weight).mul_(precision)

        return gradient

    def log_context(self, inputs: Inputs) -> Tensor:
        return self.bias.expand(len(inputs.value), -1)

    def temper(self, inputs: Inputs) -> Tensor:
        """Only the decoder's own error is correlated between values. The sensor's noise is not."""
        variance = self.log_variance.exp()
        noise = self.restored(inputs)[1]
        return (variance + noise) / (variance / super().temper(inputs) + noise)

    def sample(self, inputs: Inputs, count: int, generator: torch.Generator) -> Tensor:
        """From a Gaussian fitted to each state's bank, which is tighter than N(0, I)."""
        kept = self.embeddings.float()
        mean = kept.mean(dim=1, keepdim=True)
        mixes = torch.randn(
            *inputs.value.shape[:1], len(kept), count, kept.shape[1], generator=generator
        )
        embedding = mean + mixes @ (kept - mean) / kept.shape[1] ** 0.5
        return self.centre(inputs, self.each_state(embedding))

    def digest(self, inputs: Inputs) -> Tensor:
        """The Wiener estimate of the leading components, so that noise only blurs."""
        value, noise = self.restored(inputs)
        variances = self.variances[: self._components]
        scores = (value - self.mean) @ self.axes[:, : self._components].float()
        return scores * variances / (variances + noise)

    def _hidden(self, latent: Tensor) -> Tensor:
        return self.middle(self.first(latent).relu()).relu()

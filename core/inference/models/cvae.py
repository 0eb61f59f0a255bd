"""The conditional VAE that gives the likelihood of an observation under each state.

    p(observation | state) = p(context | state) p(value | state, context)^temper
    p(value | state, context) = integral of p(value | decoder(state, e, context)) N(e; 0, I)

Shapes: T observations, K states, S draws, D values, C context numbers, Z embedding, H hidden.
A latent is K state weights and then an embedding. Its leading axes broadcast with the inputs'.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from beliefscope.core.inference.records import as_matrix
from beliefscope.core.inference.tables import Observations

INDEPENDENT_VALUES = 10.8  # what an observation is worth before training


@dataclass(frozen=True)
class CvaeShape:
    states: int
    values: int
    context: int
    embedding: int = 12
    hidden: int = 128
    bank: int = 0  # embeddings kept for each state by a Gaussian decoder; a Student-t one has none
    side: int = 0  # of the square picture that the values make, if they make one


class Inputs(NamedTuple):
    """The columns of Observations that the networks read."""

    value: Tensor
    anchor: Tensor
    spread: Tensor
    context: Tensor

    @classmethod
    def of(cls, observations: Observations) -> "Inputs":
        return cls(*map(torch.from_numpy, columns_of(observations)))

    def widened(self) -> "Inputs":
        """To go with latents of shape (T, K, S, K + Z)."""
        return Inputs(*(column[:, None, None] for column in self))


def columns_of(observations: Observations) -> list[np.ndarray]:
    context = as_matrix(observations.context)
    return [observations.value, observations.anchor, observations.spread, context]


class Tuning(NamedTuple):
    """Of `gbf-langevin`, for one kind of decoder. The paper gives none of these."""

    sharpest: float  # the highest power of the posterior that it samples
    step_size: float
    mu_latent: float


class Cvae(nn.Module):
    temperature: Tensor
    bias: Tensor
    encoder: nn.Sequential
    feature_count: int
    tuning: Tuning

    def __init__(self, shape: CvaeShape) -> None:
        super().__init__()
        self.shape = shape
        # Neighbouring values are not independent, so their summed likelihood is overconfident.
        self.log_temper = nn.Parameter(torch.tensor(math.log(INDEPENDENT_VALUES / shape.values)))
        # Fitted afterwards, on recordings held out from training.
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("bias", torch.zeros(shape.states))

    def features(self, inputs: Inputs) -> Tensor:
        """(T, `feature_count`) the input of a plain network."""
        raise NotImplementedError

    def digest(self, inputs: Inputs) -> Tensor:
        """(T, `digest_count`) the encoder's input."""
        return self.features(inputs)

    @property
    def digest_count(self) -> int:
        return int(self.encoder[0].in_features)  # type: ignore[arg-type]

    def centre(self, inputs: Inputs, latent: Tensor) -> Tensor:
        """(..., D) g(c, e)."""
        raise NotImplementedError

    def misfit(self, inputs: Inputs, latent: Tensor) -> Tensor:
        """(...) -log p(value | c, e), less a constant."""
        raise NotImplementedError

    def misfit_gradient(self, inputs: Inputs) -> Callable[[Tensor], Tensor]:
        """The map from (N, T, K + Z) latents to d misfit / d latent.

        It is backpropagation written out, which takes half the operations that autograd does.
        """
        raise NotImplementedError

    def log_context(self, inputs: Inputs) -> Tensor:
        """(T, K) the context's share of the log likelihood."""
        raise NotImplementedError

    def temper(self, inputs: Inputs) -> Tensor:
        """() or (T, 1): the power to which the value's likelihood is raised."""
        return self.log_temper.exp() / self.temperature

    def encode(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The mean and log deviation of q(e | value, state), each (T, K, Z)."""
        moments = self.encoder(self.digest(inputs)).float()
        mean, log_deviation = moments.unflatten(-1, (self.shape.states, -1)).chunk(2, dim=-1)
        return mean, log_deviation.clamp(-6, 2) - 1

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
        misfit = self.misfit(inputs.widened(), self.each_state(embedding))
        log_ratio = (draws.square().sum(-1) - embedding.square().sum(-1)) / 2
        return log_ratio + log_deviation.sum(-1, keepdim=True) - misfit

    def log_evidence(self, inputs: Inputs, draws: Tensor) -> Tensor:
        """(T, K) log p(value | state, context), by importance sampling from the encoder."""
        return self.log_weights(inputs, draws).logsumexp(-1) - math.log(draws.shape[-2])

    def elbo(self, inputs: Inputs, draws: Tensor) -> Tensor:
        """(T, K) the lower bound on that."""
        return self.log_weights(inputs, draws).mean(-1)

    def reconstruct(self, inputs: Inputs) -> Tensor:
        """(T, K, D) the decoder's reconstruction of each value, under each state."""
        latent = self.each_state(self.encode(inputs)[0][:, :, None])
        return self.centre(inputs.widened(), latent).squeeze(2)

    def sample(self, inputs: Inputs, count: int, generator: torch.Generator) -> Tensor:
        """(T, K, count, D) new values of each state, in each observation's context."""
        shape = len(inputs.value), self.shape.states, count, self.shape.embedding
        latent = self.each_state(torch.randn(shape, generator=generator))
        return self.centre(inputs.widened(), latent)

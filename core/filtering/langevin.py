"""The measurement update of `gbf-langevin`: Algorithm 1 of the GBF paper.

Each particle is a pair of softmax logits and an embedding e, moved on the energy of equation 13:

    L = SHARPNESS (temper (misfit(c, e) + MU_LATENT |e|^2 / 2) + softCE(c, prior))

with c = softmax(logits). `temper` stands where the paper has 1 / (2 sigma^2), and `misfit` is
this decoder's own negative log likelihood, where the paper's is a squared error.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..models.cvae import Cvae, Inputs
from .device import BatchRunner
from .draws import Draws
from .tables import Observations

STEPS = 50
# The paper gives none of these. They were chosen to come closest to `gbf` on training records.
STEP_SIZE = 0.25
SHARPNESS = 4.0
MU_LATENT = 1.0
MOMENTUM, MEMORY, DAMPING, WEIGHT_DECAY = 0.5, 0.999, 0.1, 0.01
PARTICLE_FLOOR = 0.01  # particles added to each state, so that no log belief is infinite


def adamw_sgld(
    gradient: Callable[[Tensor], Tensor],
    position: Tensor,
    kicks: Tensor,
    step_size: float = STEP_SIZE,
    weight_decay: float = WEIGHT_DECAY,
) -> Tensor:
    """Equation 14 with AdamW's step, one step for each slice of the normal draws `kicks`.

        position <- (1 - h decay) position - h P mean(gradient) + sqrt(2 h P) kick

    P is Adam's preconditioner. The paper prints the noise as sqrt(h), which samples exp(-2 L);
    sqrt(2 h P) balances the drift and samples exp(-L). P is pooled over the particles, since one
    that follows each particle's own path biases its spread. `position` is changed in place.
    """
    mean, square = torch.zeros_like(position), torch.zeros_like(position[0])
    for step, kick in enumerate(kicks.unbind(), start=1):
        slope = gradient(position)
        # These weights fold in Adam's correction for starting the averages from zero.
        mean.lerp_(slope, (1 - MOMENTUM) / (1 - MOMENTUM**step))
        square.lerp_(slope.square_().mean(dim=0), (1 - MEMORY) / (1 - MEMORY**step))
        scale = square.sqrt().add_(DAMPING)
        position.mul_(1 - step_size * weight_decay).addcdiv_(mean, scale, value=-step_size)
        position.addcdiv_(kick, scale.sqrt_(), value=math.sqrt(2 * step_size))
    return position


class LangevinSampler:
    """Gradients are in closed form, and on a GPU all the steps are one graph."""

    def __init__(self, cvae: Cvae, particles: int, seed: int) -> None:
        self._cvae, self._particles = cvae, particles
        self.draws = Draws(cvae.shape.states + cvae.shape.embedding, seed, cvae.bias.device)
        self._run = BatchRunner(self._row, cvae.bias.device, batch=1)

    def __call__(self, observation: Observations, log_prior: np.ndarray) -> np.ndarray:
        """(K,) the log belief after one observation. `log_prior` includes the context's term."""
        columns = (getattr(observation, name) for name in Inputs._fields)
        belief = self._run(Draws.keys(observation.time_s), log_prior[None], *columns)[0]
        counts = belief.astype(np.float64) * self._particles + PARTICLE_FLOOR
        return np.log(counts / counts.sum())

    def _row(self, key: Tensor, log_prior: Tensor, *columns: Tensor) -> Tensor:
        cvae, inputs, states = self._cvae, Inputs(*columns), self._cvae.shape.states
        draws = self.draws.at(key, (STEPS + 1) * self._particles)[0].unflatten(0, (STEPS + 1, -1))
        position = start_particles(cvae, inputs, draws[0])
        misfit_gradient = cvae.misfit_gradient(inputs)
        weight = SHARPNESS * cvae.temper
        # The gradient of both prior terms with respect to (c, e) is offset + pull * (c, e).
        none = torch.zeros_like(position[:1, states:])
        offset = torch.cat([-SHARPNESS * log_prior, none], dim=1)
        pull = torch.cat([torch.zeros_like(log_prior), none + weight * MU_LATENT], dim=1)

        def gradient(position: Tensor) -> Tensor:
            weights = logits.softmax(dim=1)
            latent = torch.cat([weights, embedding], dim=1)
            slope = torch.addcmul(offset, pull, latent).addcmul_(misfit_gradient(latent), weight)
            by_weights = slope[:, :states].mul_(weights)  # on through the softmax
            by_weights.addcmul_(weights, by_weights.sum(dim=1, keepdim=True), value=-1)
            return slope

        logits, embedding = position[:, :states], position[:, states:]
        adamw_sgld(gradient, position, draws[1:], STEP_SIZE)
        return logits.softmax(dim=1).mean(dim=0, keepdim=True)  # line 13


def start_particles(cvae: Cvae, inputs: Inputs, draws: Tensor) -> Tensor:
    """Line 2: (N, K + Z) zero logits, and embeddings from the encoder under each state in turn."""
    states = cvae.shape.states
    turn = torch.arange(len(draws), device=draws.device) % states
    mean, log_deviation = (moment[0][turn] for moment in cvae.encode(inputs))
    embedding = mean + log_deviation.exp() * draws[:, states:]
    return torch.cat([torch.zeros_like(draws[:, :states]), embedding], dim=1)

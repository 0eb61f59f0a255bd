"""The measurement update of `gbf-langevin`: Algorithm 1 of the GBF paper.

Each particle is a pair of softmax logits and an embedding e, moved on the energy of equation 13:

    L = sharpness (temper (misfit(c, e) + mu_latent |e|^2 / 2) + softCE(c, prior))

with c = softmax(logits). `temper` stands where the paper has 1 / (2 sigma^2), and `misfit` is
this decoder's own negative log likelihood, where the paper's is a squared error.

Fifty steps leave the state weights far from one-hot, and so the belief too uncertain, unless the
energy is sharpened. As the noise grows, `temper` rises to one and the sharpness falls to one.
Otherwise, with no evidence, the prior would be sharpened at every step until it became certain.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from beliefscope.core.inference.device import BatchRunner
from beliefscope.core.inference.models.cvae import Cvae, Inputs, columns_of
from beliefscope.core.inference.tables import Observations

from .draws import Draws

STEPS = 50
MOMENTUM = 0.5
MEMORY = 0.999
DAMPING = 0.1
WEIGHT_DECAY = 0.01
PARTICLE_FLOOR = 0.01  # particles added to each state, so that no log belief is infinite
CHAINS_AT_ONCE = 64


def adamw_sgld(
    gradient: Callable[[Tensor], Tensor],
    position: Tensor,
    kicks: Tensor,
    step_size: float,
    weight_decay: float = WEIGHT_DECAY,
) -> Tensor:
    """Equation 14 with AdamW's step, one step for each slice of the normal draws `kicks`.

        position <- (1 - h decay) position - h P mean(gradient) + sqrt(2 h P) kick

    P is Adam's preconditioner. The paper prints the noise as sqrt(h), which samples exp(-2 L);
    sqrt(2 h P) balances the drift and samples exp(-L). P is pooled over the particles, since one
    that follows each particle's own path biases its spread. `position` is changed in place.
    """
    mean = torch.zeros_like(position)
    square = torch.zeros_like(position[0])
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
    """Gradients are in closed form, and on a GPU all the steps are one graph.

    Observations that do not depend on each other go through together. Shapes: N particles.
    """

    def __init__(self, cvae: Cvae, particles: int, seed: int) -> None:
        self._cvae = cvae
        self._particles = particles
        self.draws = Draws(cvae.shape.states + cvae.shape.embedding, seed, cvae.bias.device)
        self._run = BatchRunner(self._rows, cvae.bias.device, CHAINS_AT_ONCE)

    def __call__(self, observations: Observations, log_prior: np.ndarray) -> np.ndarray:
        """(T, K) each observation's log belief. `log_prior` includes the context's term."""
        belief = self._run(Draws.keys(observations.time_s), log_prior, *columns_of(observations))
        counts = belief.astype(np.float64) * self._particles + PARTICLE_FLOOR
        return np.log(counts / counts.sum(axis=1, keepdims=True))

    @torch.inference_mode()
    def paths(self, observation: Observations, log_prior: np.ndarray) -> np.ndarray:
        """(STEPS + 1, N, K + Z) one observation's state weights and embeddings, step by step."""
        columns = (Draws.keys(observation.time_s), log_prior, *columns_of(observation))
        latents: list[Tensor] = []
        self._rows(*(torch.tensor(c).to(self._cvae.bias) for c in columns), watch=latents.append)
        return torch.stack(latents)[:, :, 0].cpu().numpy()

    def _rows(
        self,
        keys: Tensor,
        log_prior: Tensor,
        *columns: Tensor,
        watch: Callable[[Tensor], None] = lambda latent: None,
    ) -> Tensor:
        cvae = self._cvae
        inputs = Inputs(*columns)
        states = self._cvae.shape.states
        draws = self.draws.at(keys, (STEPS + 1) * self._particles)
        draws = draws.transpose(0, 1).unflatten(0, (STEPS + 1, -1))  # (STEPS + 1, N, T, K + Z)
        position = start_particles(cvae, inputs, draws[0])
        logits = position[..., :states]
        embedding = position[..., states:]
        misfit_gradient = cvae.misfit_gradient(inputs)
        sharpest, step_size, mu_latent = cvae.tuning
        temper = cvae.temper(inputs)
        sharpness = sharpest + (1 - sharpest) * temper.clamp(max=1)
        weight = sharpness * temper
        # The gradient of both prior terms with respect to (c, e) is offset + pull * (c, e).
        zeros = torch.zeros_like(embedding[0])
        offset = torch.cat([-sharpness * log_prior, zeros], dim=1)
        pull = torch.cat([torch.zeros_like(log_prior), zeros + weight * mu_latent], dim=1)

        def current() -> Tensor:
            latent = torch.cat([logits.softmax(dim=-1), embedding], dim=-1)
            watch(latent)
            return latent

        def gradient(position: Tensor) -> Tensor:
            latent = current()
            weights = latent[..., :states]
            slope = torch.addcmul(offset, pull, latent).addcmul_(misfit_gradient(latent), weight)
            by_weights = slope[..., :states].mul_(weights)  # on through the softmax
            by_weights.addcmul_(weights, by_weights.sum(dim=-1, keepdim=True), value=-1)
            return slope

        adamw_sgld(gradient, position, draws[1:], step_size)
        return current()[..., :states].mean(dim=0)  # line 13


def start_particles(cvae: Cvae, inputs: Inputs, draws: Tensor) -> Tensor:
    """Line 2: (N, T, K + Z) zero logits, and the encoder's embeddings under each state in turn."""
    states = cvae.shape.states
    turn = torch.arange(len(draws), device=draws.device) % states
    mean, log_deviation = (moment.transpose(0, 1)[turn] for moment in cvae.encode(inputs))
    embedding = mean + log_deviation.exp() * draws[..., states:]
    return torch.cat([torch.zeros_like(draws[..., :states]), embedding], dim=-1)

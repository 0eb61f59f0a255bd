"""Algorithm 1 of the GBF paper, written plainly: eager autograd, one observation at a time.

It is the independent answer for `gbf-langevin`, and the baseline of the benchmarks.
"""

import math

import numpy as np
import torch

from beliefscope.core.inference.methods import langevin
from beliefscope.core.inference.methods.draws import Draws
from beliefscope.core.inference.models.cvae import Inputs
from beliefscope.core.inference.records import sum_terms


class PlainAlgorithm1:
    def __init__(self, cvae, chain, particles=32, seed=0):
        self.cvae, self.particles, self.device = cvae, particles, cvae.bias.device
        self.transition, self.initial = np.exp(chain.log_transition), np.exp(chain.log_initial)
        self.draws = Draws(cvae.shape.states + cvae.shape.embedding, seed, self.device)

    def run(self, observations):
        beliefs = []
        for row in range(len(observations)):
            prior = self.transition.T @ beliefs[-1] if row else self.initial  # line 1
            beliefs.append(self.update(observations[row : row + 1], prior))
        return np.array(beliefs)

    def update(self, observation, prior, steps=langevin.STEPS):
        cvae, states = self.cvae, self.cvae.shape.states
        inputs = Inputs(*(column.to(self.device) for column in Inputs.of(observation)))
        key = torch.from_numpy(Draws.keys(observation.time_s)).to(self.device)
        draws = self.draws.at(key, (steps + 1) * self.particles).view(steps + 1, self.particles, -1)
        log_prior = torch.tensor(np.log(prior), dtype=torch.float32, device=self.device)
        log_prior = log_prior + torch.from_numpy(sum_terms(observation.evidence)).to(log_prior)
        log_prior = (log_prior + cvae.log_context(inputs)).log_softmax(dim=1)

        sharpness = 1 + (cvae.tuning.sharpest - 1) * (1 - cvae.temper(inputs))
        position = langevin.start_particles(cvae, inputs, draws[0][:, None])[:, 0]  # line 2
        mean, square = torch.zeros_like(position), torch.zeros_like(position)
        for step in range(1, steps + 1):
            position.requires_grad_()
            weights, embedding = position[:, :states].softmax(dim=1), position[:, states:]
            reconstruction = cvae.misfit(inputs, torch.cat([weights, embedding], dim=1))  # 6, 7
            latent = cvae.tuning.mu_latent * embedding.square().sum(dim=1) / 2
            soft_cross_entropy = -(weights * log_prior).sum(dim=1)
            loss = cvae.temper(inputs) * (reconstruction + latent) + soft_cross_entropy  # line 9
            (slope,) = torch.autograd.grad((sharpness * loss).sum(), position)

            mean = langevin.MOMENTUM * mean + (1 - langevin.MOMENTUM) * slope  # line 10
            square = langevin.MEMORY * square + (1 - langevin.MEMORY) * (slope**2).mean(dim=0)
            root = (square / (1 - langevin.MEMORY**step)).sqrt() + langevin.DAMPING
            size = cvae.tuning.step_size
            position = (
                position.detach() * (1 - size * langevin.WEIGHT_DECAY)
                - size / (1 - langevin.MOMENTUM**step) * mean / root
                + math.sqrt(2 * size) * draws[step] / root.sqrt()
            )
        return position[:, :states].softmax(dim=1).mean(dim=0).double().cpu().numpy()  # line 13

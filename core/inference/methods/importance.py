"""The likelihoods of `gbf`: states are summed exactly, and only the embedding is sampled.

They do not depend on the prior, so any number of observations can go through at once.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from beliefscope.core.inference.device import BatchRunner
from beliefscope.core.inference.models.cvae import Cvae, Inputs, columns_of
from beliefscope.core.inference.tables import Observations

from .draws import Draws

# Draws in a batch. On the CPU the activations stay in cache; on the GPU they fill the chip.
DRAWS_AT_ONCE = {"cpu": 1024, "cuda": 32768}
HALF_PRECISION = {"cpu": False, "cuda": True}  # for the matrix products only


class Likelihoods(NamedTuple):
    shape: np.ndarray  # (T, K) log p(value | state, context), tempered, up to a constant per row
    context: np.ndarray  # (T, K) log p(context | state), likewise
    familiarity: np.ndarray  # (T,) log p(value) under the state that explains it best

    @property
    def total(self) -> np.ndarray:
        return self.shape + self.context


class ImportanceSampler:
    """With `bound`, the ELBO stands in for the likelihood."""

    def __init__(self, cvae: Cvae, particles: int, seed: int, bound: bool = False) -> None:
        device = cvae.bias.device
        self._cvae = cvae
        self._particles = particles
        self._evidence = cvae.elbo if bound else cvae.log_evidence
        self._draws = Draws(cvae.shape.embedding, seed, device)
        self._run = BatchRunner(self._rows, device, DRAWS_AT_ONCE[device.type] // particles)

    def __call__(self, observations: Observations) -> Likelihoods:
        keys = Draws.keys(observations.time_s)
        result = self._run(keys, *columns_of(observations)).astype(np.float64)
        states = self._cvae.shape.states
        return Likelihoods(result[:, :states], result[:, states:-1], result[:, -1])

    def _rows(self, keys: Tensor, *columns: Tensor) -> Tensor:
        inputs = Inputs(*columns)
        draws = self._draws.at(keys, self._particles)[:, None]  # shared, so errors largely cancel
        kind = keys.device.type
        # A cached cast would be freed under the CUDA graph that uses it.
        with torch.autocast(kind, torch.float16, HALF_PRECISION[kind], cache_enabled=False):
            evidence = self._evidence(inputs, draws)
        best = evidence.amax(dim=1, keepdim=True)
        shape = self._cvae.temper(inputs) * (evidence - best)
        return torch.cat([shape, self._cvae.log_context(inputs), best], dim=1)

"""The likelihoods of `gbf` under a Gaussian decoder, from a bank of decoded samples.

    p(state | value) = sum over k of p(k | value) p(state | the clean value, as k restores it)

The first factor is the bank's: a mixture with one Gaussian for each sample. The second is the
plain network's, which thus only ever sees something clean. Without noise, every k restores the
value itself and the network decides. In heavy noise, k restores a typical k and the bank decides.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from beliefscope.core.inference.device import BatchRunner
from beliefscope.core.inference.models.cvae import Inputs, columns_of
from beliefscope.core.inference.models.gaussian import GaussianCvae
from beliefscope.core.inference.tables import Observations

from .importance import Likelihoods

ROWS_AT_ONCE = {"cpu": 64, "cuda": 2048}
# The noise's variance is rounded to this grid, so that each sample's norm can be looked up.
LEAST_NOISE = 1e-5
NOISE_STEP = 1.1
NOISE_LEVELS = 256


class BankSampler:
    @torch.no_grad()
    def __init__(self, cvae: GaussianCvae, network: nn.Module) -> None:
        device = cvae.bias.device
        self._cvae = cvae
        self._network = network
        self._axes = cvae.axes.float()
        self._binary = bool(cvae.binary)
        self._hidden = cvae.bank()
        self._last = self._axes.T @ cvae.last.weight  # (D, 2 H)
        noise = LEAST_NOISE * NOISE_STEP ** torch.arange(NOISE_LEVELS, device=device)
        self._precisions = 1 / (cvae.residuals + noise[:, None])  # (levels, D)
        norms = [self._precisions @ (own @ self._last.T).square_().T for own in self._hidden]
        self._half_norms = torch.cat(norms, dim=1) / 2  # (levels, K bank)
        self._run = BatchRunner(self._rows, device, ROWS_AT_ONCE[device.type])

    def __call__(self, observations: Observations) -> Likelihoods:
        result = self._run(*columns_of(observations)).astype(np.float64)
        return Likelihoods(result[:, :-1], np.zeros_like(result[:, :-1]), result[:, -1])

    def _rows(self, *columns: Tensor) -> Tensor:
        cvae = self._cvae
        hidden = self._hidden
        value, noise = cvae.restored(Inputs(*columns))
        level = (noise[:, 0].nan_to_num() / LEAST_NOISE).log() / math.log(NOISE_STEP)
        level = level.round().clamp(0, NOISE_LEVELS - 1).long()
        precision = self._precisions[level]
        along = (value - cvae.last.bias) @ self._axes
        pull = (along * precision) @ self._last
        scores = torch.addmm(self._half_norms[level], pull, hidden.flatten(0, 1).T, beta=-1)
        scores = scores.unflatten(1, hidden.shape[:2]).transpose(0, 1)  # (K, T, bank)
        peak = scores.amax(dim=2, keepdim=True)
        weights = scores.sub_(peak).clamp_(min=-30).exp_()  # smaller ones would be denormal
        total = weights.sum(dim=2, keepdim=True)
        evidence = (peak + total.log()).squeeze(2).T  # (T, K)

        expected = (weights @ hidden / total) @ self._last.T  # (K, T, D)
        clean = expected.lerp(along, cvae.residuals * precision) @ self._axes.T + cvae.last.bias
        if cvae.shape.side:
            clean = (clean > 0.5).float() if self._binary else clean.clamp(0, 1)
        by_network = self._network(clean.flatten(0, 1)).log_softmax(dim=1)
        by_network = by_network.unflatten(0, (len(hidden), -1))
        mixed = (evidence.log_softmax(dim=1).T[:, :, None] + by_network).logsumexp(dim=0)
        familiarity = evidence.amax(dim=1) - (along.square() * precision).sum(dim=1) / 2
        return torch.cat([mixed, familiarity[:, None]], dim=1)

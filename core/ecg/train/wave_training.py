"""Training of the wave network."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from beliefscope.core.ecg.beats.detector import AFTER, BEFORE, HINTS, OUTPUTS, STRIDE, WaveNetwork
from beliefscope.core.inference.train.optimise import optimise, quick_products
from beliefscope.core.progress import Progress

from .excerpts import Excerpt

BATCH = 32
FRAMES = 256
LENGTH = BEFORE + STRIDE * (FRAMES - 1) + AFTER + 1
# Each kind of excerpt's share of the draws.
SHARES = {
    "holter": 0.6,
    "marked": 0.14,
    "rhythm": 0.07,
    "strip": 0.09,
    "alarm": 0.02,
    "beatless": 0.08,
}
WEIGHTS = 3, 1.5, 1, 1.5, 0.7, 0.4, *[0.12] * len(HINTS)  # of each output's loss


def train_waves(
    excerpts: Sequence[Excerpt], steps: int, seed: int, device: torch.device, progress: Progress
) -> WaveNetwork:
    counts = Counter(excerpt.kind for excerpt in excerpts)
    shares = np.cumsum([SHARES[excerpt.kind] / counts[excerpt.kind] for excerpt in excerpts])
    weights = torch.tensor(WEIGHTS, device=device)
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = WaveNetwork().to(device)

    def backward() -> torch.Tensor:
        signals = np.full((BATCH, 2, LENGTH), np.nan, np.float16)
        targets = np.full((BATCH, FRAMES, OUTPUTS), np.nan, np.float16)
        for row, index in enumerate(np.searchsorted(shares, shares[-1] * rng.random(BATCH))):
            _crop(rng, excerpts[index], signals[row], targets[row])
        signal, target = (torch.from_numpy(x).to(device).float() for x in (signals, targets))
        with quick_products(device):
            logits = network.last(network(signal)).float()
        known = weights * (target == target)
        loss = binary_cross_entropy_with_logits(logits, target.nan_to_num_(), known)
        loss.backward()
        return loss

    optimise(network, backward, steps, "Training the wave network", progress, 5e-3, replay=False)
    return network.requires_grad_(False)


def _crop(
    rng: np.random.Generator, excerpt: Excerpt, signal: np.ndarray, target: np.ndarray
) -> None:
    """Fill these from a random place. Beyond the excerpt's ends they stay NaN."""
    first = int(rng.integers(max(len(excerpt.targets) - FRAMES, 0) + 1))
    part = excerpt.targets[first : first + FRAMES]
    target[: len(part)] = part
    start = STRIDE * first - BEFORE
    samples = excerpt.signal[:, max(start, 0) : start + LENGTH]
    signal[:, max(-start, 0) :][:, : samples.shape[1]] = samples

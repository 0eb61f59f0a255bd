"""Training of the beat detector."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ..models.optimise import optimise
from ..progress import Progress
from .augment import SAMPLES, Excerpt
from .detector import AFTER, BEFORE, STRIDE, BeatNetwork, target
from .resampling import RATE_HZ

BATCH, FRAMES = 64, 256


def train_detector(
    excerpts: Sequence[Excerpt], steps: int, seed: int, device: torch.device, progress: Progress
) -> BeatNetwork:
    frames = SAMPLES // STRIDE
    signals = np.full((len(excerpts), BEFORE + SAMPLES + AFTER), np.nan, np.float32)
    targets, counted = np.zeros((2, len(excerpts), frames), np.float32)
    rng = np.random.default_rng(seed)
    for row, excerpt in enumerate(excerpts):
        signal = excerpt.signal[:SAMPLES].copy()
        for start in rng.integers(SAMPLES, size=rng.integers(0, 6)):  # gaps teach it to resume
            signal[start : start + rng.integers(20, 500)] = np.nan
        signals[row, BEFORE : BEFORE + len(signal)] = signal
        present = np.isfinite(signals[row, BEFORE : BEFORE + SAMPLES : STRIDE])
        targets[row] = target(excerpt.labels.time_s, frames) * present
        counted[row] = excerpt.labels.scored(np.arange(frames) * STRIDE / RATE_HZ)

    def crops(array: np.ndarray, length: int, step: int) -> torch.Tensor:
        return torch.from_numpy(array).to(device).unfold(1, length, step)

    inputs = crops(signals, BEFORE + STRIDE * (FRAMES - 1) + AFTER + 1, STRIDE)
    outputs, weights = crops(targets, FRAMES, 1), crops(counted, FRAMES, 1)
    torch.manual_seed(seed)
    network = BeatNetwork().to(device)

    def backward() -> torch.Tensor:
        row = torch.randint(len(excerpts), (BATCH,), device=device)
        at = torch.randint(outputs.shape[1], (BATCH,), device=device)
        logits = network(inputs[row, at])
        loss = binary_cross_entropy_with_logits(logits, outputs[row, at], weights[row, at])
        loss.backward()
        return loss

    optimise(network, backward, steps, "Training the beat detector", progress, rate=4e-3)
    return network

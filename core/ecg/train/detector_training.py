"""Training of the beat detector."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from beliefscope.core.ecg.beats.detector import AFTER, BEFORE, STRIDE, BeatNetwork, target
from beliefscope.core.ecg.resampling import RATE_HZ
from beliefscope.core.inference.train.optimise import optimise
from beliefscope.core.progress import Progress
from beliefscope.core.spans import within

from .augment import SAMPLES, Excerpt

BATCH, FRAMES = 64, 256
CONDITION_WEIGHT = 0.1  # of each condition's loss, beside the beats'


def train_detector(
    excerpts: Sequence[Excerpt], steps: int, seed: int, device: torch.device, progress: Progress
) -> BeatNetwork:
    frames = SAMPLES // STRIDE
    time_s = np.arange(frames) * STRIDE / RATE_HZ
    signals = np.full((len(excerpts), 2, BEFORE + SAMPLES + AFTER), np.nan, np.float32)
    targets = np.zeros((len(excerpts), 3, frames), np.float32)
    rng = np.random.default_rng(seed)
    for row, excerpt in enumerate(excerpts):
        signal = signals[row, :, BEFORE : BEFORE + SAMPLES]
        signal[:, : excerpt.signal.shape[1]] = excerpt.signal[:, :SAMPLES]
        for start in rng.integers(SAMPLES, size=rng.integers(0, 6)):  # gaps teach it to resume
            signal[:, start : start + rng.integers(20, 500)] = np.nan
        targets[row, 0] = target(excerpt.labels.time_s, frames)
        targets[row, 1] = ~excerpt.labels.scored(time_s)
        targets[row, 2] = 0 if excerpt.foreign is None else within(excerpt.foreign, time_s)
        targets[row] *= np.isfinite(signal[:, ::STRIDE]).any(axis=0)

    length = BEFORE + STRIDE * (FRAMES - 1) + AFTER + 1
    inputs = torch.from_numpy(signals).to(device).unfold(2, length, STRIDE)
    outputs = torch.from_numpy(targets).to(device).unfold(2, FRAMES, 1)
    weights = torch.tensor([3, 3 * CONDITION_WEIGHT, 3 * CONDITION_WEIGHT], device=device)
    torch.manual_seed(seed)
    network = BeatNetwork().to(device)

    def backward() -> torch.Tensor:
        row = torch.randint(len(excerpts), (BATCH,), device=device)
        at = torch.randint(outputs.shape[2], (BATCH,), device=device)
        logits = network(inputs[row, :, at])
        loss = binary_cross_entropy_with_logits(logits, outputs[row, :, at].mT, weights)
        loss.backward()
        return loss

    optimise(network, backward, steps, "Training the beat detector", progress, rate=4e-3)
    return network

"""Training of the rhythm reader."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad

from beliefscope.core.ecg.beats.reader import FALSE, FIBRILLATING, MEMORY, RhythmReader
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.train.optimise import optimise
from beliefscope.core.inference.train.trainer import (
    Examples,
    log_drawn_shares,
    row_chances,
    row_priors,
)
from beliefscope.core.progress import Progress

BATCH, BEATS = 16, 160  # stretches in a step, and beats in each
RHYTHM_WEIGHT, FALSE_WEIGHT = 0.3, 1.0  # of those losses, beside the states'


class Sequences(NamedTuple):
    """Excerpts end to end."""

    examples: Examples
    seen: torch.Tensor  # (2, T, SEEN) in half precision
    fibrillating: np.ndarray  # (T,) 1 in AF, 0 outside it, and NaN where it is not known
    trusted: np.ndarray  # (T,) whether the label is fit to learn from


def train_reader(
    sequences: Sequences,
    allowed: np.ndarray,
    chain: Chain,
    steps: int,
    seed: int,
    task: str,
    progress: Progress,
) -> RhythmReader:
    """Train on the rows where `allowed` is true, on the device that `seen` is on."""
    examples, seen, fibrillating, trusted = sequences
    state, device = examples.state, seen.device
    chances = row_chances(examples, allowed & trusted & (state >= 0), chain)
    before = row_priors(examples, log_drawn_shares(examples, chances, chain), chain)
    # Hindsight is joined with the chain's word from both sides, so it is trained beside both.
    following = np.roll(state, -1)
    leads_on = (following >= 0) & ~np.roll(examples.observations.restart, -1)
    after = before + leads_on[:, None] * chain.log_transition.T[following].astype(np.float32)
    weights = (chances * np.count_nonzero(chances)).astype(np.float32)
    rows, state_, weights_, fibrillating_, *priors = (
        torch.from_numpy(array).to(device)
        for array in (np.flatnonzero(allowed), state, weights, fibrillating, before, after)
    )
    torch.manual_seed(seed)
    reader, along = RhythmReader().to(device), torch.arange(BEATS, device=device)

    def backward() -> torch.Tensor:
        row = rows[(torch.randint(len(rows), (BATCH, 1), device=device) + along) % len(rows)]
        pooled = reader.pool(seen[:, row].transpose(0, 1).float())
        features = reader.features(pad(pooled, (0, 0, MEMORY, 0)))
        label, rhythm = state_[row], fibrillating_[row]
        loss = torch.zeros((), device=device)
        for out, prior in zip(
            (reader.verdict(features), reader.hindsight(features)), priors, strict=True
        ):
            logits = (out[..., :FIBRILLATING] + prior[row]).flatten(0, 1)
            wrong = cross_entropy(logits, label.flatten().clamp(min=0), reduction="none")
            loss = loss + (wrong * weights_[row].flatten()).mean()
            loss = loss + RHYTHM_WEIGHT * binary_cross_entropy_with_logits(
                out[..., FIBRILLATING], rhythm.nan_to_num(), rhythm.isfinite().float()
            )
            loss = loss + FALSE_WEIGHT * binary_cross_entropy_with_logits(
                out[..., FALSE], (label < 0).float()
            )
        loss.backward()
        return loss

    optimise(reader, backward, steps, task, progress)
    return reader.requires_grad_(False)

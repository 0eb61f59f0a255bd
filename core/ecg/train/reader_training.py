"""Training of the reader."""

import copy

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from beliefscope.core.ecg.beats.reader import FALSE, FIBRILLATING, MEMORY, WIDTH, BeatReader
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.train.optimise import optimise, quick_products
from beliefscope.core.inference.train.trainer import (
    RATE,
    TUNING_RATE,
    log_drawn_shares,
    row_chances,
    row_priors,
)
from beliefscope.core.progress import Progress

from .cases import UNKNOWN
from .sequences import Packed, Sequences

BATCH = 20  # stretches in a step
BEATS = 128  # in each, at most
RHYTHM_WEIGHT = 0.3  # of that loss, beside the states'
FALSE_WEIGHT = 1.0


def train_reader(
    sequences: Sequences,
    groups: np.ndarray,
    usable: np.ndarray,
    chain: Chain,
    base: BeatReader | None,
    steps: int,
    seed: int,
    device: torch.device,
    task: str,
    progress: Progress,
) -> BeatReader:
    """On the `usable` excerpts, each of which has one of the `groups`; afresh or from `base`."""
    state = sequences.state.astype(np.int64)
    counts = sequences.beat_counts
    starts = counts.cumsum() - counts
    excerpt = np.repeat(np.arange(len(counts)), counts)
    chances = row_chances(state, groups[excerpt], usable[excerpt] & (state >= 0), chain)
    before = row_priors(state, sequences.restart, log_drawn_shares(state, chances, chain), chain)
    # Hindsight is joined with the chain's word from both sides, so it is trained beside both.
    following = np.roll(state, -1)
    leads_on = (following >= 0) & ~np.roll(sequences.restart, -1)
    after = before + leads_on[:, None] * chain.log_transition.T[following].astype(np.float32)
    # Excerpts with rare beats are drawn more often, and their beats count that much less.
    appeal = np.bincount(excerpt, chances, len(counts)) + 0.3 * usable * counts / counts.sum()
    appeal /= appeal.sum()
    drawn = BATCH * appeal * BEATS / np.maximum(counts, BEATS)
    weights = (chances / np.maximum(drawn[excerpt], 1e-12)).astype(np.float32)
    cumulative = appeal.cumsum()

    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    reader = (copy.deepcopy(base) if base else BeatReader()).to(device).requires_grad_()

    def backward() -> torch.Tensor:
        picks = np.searchsorted(cumulative, cumulative[-1] * rng.random(BATCH))
        spare = np.maximum(counts[picks] - BEATS, 0)
        offsets = (spare * rng.uniform(-0.3, 1.3, BATCH).clip(0, 1)).astype(int)
        rows, places, length = Packed.of(starts[picks] + offsets, counts[picks] - spare, MEMORY)
        columns = places, state[rows], weights[rows], sequences.fibrillating[rows]
        place, label, weight, rhythm = (torch.from_numpy(each).to(device) for each in columns)
        with quick_products(device):
            pooled = reader.pool(*sequences.beats_on(device, rows))[: len(rows)]
            line = pooled.new_zeros(length, WIDTH).index_copy(0, place, pooled)
            features = reader.features(line)[place - MEMORY]
            line = features.new_zeros(length, features.shape[1]).index_copy(0, place, features)
            outputs = reader.verdict(line)[place].float(), reader.hindsight(line)[place].float()
        loss = torch.zeros((), device=device)
        for out, priors in zip(outputs, (before, after), strict=True):
            logits = out[:, :FIBRILLATING] + torch.from_numpy(priors[rows]).to(device)
            loss = loss + cross_entropy(logits, label.clamp(min=0), reduction="none") @ weight
            loss = loss + RHYTHM_WEIGHT * binary_cross_entropy_with_logits(
                out[:, FIBRILLATING], rhythm.nan_to_num(), rhythm.isfinite().float()
            )
            loss = loss + FALSE_WEIGHT * binary_cross_entropy_with_logits(
                out[:, FALSE], (label < 0).float(), (label != UNKNOWN).float()
            )
        loss.backward()
        return loss

    optimise(reader, backward, steps, task, progress, TUNING_RATE if base else RATE, replay=False)
    return reader.requires_grad_(False)

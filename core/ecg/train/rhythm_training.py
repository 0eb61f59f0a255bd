"""Training of the rhythm's network.

A label may be a set of rhythms, and the loss is that of the set's probability.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from beliefscope.core.ecg.classes import RHYTHMS
from beliefscope.core.ecg.rhythm.chain import LATER
from beliefscope.core.ecg.rhythm.network import MEMORY, WIDTH, RhythmNetwork
from beliefscope.core.inference.train.optimise import optimise, quick_products
from beliefscope.core.progress import Progress

from .sequences import Packed, Sequences, padded

BATCH = 36  # stretches in a step
SECONDS = 50  # in each, at most
LAG = 2  # seconds for which a rhythm that has ended is still a fair causal answer
MUST_SECONDS = 14  # an alarm's rhythm is somewhere in these last ones
MUST_WEIGHT = 12.0  # in seconds
# Each kind of excerpt's share of the draws.
SHARES = {
    "holter": 0.42,
    "marked": 0.02,
    "rhythm": 0.12,
    "strip": 0.3,
    "alarm": 0.1,
    "beatless": 0.09,
}


def train_rhythm(
    sequences: Sequences,
    kinds: Sequence[str],
    musts: Sequence[Sequence[str]],
    usable: np.ndarray,
    steps: int,
    seed: int,
    device: torch.device,
    task: str,
    progress: Progress,
) -> RhythmNetwork:
    """On the `usable` excerpts."""
    counts = sequences.second_counts
    starts = counts.cumsum() - counts
    beat_excerpt = np.repeat(np.arange(len(counts)), sequences.beat_counts)
    beat_second = starts[beat_excerpt] + sequences.second
    sizes = Counter(kinds)
    cumulative = np.cumsum(usable * [SHARES[kind] / sizes[kind] for kind in kinds])
    must = np.array([np.isin(RHYTHMS, rhythms) for rhythms in musts])
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = RhythmNetwork().to(device)

    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(device)

    def backward() -> torch.Tensor:
        picks = np.searchsorted(cumulative, cumulative[-1] * rng.random(BATCH))
        lengths = np.minimum(counts[picks], SECONDS)
        offsets = (counts[picks] - lengths) * rng.uniform(-0.1, 1.1, BATCH).clip(0, 1)
        first = starts[picks] + offsets.astype(int)
        rows, places, length = Packed.of(first, lengths, MEMORY)
        first_beat, stop_beat = np.searchsorted(beat_second, [first, first + lengths])
        beats = Packed.of(first_beat, stop_beat - first_beat).rows
        ends = lengths.cumsum()
        shift = np.repeat(places[ends - lengths] - first, stop_beat - first_beat)
        with quick_products(device):
            seconds = network.each_second(tensor(sequences.seconds[padded(rows)]).float())[
                : len(rows)
            ]
            line = seconds.new_zeros(length, WIDTH).index_copy(0, tensor(places), seconds)
            encoded = network.beats(*sequences.beats_on(device, beats))[: len(beats)]
            line = line.index_add(0, tensor(beat_second[beats] + shift), encoded)
            logits = network.logits(line)[tensor(places - MEMORY)]
        log_chance = logits.float().log_softmax(dim=-1)

        allowed = sequences.allowed[rows]
        along = np.arange(len(rows)) - np.repeat(ends - lengths, lengths)
        lately = allowed.copy()
        for lag in range(1, LAG + 1):
            lately |= np.roll(allowed, lag, axis=0) & (along >= lag)[:, None]
        earlier = np.roll(allowed, LATER, axis=0) | (along < LATER)[:, None]
        sets = tensor(np.stack([lately, earlier], axis=1))
        loss = -log_chance.masked_fill(~sets, -1e4).logsumexp(dim=-1).sum()
        for pick, end in zip(picks, ends, strict=True):
            if must[pick].any():
                last = log_chance[end - MUST_SECONDS : end, :, tensor(must[pick])].logsumexp(dim=-1)
                loss = loss - MUST_WEIGHT * last.topk(2, dim=0).values.mean(dim=0).sum()
        loss = loss / len(rows)
        loss.backward()
        return loss

    optimise(network, backward, steps, task, progress, decay=0.05, replay=False)
    return network.requires_grad_(False)

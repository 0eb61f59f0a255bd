"""Training a CVAE on labelled observations of any domain.

The loss is the cross-entropy of the filter's posterior plus a small multiple of the negative ELBO.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ..filtering.recursion import Chain
from ..filtering.tables import Flag, Observations
from ..progress import Progress
from .cvae import Cvae, CvaeShape, Inputs
from .optimise import optimise

BATCH = 256
CHAIN_SHRINKAGE = 0.5  # see Chain.estimate
ELBO_WEIGHT = 0.8  # of the ELBO per value
SYNTHETIC = -1  # the group of examples that stand for no real recording
SYNTHETIC_SHARE = 0.5  # of each state's draws, beside the real ones
SMALLEST_GROUP = 100  # a group with fewer examples of a state is weighted as if it had this many


@dataclass(frozen=True)
class Examples:
    observations: Observations  # sequences end to end, each beginning with a restart
    state: np.ndarray  # (T,) labels, or -1
    group: np.ndarray  # (T,) the recording that each came from

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(
            Observations.join([part.observations for part in parts]),
            np.concatenate([part.state for part in parts]),
            np.concatenate([part.group for part in parts]),
        )


def train_cvae(
    examples: Examples,
    allowed: np.ndarray,
    chain: Chain,
    steps: int,
    seed: int,
    device: torch.device,
    task: str,
    progress: Progress,
) -> Cvae:
    """Train on the rows where `allowed` is true, and return the network on the CPU."""
    observations, states = examples.observations, len(chain.log_initial)
    usable = allowed & (examples.state >= 0) & (observations.flag == Flag.NONE)
    chances = row_chances(examples, usable, chain)
    columns = [column.to(device) for column in Inputs.of(observations)]
    labels, cumulative, log_priors = (
        torch.from_numpy(array).to(device)
        for array in (examples.state, chances.cumsum(), row_priors(examples, chances, chain))
    )
    torch.manual_seed(seed)
    cvae = Cvae(CvaeShape(states, *(columns[i].shape[1] for i in (0, -1)))).to(device)
    weight = ELBO_WEIGHT / cvae.shape.values
    encoder = list(cvae.encoder.parameters())
    others = [p for name, p in cvae.named_parameters() if not name.startswith("encoder.")]

    def backward() -> torch.Tensor:
        picks = torch.rand(BATCH, dtype=torch.float64, device=device) * cumulative[-1]
        rows = torch.searchsorted(cumulative, picks)
        inputs, label = Inputs(*(column[rows] for column in columns)), labels[rows]
        draws = torch.randn(BATCH, 1, 1, cvae.shape.embedding, device=device)
        elbo = cvae.log_weights(inputs, draws).squeeze(-1)
        logits = cvae.temper * elbo + cvae.log_context(inputs) + log_priors[rows]
        loss = cross_entropy(logits, label) - weight * elbo.gather(1, label[:, None]).mean()
        loss.backward(inputs=others, retain_graph=True)
        # The encoder does its best for every state. Trained on the loss above, it would learn to
        # propose badly for the wrong ones, and the "likelihood" would be a classifier in disguise.
        (-weight * elbo.mean()).backward(inputs=encoder)
        return loss

    optimise(cvae, backward, steps, task, progress)
    return cvae.cpu().requires_grad_(False)


def row_chances(examples: Examples, usable: np.ndarray, chain: Chain) -> np.ndarray:
    """Each row's chance of being drawn: rare states, and small groups, are half way evened out."""
    chances, synthetic = np.zeros(len(usable)), examples.group == SYNTHETIC
    for state, log_share in enumerate(chain.log_initial):
        for rows, share in ((~synthetic, 1.0), (synthetic, SYNTHETIC_SHARE)):
            rows = rows & usable & (examples.state == state)
            _, group, sizes = np.unique(
                examples.group[rows], return_inverse=True, return_counts=True
            )
            weights = np.maximum(sizes[group], SMALLEST_GROUP) ** -0.5
            chances[rows] = share * np.exp(log_share / 2) * weights / weights.sum()
    return chances / chances.sum()


def row_priors(examples: Examples, chances: np.ndarray, chain: Chain) -> np.ndarray:
    """(T, K) the prior that each row would get from the label before it, as rows are drawn.

    With this added to its output, the network learns only what the chain does not already say.
    """
    drawn = np.bincount(examples.state.clip(0), chances, len(chain.log_initial))
    log_priors = np.tile(np.log(drawn + 1e-6), (len(chances), 1))
    previous = np.roll(examples.state, 1)
    follows = (previous >= 0) & ~examples.observations.restart
    log_priors[follows] += chain.log_transition[previous[follows]] - chain.log_initial
    return log_priors.astype(np.float32)

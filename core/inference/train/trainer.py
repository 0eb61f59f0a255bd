"""Training a CVAE, and the baselines beside it, on labelled observations of any domain.

The CVAE's loss is the cross-entropy of the filter's posterior plus a multiple of the negative ELBO.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from beliefscope.core.inference.models.baselines import Baselines
from beliefscope.core.inference.models.cvae import Cvae, CvaeShape, Inputs
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.models.student import StudentCvae
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.tables import Flag, Observations
from beliefscope.core.progress import Progress

from .optimise import optimise

BATCH = 256
RATE = 3e-3
TUNING_RATE = 3e-4
ELBO_WEIGHT = 0.8  # of the ELBO per value
SYNTHETIC = -1  # the group of examples that stand for no real recording
SYNTHETIC_SHARE = 0.5  # of each state's draws, beside the real ones
SMALLEST_GROUP = 100  # a group with fewer examples of a state is weighted as if it had this many
LINEAR_ROWS = 20_000
LINEAR_RIDGE = 0.02  # a share of the mean variance
Network = TypeVar("Network", bound=Cvae)
Vary = Callable[[Tensor, Tensor], Tensor]  # alters these rows' features for training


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


@dataclass(frozen=True)
class Recipe:
    """How to make a domain's model without one fold of its recordings, or with them all."""

    domain: str
    states: tuple[str, ...]
    settings: dict[str, Any]  # of the front end
    examples: Examples
    labels: Sequence[np.ndarray]  # each recording's, in order
    fold_of: Sequence[int]  # each recording
    steps: int
    rows_without: Callable[[int | None], np.ndarray]  # which examples owe nothing to that fold
    front_end_without: Callable[[int | None, Chain, str], dict[str, Tensor]]  # its weights
    base: Model | None = None  # whose networks are tuned, in place of new ones
    chain: Chain | None = None  # in place of one that is estimated from the labels


class Trainer:
    """Trains on the rows where `allowed` is true. The networks come back on the CPU."""

    def __init__(
        self,
        examples: Examples,
        allowed: np.ndarray,
        chain: Chain,
        seed: int,
        device: torch.device,
        task: str,
        progress: Progress,
    ) -> None:
        observations = examples.observations
        self._states = len(chain.log_initial)
        usable = allowed & (examples.state >= 0) & (observations.flag == Flag.NONE)
        chances = row_chances(examples.state, examples.group, usable, chain)
        self._columns = Inputs(*(column.to(device) for column in Inputs.of(observations)))
        log_drawn = log_drawn_shares(examples.state, chances, chain)
        self._labels = torch.from_numpy(examples.state).to(device)
        self._cumulative = torch.from_numpy(chances.cumsum()).to(device)
        log_priors = row_priors(examples.state, observations.restart, log_drawn, chain)
        self._log_priors = torch.from_numpy(log_priors).to(device)
        self._log_drawn = torch.from_numpy(log_drawn).float().to(device)
        self._device = device
        self._rate = RATE
        self._task = task
        self._progress = progress
        torch.manual_seed(seed)

    def both(self, steps: int) -> tuple[Cvae, Baselines]:
        """A Student-t CVAE and the baselines, from the same examples in as many steps."""
        shape = CvaeShape(
            self._states, self._columns.value.shape[1], self._columns.context.shape[1]
        )
        cvae = self.cvae(StudentCvae(shape), steps, ELBO_WEIGHT / shape.values)
        return cvae, self.baselines(cvae, steps)

    def tuned(self, base: Model, steps: int) -> tuple[Cvae, Baselines]:
        """Copies of that model's, trained a little further."""
        self._rate = TUNING_RATE
        cvae = copy.deepcopy(base.cvae).requires_grad_()
        cvae = self.cvae(cvae, steps, ELBO_WEIGHT / cvae.shape.values)
        baselines = copy.deepcopy(base.baselines)
        self.network(baselines.network, cvae, steps)
        return cvae, baselines

    def cvae(self, cvae: Network, steps: int, elbo_weight: float, batch: int = BATCH) -> Network:
        encoder = list(cvae.to(self._device).encoder.parameters())
        others = [p for name, p in cvae.named_parameters() if not name.startswith("encoder.")]

        def backward() -> Tensor:
            rows, inputs, label = self._draw(batch)
            draws = torch.randn(batch, 1, 1, cvae.shape.embedding, device=self._device)
            elbo = cvae.elbo(inputs, draws)
            logits = cvae.temper(inputs) * elbo + cvae.log_context(inputs) + self._log_priors[rows]
            own = elbo.gather(1, label[:, None]).mean()
            loss = cross_entropy(logits, label) - elbo_weight * own
            loss.backward(inputs=others, retain_graph=True)
            # The encoder maximises every state's ELBO. Trained on the loss above, it would learn
            # to propose badly for the wrong ones, and the "likelihood" would be a classifier.
            (-elbo_weight * elbo.mean()).backward(inputs=encoder)
            return loss

        optimise(cvae, backward, steps, self._task, self._progress, self._rate)
        return cvae.cpu().requires_grad_(False)

    def baselines(
        self,
        cvae: Cvae,
        steps: int,
        batch: int = BATCH,
        vary: Vary | None = None,
    ) -> Baselines:
        baselines = Baselines(cvae)
        self.network(baselines.network, cvae, steps, batch, vary)
        self.linear(baselines, cvae)
        return baselines.eval().requires_grad_(False)

    def linear(self, baselines: Baselines, cvae: Cvae) -> None:
        """The Kalman filter's observation model: each state's mean, and one covariance."""
        _, inputs, label = self._draw(LINEAR_ROWS)
        features = cvae.digest(Inputs(*(c.cpu() for c in inputs))).double()
        label = label.cpu()
        members = one_hot(label, self._states).double()
        means = members.T @ features / members.sum(dim=0).clamp(min=1)[:, None]
        residuals = features - means[label]
        covariance = residuals.T @ residuals / len(residuals)
        covariance.diagonal().add_(LINEAR_RIDGE * covariance.diagonal().mean() + 1e-9)
        # The state's weights sum to one, so an offset common to all the means can be left out.
        projection = torch.linalg.solve(covariance, (means - features.mean(dim=0)).T)
        baselines.projection.copy_(projection)
        baselines.information.copy_((means @ projection).T)

    def network(
        self,
        network: nn.Module,
        cvae: Cvae,
        steps: int,
        batch: int = BATCH,
        vary: Vary | None = None,
    ) -> None:
        """A plain one, on the CVAE's features."""

        def backward() -> Tensor:
            rows, inputs, label = self._draw(batch)
            features = cvae.features(inputs)
            logits = network(vary(features, rows) if vary else features) + self._log_drawn
            loss = cross_entropy(logits, label)
            loss.backward()
            return loss

        def progress(task: str, done: float, loss: float | None = None) -> None:
            self._progress(task, done)  # the loss that a user watches is the CVAE's

        network.to(self._device).requires_grad_()
        optimise(network, backward, steps, f"{self._task}: baselines", progress, self._rate)
        network.cpu().requires_grad_(False)

    def _draw(self, count: int) -> tuple[Tensor, Inputs, Tensor]:
        picks = torch.rand(count, dtype=torch.float64, device=self._device) * self._cumulative[-1]
        rows = torch.searchsorted(self._cumulative, picks)
        return rows, Inputs(*(column[rows] for column in self._columns)), self._labels[rows]


def row_chances(
    states: np.ndarray, groups: np.ndarray, usable: np.ndarray, chain: Chain
) -> np.ndarray:
    """Each row's chance of being drawn: rare states, and small groups, are half way evened out."""
    chances = np.zeros(len(usable))
    synthetic = groups == SYNTHETIC
    for state, log_share in enumerate(chain.log_initial):
        for rows, share in ((~synthetic, 1.0), (synthetic, SYNTHETIC_SHARE)):
            rows = rows & usable & (states == state)
            _, group, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
            weights = np.maximum(sizes[group], SMALLEST_GROUP) ** -0.5
            chances[rows] = share * np.exp(log_share / 2) * weights / weights.sum()
    return chances / chances.sum()


def log_drawn_shares(states: np.ndarray, chances: np.ndarray, chain: Chain) -> np.ndarray:
    """(K,) each state's share of the rows that are drawn."""
    return np.log(np.bincount(states.clip(0), chances, len(chain.log_initial)) + 1e-6)


def row_priors(
    states: np.ndarray, restart: np.ndarray, log_drawn: np.ndarray, chain: Chain
) -> np.ndarray:
    """(T, K) the prior that each row would get from the label before it, as rows are drawn.

    With this added to its output, the network learns only what the chain does not already say.
    """
    log_priors = np.tile(log_drawn, (len(states), 1))
    previous = np.roll(states, 1)
    follows = (previous >= 0) & ~restart
    log_priors[follows] += chain.log_transition[previous[follows]] - chain.log_initial
    return log_priors.astype(np.float32)

"""The GBF paper's figures 4 and 5: two Gaussians, of which training sees only the middles.

The test draws are not censored, so most of the doubtful ones lie where nothing was trained.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit

from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.gpu import choose_device
from beliefscope.core.inference.metrics import row_head
from beliefscope.core.inference.models.cvae import CvaeShape, Inputs
from beliefscope.core.inference.models.gaussian import GaussianCvae
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.records import NO_CONTEXT, no_terms
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.settings import FilterSettings, for_comparison
from beliefscope.core.inference.tables import Observations
from beliefscope.core.inference.train.trainer import Examples, Trainer
from beliefscope.core.labels import Labels
from beliefscope.core.progress import Progress, silent

from .trials import Row, filtered, over_seeds, scores

# In standard deviations. The paper states neither.
MEANS = np.array([-1.5, 1.5])
KEPT_WITHIN = 1.0
TRAINING_DRAWS = 4000
TEST_DRAWS = 2000
STEPS = 600
GRID = np.linspace(-4, 4, 81)


class Curves(NamedTuple):
    """For the figures."""

    censored: list[np.ndarray]  # each class's training draws
    posteriors: dict[str, np.ndarray]  # P(class 0) along GRID, by method


@dataclass(frozen=True)
class Mixture:
    methods: Sequence[str]
    seeds: Sequence[int]
    settings: FilterSettings
    progress: Progress = silent

    def run(self) -> tuple[list[Row], Curves]:
        """`posterior_error` is the mean distance from equation 4's posterior, over the test draws.

        The curves are the last seed's.
        """
        rows = []
        posteriors = {"truth": true_posterior(GRID)}
        for seed in self.seeds:
            rng = np.random.default_rng(seed)
            settings = replace(self.settings, seed=seed)
            training, training_state = _draw(rng, TRAINING_DRAWS, KEPT_WITHIN)
            model = _train(training, training_state, settings, self.progress)
            value, state = _draw(rng, TEST_DRAWS, np.inf)
            # The filter's estimate of the noise: how much more the draws so far have varied than
            # the training draws did. It needs no labels.
            power = np.cumsum(value**2) / np.arange(1, len(value) + 1)
            spread = np.sqrt(np.maximum(power - np.mean(training**2), 0))
            test = _observations(value, spread)
            grid = _observations(GRID, spread[-1])
            for method in self.methods:
                running = Filter(model, for_comparison(settings, method))
                estimates = filtered(running, test)
                error = np.abs(estimates.belief[:, 0] - true_posterior(value)).mean()
                rows.append(
                    row_head("gaussian-mixture", method, {}, True)
                    | scores(estimates, Labels(test.time_s, state), 0.1)
                    | {"posterior_error": float(error)}
                )
                posteriors[method] = filtered(running, grid).belief[:, 0]
        curves = Curves([training[training_state == k] for k in (0, 1)], posteriors)
        return over_seeds(rows, ("records", "method", "noise", "estimates")), curves


def true_posterior(value: np.ndarray) -> np.ndarray:
    """Equation 4: P(class 0 | value)."""
    return expit(((value - MEANS[1]) ** 2 - (value - MEANS[0]) ** 2) / 2)


def _draw(rng: np.random.Generator, count: int, within: float) -> tuple[np.ndarray, np.ndarray]:
    state = rng.integers(2, size=count)
    deviation = rng.standard_normal(3 * count)
    return MEANS[state] + deviation[np.abs(deviation) < within][:count], state


def _observations(value: np.ndarray, spread: np.ndarray | float) -> Observations:
    """Independent draws, so each restarts the chain."""
    zeros = np.zeros((len(value), 1), np.float32)
    values, spreads = ((zeros.T + each).T.astype(np.float32) for each in (value, spread))
    flag = np.zeros(len(value), np.uint8)
    restart = np.ones(len(value), bool)
    time_s = np.arange(float(len(value)))
    return Observations(
        time_s=time_s,
        value=values,
        anchor=zeros,
        spread=spreads,
        context=np.zeros(len(value), NO_CONTEXT),
        noise=spreads[:, 0],
        flag=flag,
        restart=restart,
        details=no_terms(len(value)),
        evidence=no_terms(len(value)),
    )


def _train(
    value: np.ndarray, state: np.ndarray, settings: FilterSettings, progress: Progress
) -> Model:
    """Held-out draws would be censored too, and all come out right, so nothing is calibrated."""
    examples = Examples(_observations(value, 0), state, np.zeros_like(state))
    chain = Chain.estimate([state], 2)
    device = choose_device(settings.device)
    trainer = Trainer(examples, state >= 0, chain, settings.seed, device, "Training", progress)
    inputs = Inputs.of(examples.observations)
    cvae = GaussianCvae(CvaeShape(states=2, values=1, context=1, embedding=1, hidden=32, bank=512))
    cvae.survey(inputs.value)
    cvae = trainer.cvae(cvae, STEPS, elbo_weight=1)
    cvae.fill_bank(inputs, torch.from_numpy(state))
    baselines = trainer.baselines(cvae, STEPS)
    return Model("mixture", ("0", "1"), cvae, baselines, chain, -np.inf, {}, {}, {})

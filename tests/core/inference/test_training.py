"""Training and calibration on a made-up domain whose posterior has a closed form."""

import numpy as np
import pytest
import torch

from beliefscope.core import FilterSettings
from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.records import no_terms
from beliefscope.core.inference.recursion import Chain, forward, normalise
from beliefscope.core.inference.settings import METHODS
from beliefscope.core.inference.tables import Observations
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.inference.train.trainer import Examples, Recipe
from beliefscope.core.inference.train.validation import Recording, cross_validate
from beliefscope.core.progress import silent

TRANSITION, MEANS = np.array([[0.92, 0.08], [0.3, 0.7]]), np.array([[0, 0, 0], [0.15, -0.1, 0.05]])


def recording(rng, count=3000):
    state = np.zeros(count, int)
    for row in range(1, count):
        state[row] = rng.random() < TRANSITION[state[row - 1], 1]
    value = (MEANS[state] + 0.1 * rng.normal(size=(count, 3))).astype(np.float32)
    zeros, flag = np.zeros_like(value), np.zeros(count, np.uint8)
    time_s = np.arange(count, dtype=float)
    context, nothing = np.zeros(count, [("zeros", "f4", (3,))]), no_terms(count)
    columns = (value, zeros, zeros + 0.1, context, zeros[:, 0], flag, time_s == 0, nothing, nothing)
    return Recording(Observations(time_s, *columns), state)


@pytest.mark.parametrize("device", ["cpu"] + ["cuda"] * torch.cuda.is_available())
def test_each_trained_method_approaches_its_exact_posterior(device):
    rng = np.random.default_rng(0)
    *recordings, test = (recording(rng) for _ in range(5))
    examples = Examples.join(
        [Examples(r.observations, r.state, np.full(3000, i)) for i, r in enumerate(recordings)]
    )
    chain, left_out = Chain.estimate([r.state for r in recordings], 2), []

    plan = TrainingPlan(0.1, folds=2, device=device)

    def rows_without(fold):
        left_out.append(fold)
        return examples.group % 2 != fold

    labels = [each.state for each in recordings]
    recipe = Recipe(
        "toy",
        ("a", "b"),
        {},
        examples,
        labels,
        [0, 1, 0, 1],
        150,
        rows_without,
        lambda *_: {},
        chain=chain,
    )
    model, _, held_out = cross_validate(recipe, plan, silent, lambda _, i: recordings[i])

    log_likelihood = -0.5 * np.square((test.observations.value[:, None] - MEANS) / 0.1).sum(axis=-1)
    truth = Chain(np.log(TRANSITION), chain.log_initial)
    exact = np.exp(forward(truth, truth.log_initial, log_likelihood, test.observations.restart)[1])
    alone = np.exp(normalise(log_likelihood + chain.log_initial))
    best, best_alone = (np.square(p[:, 1] - test.state).mean() for p in (exact, alone))
    for method in METHODS.keys() - {"gbf-langevin"}:
        found = Filter(model, FilterSettings(method)).step(test.observations)
        brier = np.square(found.belief[:, 1] - test.state).mean()
        if METHODS[method].markov:
            assert brier < 1.1 * best, method
        elif method == "kalman":  # it has a memory, but only a linear one
            assert best < brier < best_alone
        else:
            assert 0.97 * best_alone < brier < 1.1 * best_alone, method
    assert left_out == [0, 1, None]
    assert len(held_out) == 4

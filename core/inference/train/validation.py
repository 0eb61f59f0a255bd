"""Cross-validation over whole recordings: it calibrates a model, and says how good it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize

from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.gpu import choose_device
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.records import sum_terms
from beliefscope.core.inference.recursion import Chain, backward, forward
from beliefscope.core.inference.settings import METHODS, FilterSettings
from beliefscope.core.inference.smoothing import smooth
from beliefscope.core.inference.tables import Estimates, Flag, Observations
from beliefscope.core.progress import Progress

from .plan import TrainingPlan
from .trainer import Examples, Recipe, Trainer

CHAIN_SHRINKAGE = 0.5  # see Chain.estimate
CALIBRATION_RIDGE = 5e-4  # holds the calibration near none when there is little to go on
FAMILIAR_QUANTILE = 2e-4  # the share of held-out observations that would be called unfamiliar
FAMILIAR_MARGIN = 0.25  # below that, in nats per value
CLEAN_ROWS_PER_STEP = 10
MOST_CLEAN_STEPS = 4000


@dataclass(frozen=True)
class Recording:
    observations: Observations
    state: np.ndarray  # (T,) labels, or -1
    with_hindsight: Callable[[Estimates], Estimates] = lambda causal: causal


@dataclass(frozen=True)
class Calibration:
    temperature: float
    bias: np.ndarray
    least_familiarity: float

    def apply(self, model: Model) -> Model:
        model.cvae.temperature.fill_(self.temperature)
        model.cvae.bias.copy_(torch.from_numpy(self.bias))
        return replace(model, least_familiarity=self.least_familiarity)


def cross_validate(
    recipe: Recipe,
    plan: TrainingPlan,
    progress: Progress,
    observe: Callable[[Model, int], Recording],
    calibrate: bool = True,
) -> tuple[Model, list[Model], list[Estimates]]:
    """`observe` passes the recording of an index through a model's front end.

    Returns the calibrated model of all recordings, that without each fold, and each recording's
    smoothed estimates by a model that never saw it. There are none for a single recording.
    """

    def train_without(fold: int | None, task: str) -> Model:
        kept = (
            labels for own, labels in zip(recipe.fold_of, recipe.labels, strict=True) if own != fold
        )
        chain = recipe.chain or Chain.estimate(kept, len(recipe.states), CHAIN_SHRINKAGE)
        weights = recipe.front_end_without(fold, chain, task)
        rows = recipe.rows_without(fold)
        trainer = Trainer(recipe.examples, rows, chain, plan.seed, device, task, progress)
        networks = trainer.tuned(base, recipe.steps) if base else trainer.both(recipe.steps)
        return Model(
            recipe.domain, recipe.states, *networks, chain, -np.inf, recipe.settings, weights, {}
        )

    device = choose_device(plan.device)
    base = recipe.base
    folds = max(recipe.fold_of) + 1 if len(recipe.labels) > 1 else 0
    by_fold = [train_without(fold, f"Training for fold {fold + 1}") for fold in range(folds)]
    final = train_without(None, "Training on everything")
    models = [by_fold[fold] for fold in recipe.fold_of] if folds else [final]
    recordings = [observe(model, index) for index, model in enumerate(models)]
    floor = least_familiarity(models, recordings)
    if base:  # which has seen far more of what is familiar
        floor = min(floor, base.least_familiarity)
    else:
        train_clean_network(final, recordings, plan, progress)
    if not folds:
        return replace(final, least_familiarity=floor), [], []
    neutral = 1.0, np.zeros(len(final.states))
    for model in by_fold:  # a base's own calibration is being replaced
        Calibration(*neutral, -np.inf).apply(model)
    temperature, bias = _fit(models, recordings, FilterSettings()) if calibrate else neutral
    calibration = Calibration(temperature, bias, floor)
    held_out = []
    for model, recording in zip(map(calibration.apply, models), recordings, strict=True):
        causal = Filter(model, FilterSettings(device="cpu")).step(recording.observations)
        held_out.append(smooth(model.chain, recording.with_hindsight(causal)))
    if calibrate:
        calibrate_baselines(final, models, recordings)
    for model in by_fold:
        model.baselines.calibration.copy_(final.baselines.calibration)
    return calibration.apply(final), [*map(calibration.apply, by_fold)], held_out


def train_clean_network(
    model: Model, recordings: Sequence[Recording], plan: TrainingPlan, progress: Progress
) -> None:
    """`nn-clean` sees the recordings as they are, and none of their noisy variations."""
    assert model.baselines.clean
    examples = Examples.join(
        [
            Examples(r.observations, r.state, np.full_like(r.state, i))
            for i, r in enumerate(recordings)
        ]
    )
    known = examples.state >= 0
    device = choose_device(plan.device)
    steps = plan.scaled(min(known.sum() / CLEAN_ROWS_PER_STEP, MOST_CLEAN_STEPS))
    trainer = Trainer(examples, known, model.chain, plan.seed, device, "Training", progress)
    trainer.network(model.baselines.clean, model.cvae, steps)


def calibrate_baselines(
    final: Model, models: Sequence[Model], recordings: Sequence[Recording]
) -> None:
    """As `gbf` is, but they may also be sharpened. Each of `models` never saw its recording."""
    for name, method in METHODS.items():
        if method.calibration_row is not None:
            temperature, bias = _fit(models, recordings, FilterSettings(name), sharpest=-2)
            final.baselines.calibration[method.calibration_row] = torch.tensor([temperature, *bias])


def least_familiarity(models: Sequence[Model], recordings: Sequence[Recording]) -> float:
    scores = []
    for model, recording in zip(models, recordings, strict=True):
        rows = (recording.state >= 0) & (recording.observations.flag == Flag.NONE)
        sampler = Filter(model, FilterSettings(device="cpu")).likelihoods
        scores.append(sampler(recording.observations).familiarity[rows])
    margin = FAMILIAR_MARGIN * models[0].cvae.shape.values
    return float(np.quantile(np.concatenate(scores), FAMILIAR_QUANTILE)) - margin


def _fit(
    models: Sequence[Model],
    recordings: Sequence[Recording],
    settings: FilterSettings,
    sharpest: float = 0,
) -> tuple[float, np.ndarray]:
    """The temperature and biases with the best Brier score, causal and smoothed together.

    The root of each recording's score is averaged, so one that is all wrong cannot steer the fit.
    """
    chains = []
    raw = []
    for model, recording in zip(models, recordings, strict=True):
        running = Filter(model, replace(settings, device="cpu"))
        chains.append(running.chain)
        raw.append(running.step(recording.observations))
    states = len(models[0].states)

    def brier(parameters: np.ndarray) -> float:
        total = 0.0
        bias = np.append(0, parameters[1:])
        for chain, estimates, recording in zip(chains, raw, recordings, strict=True):
            restart = estimates.restart
            own = sum_terms(estimates.evidence[["shape", "context"]])
            front_end = sum_terms(estimates.evidence) - own
            log_likelihood = own / np.exp(parameters[0]) + bias + front_end
            log_prior, causal = forward(chain, chain.log_initial, log_likelihood, restart)
            rows = (recording.state >= 0) & (estimates.flag == Flag.NONE)
            truth = np.eye(states)[recording.state[rows]]
            both = np.exp([causal[rows], backward(chain, log_prior, causal, restart)[rows]])
            total += np.sqrt(np.square(both - truth).sum() / max(2 * len(truth), 1) + 1e-3)
        return float(total / len(raw) + CALIBRATION_RIDGE * parameters @ parameters)

    # gbf is never sharpened, since a few held-out cases can all come out right by chance.
    bounds = [(sharpest, 3), *[(-3, 3)] * (states - 1)]
    best = minimize(brier, np.zeros(states), method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    return float(np.exp(best[0])), np.append(0, best[1:])

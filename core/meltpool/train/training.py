"""From labelled builds, or from known-good ones alone, to a model."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import torch

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.metrics import Tally, ranking_scores
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.inference.train.trainer import Examples, Recipe
from beliefscope.core.inference.train.validation import Recording, cross_validate, least_familiarity
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.source import Source
from beliefscope.core.meltpool.features.frontend import Usual
from beliefscope.core.meltpool.io.annotations import SOUND
from beliefscope.core.meltpool.simulate.process import Setting
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from beliefscope.core.progress import Progress
from beliefscope.core.session.card import describe_training

from .augment import departed, varied
from .blocks import Blocks

DEPARTURE = "departure"
EXAMPLES = 24_000  # varied windows, at an effort of one
FEWEST_STEPS = 200
MOST_STEPS = 2000
WINDOWS_PER_STEP = 6
FEWEST_WINDOWS = 40
MOST_COPIES = 12
# Made-up departures say nothing of how often real ones come.
DEPARTURE_CHAIN = Chain(np.log([[0.98, 0.02], [0.2, 0.8]]), np.log([0.91, 0.09]))
# The shipped model's simulated builds, in W and m/s.
STANDARD_SETTINGS = [(w, v) for w in (150, 250, 350, 450, 550) for v in (0.45, 0.7, 1.0, 1.4, 1.9)]


def standard_builds() -> list[Source]:
    return [
        SimulatedBuild(1000 + index, 0.1, [Setting(0, *setting)])
        for index, setting in enumerate(STANDARD_SETTINGS)
    ]


def train(sources: Sequence[Source], plan: TrainingPlan, progress: Progress) -> Model:
    """No sources means the simulated builds of the shipped model."""
    sources = sources or standard_builds()
    rng = np.random.default_rng(plan.seed)
    names = list(dict.fromkeys(name for s in sources if s.labels for name in s.labels.states))
    states = tuple(sorted(names, key=lambda name: name != SOUND))
    only_good = len(states) < 2
    if only_good:
        if states not in ((), (SOUND,)):
            raise BeliefscopeError(f"Only {states[0]} is labelled. Label some sound frames too.")
        states = (SOUND, DEPARTURE)
    blocks = Blocks(sources, states, plan, only_good)
    clean = blocks.observe("Finding the pools", progress)
    usable = (clean.state >= 0) & (clean.observations.flag == Flag.NONE)
    if usable.sum() < FEWEST_WINDOWS:
        raise BeliefscopeError(
            f"Only {usable.sum()} labelled windows show a pool; training needs {FEWEST_WINDOWS}. "
            "Label more, or use a shorter window."
        )
    clean = replace(clean, group=blocks.folds(clean.observations, usable, plan.folds))
    camera = blocks.camera
    usual = Usual.of(clean.observations[usable])
    parts = [clean]
    copies = min(max(plan.scaled(EXAMPLES) // len(usable), 1), MOST_COPIES)
    for copy in range(copies):
        task = f"Varying the video, {copy + 1} of {copies}"
        parts.append(blocks.observe(task, progress, lambda frames: varied(frames, camera, rng)))
        if only_good:
            made_up = blocks.observe(task, progress, lambda frames: departed(frames, camera, rng))
            parts.append(replace(made_up, state=np.where(usable, 1, -1)))
    examples = Examples.join([replace(part, group=clean.group) for part in parts])
    examples = replace(examples, observations=usual.apply(examples.observations, camera))
    recordings = []
    for fold in np.unique(clean.group[usable]):
        rows = np.flatnonzero(clean.group == fold)
        seen = examples.observations[rows]
        seen = replace(seen, restart=seen.restart | (np.diff(rows, prepend=-2) > 1))
        recordings.append(Recording(seen, clean.state[rows]))

    weights = {name: torch.from_numpy(array) for name, array in usual._asdict().items()}
    recipe = Recipe(
        domain="meltpool",
        states=states,
        settings=asdict(camera),
        examples=examples,
        labels=[recording.state for recording in recordings],
        steps=plan.scaled(np.clip(usable.sum() / WINDOWS_PER_STEP, FEWEST_STEPS, MOST_STEPS)),
        fold_of=range(len(recordings)),
        rows_without=lambda fold: examples.group != fold,
        front_end_without=lambda *_: weights,
        chain=DEPARTURE_CHAIN if only_good else None,
    )
    # With one state there is nothing to calibrate against: the best fit would never say otherwise.
    model, _, held_out = cross_validate(
        recipe, plan, progress, lambda _, index: recordings[index], calibrate=not only_good
    )
    if not only_good:  # the noisy variations must count as familiar
        learnt = Recording(examples.observations, examples.state)
        floor = min(model.least_familiarity, least_familiarity([model], [learnt]))
        model = replace(model, least_familiarity=floor)
    truth = np.concatenate(recipe.labels)
    scores = _scores(Estimates.join(held_out), truth, only_good) if held_out else {}
    unique = {fingerprint(source): source for source in sources}
    facts = describe_training(unique, plan, states, clean.state[usable], len(held_out), scores)
    return replace(model, training=facts)


def _scores(estimates: Estimates, truth: np.ndarray, only_good: bool) -> dict[str, float]:
    found = estimates[truth >= 0]
    truth = truth[truth >= 0]
    if only_good:
        return {"false_alarms": float(np.mean(found.state[found.flag != Flag.IDLE] != 0))}
    return ranking_scores(1 - found.belief[:, 0], truth > 0) | Tally.of_rows(found, truth).summary()

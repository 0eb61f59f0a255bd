"""From labelled builds, or from known-good ones alone, to a model."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import torch

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.gpu import choose_device
from beliefscope.core.inference.metrics import Tally, ranking_scores
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.inference.train.trainer import CHAIN_SHRINKAGE, Examples, Trainer
from beliefscope.core.inference.train.validation import Recording, cross_validate, least_familiarity
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels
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
FEWEST_STEPS, MOST_STEPS, WINDOWS_PER_STEP = 200, 2000, 6
FEWEST_WINDOWS, MOST_COPIES = 40, 12
# The shipped model's simulated builds, in W and m/s.
STANDARD_SETTINGS = [(w, v) for w in (150, 250, 350, 450, 550) for v in (0.45, 0.7, 1.0, 1.4, 1.9)]


def train(sources: Sequence[Source], plan: TrainingPlan, progress: Progress) -> Model:
    """No sources means the simulated builds of the shipped model."""
    if not sources:
        sources = [
            SimulatedBuild(1000 + i, 0.1, [Setting(0, *s)]) for i, s in enumerate(STANDARD_SETTINGS)
        ]
    device, rng = choose_device(plan.device), np.random.default_rng(plan.seed)
    names = list(dict.fromkeys(name for s in sources if s.labels for name in s.labels.states))
    states = tuple(sorted(names, key=lambda name: name != SOUND))
    if only_good := len(states) < 2:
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
    camera, usual, parts = blocks.camera, Usual.of(clean.observations[usable]), [clean]
    for copy in range(copies := min(max(plan.scaled(EXAMPLES) // len(usable), 1), MOST_COPIES)):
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

    steps = plan.scaled(np.clip(usable.sum() / WINDOWS_PER_STEP, FEWEST_STEPS, MOST_STEPS))

    def train_without(held_out: list[int], task: str) -> Model:
        kept = (r.state for index, r in enumerate(recordings) if index not in held_out)
        chain = Chain(np.log([[0.98, 0.02], [0.2, 0.8]]), np.log([0.91, 0.09]))
        chain = chain if only_good else Chain.estimate(kept, len(states), CHAIN_SHRINKAGE)
        allowed = ~np.isin(examples.group, held_out)
        networks = Trainer(examples, allowed, chain, plan.seed, device, task, progress).both(steps)
        weights = {name: torch.from_numpy(array) for name, array in usual._asdict().items()}
        return Model("meltpool", states, *networks, chain, -np.inf, asdict(camera), weights, {})

    # With one state there is nothing to calibrate against: the best fit would never say otherwise.
    model, held_out = cross_validate(
        len(recordings), plan, progress, train_without, lambda _, i: recordings[i], not only_good
    )
    if not only_good:  # a noisy camera is no stranger to it
        learnt = Recording(examples.observations, examples.state)
        floor = min(model.least_familiarity, least_familiarity([model], [learnt]))
        model = replace(model, least_familiarity=floor)
    scores = _scores(held_out, recordings, only_good) if held_out else {}
    facts = describe_training(
        {fingerprint(s): s for s in sources},
        plan,
        states,
        clean.state[usable],
        len(held_out),
        scores,
    )
    return replace(model, training=facts)


def _scores(
    held_out: list[Estimates], recordings: list[Recording], only_good: bool
) -> dict[str, float]:
    state = np.concatenate([recording.state for recording in recordings])
    found = Estimates.join(held_out)[state >= 0]
    found, state = replace(found, time_s=np.arange(float(len(found)))), state[state >= 0]
    if only_good:
        return {"false_alarms": float(np.mean(found.state[found.flag != Flag.IDLE] != 0))}
    tally = Tally.of(found, Labels(found.time_s, state), 0.1)
    return ranking_scores(1 - found.belief[:, 0], state > 0) | tally.summary()

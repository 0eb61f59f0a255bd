"""From labelled builds, or from known-good ones alone, to a model."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

import numpy as np
import torch

from ..errors import BeliefscopeError
from ..evaluation.metrics import Tally, ranking_scores
from ..filtering.device import choose_device
from ..filtering.recursion import Chain
from ..filtering.tables import Estimates, Flag, Observations
from ..models.card import describe_training
from ..models.model import Model
from ..models.plan import TrainingPlan
from ..models.training import Examples, train_cvae
from ..models.validation import Recording, cross_validate, least_familiarity
from ..progress import Progress
from ..streams.source import Labels, Source, position_at
from .annotations import SOUND
from .augment import departed, varied
from .camera import INTENSITY, LENGTH, Camera
from .frontend import MeltPoolFrontEnd, Usual
from .process import Setting
from .simulator import SimulatedBuild
from .windows import window_states

DEPARTURE = "departure"
EXAMPLES, STEPS = 24_000, 1200  # at an effort of one
MOST_WINDOWS, FEWEST_WINDOWS = 100_000, 40  # more are thinned, a block at a time
MOST_COPIES = 12
BLOCK = 16  # windows that are read, and varied, together
USUAL_WINDOW_S, LONGEST_USUAL_WINDOW = 1e-3, 16
# The shipped model's simulated builds, in W and m/s.
STANDARD_SETTINGS = [(w, v) for w in (150, 250, 350, 450, 550) for v in (0.45, 0.7, 1.0, 1.4, 1.9)]

Change = Callable[[np.ndarray], np.ndarray]


def train(sources: Sequence[Source], plan: TrainingPlan, progress: Progress) -> Model:
    """No sources means the simulated builds of the shipped model."""
    if not sources:
        sources = [
            SimulatedBuild(1000 + i, 0.1, [Setting(0, *s)]) for i, s in enumerate(STANDARD_SETTINGS)
        ]
        plan = replace(plan, effort=3 * plan.effort)
    device, rng = choose_device(plan.device), np.random.default_rng(plan.seed)
    names = list(dict.fromkeys(name for s in sources if s.labels for name in s.labels.states))
    states = tuple(sorted(names, key=lambda name: name != SOUND))
    if only_good := len(states) < 2:
        if states not in ((), (SOUND,)):
            raise BeliefscopeError(f"Only {states[0]} is labelled. Label some sound frames too.")
        states = (SOUND, DEPARTURE)
    blocks = Blocks(sources, states, plan, only_good, device, rng)
    clean = blocks.observe("Finding the pools", progress)
    usable = (clean.state >= 0) & (clean.observations.flag == Flag.NONE)
    if usable.sum() < FEWEST_WINDOWS:
        raise BeliefscopeError(
            f"Only {usable.sum()} labelled windows show a pool; training needs {FEWEST_WINDOWS}. "
            "Label more, or use a shorter window."
        )
    clean = replace(clean, group=_folds(blocks, clean.observations, usable, plan.folds))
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

    def train_without(held_out: list[int]) -> Model:
        kept = (r.state for index, r in enumerate(recordings) if index not in held_out)
        chain = Chain(np.log([[0.98, 0.02], [0.2, 0.8]]), np.log([0.91, 0.09]))
        chain = chain if only_good else Chain.estimate(kept, len(states), shrinkage=0.1)
        task = f"Training for fold {held_out[0] + 1}" if held_out else "Training on everything"
        allowed = ~np.isin(examples.group, held_out)
        cvae = train_cvae(
            examples, allowed, chain, plan.scaled(STEPS), plan.seed, device, task, progress
        )
        weights = {name: torch.from_numpy(array) for name, array in usual._asdict().items()}
        return Model("meltpool", states, cvae, chain, -np.inf, asdict(camera), weights, {})

    # With one state there is nothing to calibrate against: the best fit would never say otherwise.
    model, held_out = cross_validate(recordings, plan.folds, train_without, calibrate=not only_good)
    if not only_good:  # a noisy camera is no stranger to it
        learnt = Recording(examples.observations, examples.state)
        floor = min(model.least_familiarity, least_familiarity([model], [learnt]))
        model = replace(model, least_familiarity=floor)
    scores = _scores(held_out, recordings, only_good) if held_out else {}
    facts = describe_training(sources, plan, states, clean.state[usable], len(held_out), scores)
    return replace(model, training=facts)


class Blocks:
    """The stretches of video that training reads, and the camera settings that suit them."""

    def __init__(
        self,
        sources: Sequence[Source],
        states: Sequence[str],
        plan: TrainingPlan,
        only_good: bool,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        self.sources, self._device, first = sources, device, sources[0].info
        usual = int(np.clip(first.rate_hz * USUAL_WINDOW_S, 1, LONGEST_USUAL_WINDOW))
        self.camera = Camera.of(first, window := plan.window or usual)
        self._blocks: list[tuple[int, int, np.ndarray]] = []  # source, first window, labels
        for index, source in enumerate(sources):
            if cause := self.camera.mismatch(source.info):
                raise BeliefscopeError(f"{source.info.address} is unlike the first video: {cause}.")
            state = window_states(source, window, states)
            state = np.zeros_like(state) if only_good and not source.labels else state
            parts = ((at, state[at : at + BLOCK]) for at in range(0, len(state), BLOCK))
            self._blocks += [(index, at, part) for at, part in parts if (part >= 0).any()]
        if not self._blocks:
            raise BeliefscopeError(f"No whole window of {window} frames is labelled.")
        # Blocks that hold a rarer state are the last to be thinned out.
        order = np.argsort(
            [rng.random() - part.max().clip(0, 1) / 2 for _, _, part in self._blocks]
        )
        every = [self._blocks[index] for index in sorted(order[: MOST_WINDOWS // BLOCK])]

        self._blocks = every[:: len(every) // 60 + 1]
        found = self.observe("", lambda *_: None).observations
        pools = found.details[np.isfinite(found.details[:, INTENSITY])]
        if not len(pools) or (level := np.quantile(pools[:, INTENSITY], 0.75)) < 3 * np.median(
            found.noise
        ):
            raise BeliefscopeError("No melt pool stands out from the noise in this video.")
        length = np.quantile(pools[pools[:, INTENSITY] > level / 2, LENGTH], 0.9) / max(
            first.frame_shape
        )
        self.camera = replace(
            self.camera, level=float(level), crop=float(np.clip(1.5 * length, 0.2, 1.1))
        )
        self._blocks = every

    def observe(self, task: str, progress: Progress, change: Change | None = None) -> Examples:
        """Unscaled observations of every block, grouped by their source."""
        window, parts, expected = self.camera.window, [], None
        camera = self.camera if self.camera.level != 1 else replace(self.camera, level=1e-6)
        front_end = MeltPoolFrontEnd(camera, None, self.sources[0].info, 0, self._device)
        for done, (index, at, state) in enumerate(self._blocks):
            progress(task, done / len(self._blocks))
            source = self.sources[index]
            frames = source.read(at * window, (at + len(state)) * window)
            seen = front_end.feed(change(frames) if change else frames)
            time_s = (
                (at + np.arange(len(state))) * window + (window - 1) / 2
            ) / source.info.rate_hz
            restart = (np.arange(len(state)) == 0) & ((index, at) != expected)
            parts.append(
                Examples(
                    replace(seen, time_s=time_s, restart=restart), state, np.full(len(state), index)
                )
            )
            expected = index, at + len(state)
        joined = Examples.join(parts)
        self.source_of = joined.group
        return joined


def _folds(blocks: Blocks, seen: Observations, usable: np.ndarray, folds: int) -> np.ndarray:
    """Whole layers go to a fold. With too few layers whole tracks do, or else long stretches."""
    layer = np.zeros(len(seen))
    for index, source in enumerate(blocks.sources):
        rows = blocks.source_of == index
        layer[rows] = np.nan_to_num(position_at(source, seen.time_s[rows])[:, 3])
    new_layer = (np.diff(layer, prepend=0) != 0) | (np.diff(blocks.source_of, prepend=0) != 0)
    candidates = (new_layer.cumsum(), (new_layer | (seen.flag == Flag.IDLE)).cumsum())
    stretches = usable.cumsum() * 2 * folds // (usable.sum() + 1)
    group = next((g for g in candidates if len(np.unique(g[usable])) >= folds), stretches)
    return np.searchsorted(np.unique(group[usable]), group) % folds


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

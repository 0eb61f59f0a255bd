"""The stretches of video that training reads, and the camera settings that suit them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.gpu import choose_device
from beliefscope.core.inference.tables import Flag, Observations
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.inference.train.trainer import Examples
from beliefscope.core.io.source import Source, position_at
from beliefscope.core.meltpool.camera import Camera
from beliefscope.core.meltpool.features.frontend import MeltPoolFrontEnd
from beliefscope.core.meltpool.features.windows import window_states
from beliefscope.core.progress import Progress, silent

BLOCK = 16  # windows that are read, and varied, together
MOST_WINDOWS = 100_000  # more are thinned, a block at a time
SURVEYED_BLOCKS = 60
USUAL_WINDOW_S = 1e-3
LONGEST_USUAL_WINDOW = 16


class Block(NamedTuple):
    source: int
    first: int  # window
    state: np.ndarray  # each window's label


class Blocks:
    """With `all_good`, a source that has no labels is taken to be in the first state throughout."""

    def __init__(
        self, sources: Sequence[Source], states: Sequence[str], plan: TrainingPlan, all_good: bool
    ) -> None:
        self._sources = sources
        self._device = choose_device(plan.device)
        info = sources[0].info
        usual = int(np.clip(info.rate_hz * USUAL_WINDOW_S, 1, LONGEST_USUAL_WINDOW))
        window = plan.window or usual
        self.camera = Camera.of(info, window)
        blocks: list[Block] = []
        for index, source in enumerate(sources):
            if cause := self.camera.mismatch(source.info):
                raise BeliefscopeError(f"{source.info.address} is unlike the first video: {cause}.")
            state = window_states(source, window, states)
            state = np.zeros_like(state) if all_good and not source.labels else state
            parts = (Block(index, at, state[at : at + BLOCK]) for at in range(0, len(state), BLOCK))
            blocks += [block for block in parts if (block.state >= 0).any()]
        if not blocks:
            raise BeliefscopeError(f"No whole window of {window} frames is labelled.")
        # Blocks that hold a fault are the last to be thinned out.
        rng = np.random.default_rng(plan.seed)
        order = np.argsort(
            [rng.random() - (0.5 if block.state.max() > 0 else 0) for block in blocks]
        )
        self._blocks = [blocks[index] for index in sorted(order[: MOST_WINDOWS // BLOCK])]
        self._survey()

    def observe(
        self,
        task: str,
        progress: Progress,
        change: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Examples:
        """Unscaled observations of every block, grouped by their source."""
        return self._observe(self._blocks, self.camera, task, progress, change)

    def folds(self, seen: Observations, usable: np.ndarray, folds: int) -> np.ndarray:
        """Whole layers go to a fold. If they are too few whole tracks do, or long stretches."""
        source_of = np.concatenate(
            [np.full(len(block.state), block.source) for block in self._blocks]
        )
        layer = np.zeros(len(seen))
        for index, source in enumerate(self._sources):
            rows = source_of == index
            layer[rows] = np.nan_to_num(position_at(source, seen.time_s[rows])[:, 3])
        new_layer = (np.diff(layer, prepend=0) != 0) | (np.diff(source_of, prepend=0) != 0)
        candidates = (new_layer.cumsum(), (new_layer | (seen.flag == Flag.IDLE)).cumsum())
        stretches = usable.cumsum() * 2 * folds // (usable.sum() + 1)
        group = next((g for g in candidates if len(np.unique(g[usable])) >= folds), stretches)
        return np.searchsorted(np.unique(group[usable]), group) % folds

    def _survey(self) -> None:
        """Measure how bright and how long the pool is, taking whatever is brightest for it."""
        some = self._blocks[:: len(self._blocks) // SURVEYED_BLOCKS + 1]
        found = self._observe(some, replace(self.camera, level=1e-6), "", silent).observations
        pools = found.details[np.isfinite(found.details["intensity"])]
        level = float(np.quantile(pools["intensity"], 0.75)) if len(pools) else 0
        if level <= 3 * np.median(found.noise):
            raise BeliefscopeError("No melt pool stands out from the noise in this video.")
        length = np.quantile(pools[pools["intensity"] > level / 2]["length"], 0.9)
        crop = float(np.clip(1.5 * length / max(self.camera.rows, self.camera.columns), 0.2, 1.1))
        self.camera = replace(self.camera, level=level, crop=crop)

    def _observe(
        self,
        blocks: Sequence[Block],
        camera: Camera,
        task: str,
        progress: Progress,
        change: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Examples:
        window = camera.window
        parts = []
        expected = None
        front_end = MeltPoolFrontEnd(camera, None, self._sources[0].info, 0, self._device)
        for done, (index, first, state) in enumerate(blocks):
            progress(task, done / len(blocks))
            source = self._sources[index]
            rows = np.arange(len(state))
            frames = source.read(first * window, (first + len(rows)) * window)
            seen = replace(
                front_end.feed(change(frames) if change else frames),
                time_s=((first + rows) * window + (window - 1) / 2) / source.info.rate_hz,
                restart=(rows == 0) & ((index, first) != expected),
            )
            parts.append(Examples(seen, state, np.full(len(rows), index)))
            expected = index, first + len(rows)
        return Examples.join(parts)

"""Melt pools: real pore-labelled frames, and the simulator under rising noise."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.gpu import choose_device
from beliefscope.core.inference.metrics import Tally, ranking_scores, row_head, share
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings, for_comparison
from beliefscope.core.inference.smoothing import smooth
from beliefscope.core.inference.tables import Estimates, Observations
from beliefscope.core.inference.train.optimise import optimise
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.noise import Noise
from beliefscope.core.io.source import ArraySource
from beliefscope.core.labels import Labels
from beliefscope.core.meltpool.camera import Camera
from beliefscope.core.meltpool.features.finder import shrink
from beliefscope.core.meltpool.features.windows import window_states
from beliefscope.core.meltpool.simulate.process import Setting
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from beliefscope.core.meltpool.train.augment import varied
from beliefscope.core.meltpool.train.training import standard_builds
from beliefscope.core.paths import data_folder
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.domains import get_domain
from beliefscope.core.session.inputs import open_source
from beliefscope.core.session.pipeline import Pipeline

from .trials import Row, filtered, observe, summary

WALL_RATE_HZ = 6.56
WALL_FOLDS = 5
UNSEEN_SETTINGS = [(290, 0.55), (370, 0.85), (480, 1.2), (410, 1.1)]  # none was trained on
SENSOR_NOISE = (0.0, 10.0, 20.0, 30.0, 40.0)  # per cent of a pool's brightness
CNN_STEPS = 1500


def evaluate(
    model: Model,
    settings: FilterSettings,
    methods: Sequence[str],
    noises: Sequence[Mapping[str, float]],
    causal: bool,
    progress: Progress = silent,
) -> list[Row]:
    """The real frames' rows come first, if they are in the data folder."""
    compared = [for_comparison(settings, method) for method in methods]
    real = []
    if _wall_path().is_file():
        real = thin_wall(compared, noises or [{}], causal, progress)
    levels = noises or [{"white": level} for level in SENSOR_NOISE]
    return real + simulated(model, compared, levels, progress)


def thin_wall(
    compared: Sequence[FilterSettings],
    noises: Sequence[Mapping[str, float]],
    causal: bool,
    progress: Progress,
) -> list[Row]:
    """Five folds by layer number modulo 5, pooled. Each fold's model never sees its labels."""
    video = open_source(_wall_path(), rate_hz=WALL_RATE_HZ)
    labels = video.labels
    position = video.position
    frames = video.read(0, video.info.samples)
    assert labels is not None
    assert position is not None
    plan = TrainingPlan(seed=compared[0].seed, device=compared[0].device, window=1)
    truths = []
    found: dict[tuple[int, str], list[Estimates]] = {}  # by noise and method
    for fold in range(WALL_FOLDS):
        tested = position[:, 3] % WALL_FOLDS == fold
        count = int(np.sum(~tested))
        known = Labels(np.arange(count) / WALL_RATE_HZ, labels.state[~tested], states=labels.states)
        training = ArraySource(
            replace(video.info, samples=count), frames[~tested], known, position[~tested]
        )
        model = get_domain("meltpool").train([training], None, plan, progress)
        # The test layers are analysed alone, so no trained-on neighbour informs their prior.
        test = ArraySource(replace(video.info, samples=int(tested.sum())), frames[tested])
        pipeline = Pipeline(model, test.info, compared[0])
        filters = [Filter(model, settings) for settings in compared]
        for level, noise in enumerate(noises):
            observations = observe(pipeline, test, noise, 0, test.info.samples)
            for running in filters:
                estimates = filtered(running, observations)
                estimates = estimates if causal else smooth(running.chain, estimates)
                found.setdefault((level, running.settings.method), []).append(estimates)
        truths.append(labels.state[tested])
    return [
        row_head("ded-thin-wall", method, noises[level], causal)
        | _row(Estimates.join(parts), np.concatenate(truths))
        for (level, method), parts in found.items()
    ]


def simulated(
    model: Model,
    compared: Sequence[FilterSettings],
    noises: Sequence[Mapping[str, float]],
    progress: Progress,
) -> list[Row]:
    """Causal. Beside `nn`, which reads the front end's crops, is `cnn`, which reads the frames."""
    camera = Camera(**model.front_end)
    rows = []
    builds = [SimulatedBuild(1 + i, 0.12, [Setting(0, *s)]) for i, s in enumerate(UNSEEN_SETTINGS)]
    truth = np.concatenate([window_states(build, camera.window, model.states) for build in builds])
    filters = {settings.method: Filter(model, settings) for settings in compared}
    cnn = _train_cnn(model, compared[0], progress) if "nn" in filters else None
    pipeline = Pipeline(model, builds[0].info, compared[0])
    for done, noise in enumerate(noises):
        progress("Adding noise", done / len(noises))
        added = Noise(pipeline.profile.noise_kinds, noise, compared[0].seed)
        parts = []
        guesses = []
        for build in builds:
            frames = added.apply(build.read(0, build.info.samples), 0, camera.rate_hz)
            parts.append(observe(pipeline, ArraySource(build.info, frames), {}, 0, len(frames)))
            guesses += [cnn(frames)] if cnn else []
        observations = Observations.join(parts)
        found = {method: filtered(running, observations) for method, running in filters.items()}
        if cnn:
            unflagged = np.zeros(len(truth), np.uint8)
            found["cnn"] = replace(found["nn"], log_belief=np.concatenate(guesses), flag=unflagged)
        rows += [
            row_head("simulated", method, noise, True) | _row(each[truth >= 0], truth[truth >= 0])
            for method, each in found.items()
        ]
    return rows


def _wall_path() -> Path:
    return data_folder() / "ded-thin-wall" / "frames.h5"


def _row(estimates: Estimates, truth: np.ndarray) -> Row:
    """A flagged window has a risk of one half, and does not count as a pore found."""
    called = estimates.state == 1
    pore = truth == 1
    f1 = share(2 * np.sum(called & pore), called.sum() + pore.sum())
    general = summary(Tally.of_rows(estimates, truth), estimates, truth)
    return general | ranking_scores(estimates.belief[:, 1], pore) | {"f1": f1}


def _train_cnn(
    model: Model, settings: FilterSettings, progress: Progress
) -> Callable[[np.ndarray], np.ndarray]:
    """On the shipped model's builds and variations, with a window's frames as its channels."""
    camera = Camera(**model.front_end)
    device = choose_device(settings.device)
    rng = np.random.default_rng(settings.seed)
    window = camera.window

    def prepared(frames: np.ndarray) -> torch.Tensor:
        """The window's mean frame, and each frame's difference from it, magnified."""
        stack = shrink(torch.from_numpy(frames), 8, 1 / camera.level).unflatten(0, (-1, window))
        mean = stack.mean(dim=1, keepdim=True)
        return torch.cat([mean, 10 * (stack - mean)], dim=1).to(device)

    inputs = []
    labels = []
    builds = standard_builds()
    for done, build in enumerate(builds):
        progress("Filming for the CNN", done / len(builds))
        frames = build.read(0, build.info.samples)
        state = window_states(build, window, model.states)
        blocks = np.array_split(
            frames.reshape(len(state), window, *frames.shape[1:]), len(state) // 16
        )
        changed = np.concatenate([varied(np.concatenate(block), camera, rng) for block in blocks])
        known = torch.from_numpy(state >= 0)
        inputs += [prepared(frames)[known], prepared(changed)[known]]
        labels += [torch.from_numpy(state[state >= 0]).to(device)] * 2
    x = torch.cat(inputs)
    y = torch.cat(labels)
    torch.manual_seed(settings.seed)
    network = nn.Sequential(
        *(nn.Conv2d(window + 1, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 64, 3, 2), nn.ReLU()),
        *(nn.Conv2d(64, 64, 3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(576, 128), nn.ReLU()),
        nn.Linear(128, len(model.states)),
    ).to(device)

    def backward() -> torch.Tensor:
        rows = torch.randint(len(y), (128,), device=device)
        loss = cross_entropy(network(x[rows]), y[rows])
        loss.backward()
        return loss

    optimise(network, backward, CNN_STEPS, "Training the CNN", progress)
    network.requires_grad_(False)
    return lambda frames: network(prepared(frames)).log_softmax(dim=1).double().cpu().numpy()

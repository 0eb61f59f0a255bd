"""Melt pools: real pore-labelled frames, and the simulator under rising noise."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from ..analysis import analyze
from ..domains import get_domain
from ..filtering.device import choose_device
from ..filtering.recursion import normalise
from ..filtering.settings import FilterSettings
from ..filtering.tables import Estimates, Flag
from ..inputs import open_source
from ..meltpool.augment import varied
from ..meltpool.camera import Camera
from ..meltpool.finder import shrink
from ..meltpool.process import Setting
from ..meltpool.simulator import SimulatedBuild
from ..meltpool.training import STANDARD_SETTINGS
from ..meltpool.windows import window_states
from ..models.model import Model
from ..models.optimise import optimise
from ..models.plan import TrainingPlan
from ..paths import data_folder
from ..progress import Progress, silent
from ..streams.noise import Noise
from ..streams.source import ArraySource, Labels, Source
from .metrics import Tally, ranking_scores, row_head, share

WALL_RATE_HZ, WALL_FOLDS = 6.56, 5
UNSEEN_SETTINGS = [(290, 0.55), (370, 0.85), (480, 1.2), (410, 1.1)]  # none was trained on
SENSOR_NOISE = (0.0, 10.0, 20.0, 30.0, 40.0)  # per cent of a pool's brightness
CNN_STEPS = 1500


def evaluate(
    model: Model,
    settings: FilterSettings,
    noise: Mapping[str, float],
    causal: bool,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """The real frames' row comes first, if they are in the data folder."""
    real = [thin_wall(settings, noise, causal, progress)] if _wall_path().is_file() else []
    return real + simulated(model, settings, noise, progress)


def thin_wall(
    settings: FilterSettings, noise: Mapping[str, float], causal: bool, progress: Progress
) -> dict[str, Any]:
    """Five folds by layer number modulo 5, pooled. Each fold's model never sees its labels."""
    video = open_source(_wall_path(), rate_hz=WALL_RATE_HZ)
    labels, position, frames = video.labels, video.position, video.read(0, video.info.samples)
    assert labels is not None
    assert position is not None
    plan, parts, truths = TrainingPlan(seed=settings.seed, device=settings.device, window=1), [], []
    for fold in range(WALL_FOLDS):
        tested = position[:, 3] % WALL_FOLDS == fold
        count = int(np.sum(~tested))
        taught = Labels(
            np.arange(count) / WALL_RATE_HZ, labels.state[~tested], states=labels.states
        )
        training = ArraySource(
            replace(video.info, samples=count), frames[~tested], taught, position[~tested]
        )
        model = get_domain("meltpool").train([training], None, plan, progress)
        # The test layers are analysed alone, so no trained-on neighbour informs their prior.
        test = ArraySource(replace(video.info, samples=int(tested.sum())), frames[tested])
        parts.append(analyze(test, model, settings, causal=causal, noise=noise).estimates)
        truths.append(labels.state[tested])
    row = _row(Estimates.join(parts), np.concatenate(truths))
    return row_head("ded-thin-wall", settings.method, noise, causal) | row


def simulated(
    model: Model, settings: FilterSettings, noise: Mapping[str, float], progress: Progress
) -> list[dict[str, Any]]:
    """The causal filter, the same likelihoods with no Markov prior, and a plain CNN."""
    camera, rows = Camera(**model.front_end), []
    builds = [SimulatedBuild(1 + i, 0.12, [Setting(0, *s)]) for i, s in enumerate(UNSEEN_SETTINGS)]
    truth = np.concatenate([window_states(build, camera.window, model.states) for build in builds])
    cnn = _train_cnn(model, settings, progress)
    levels = [dict(noise)] if noise else [{"white": level} for level in SENSOR_NOISE]
    for done, level in enumerate(levels):
        progress("Adding noise", done / len(levels))
        kinds = get_domain("meltpool").profile(model, builds[0].info).noise_kinds
        found, guesses = [], []
        for build in builds:
            frames = Noise(kinds, level, settings.seed).apply(
                build.read(0, build.info.samples), 0, camera.rate_hz
            )
            found.append(
                analyze(ArraySource(build.info, frames), model, settings, causal=True).estimates
            )
            guesses.append(cnn(frames))
        filtered = Estimates.join(found)
        unflagged = np.zeros(len(filtered), np.uint8)
        memoryless = normalise(
            filtered.log_likelihood
            + model.chain.log_initial * (filtered.flag == Flag.NONE)[:, None]
        )
        for method, estimates in {
            settings.method: filtered,
            "cvae": replace(filtered, log_belief=memoryless),
            "cnn": replace(filtered, log_belief=np.concatenate(guesses), flag=unflagged),
        }.items():
            rows.append(
                row_head("simulated", method, level, True)
                | _row(estimates[truth >= 0], truth[truth >= 0])
            )
    return rows


def _wall_path() -> Path:
    return data_folder() / "ded-thin-wall" / "frames.h5"


def _row(estimates: Estimates, truth: np.ndarray) -> dict[str, float]:
    """A flagged window has a risk of one half, and does not count as a pore found."""
    estimates = replace(estimates, time_s=np.arange(float(len(truth))))
    called, pore = estimates.state == 1, truth == 1
    f1 = share(2 * np.sum(called & pore), called.sum() + pore.sum())
    tally = Tally.of(estimates, Labels(estimates.time_s, truth), 0.1)
    return ranking_scores(estimates.belief[:, 1], pore) | {"f1": f1} | tally.summary()


def _train_cnn(
    model: Model, settings: FilterSettings, progress: Progress
) -> Callable[[np.ndarray], np.ndarray]:
    """On the shipped model's builds and variations, with a window's frames as its channels."""
    camera, device = Camera(**model.front_end), choose_device(settings.device)
    rng, window = np.random.default_rng(settings.seed), camera.window

    def prepared(frames: np.ndarray) -> torch.Tensor:
        """The window's mean frame, and each frame's difference from it, magnified."""
        stack = shrink(torch.from_numpy(frames), 8, 1 / camera.level).unflatten(0, (-1, window))
        mean = stack.mean(dim=1, keepdim=True)
        return torch.cat([mean, 10 * (stack - mean)], dim=1).to(device)

    inputs, labels = [], []
    for index, setting in enumerate(STANDARD_SETTINGS):
        progress("Filming for the CNN", index / len(STANDARD_SETTINGS))
        build: Source = SimulatedBuild(1000 + index, 0.1, [Setting(0, *setting)])
        frames, state = (
            build.read(0, build.info.samples),
            window_states(build, window, model.states),
        )
        blocks = np.array_split(
            frames.reshape(len(state), window, *frames.shape[1:]), len(state) // 16
        )
        changed = np.concatenate([varied(np.concatenate(block), camera, rng) for block in blocks])
        known = torch.from_numpy(state >= 0)
        inputs += [prepared(frames)[known], prepared(changed)[known]]
        labels += [torch.from_numpy(state[state >= 0]).to(device)] * 2
    x, y = torch.cat(inputs), torch.cat(labels)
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

from dataclasses import replace

import numpy as np
import pytest

from beliefscope.core import BeliefscopeError, Flag, analyze
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.source import ArraySource, position_at
from beliefscope.core.labels import Labels
from beliefscope.core.meltpool.simulate.process import Setting
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from beliefscope.core.meltpool.train.blocks import Blocks
from beliefscope.core.meltpool.train.training import train
from beliefscope.core.progress import silent
from tests.support import whole

QUICK = TrainingPlan(effort=0.25, folds=2, window=4, device="cpu")


def small(power_w, speed_m_s, seed=1):
    """An unlabelled build from another camera: a quarter of the pixels, and 12 bits."""
    build = SimulatedBuild(seed, 0.04, [Setting(0, power_w, speed_m_s)])
    info = replace(build.info, frame_shape=(64, 64), bit_depth=12, pixel_um=24.0)
    return ArraySource(info, whole(build)[:, ::2, ::2].astype(np.uint16) << 4, None, build.position)


def labelled(source, name):
    frames = np.flatnonzero(source.samples.max(axis=(1, 2)) > 3500)  # while the laser is on
    return replace(source, labels=Labels(frames / source.info.rate_hz, 0 * frames, states=(name,)))


def lit_states(source, model):
    found = analyze(source, model).estimates
    return found.state[found.flag != Flag.IDLE]


def test_any_set_of_states_is_learnt():
    settings = {"thin": (150, 1.2), "sound": (280, 1.0), "deep": (500, 0.8)}

    model = train([labelled(small(*s), name) for name, s in settings.items()], QUICK, silent)

    assert model.states == ("sound", "thin", "deep")
    assert model.front_end.items() >= {"bit_depth": 12, "pixel_um": 24, "window": 4}.items()
    assert model.training["held_out"]["accuracy"] > 0.9
    assert np.mean(lit_states(small(500, 0.8, seed=2), model) == 2) > 0.9


def test_a_good_build_alone_gives_a_model_that_shows_departures():
    model = train([small(280, 1.0)], QUICK, silent)

    assert model.states == ("sound", "departure")
    assert model.training["held_out"]["false_alarms"] < 0.1
    assert np.mean(lit_states(small(280, 1.0, seed=2), model) == 0) > 0.9
    for other in ((160, 1.0), (450, 1.0)):
        assert np.mean(lit_states(small(*other), model) == 0) < 0.15


@pytest.mark.parametrize("folds", [2, 4], ids=["whole layers", "too few layers: whole tracks"])
def test_what_is_held_out_is_whole(folds):
    source = small(280, 1.0)
    blocks = Blocks([source], ("sound",), QUICK, True)
    seen = blocks.observe("", silent).observations
    lit = seen.flag == Flag.NONE

    fold = blocks.folds(seen, lit, folds)

    assert set(fold[lit]) == set(range(folds))
    changes = np.flatnonzero(np.diff(fold[lit]))
    assert (np.diff(np.flatnonzero(lit))[changes] > 1).all()  # only across the laser's jumps
    if folds == 2:
        assert np.array_equal(fold[lit], (position_at(source, seen.time_s[lit])[:, 3] - 1) % 2)


def test_video_that_cannot_train_is_refused():
    good = small(280, 1.0)
    dark = replace(
        good,
        samples=np.random.default_rng(0).integers(50, size=good.samples.shape, dtype=np.uint16),
    )
    for sources, message in [
        ([dark], "No melt pool"),
        ([labelled(good, "pore")], "Label some sound"),
        ([good, SimulatedBuild(0, 0.01)], "unlike the first video"),
        ([replace(good, info=replace(good.info, samples=60))], "training needs 40"),
    ]:
        with pytest.raises(BeliefscopeError, match=message):
            train(sources, QUICK, silent)

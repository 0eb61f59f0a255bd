from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from beliefscope.core import Estimates, FilterSettings, Flag, Pipeline, analyze, open_source
from beliefscope.core.io.noise import Noise
from beliefscope.core.io.source import ArraySource
from beliefscope.core.meltpool import camera
from beliefscope.core.meltpool.features.frontend import MeltPoolFrontEnd
from beliefscope.core.meltpool.simulate.noise import noise_kinds
from beliefscope.core.meltpool.simulate.process import Setting, keyhole_number, schedule
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from tests.support import whole

BUILD = SimulatedBuild(5, 0.04, [Setting(0, 430, 1.05)])
FRAMES = whole(BUILD)


def run(model, frames, cuts=(), stream=BUILD.info, **options):
    pipeline = Pipeline(model, stream, **options)
    return Estimates.join(
        [*(pipeline.feed(part) for part in np.split(frames, cuts)), pipeline.finish()]
    )


def look(model, frames, info=BUILD.info, window=1):
    """Unscaled observations, by the shipped camera settings."""
    settings = replace(camera.Camera(**model.front_end), window=window)
    return MeltPoolFrontEnd(settings, None, info, 0, torch.device("cpu")).feed(frames)


def test_pores_are_found_at_settings_that_were_not_trained_on(pool_model):
    result = analyze(BUILD, pool_model)
    state, truth = result.estimates.state[result.truth >= 0], result.truth[result.truth >= 0]
    assert 0.1 < truth.mean() < 0.6
    assert np.mean(state == truth) > 0.9


def test_it_is_the_oscillation_that_tells_and_not_the_mean(pool_model):
    windows = FRAMES.reshape(-1, 16, 128, 128)
    in_order_of_brightness = windows[
        np.arange(len(windows))[:, None], windows.sum(axis=(2, 3)).argsort()
    ]
    pores = analyze(BUILD, pool_model).truth == 1

    as_filmed, sorted_frames = (
        run(pool_model, f.reshape(FRAMES.shape)) for f in (windows, in_order_of_brightness)
    )

    assert np.mean(as_filmed.state[pores] == 1) > 0.8
    assert np.mean(sorted_frames.state[pores] == 1) < 0.2


def test_one_frames_brightness_does_not_give_the_label_away():
    lit = np.rint(BUILD.labels.time_s * BUILD.info.rate_hz).astype(int)
    brightness = FRAMES[lit].sum(axis=(1, 2))
    pore, sound = (brightness[BUILD.labels.state == state] for state in (1, 0))
    assert np.mean(pore[:, None] > sound) < 0.75


def test_pores_follow_power_and_speed_and_a_change_leaves_the_past_alone():
    assert keyhole_number(300, 1.0) == pytest.approx(17.1, abs=0.1)
    recipes = ([Setting(0, *setting)] for setting in ((200, 1.0), (450, 1.0), (450, 0.5)))
    shares = [
        (plan := schedule(0, 30_000, recipe)).pore.sum() / np.sum(plan.since > 0)
        for recipe in recipes
    ]
    assert shares[0] < 0.05 < shares[1] < shares[2]
    changed = SimulatedBuild(5, 0.04, [Setting(0, 430, 1.05), Setting(0.02, 200, 1.5)])
    assert np.array_equal(changed.read(1900, 2000), FRAMES[1900:2000])
    assert changed.read(3000, 4000).mean() < 0.7 * FRAMES[3000:].mean()


def test_laser_off_is_idle_neither_sound_nor_lost(pool_model):
    found = run(pool_model, FRAMES)
    since = schedule(5, 4000, [Setting(0, 430, 1.05)]).since.reshape(-1, 16)
    off, on = (since < -8).all(axis=1), (since > 0).all(axis=1)
    assert off.sum() > 10
    assert set(found.flag[off]) == {Flag.IDLE}
    assert set(found.state[off]) == {-1}
    assert set(found.flag[on]) == {Flag.NONE}


def test_the_crop_is_aligned_to_the_true_scan_direction(pool_model):
    plan = schedule(5, 4000, [Setting(0, 430, 1.05)])
    rows = np.flatnonzero(plan.since > 30)[::25]

    details = look(pool_model, FRAMES[rows]).details

    error = np.angle(np.exp(1j * (details["heading"] - plan.heading[rows])))
    assert len(np.unique(plan.heading[rows].round(2) % 3.14)) > 1
    assert np.degrees(np.quantile(np.abs(error), 0.95)) < 8
    assert (
        np.hypot(details["head_x"] - 65, details["head_y"] - 65).max() < 15
    )  # the head is 20 pixels across


def test_the_pool_is_found_in_real_stills_and_only_where_there_is_one(pool_model, samples):
    source = open_source(samples("lpbf-stills"), rate_hz=22_000)
    details = look(pool_model, frames := whole(source), source.info).details
    # In order: faint, none, none, normal, normal, and three with spatter.
    assert np.isfinite(details["head_x"]).tolist() == [True, False, False, *[True] * 5]
    heads = np.column_stack([details["head_x"], details["head_y"]])[3:].astype(int)
    for frame, (x, y) in zip(frames[3:], heads, strict=True):
        assert (
            frame[y - 8 : y + 8, x - 8 : x + 8] == 65520
        ).all()  # the core, which no spatter fills
    assert np.sin(details["heading"][3]) < -0.98  # its tail runs straight down


def test_real_footage_is_unfamiliar_even_when_dressed_as_the_simulators(pool_model, samples):
    stills = whole(open_source(samples("lpbf-stills"), rate_hz=1))
    dressed = (stills.reshape(8, 128, 4, 128, 4).mean(axis=(2, 4)) / 257).astype(np.uint8)
    noisy = Noise(noise_kinds(255, 8), {"white": 1, "gain": 10}).apply(
        dressed.repeat(16, axis=0), 0, 1e5
    )

    found = run(pool_model, noisy, stream=1e5)

    assert set(found.flag[[0, 3, 4, 5, 6, 7]]) == {Flag.UNFAMILIAR}
    assert set(found.state) == {-1}
    assert np.mean(run(pool_model, FRAMES, stream=1e5).flag == Flag.UNFAMILIAR) < 0.02


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rate_hz": 22e3}, "frame rate is 22000 Hz"),
        ({"pixel_um": 20.0}, "pixels are 20 um"),
        ({"bit_depth": 12}, "bit depth is 12"),
    ],
)
def test_another_camera_is_flagged_throughout_with_the_cause(pool_model, change, cause):
    result = analyze(
        ArraySource(replace(BUILD.info, samples=400, **change), FRAMES[:400]), pool_model
    )
    assert set(result.estimates.flag) == {Flag.UNFAMILIAR}
    assert cause in result.caveat


@settings(max_examples=8)
@given(st.lists(st.integers(0, 300), max_size=25))
def test_chunk_size_changes_nothing_whatever_the_noise(pool_model, cuts):
    noise = {"white": 5, "blur": 1, "dead": 1, "gain": 5, "occlusion": 1}
    options = {"noise": noise, "settings": FilterSettings(device="cpu")}
    expected, found = (run(pool_model, FRAMES[:300], c, **options) for c in ((), sorted(cuts)))
    np.testing.assert_array_equal(found.time_s, expected.time_s)
    np.testing.assert_allclose(found.belief, expected.belief, atol=1e-3)
    assert found.flag[-1] != Flag.NONE  # 300 frames leave the last window short


def test_the_noise_estimate_follows_the_sensor_noise(pool_model):
    grey = np.clip(FRAMES[50:66] + np.random.default_rng(0).normal(60, 9, (16, 128, 128)), 0, 255)
    assert look(pool_model, grey.astype(np.uint8), window=16).noise[0] == pytest.approx(9, rel=0.15)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_the_gpu_agrees_with_the_cpu(pool_model, dtype):
    cpu, gpu = (
        run(pool_model, FRAMES.astype(dtype), [17, 900], settings=FilterSettings(device=d))
        for d in ("cpu", "cuda")
    )
    np.testing.assert_array_equal(gpu.flag, cpu.flag)
    np.testing.assert_allclose(gpu.belief, cpu.belief, atol=0.02)

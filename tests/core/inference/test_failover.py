"""A GPU that fills up or fails. Its stand-in is the CPU under another name, with faults put in."""

import numpy as np
import pytest
import torch

from beliefscope.core import FilterSettings, Pipeline, analyze
from beliefscope.core.ecg.beats.detector import WaveNetwork
from beliefscope.core.ecg.beats.reader import BeatReader
from beliefscope.core.ecg.rhythm.network import RhythmNetwork
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.inference import gpu
from beliefscope.core.inference.methods.importance import ImportanceSampler
from beliefscope.core.inference.methods.langevin import LangevinSampler
from beliefscope.core.meltpool.features.frontend import MeltPoolFrontEnd
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from beliefscope.core.session.player.replay import Replay
from tests.support import causal, simulated


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setattr(gpu, "find_gpu", lambda: torch.device("cpu", 1))
    monkeypatch.setattr(gpu, "HEALTH", gpu.Health())


def sabotage(monkeypatch, owner, name, fault):
    """`fault` sees each call's number and first argument, for as long as the GPU is in use."""
    original, calls = getattr(owner, name), []

    def faulty(self, first, *rest):
        if not gpu.HEALTH.failure:
            calls.append(len(first))
            fault(len(calls), first)
        return original(self, first, *rest)

    monkeypatch.setattr(owner, name, faulty)
    return calls


def at_third_call(number, _):
    if number == 3:
        raise torch.AcceleratorError("CUDA error: unspecified launch failure")


@pytest.mark.parametrize(
    ("owner", "name", "method"),
    [
        (WaveNetwork, "forward", "gbf"),
        (BeatReader, "features", "gbf"),
        (RhythmNetwork, "logits", "gbf"),
        (ImportanceSampler, "_rows", "gbf"),
        (ImportanceSampler, "_rows", "kalman"),
        (LangevinSampler, "_rows", "gbf-langevin"),
    ],
)
def test_a_failure_midway_loses_nothing(model, monkeypatch, caplog, owner, name, method):
    samples, cuts = simulated(20)[0], range(1000, 7000, 1000)
    expected = causal(model, samples, cuts=cuts, settings=FilterSettings(method, device="cpu"))

    sabotage(monkeypatch, owner, name, at_third_call)
    found = causal(model, samples, cuts=cuts, settings=FilterSettings(method))

    np.testing.assert_array_equal(found.time_s, expected.time_s)
    np.testing.assert_allclose(found.belief, expected.belief, atol=1e-4)
    assert "Going on with the CPU, since the GPU failed: CUDA error" in caplog.text


def test_the_window_and_the_run_file_say_so(model, monkeypatch):
    replay = Replay(SimulatedEcg(3, 60), model, FilterSettings())
    sabotage(monkeypatch, WaveNetwork, "forward", at_third_call)

    for _ in range(20):
        replay.advance(1)

    assert replay.snapshot().device == "CPU (the GPU failed)"
    assert Pipeline(model, 360).filter.device == gpu.CPU


@pytest.mark.parametrize(("fits", "failure"), [(2, ""), (0, "the GPU is full")])
def test_a_full_gpu_shrinks_the_batch_until_it_fits(pool_model, monkeypatch, fits, failure):
    build = SimulatedBuild(3, 0.01)
    expected = analyze(build, pool_model, FilterSettings(device="cpu")).estimates

    def too_many(_, rows):
        if len(rows) > fits:
            raise torch.OutOfMemoryError("CUDA out of memory")

    sizes = sabotage(monkeypatch, MeltPoolFrontEnd, "_measure", too_many)
    found = analyze(build, pool_model).estimates

    assert (sizes[:3], gpu.HEALTH.failure) == ([32, 8, 2], failure)
    np.testing.assert_allclose(found.belief, expected.belief, atol=1e-3)


def test_training_begins_again_on_the_cpu_and_other_errors_still_surface():
    def train():
        if (device := gpu.choose_device("auto")) != gpu.CPU:
            raise torch.OutOfMemoryError
        return device

    assert gpu.surviving(train, "auto") == gpu.CPU
    with pytest.raises(RuntimeError, match="shapes"):
        gpu.surviving(lambda: torch.ones(2, 2) @ torch.ones(3, 3), "auto")

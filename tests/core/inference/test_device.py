from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core import BeliefscopeError, FilterSettings, analyze
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.inference.device import BatchRunner
from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.gpu import choose_device
from beliefscope.core.inference.methods import importance
from beliefscope.core.inference.settings import METHODS
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from tests.support import causal, dreamt, observe, simulated

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
CPU, GPU = FilterSettings(device="cpu"), FilterSettings(device="cuda")
GPU_TOLERANCE = 0.01


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@given(st.lists(st.integers(1, 400), min_size=1, max_size=4), st.sampled_from([1, 5, 64, 100]))
def test_batches_come_back_whole_and_in_order_as_slots_are_reused(device, lengths, batch):
    runner = BatchRunner(lambda a, b: a * b.sum(dim=1, keepdim=True), torch.device(device), batch)
    rng = np.random.default_rng(0)
    for length in lengths:
        a, b = rng.random((length, 3), np.float32), rng.random((length, 2), np.float32)
        np.testing.assert_allclose(runner(a, b), a * b.sum(axis=1, keepdims=True), rtol=1e-6)


def test_the_gpu_is_chosen_when_there_is_one_and_missed_clearly(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [choose_device(name).type for name in ("auto", "cpu")] == ["cuda", "cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(BeliefscopeError, match="No CUDA GPU"):
        choose_device("cuda")


def test_the_gpus_half_precision_leaves_the_estimates_as_they_are(model, pool_model, monkeypatch):
    sources = {model: SimulatedEcg(3, 300), pool_model: SimulatedBuild(3, 0.02)}
    for each, source in sources.items():
        beliefs = []
        for half in (False, True):
            monkeypatch.setitem(importance.HALF_PRECISION, "cpu", half)
            beliefs.append(analyze(source, each, CPU, noise={"white": 0.2}).estimates.belief)
        assert 0 < np.abs(beliefs[0] - beliefs[1]).max() < GPU_TOLERANCE


@needs_gpu
def test_gbf_on_the_gpu_agrees_with_the_cpu_at_any_chunk_size(model):
    samples, noise = simulated(3600 * 6)[0], {"muscle": 0.1}
    expected = causal(model, samples, settings=CPU, noise=noise)
    for cuts in ((), range(100, 50_000, 333)):
        found = causal(model, samples, cuts=cuts, settings=GPU, noise=noise)
        np.testing.assert_array_equal(found.time_s, expected.time_s)
        np.testing.assert_allclose(found.belief, expected.belief, atol=GPU_TOLERANCE)


@needs_gpu
@pytest.mark.parametrize("method", METHODS)
def test_every_method_on_the_gpu_agrees_with_the_cpu(model, digit_model, method):
    streams = {
        model: observe(model, simulated(40)[0]),
        digit_model: dreamt(digit_model, 70, flip=0.2)[0],
    }
    for each, observations in streams.items():
        expected, found = (
            Filter(each, FilterSettings(method, device=device)).step(observations).belief
            for device in ("cpu", "cuda")
        )
        assert np.abs(found - expected).mean() < GPU_TOLERANCE


@needs_gpu
def test_gbf_langevin_on_the_gpu_agrees_with_the_cpu_from_several_threads(model):
    beats = observe(model, simulated(40)[0])

    def run(device):
        return Filter(model, FilterSettings("gbf-langevin", device=device)).step(beats).belief

    with ThreadPoolExecutor(3) as pool:
        expected, *others = pool.map(run, ["cpu", "cuda", "cuda"])
    for found in others:
        assert np.abs(found - expected).mean() < 0.01

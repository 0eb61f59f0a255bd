import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch
from wfdb.processing import xqrs_detect

from beliefscope.core.ecg.classes import N, V
from beliefscope.core.ecg.simulate.noise import NOISE_KINDS
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.inference.matching import match
from beliefscope.core.io.noise import Noise
from tests.support import simulated

SOURCE = SimulatedEcg(2, 100, [("ectopy", 40), ("af", 60)])
SILENCE = np.zeros(360 * 1200, np.float32)


def test_another_detector_finds_the_beats_where_the_labels_are():
    samples, labels = simulated(120, [("trigeminy", 120)])
    found_s = xqrs_detect(samples.astype(float), 360, verbose=False) / 360
    assert (match(labels.time_s[labels.state == N][1:-1], found_s, 0.03) >= 0).all()


def test_the_demo_holds_every_class_a_run_and_a_pause():
    labels = SimulatedEcg().labels
    assert set(labels.state) == set(range(5))
    assert "111" in "".join(str(int(state == V)) for state in labels.state)
    assert np.diff(labels.time_s).max() > 2


@given(st.integers(0, 35_000), st.integers(0, 1000))
def test_any_stretch_of_signal_and_noise_is_a_slice_of_the_whole(start, count):
    noise = Noise(NOISE_KINDS, {kind.name: 0.3 * kind.maximum for kind in NOISE_KINDS}, seed=4)
    expected = noise.apply(SOURCE.read(0, 36_000), 0, 360)[start : start + count]
    found = noise.apply(SOURCE.read(start, start + count), start, 360)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "low_hz", "high_hz"),
    [
        ("white", 0, 180),
        ("wander", 0, 0.8),
        ("muscle", 12, 110),
        ("motion", 0, 10),
        ("mains", 49, 51),
    ],
)
def test_each_noise_has_its_level_and_its_band(name, low_hz, high_hz):
    noise = Noise(NOISE_KINDS, {name: 0.4}).apply(SILENCE, 0, 360)
    hz, power = welch(noise, 360, nperseg=8192)
    assert noise.std() == pytest.approx(0.4, rel=0.1)
    assert power[(hz >= low_hz) & (hz <= high_hz)].sum() > 0.88 * power.sum()
    assert not np.allclose(noise, Noise(NOISE_KINDS, {name: 0.4}, seed=1).apply(SILENCE, 0, 360))


def test_dropout_takes_its_share_of_the_time():
    lost = np.isnan(Noise(NOISE_KINDS, {"dropout": 20}).apply(SILENCE, 0, 360))
    assert lost.mean() == pytest.approx(0.2, abs=0.03)

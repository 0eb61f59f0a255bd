import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core.ecg.resampling import RATE_HZ, Resampler, resample

rates = st.sampled_from([100, 128, 249.89, 360, 1000, 2000]) | st.floats(100, 2000)


@given(rates, st.floats(0.2, 25))
def test_a_tone_in_the_band_comes_out_as_the_same_tone(rate_hz, hz):
    def tone(time_s):
        return 5 + np.sin(2 * np.pi * hz * time_s)

    found = resample(tone(np.arange(int(3 * rate_hz)) / rate_hz), rate_hz)

    assert abs(len(found) - 3 * RATE_HZ) <= 1
    np.testing.assert_allclose(
        found[20:-20], tone(np.arange(len(found)) / RATE_HZ)[20:-20], atol=0.01
    )


@pytest.mark.parametrize("hz", [50, 60, 150])
def test_mains_hum_and_all_above_it_is_removed(hz):
    hum = np.sin(2 * np.pi * hz * np.arange(2000) / 500)
    assert np.abs(resample(hum, 500)[20:-20]).max() < 0.01


@given(rates, st.lists(st.integers(0, 3000), max_size=30))
def test_chunks_change_nothing(rate_hz, cuts):
    samples = np.random.default_rng(0).normal(size=3000).astype(np.float32)
    resampler = Resampler(rate_hz)

    parts = [resampler.feed(chunk) for chunk in np.split(samples, sorted(cuts))]

    found = np.concatenate([*parts, resampler.finish()])
    np.testing.assert_array_equal(found, resample(samples, rate_hz))

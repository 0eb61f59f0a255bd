"""The shipped filters, against the simulator's truth."""

import numpy as np
import pytest

from beliefscope.core import BeliefscopeError, Flag, estimate_structure
from beliefscope.core.inference.settings import STRUCTURE_METHODS
from beliefscope.core.structures import estimation
from beliefscope.core.structures.playback import Playback
from beliefscope.core.structures.record import Record
from beliefscope.core.structures.scene import REACH, PlaybackSettings
from tests.core.structures.conftest import PARAMETERS
from tests.core.structures.test_simulator import error


def changed(record, rows, columns, value):
    samples = record.samples.copy()
    samples[rows, columns] = value
    return Record(record.inputs, record.responses, samples, record.info.rate_hz, record.truth)


def held(motion, record, name, rows=slice(200, None)):
    mean, deviation = motion[name]
    return np.mean((np.abs(mean - record.truth[name]) <= REACH * deviation)[rows])


def test_it_recovers_hidden_states_and_parameters_and_its_bands_hold_them(frame_model, shaken):
    motion = estimate_structure(shaken, frame_model)

    for kind, bound in (("", 0.03), ("_displacement", 0.1), ("_velocity", 0.05)):
        names = [name + kind for name, _ in shaken.responses]
        assert np.mean([error(motion[n][0], shaken.truth[n]) for n in names]) < bound
        assert np.mean([held(motion, shaken, name) for name in names]) > 0.8
        errors, deviations = zip(
            *((motion[n][0] - shaken.truth[n], motion[n][1]) for n in names), strict=True
        )
        assert np.mean(deviations) < 3 * np.std(errors)  # one run's may be wide, but not idly so
    found = [np.median(motion[each.name][0]) for each in frame_model.parameters]
    np.testing.assert_allclose(found, PARAMETERS, atol=0.02)
    assert not motion.flag.any()


@pytest.mark.parametrize("fault", [np.nan, 0.0, -9999.0], ids=["missing", "stuck", "placeholder"])
def test_a_dead_sensor_is_estimated_from_the_others(frame_model, shaken, fault):
    motion = estimate_structure(changed(shaken, slice(300, None), [8], fault), frame_model)

    assert error(motion["joint14_y"][0][350:], shaken.truth["joint14_y"][350:]) < 0.06


@pytest.mark.parametrize("method", ["pgdmm", "dmm"])
def test_the_markov_models_do_without_a_roof_sensor_and_know_a_gap(frame_model, shaken, method):
    record = changed(
        changed(shaken, slice(None), [8], np.nan), slice(700, 730), slice(1, 11), np.nan
    )

    motion = estimate_structure(record, frame_model, method)

    (mean, deviation), rows = motion["joint14_y"], slice(200, 690)
    assert error(mean[rows], shaken.truth["joint14_y"][rows]) < 0.1
    assert held(motion, shaken, "joint14_y", rows) > 0.8
    assert deviation[715] > 3 * deviation[600]


def test_a_gap_is_flagged_and_widens_the_band(frame_model, shaken):
    record = changed(shaken, slice(500, 550), slice(None), np.nan)

    motion = estimate_structure(record, frame_model, causal=True)

    deviation = motion["joint7_y_displacement"][1]
    assert np.flatnonzero(motion.flag == Flag.ARTEFACT).tolist() == list(range(500, 550))
    assert deviation[545] > 3 * max(deviation[495], deviation[700])
    assert error(motion["joint7_y"][0][600:], shaken.truth["joint7_y"][600:]) < 0.05


@pytest.mark.parametrize("causal", [False, True])
def test_another_structure_is_unfamiliar(frame_model, shaken, causal):
    slower = np.repeat(shaken.samples[:500, :0:-1], 2, axis=0) * np.linspace(2, 3, 1000)[:, None]

    motion = estimate_structure(
        changed(shaken, slice(None), slice(1, None), slower), frame_model, causal=causal
    )

    assert np.mean(motion.flag[300:] == Flag.UNFAMILIAR) > 0.9


@pytest.mark.parametrize("method", ["neural-ekf", "kalman"])
def test_causal_estimates_depend_neither_on_the_future_nor_on_the_chunks(
    frame_model, shaken, method, monkeypatch
):
    whole = estimate_structure(shaken, frame_model, method, causal=True)

    monkeypatch.setattr(estimation, "SAMPLES_AT_ONCE", 37)
    other = changed(shaken, slice(600, None), slice(None), shaken.samples[:400])
    motion = estimate_structure(other, frame_model, method, causal=True)

    np.testing.assert_allclose(motion.mean[:600], whole.mean[:600], rtol=1e-5, atol=1e-9)
    np.testing.assert_allclose(motion.deviation[:600], whole.deviation[:600], rtol=1e-5)
    assert not np.allclose(motion.mean[600], whole.mean[600])


@pytest.mark.parametrize("method", STRUCTURE_METHODS)
def test_nothing_on_screen_reads_past_now_and_no_forecast_reads_past_its_origin(
    frame_model, shaken, method
):
    def scene_of(record):
        playback = Playback(record, frame_model, PlaybackSettings(method))
        playback.advance(100)
        return playback.scene()

    scene = scene_of(shaken)
    now, origin = round(100 * scene.position_s), round(100 * scene.forecast.time_s[0])
    later = scene_of(changed(shaken, slice(now, None), slice(None), 5.0))
    blind = scene_of(
        changed(shaken, slice(origin, None), slice(1, None), shaken.samples[: 1000 - origin, 1:])
    )

    assert (now, len(scene.forecast)) == (700, 180)
    np.testing.assert_array_equal(later.rows.mean, scene.rows.mean)
    for other in (later, blind):
        np.testing.assert_array_equal(other.forecast.mean, scene.forecast.mean)
    assert not np.allclose(blind.rows.mean, scene.rows.mean)


def test_smoothing_in_pieces_is_smoothing_the_whole(frame_model, shaken, monkeypatch):
    whole = estimate_structure(shaken, frame_model)["joint16_x_velocity"][0]

    monkeypatch.setattr(frame_model.filters["neural-ekf"], "window", 400)

    assert error(estimate_structure(shaken, frame_model)["joint16_x_velocity"][0], whole) < 0.01


def test_a_windowed_method_refuses_to_be_called_causal(frame_model, shaken):
    with pytest.raises(BeliefscopeError, match="cannot be causal"):
        estimate_structure(shaken, frame_model, "pgdmm", causal=True)

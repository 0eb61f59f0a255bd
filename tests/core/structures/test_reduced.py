"""Reduced models against the whole frame, and the simulated experiments."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from beliefscope.core.structures.filters.dynamics import Dynamics, Size
from beliefscope.core.structures.simulate import shaking
from beliefscope.core.structures.simulate.frame import CHANNELS, PAPER_LIKE
from beliefscope.core.structures.simulate.reduced import Family, basis_of, reduce
from beliefscope.core.structures.simulate.rig import Rig
from beliefscope.core.structures.simulate.simulator import Simulator
from beliefscope.core.structures.train import study
from tests.core.structures.test_simulator import error

GROUND = shaking.synthetic(0, 3)


def test_the_reduced_model_has_the_papers_modes_and_the_linear_frames_response():
    linear = replace(PAPER_LIKE, link=PAPER_LIKE.link._replace(alpha=1))
    model = reduce(linear, basis_of([linear], GROUND))
    dynamics = Dynamics(Size(1, (2,) * 10, len(model.frequencies), 0, 0)).double()
    modes = model.modes(1 / shaking.STEP_S, 1, np.ones(10))

    dynamics.start_from([modes], torch.zeros(1, 0), torch.zeros(0))
    moves, reads = dynamics.matrices(torch.zeros(1, 0).double())
    path = dynamics.roll_out(
        moves, torch.zeros(1, 1, 32), torch.tensor(GROUND)[None, None, :, None]
    )
    found = (path[0, 0] @ reads[0].T).detach().numpy()

    stirred = model.frequencies[np.abs(model.participation) > 1][:3] / (2 * np.pi)
    np.testing.assert_allclose(stirred, [3.9, 5.2, 6.3], atol=0.05)
    whole = Simulator(linear, shaking.STEP_S, CHANNELS).advance(GROUND)
    assert error(found[:, :10] - GROUND[:, None] / 2**0.5, whole.acceleration) < 0.02
    assert error(found[:, 10:20] * shaking.STEP_S**2, whole.displacement) < 0.01
    assert error(found[:, 20:30] * shaking.STEP_S, whole.velocity) < 0.01


def test_an_interpolated_model_is_close_to_the_one_made_there():
    axes = np.linspace(*study.RANGES[0], 3), np.geomspace(*study.RANGES[1], 7)
    basis = basis_of([study.frame_at(*corner) for corner in study.RANGES[:2].T], GROUND)

    found = Family(study.frame_at, axes, basis).at(1.02, 0.41)

    exact = study.frame_at(1.02, 0.41).modes[0][[0, 2, 3]]
    direct = reduce(study.frame_at(1.02, 0.41), basis)
    strongest = [np.argsort(-np.abs(model.participation))[:2] for model in (found, direct)]
    assert all(np.abs(found.frequencies / each - 1).min() < 0.01 for each in exact)
    np.testing.assert_allclose(np.sort(found.frequencies), direct.frequencies, rtol=0.002)
    pushes = [
        (m.shapes * m.participation)[:, s] for m, s in zip((found, direct), strongest, strict=True)
    ]
    assert error(*pushes) < 0.01


def test_a_run_of_the_study_is_consistent_and_has_the_stated_noise(monkeypatch):
    monkeypatch.setattr(study, "QUAKE_S", 3)
    monkeypatch.setitem(study.RUNS, "validation", range(133, 135))

    first, second = study.records_of("frame-joint", "validation")

    np.testing.assert_array_equal(first.samples[:, 0], second.samples[:, 0])  # it is unscaled
    assert first.truth["amplitude"][0] != second.truth["amplitude"][0]
    assert error(first.samples[:, 1], first.truth["joint7_x"]) == pytest.approx(0.05, rel=0.15)
    slope = np.gradient(first.truth["joint14_y_displacement"], 1 / study.RATE_HZ)
    assert error(slope[:-1], first.truth["joint14_y_velocity"][:-1]) < 0.05


def test_the_rig_goes_on_smoothly_when_its_frame_changes():
    steady, changing = Rig(GROUND), Rig(GROUND)
    expected = steady.advance(250)[2][200:]

    changing.advance(200)
    changing.change((1.2001, 0.3, 1))

    assert error(changing.advance(50)[2], expected) < 0.002


def test_the_earthquakes_are_of_the_stated_strength(samples):
    strong = shaking.synthetic(1, 200).reshape(10, -1)[:, 2000:9000]
    assert strong.std() == pytest.approx(shaking.STRONG_RMS, rel=0.1)
    samples("structures")
    assert np.abs(shaking.recorded("elcentro", 20)).max() == pytest.approx(0.32 * 9.81, rel=0.01)

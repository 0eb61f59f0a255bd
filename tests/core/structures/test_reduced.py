"""Reduced models against the whole frame, and the simulated experiments."""

from dataclasses import replace

import numpy as np
import pytest

from core.structures import shaking, study
from core.structures.frame import PAPER_LIKE
from core.structures.reduced import Family, basis_of, reduce
from core.structures.simulator import Simulator
from tests.core.structures.test_simulator import error

GROUND = shaking.synthetic(0, 3)


def test_the_reduced_model_has_the_papers_modes_and_the_linear_frames_response():
    linear = replace(PAPER_LIKE, link=PAPER_LIKE.link._replace(alpha=1))
    model = reduce(linear, basis_of([linear], GROUND))
    (a, b), (c, d) = model.discrete(shaking.STEP_S), model.readout(study.CHANNELS)
    state, found = np.zeros(len(a)), []

    for pair in zip(np.append(0, GROUND), GROUND, strict=False):
        state = a @ state + b @ pair
        found.append(c @ state + d * pair[1])

    stirred = model.frequencies[np.abs(model.participation) > 1][:3] / (2 * np.pi)
    np.testing.assert_allclose(stirred, [3.9, 5.2, 6.3], atol=0.05)
    whole = Simulator(linear, shaking.STEP_S, study.CHANNELS).advance(GROUND)
    assert error(np.array(found), whole.acceleration) < 0.02


def test_an_interpolated_model_is_close_to_the_one_made_there():
    axes = np.linspace(*study.RANGES[0], 3), np.geomspace(*study.RANGES[1], 7)
    basis = basis_of([study.frame_at(*corner) for corner in study.RANGES[:2].T], GROUND)

    found = Family(study.frame_at, axes, basis).at(1.02, 0.41)

    exact = study.frame_at(1.02, 0.41).modes[0][[0, 2, 3]]
    direct = reduce(study.frame_at(1.02, 0.41), basis)
    strongest = [np.argsort(-np.abs(model.participation))[:2] for model in (found, direct)]
    assert all(np.abs(found.frequencies / each - 1).min() < 0.005 for each in exact)
    pushes = [
        (m.shapes * m.participation)[:, s] for m, s in zip((found, direct), strongest, strict=True)
    ]
    assert error(*pushes) < 0.01


def test_the_study_fills_its_ranges_evenly_and_repeats():
    (parameters, runs), (_, again) = (
        zip(*study.joint_study(GROUND[:1500], 1, 4), strict=True) for _ in "12"
    )

    quarters = (4 * (parameters - study.RANGES[:, 0]) / np.ptp(study.RANGES, axis=1)).astype(int)
    assert np.sort(quarters, axis=0).T.tolist() == [[0, 1, 2, 3]] * 3
    np.testing.assert_array_equal(runs[3].measured, again[3].measured)
    assert runs[0].measured.shape == (150, 10)
    assert error(runs[0].measured, runs[0].acceleration) == pytest.approx(0.05, rel=0.15)
    slope = np.gradient(runs[0].displacement, 1 / study.RATE_HZ, axis=0)
    assert error(slope[:-12], runs[0].velocity[:-12]) < 0.05


def test_the_earthquakes_are_of_the_stated_strength(samples):
    strong = shaking.synthetic(1, 200).reshape(10, -1)[:, 2000:9000]
    assert strong.std() == pytest.approx(shaking.STRONG_RMS, rel=0.1)
    samples("structures")
    assert np.abs(shaking.recorded("elcentro", 20)).max() == pytest.approx(0.32 * 9.81, rel=0.01)

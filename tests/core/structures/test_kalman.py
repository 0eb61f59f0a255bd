"""The filter and the smoother against filterpy's."""

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core.structures.filters import smoother
from beliefscope.core.structures.filters.kalman import Belief, filtered
from beliefscope.core.structures.filters.smoother import smoothed
from beliefscope.core.structures.filters.statespace import System
from beliefscope.core.structures.filters.transition import Network

STATES, CHANNELS, STEPS = 4, 3, 12
NO_NETWORK = Network(np.zeros((0, 0)), np.zeros(0), np.zeros((0, 0)), 0)


def linear(seed):
    """A system whose readouts are its channels and then its states, and samples with holes."""
    rng = np.random.default_rng(seed)
    moves = 0.5 * rng.normal(size=(STATES, STATES + 2)) * [*[1] * (STATES + 1), 0]
    reads = np.vstack([rng.normal(size=(CHANNELS, STATES)), np.eye(STATES)])
    noises = rng.uniform(0.1, 1, STATES), rng.uniform(0.1, 1, CHANNELS)
    reads = np.pad(reads, ((0, 0), (0, 2)))
    system = System(moves[None], reads[None], np.zeros((1, 0), int), NO_NETWORK, *noises)
    measured = rng.normal(size=(STEPS, CHANNELS))
    measured[rng.random(measured.shape) < 0.4] = np.nan
    return system, rng.normal(size=(STEPS, 1)), measured


def prior(system):
    return Belief.of(system, np.zeros(len(system.process_noise)), np.eye(len(system.process_noise)))


def by_filterpy(system, inputs, measured):
    """The filter, its means and covariances, and the log likelihood. A NaN input is noise."""
    peer, means, covariances, likelihood = KalmanFilter(STATES, CHANNELS), [], [], 0
    peer.x, peer.F, peer.Q = (
        np.zeros(STATES),
        system.transition[0, :, :-2],
        np.diag(system.process_noise),
    )
    push = system.transition[0, :, -2]
    for (u,), row in zip(inputs, measured, strict=True):
        if (present := np.isfinite(row)).any():
            peer.dim_z, reads = present.sum(), system.readout[0, :CHANNELS, :STATES]
            peer.update(row[present], np.diag(system.measurement_noise[present]), reads[present])
            likelihood += peer.log_likelihood
        means.append(peer.x.copy())
        covariances.append(peer.P.copy())
        peer.predict(np.nan_to_num(u), push, Q=peer.Q + np.isnan(u) * np.outer(push, push))
    return peer, np.array(means), np.array(covariances), likelihood


def assert_same(track, means, covariances):
    np.testing.assert_allclose(track.states, means, atol=1e-8)
    np.testing.assert_allclose(track.means[:, CHANNELS:], means, atol=1e-8)
    np.testing.assert_allclose(
        track.variances[:, CHANNELS:], covariances.diagonal(0, 1, 2), atol=1e-8
    )


@given(st.integers(0, 1000))
def test_on_a_linear_system_with_holes_it_is_the_kalman_filter(seed):
    system, inputs, measured = linear(seed)
    inputs[seed % STEPS] = np.nan

    track = filtered(system, prior(system), inputs, measured)

    assert_same(track, *by_filterpy(system, inputs, measured)[1:3])


@given(seed=st.integers(0, 1000), block=st.integers(1, STEPS + 1))
def test_and_it_is_the_rts_smoother_whatever_its_blocks(seed, block):
    system, inputs, measured = linear(seed)
    peer, means, covariances, _ = by_filterpy(system, 0 * inputs, measured)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(smoother, "BLOCK", block)
        track, _ = smoothed(system, prior(system), 0 * inputs, measured)

    assert_same(track, *peer.rts_smoother(means, covariances)[:2])


def test_the_score_is_the_likelihoods_gradient():
    system, inputs, measured = linear(3)

    def likelihood(change):
        process, sensors = np.split(
            np.append(system.process_noise, system.measurement_noise) + change, [STATES]
        )
        return by_filterpy(
            system._replace(process_noise=process, measurement_noise=sensors), inputs, measured
        )[3]

    observed, expected = smoothed(system, prior(system), inputs, measured)[1]

    slopes = [(likelihood(d) - likelihood(-d)) / 2e-6 for d in 1e-6 * np.eye(STATES + CHANNELS)]
    np.testing.assert_allclose((observed - expected) / 2, slopes, atol=1e-6)


def test_covariances_stay_positive_over_a_million_steps():
    """With springs, a network, a parameter, hardly any damping or noise, and long outages."""
    rng, turn = np.random.default_rng(0), 0.3
    moves = 0.3 * rng.normal(size=(2, 5 + 4, 7))
    moves[:, 2:5] = 0
    moves[0, 2:4, 2:4] = 0.9999 * np.array(
        [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    )
    moves[:, 3, [0, 4, 5]] = 0.01
    network = Network(rng.normal(size=(4, 4)) / 2, np.zeros(4), 0.01 * rng.normal(size=(1, 4)), 2)
    noises = np.full(6, 1e-9), np.full(2, 1e-6)
    system = System(moves, rng.normal(size=(2, 2, 7)), np.array([[0], [1]]), network, *noises, 0.01)
    belief = prior(system)

    for piece in range(100):
        inputs, measured = rng.normal(size=(10_000, 1)), rng.normal(size=(10_000, 2))
        measured[: 5000 * (piece % 3), piece % 2 :] = np.nan
        track = filtered(system, belief, inputs, measured)

        assert (track.variances > 0).all() and np.isfinite(track.means).all()
        np.testing.assert_array_equal(belief.covariance, belief.covariance.T)
        assert np.linalg.eigvalsh(belief.covariance).min() > 0

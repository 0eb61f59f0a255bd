"""The filter's steps against filterpy's."""

import numpy as np
import pytest
import torch
from filterpy.kalman import KalmanFilter
from hypothesis import given
from hypothesis import strategies as st

from core.structures.kalman import Gaussian, Linearised, propagate, smooth, update

STATES, CHANNELS, STEPS = 4, 3, 12


def linear(matrix, noise):
    matrix, noise = torch.tensor(matrix), torch.tensor(noise)
    return lambda belief: Linearised(belief.mean @ matrix.T, matrix, noise)


@given(st.integers(0, 1000))
def test_on_a_linear_system_with_holes_it_is_the_kalman_filter_and_smoother(seed):
    rng = np.random.default_rng(seed)
    f, h = 0.5 * rng.normal(size=(STATES, STATES)), rng.normal(size=(CHANNELS, STATES))
    q, r = rng.uniform(0.1, 1, STATES), rng.uniform(0.1, 1, CHANNELS)
    measured = np.where(
        rng.random((STEPS, CHANNELS)) < 0.4, np.nan, rng.normal(size=(STEPS, CHANNELS))
    )
    peer, expected, filtered = KalmanFilter(STATES, CHANNELS), [], []
    peer.x, peer.F, peer.Q = np.zeros(STATES), f, np.diag(q)
    move, sense = linear(f, q), linear(h, r)
    belief = Gaussian(torch.zeros(STATES).double(), torch.eye(STATES).double())

    for row in measured:
        prior = propagate(belief, move(belief))
        belief, log_likelihood = update(prior, sense(prior), torch.tensor(row))
        filtered.append(belief)
        peer.predict()
        if (present := np.isfinite(row)).any():
            peer.dim_z = present.sum()
            peer.update(row[present], np.diag(r[present]), h[present])
        assert log_likelihood.item() == pytest.approx(peer.log_likelihood if present.any() else 0)
        expected.append((peer.x.copy(), peer.P.copy()))
    smoothed = filtered[-1:]
    for belief in reversed(filtered[:-1]):
        smoothed.insert(0, smooth(belief, move(belief), smoothed[0]))

    causal = [np.array(each) for each in zip(*expected, strict=True)]
    for found, peers in ((filtered, causal), (smoothed, peer.rts_smoother(*causal))):
        for ours, theirs in zip(zip(*found, strict=True), peers, strict=False):
            np.testing.assert_allclose(torch.stack(ours), theirs, atol=1e-9)


def test_a_missing_channel_leaves_the_gradient_finite():
    noise = torch.ones(2, requires_grad=True)
    prior = Gaussian(torch.zeros(5, 2), torch.eye(2).expand(5, 2, 2))
    measured = torch.tensor([1.0, torch.nan]).expand(5, 2)

    update(prior, Linearised(prior.mean, torch.eye(2), noise), measured)[1].sum().backward()

    # d/dr of log N(1; 0, 1 + r) at r = 1, for each of five rows.
    torch.testing.assert_close(noise.grad, torch.tensor([5 * (1 / 8 - 1 / 4), 0]))

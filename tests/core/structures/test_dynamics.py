"""The compiled step and its derivatives, against finite differences and the Bouc-Wen law."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core.structures.filters.dynamics import Dynamics, Size
from beliefscope.core.structures.filters.kalman import Belief, filtered
from beliefscope.core.structures.filters.modes import Modes
from beliefscope.core.structures.filters.transition import Network, complete
from beliefscope.core.structures.simulate.bouc_wen import BoucWen, stretch

SIZE = Size(inputs=1, orders=(2, 0, -1), modes=2, springs=3, units=4, parameters=2)


def random_dynamics():
    torch.manual_seed(0)
    ones = np.ones((3, 2))
    modes = Modes(np.array([0.3, 0.8]), np.full(2, 0.02), ones[:2, :1], ones, ones, ones[0])
    dynamics = Dynamics(SIZE).double()
    dynamics.start_from([modes], torch.zeros(1, 2), torch.tensor([0, 0.5]))
    for weight in dynamics.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return dynamics


@given(st.floats(-0.99, 0.99), st.floats(-3, 3))
def test_a_spring_is_the_bouc_wen_law_solved_exactly(state, change):
    found, expected = np.array([change]), np.array([state])
    spring = Network(np.zeros((0, 0)), np.zeros(0), np.zeros((0, 0)), 1)

    complete(spring, found, np.array([state]), np.zeros(2))

    law = BoucWen(1.0, 0.0, 1.0, 0.5, 0.5, 2.0)
    stretch(law, expected, np.zeros(1), np.array([change]), np.zeros(1), 200)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_adjoint_is_the_gradient():
    dynamics, inputs = random_dynamics(), torch.randn(2, 2, 5, 1).double()
    moves = dynamics.matrices(torch.rand(2, 2).double())[0].detach().requires_grad_()
    starts = (0.4 * torch.randn(2, 2, SIZE.states)).double().requires_grad_()

    def path(moves, starts, *_):
        return dynamics.roll_out(moves, starts, inputs)

    assert torch.autograd.gradcheck(
        path, (moves, starts, dynamics.hidden, dynamics.bias, dynamics.out)
    )


def test_the_filter_carries_a_belief_as_the_trained_dynamics_and_their_jacobian_do():
    dynamics, size = random_dynamics(), SIZE.states + SIZE.parameters
    start, inputs = 0.4 * torch.randn(size).double(), torch.randn(1, 1, 4, 1).double()

    def last_readouts(state):
        moves, reads = dynamics.matrices(state[None, -2:])
        return reads[0] @ dynamics.roll_out(moves, state[None, None, :-2], inputs)[0, 0, -1]

    system = dynamics.system(np.zeros(size), np.ones(3))
    belief = Belief.of(system, start.numpy(), np.eye(size))
    track = filtered(system, belief, inputs[0, 0].numpy(), np.full((4, 3), np.nan))

    slopes = torch.autograd.functional.jacobian(last_readouts, start)
    np.testing.assert_allclose(
        track.means[-1, :-2], last_readouts(start).detach(), rtol=2e-3, atol=2e-3
    )
    np.testing.assert_allclose(track.variances[-1, :-2], slopes.square().sum(dim=1), rtol=0.03)

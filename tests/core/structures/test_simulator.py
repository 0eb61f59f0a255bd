"""The frame against its authors' own simulator, and the spring against a closed form."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core import BeliefscopeError
from beliefscope.core.structures.simulate.bouc_wen import BoucWen, stretch
from beliefscope.core.structures.simulate.frame import PAPER_LIKE, Frame, matrices, sway
from beliefscope.core.structures.simulate.simulator import Simulator

FLOORS = sway(range(6, 18))


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_the_frame_has_the_published_mass_and_frequencies():
    assert matrices().mass.shape == (312, 312)
    assert matrices().inertia.sum() / np.sqrt(2) == pytest.approx(5529.4176)
    np.testing.assert_allclose(
        Frame().modes[0][:5] / (2 * np.pi), [3.78, 4.61, 5.04, 5.99, 7], atol=0.01
    )
    np.testing.assert_allclose(
        PAPER_LIKE.modes[0][[0, 2, 3]] / (2 * np.pi), [3.9, 5.2, 6.3], atol=0.05
    )


def test_thirty_frequencies_are_the_references(samples):
    expected = np.loadtxt(samples("structures") / "frame-reference" / "frequencies_hz.txt")
    np.testing.assert_allclose(Frame().modes[0][:30] / (2 * np.pi), expected, rtol=1e-6)


@pytest.mark.parametrize("case", ["linear", "hysteretic", "degrading"])
def test_the_response_is_the_references(samples, case):
    expected = np.load(samples("structures") / "frame-reference" / f"{case}.npz")
    link = BoucWen(delta_nu=2, delta_eta=1) if case == "degrading" else BoucWen()

    found = Simulator(Frame(link=link), 0.002, FLOORS, list(range(6, 12))).advance(expected["ag"])

    names = ("disp", "vel", "acc", "link_deformation", "link_force")
    for name, values in zip(names, found, strict=True):
        assert error(values, expected[name].reshape(len(values), -1)) < 1e-4, name


@given(st.floats(-3, 3), st.floats(0.1, 4), st.floats(-0.05, 4))
def test_a_spring_loaded_from_rest_saturates_exponentially(change, beta, gamma):
    z, energy, tangent = np.zeros((3, 1))
    stretch(BoucWen(beta=beta, gamma=gamma), z, energy, np.array([change]), tangent)
    expected = np.sign(change) * -np.expm1(-(beta + gamma) * abs(change)) / (beta + gamma)
    assert z[0] == pytest.approx(expected, rel=1e-3)


def test_stronger_shaking_is_the_same_as_links_that_yield_sooner_at_any_chunk_size():
    ground = np.sin(np.arange(600) / 40) * np.arange(600) / 100
    sooner = replace(PAPER_LIKE, link=PAPER_LIKE.link._replace(beta=6e4, gamma=4e4))
    linear = replace(PAPER_LIKE, link=PAPER_LIKE.link._replace(alpha=1))
    chunked = Simulator(sooner, 0.001, FLOORS)

    strong, elastic = (
        Simulator(f, 0.001, FLOORS).advance(2 * ground)[0] for f in (PAPER_LIKE, linear)
    )

    weak = np.vstack([chunked.advance(part).displacement for part in np.split(ground, [0, 7, 300])])
    assert error(2 * weak, strong) < 1e-6 < 0.05 < error(elastic, strong)
    with pytest.raises(BeliefscopeError, match="not numbers"):
        chunked.advance(np.array([np.nan]))

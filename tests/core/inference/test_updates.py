"""The two measurement updates, each against an answer reached another way."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.special import logsumexp

from beliefscope.core import FilterSettings, Flag
from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.methods import langevin
from beliefscope.core.inference.models.cvae import CvaeShape, Inputs
from beliefscope.core.inference.models.student import DEGREES, StudentCvae
from beliefscope.core.inference.records import sum_terms
from beliefscope.core.inference.settings import METHODS
from tests.reference import PlainAlgorithm1
from tests.support import dreamt, observe, simulated


@pytest.fixture(scope="module")
def beats(model):
    return observe(model, simulated(60)[0])


def test_importance_sampling_converges_to_the_integral_by_quadrature():
    torch.manual_seed(0)
    cvae = StudentCvae(CvaeShape(states=3, values=4, context=2, embedding=1, hidden=16)).eval()
    cvae.requires_grad_(False).last.weight.mul_(6)
    cvae.encoder[-1].bias.fill_(1.2)  # a wide proposal that is off centre
    inputs = Inputs(torch.randn(1, 4), torch.randn(1, 4), torch.rand(1, 4) + 0.3, torch.randn(1, 2))
    grid = torch.linspace(-8, 8, 4001)
    latent = cvae.each_state(grid.view(1, 1, -1, 1).expand(1, 3, -1, 1))[0]
    centre, variance = cvae.moments(inputs, latent)
    density = stats.t.logpdf(inputs.value, DEGREES, centre, variance.sqrt()).sum(axis=-1)
    integral = logsumexp(density + stats.norm.logpdf(grid), axis=1) + np.log(16 / 4000)

    sampled = cvae.log_evidence(inputs, torch.randn(1, 1, 200_000, 1))[0]

    omitted_constant = 4 * stats.t.logpdf(0, DEGREES)
    np.testing.assert_allclose(sampled + omitted_constant, integral, atol=0.01)


@pytest.mark.parametrize("decoder", ["student", "gaussian"])
def test_the_written_out_gradient_is_autograds(model, beats, digit_model, decoder):
    cvae, inputs = model.cvae, Inputs.of(beats[20:23])
    if decoder == "gaussian":
        cvae, inputs = digit_model.cvae, Inputs.of(dreamt(digit_model, 3, flip=0.2)[0])
    torch.manual_seed(0)
    latent = torch.randn(32, 3, cvae.shape.states + cvae.shape.embedding).requires_grad_()
    (expected,) = torch.autograd.grad(cvae.misfit(inputs, latent).sum(), latent)

    found = cvae.misfit_gradient(inputs)(latent.detach())

    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-2)


def test_the_sampler_draws_from_exp_of_minus_the_energy():
    """Equation 14 as printed would give half these variances."""
    mean, variance = torch.tensor([1.0, -2.0]), torch.tensor([0.25, 2.0])
    torch.manual_seed(0)
    start, kicks = 2 * torch.randn(4000, 2), torch.randn(2500, 4000, 2)

    samples = langevin.adamw_sgld(lambda x: (x - mean) / variance, start, kicks, 0.01, 0)

    torch.testing.assert_close(samples.mean(dim=0), mean, atol=0.08, rtol=0)
    torch.testing.assert_close(samples.var(dim=0), variance, atol=0, rtol=0.07)


def test_a_few_fast_langevin_steps_are_exactly_the_plain_ones(model, beats, monkeypatch):
    monkeypatch.setattr(langevin, "STEPS", 4)
    sampler, prior = (
        langevin.LangevinSampler(model.cvae, 32, 0),
        np.array([0.5, 0.1, 0.2, 0.1, 0.1]),
    )
    for row in (9, 10, 25):
        beat = beats[row : row + 1]
        context = model.cvae.log_context(Inputs.of(beat))[0].numpy() + sum_terms(beat.evidence)[0]
        found = np.exp(sampler(beat, (np.log(prior) + context)[None]))[0]
        expected = PlainAlgorithm1(model.cvae, model.chain).update(beat, prior, steps=4)
        np.testing.assert_allclose(found, expected, atol=2e-3)


def test_gbf_langevin_follows_plain_algorithm_1_along_a_recording(model, beats):
    """Fifty noisy steps amplify rounding, so a particle may end elsewhere."""
    stretch = beats[8:32]
    found = Filter(model, FilterSettings("gbf-langevin", device="cpu")).step(stretch)

    expected = PlainAlgorithm1(model.cvae, model.chain).run(stretch)

    assert len(set(found.state)) > 1
    assert np.abs(found.belief - expected).mean() < 0.01
    assert (found.state == expected.argmax(axis=1)).all()


def test_stretches_that_advance_side_by_side_end_as_they_would_alone(model, beats, monkeypatch):
    monkeypatch.setattr(langevin, "STEPS", 4)
    restart = np.isin(np.arange(len(beats)), [0, 7, 8, 30])
    broken, settings = replace(beats, restart=restart), FilterSettings("gbf-langevin", device="cpu")

    together, running = Filter(model, settings).step(broken), Filter(model, settings)

    alone = [running.step(broken[row : row + 1]).belief[0] for row in range(len(broken))]
    np.testing.assert_allclose(together.belief, alone, atol=2e-3)


def test_both_updates_name_the_same_states(model, beats):
    exact, sampled = (Filter(model, FilterSettings(m)).step(beats) for m in ("gbf", "gbf-langevin"))
    assert np.mean(exact.state == sampled.state) > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_a_flagged_row_says_nothing_and_restarts_the_chain(model, beats, method):
    value = beats.value[10:14].copy()
    value[1] = 30 * (-1) ** np.arange(value.shape[1])

    found = Filter(model, FilterSettings(method)).step(replace(beats[10:14], value=value))

    assert found.flag.tolist() == [Flag.NONE, Flag.UNFAMILIAR, Flag.NONE, Flag.NONE]
    assert found.state[1] == -1
    assert found.sets[1].all()
    np.testing.assert_allclose(found.belief[1], 0.2)
    np.testing.assert_allclose(found.log_prior[2], model.chain.log_initial)


def test_a_seed_repeats_and_another_seed_differs(model, beats):
    first, again, other = (Filter(model, FilterSettings(seed=s)).step(beats) for s in (1, 1, 2))
    assert np.array_equal(first.log_belief, again.log_belief)
    assert not np.array_equal(first.log_belief, other.log_belief)

"""The paper's other methods, and the bank, each against an answer reached another way."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.special import logsumexp, softmax

from beliefscope.core import (
    BeliefscopeError,
    Estimates,
    FilterSettings,
    Flag,
    analyze,
    open_source,
    read_run,
)
from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.methods import bank
from beliefscope.core.inference.methods.kalman import Kalman
from beliefscope.core.inference.models.cvae import CvaeShape
from beliefscope.core.inference.models.gaussian import GaussianCvae
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.settings import METHODS
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from beliefscope.core.session.export import export
from tests.support import dreamt, observe, simulated


@pytest.fixture(scope="module")
def beats(model):
    return observe(model, simulated(60)[0])


def test_the_kalman_filter_is_gaussian_conditioning_on_all_that_came_before():
    rng, steps = np.random.default_rng(0), 6
    transition, shares = rng.dirichlet(np.ones(3), 3), np.full(3, 1 / 3)
    shares = shares @ np.linalg.matrix_power(transition, 200)
    emission, measured = rng.normal(size=(3, 5)), rng.normal(size=(steps, 5))  # with R = I
    # One-hot states of a stationary chain: Cov(s_i, s_j) = diag(shares) A^(j-i) - shares shares'.
    lagged = [
        np.diag(shares) @ np.linalg.matrix_power(transition, lag) - np.outer(shares, shares)
        for lag in range(steps)
    ]
    joint = np.block(
        [[lagged[j - i] if j >= i else lagged[i - j].T for j in range(steps)] for i in range(steps)]
    )
    seen = np.kron(np.eye(steps), emission.T)
    surprise = (measured - shares @ emission).ravel()
    gain = joint[-3:] @ seen.T @ np.linalg.inv(seen @ joint @ seen.T + np.eye(5 * steps))

    kalman = Kalman(Chain(np.log(transition), np.log(shares)), emission @ emission.T)
    kalman(measured[:2] @ emission.T, np.array([True, False]))
    found = kalman(measured[2:] @ emission.T, np.zeros(steps - 2, bool))

    np.testing.assert_allclose(found[-1], shares + gain @ surprise, atol=1e-9)


def test_the_bank_is_the_mixture_of_gaussians_that_it_claims_to_be(digit_model):
    torch.manual_seed(0)
    cvae = GaussianCvae(CvaeShape(3, 5, 1, embedding=2, hidden=8, bank=7)).requires_grad_(False)
    cvae.axes.copy_(torch.eye(5).roll(1, 0))
    cvae.embeddings.normal_(std=6), cvae.residuals.uniform_(0.05, 0.3)
    network, noise = torch.nn.Linear(5, 3), bank.LEAST_NOISE * bank.NOISE_STEP**100
    clean, flips = np.random.default_rng(0).normal(size=(1, 5)), 0.1
    columns = {"value": flips + 0.8 * clean, "anchor": [[flips]], "spread": [[0.8 * noise**0.5]]}
    seen = replace(dreamt(digit_model, 1)[0], **{k: np.float32(v) for k, v in columns.items()})

    found = bank.BankSampler(cvae, network)(seen).total[0]

    centres, axes = cvae.last(cvae.bank()).numpy(), cvae.axes.float().numpy()
    residual = axes @ np.diag(cvae.residuals) @ axes.T
    density = stats.multivariate_normal(clean[0], total := residual + noise * np.eye(5))
    log_density = density.logpdf(centres)
    each = centres + (clean - centres) @ np.linalg.solve(total, residual)
    restored = torch.tensor((softmax(log_density, axis=1)[..., None] * each).sum(axis=1)).float()
    expected = (
        softmax(logsumexp(log_density, axis=1)) @ network(restored).softmax(1).detach().numpy()
    )
    np.testing.assert_allclose(np.exp(found), expected, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_reads_every_domain(model, pool_model, digit_model, method):
    settings = FilterSettings(method)
    for each, source in ((model, open_source("demo:ecg")), (pool_model, SimulatedBuild(3, 0.004))):
        source.info = replace(source.info, samples=min(source.info.samples, 360 * 30))
        result = analyze(source, each, settings)
        judged = (result.truth >= 0) & (result.estimates.flag == Flag.NONE)
        assert np.mean((result.estimates.state == result.truth)[judged]) > 0.7
    pictures, state = dreamt(digit_model, 20)
    assert np.mean(Filter(digit_model, settings).step(pictures).state == state) > 0.85


@pytest.mark.parametrize("method", ["cvae", *(m for m in METHODS if METHODS[m].baseline)])
def test_chunk_size_changes_no_baseline(model, beats, method):
    expected, running = (
        Filter(model, FilterSettings(method)).step(beats),
        Filter(model, FilterSettings(method)),
    )
    found = Estimates.join([running.step(beats[at : at + 7]) for at in range(0, len(beats), 7)])
    np.testing.assert_allclose(found.belief, expected.belief, atol=1e-3)


def test_cvae_is_gbf_without_the_past(model, beats):
    gbf, alone = (Filter(model, FilterSettings(m)).step(beats[5:60]) for m in ("gbf", "cvae"))
    expected = softmax(gbf.log_likelihood + model.chain.log_initial, axis=1)
    np.testing.assert_allclose(alone.belief, expected, atol=1e-9)


def test_a_baseline_ignores_flags_only_when_it_is_told_to(model, beats):
    flagged = replace(beats[10:13], flag=np.uint8([Flag.ARTEFACT, Flag.IDLE, Flag.NONE]))
    flags = {
        (method, guarded): Filter(model, FilterSettings(method, guarded=guarded))
        .step(flagged)
        .flag[0]
        for method in ("gbf", "nn")
        for guarded in (True, False)
    }
    assert [key for key, flag in flags.items() if not flag] == [("nn", False)]


def test_an_edited_matrix_gives_the_prior_and_is_kept_in_the_run_file(model, beats, tmp_path):
    weights = np.roll(np.eye(5), 1, axis=1) * 3 + np.eye(5)
    settings = FilterSettings(transition=weights.tolist())

    found = Filter(model, settings).step(beats[10:20])

    np.testing.assert_allclose(found.prior[1:], found.belief[:-1] @ weights / 4, atol=1e-5)
    export(
        analyze(open_source("demo:holter"), model, settings),
        tmp_path / "run.csv",
        tmp_path / "run.h5",
    )
    assert read_run(tmp_path / "run.h5").settings.transition == settings.transition
    assert settings.title == "gbf with edited transitions"
    for wrong in ([[1, 0], [0, 1]], [[1, 2]], [[0]], [[np.nan]], [[2, -1], [0, 1]]):
        with pytest.raises(BeliefscopeError, match=r"ransition"):
            Filter(model, FilterSettings(transition=wrong))

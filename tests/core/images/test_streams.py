"""The sequences, their noise, and the estimate of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.app.cli import run
from beliefscope.core import (
    BeliefscopeError,
    Estimates,
    Flag,
    Pipeline,
    analyze,
    load_model,
    open_source,
)
from beliefscope.core.images import datasets
from tests.support import dreams, dreamt


def test_the_digits_follow_the_papers_protocol(samples):
    samples("mnist")
    test, training = (datasets.stream("mnist", split) for split in ("t10k", "train"))
    state = training.labels.state

    counts = np.zeros((4, 4))
    np.add.at(counts, (state[:-1], state[1:]), 1)

    assert (test.info.samples, training.info.samples) == (8 * 500, 50 * 500)
    expected = np.where(np.eye(4), 0.8, 0.2 / 3)
    np.testing.assert_allclose(counts / counts.sum(axis=1, keepdims=True), expected, atol=0.015)
    assert set(np.unique(test.samples)) == {0, 1}
    ink = [training.samples[state == digit].mean() for digit in range(4)]
    assert ink[0] < 0.7 * min(ink[1:])  # the ones


@pytest.mark.parametrize(("flip", "white"), [(0, 0), (0.05, 0), (0.3, 0), (0, 0.4), (0.2, 0.3)])
def test_the_noise_is_estimated_from_the_pictures_alone(digit_model, flip, white):
    found = dreamt(digit_model, 200, flip=flip, white=white)[0][-1:]

    assert found.anchor.item() == pytest.approx(flip, abs=0.01)
    assert found.noise.item() == pytest.approx(np.sqrt(flip * (1 - flip) + white**2), abs=0.02)


def test_the_estimate_follows_a_sudden_change_within_a_few_pictures(digit_model):
    pictures, pipeline = (
        dreams(digit_model, 400)[0],
        Pipeline(digit_model, 4.0, noise={"flip": 0.3}),
    )
    pictures[200:300] = pipeline.add_noise(pictures[200:300])

    flips = pipeline.front_end.feed(pictures).anchor[:, 0]

    assert flips[:200].max() < 0.01 > flips[310:].max()
    assert np.abs(flips[210:300] - 0.3).max() < 0.08


@given(st.lists(st.integers(0, 40), max_size=4))
def test_chunk_size_does_not_change_the_beliefs(shared_pipeline, cuts):
    pipeline, pictures, expected = shared_pipeline
    pipeline.restart(0, pipeline.filter.settings, pipeline.noise.levels)

    found = Estimates.join([pipeline.feed(part) for part in np.split(pictures, sorted(cuts))])

    np.testing.assert_allclose(found.belief, expected.belief, atol=1e-3)


@pytest.fixture(scope="module")
def shared_pipeline(digit_model):
    pipeline, pictures = (
        Pipeline(digit_model, 4.0, noise={"flip": 0.35}),
        dreams(digit_model, 40)[0],
    )
    return pipeline, pictures, pipeline.feed(pictures)


def test_pure_noise_leaves_the_belief_as_flat_as_the_prior(digit_model):
    pictures = np.random.default_rng(0).random((200, 28, 28)) < 0.5
    assert Pipeline(digit_model, 4.0).feed(pictures).belief[50:].mean(axis=0).max() < 0.265


def test_what_is_no_digit_is_flagged(digit_model):
    pictures = dreams(digit_model, 30)[0]
    pictures[20, 5:-5, 5:-5] = np.indices((18, 18)).sum(axis=0) % 2
    pictures[25, 3, 3] = np.nan

    found = Pipeline(digit_model, 4.0).feed(pictures)

    assert np.flatnonzero(found.flag).tolist() == [20, 25]
    assert found.flag[[20, 25]].tolist() == [Flag.UNFAMILIAR, Flag.ARTEFACT]


def test_a_missing_data_set_is_fetched_once_and_then_plays(digit_server, digit_model):
    with pytest.raises(BeliefscopeError, match="beliefscope fetch mnist"):
        open_source("demo:mnist")

    assert run(["fetch", "mnist"]) == run(["fetch", "mnist"]) == 0

    assert len(digit_server[1]) == 4
    result = analyze(source := open_source("demo:mnist"))
    assert np.mean(result.estimates.state == result.truth) > 0.97
    with pytest.raises(BeliefscopeError, match="model for fashion-mnist, not for mnist"):
        analyze(source, load_model(domain="images", dataset="fashion-mnist"))


def test_a_refused_capture_leaves_no_file(digit_server, tmp_path):
    run(["fetch", "mnist"])
    assert run(["record", "demo:mnist", "--out", str(tmp_path / "a.h5")]) == 1
    assert not (tmp_path / "a.h5").exists()


def test_a_download_that_is_not_the_published_file_is_refused(digit_server, capsys, tmp_path):
    (digit_server[0] / datasets.FILES[0]).write_bytes(b"<html>")

    assert run(["fetch", "mnist"]) == 1

    assert "Cannot fetch mnist" in capsys.readouterr().err
    assert not list((tmp_path / "data" / "mnist").iterdir())

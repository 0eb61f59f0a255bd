from dataclasses import replace

import numpy as np
import pytest
import wfdb
from hypothesis import given
from hypothesis import strategies as st
from wfdb.processing import bxb

from beliefscope.core import BeliefscopeError, Estimates, FilterSettings, Flag, analyze, open_source
from beliefscope.core.ecg import scoring
from beliefscope.core.experiments import mitdb
from beliefscope.core.inference.metrics import Tally, ranking_scores
from beliefscope.core.inference.records import stack_terms
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.labels import Labels


def estimates_of(time_s, belief, flag=None):
    log, count = np.log(belief), len(time_s)
    flag = np.array(flag or [0] * count)
    states = tuple("NSVFQ"[: log.shape[1]])
    evidence = stack_terms({"shape": log})
    return Estimates(
        np.array(time_s),
        log,
        log,
        log,
        evidence,
        np.zeros(count),
        flag,
        flag > 0,
        log,
        states,
        0.75,
    )


def test_a_small_case_worked_by_hand():
    labels = Labels(np.array([1.0, 2, 3, 4, 5]), np.array([0, 1, 1, 0, 1]))
    found = estimates_of(
        [1.1, 2.0, 3.0, 3.5, 4.0],  # 3.5 is invented, and 5 is missed
        [[0.9, 0.1], [0.7, 0.3], [0.1, 0.9], [0.9, 0.1], [0.5, 0.5]],
        [0, 0, 0, 0, Flag.ARTEFACT],
    )

    tally = Tally.of(found, labels, 0.15)

    assert tally.confusion.tolist() == [[1, 0, 1, 0], [1, 1, 0, 1], [1, 0, 0, 0]]
    assert tally.summary() == pytest.approx(
        {
            "accuracy": 2 / 6,
            "macro_f1": (2 / 5 + 2 / 4) / 2,
            "coverage": 4 / 5,
            "set_size": 7 / 5,
            "brier": (0.02 + 0.98 + 0.02 + 0.5) / 4,
            "ece": (0.2 + 0.7) / 3,
            "flagged": 1 / 5,
        }
    )


@given(st.integers(0, 1000), st.floats(0, 60))
def test_two_stretches_add_up_to_the_whole(seed, cut_s):
    rng = np.random.default_rng(seed)
    labels = Labels(np.cumsum(rng.uniform(0.25, 1, 80)), rng.integers(3, size=80))
    found = estimates_of(np.cumsum(rng.uniform(0.25, 1, 80)), rng.dirichlet([1, 1, 1], 80))

    parts = Tally.of(found, labels, 0.15, stop_s=cut_s) + Tally.of(
        found, labels, 0.15, start_s=cut_s
    )

    assert parts.summary() == pytest.approx(Tally.of(found, labels, 0.15).summary())
    assert parts.labelled.sum() == 80


@pytest.mark.parametrize("record", ["203", "207", "208"])
def test_the_scorer_agrees_with_wfdbs_bxb(data, model, record):
    source = open_source(data / "mitdb" / record)
    found = analyze(source, model, noise={"motion": 0.15}).estimates
    kept = found[found.state >= 0]
    symbols = ["NSVFQ"[state] for state in kept.state]
    ours = wfdb.Annotation(record, "x", np.rint(kept.time_s * 360).astype(int), symbols, fs=360)
    theirs = bxb(wfdb.read_annotations(data / "mitdb" / f"{record}.atr"), ours, n_frames=650000)

    confusion = scoring.tally(kept, source.labels).confusion

    expected = [[theirs.count(row, column) for column in "nsvfqo"] for row in "NSVFQO"]
    assert np.abs(np.delete(confusion, -2, axis=1) - expected).sum() <= 4  # ties at the edges


def test_true_fusion_and_paced_beats_called_ventricular_are_forgiven():
    labels = Labels(300 + np.arange(1.0, 5), np.array([2, 3, 4, 0]))
    found = estimates_of(labels.time_s, [[0.1, 0.1, 0.6, 0.1, 0.1]] * 4)
    assert scoring.scores(scoring.tally(found, labels))["v_ppv"] == 1 / 2


def test_the_shipped_model_holds_its_figures_on_ds2(data, model):
    row = mitdb.Trial(model, FilterSettings(), {}).beats()[0]

    assert row["records"] == "DS2"
    assert min(row["beat_se"], row["beat_ppv"], row["v_found"]) >= 0.99
    assert min(row["v_se"], row["v_ppv"]) >= 0.96
    assert row["s_se"] >= 0.75 and row["s_ppv"] >= 0.83
    assert row["af_se"] >= 0.9 and row["af_ppv"] >= 0.85
    assert row["accuracy"] >= 0.97
    assert row["ece"] <= 0.015 and row["flagged"] <= 0.02


def test_a_model_that_saw_a_test_record_is_not_scored(data, model):
    seen = fingerprint(open_source(data / "mitdb" / "100"))
    with pytest.raises(BeliefscopeError, match="trained on test record 100"):
        mitdb.Trial(replace(model, training={"fingerprints": [seen]}), FilterSettings(), {}).beats()


@given(st.integers(0, 1000))
def test_ranking_scores_follow_their_definitions_through_ties(seed):
    rng = np.random.default_rng(seed)
    risk, positive = rng.integers(6, size=30) / 5, np.append([True, False], rng.random(28) < 0.3)
    pairs = np.sign(risk[positive][:, None] - risk[~positive])
    precisions = [positive[risk >= each].mean() for each in risk[positive]]

    assert ranking_scores(risk, positive) == pytest.approx(
        {"auc": (pairs.mean() + 1) / 2, "average_precision": np.mean(precisions)}
    )

"""The paper's experiments, through the command."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtGui import QImage
from scipy import stats

from beliefscope.app.cli import run
from beliefscope.core import open_source
from beliefscope.core.ecg.io import datasets as ecg_datasets
from beliefscope.core.experiments import mixture, trials
from beliefscope.core.images import datasets, training
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.labels import Labels
from tests.core.experiments.test_metrics import estimates_of


@pytest.fixture
def evaluate(capsys):
    def command(line):
        assert run(["evaluate", *line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return command


def test_the_metrics_are_the_papers_formulas():
    rng = np.random.default_rng(0)
    belief, truth = rng.dirichlet([0.5] * 4, 300), rng.integers(4, size=300)
    time_s, sure, right = np.arange(300.0), belief.max(axis=1), belief.argmax(axis=1) == truth
    ahead = np.where(belief > belief[range(300), truth][:, None], belief, 0).sum(axis=1)
    bins = [(low <= sure) & (sure < low + 0.2) for low in np.arange(5) / 5]
    wins = [stats.mannwhitneyu(belief[truth == k, k], belief[truth != k, k])[0] for k in range(4)]

    found = trials.scores(estimates_of(time_s, belief), Labels(time_s, truth), 0.1)

    assert found["brier"] == pytest.approx(np.square(belief - np.eye(4)[truth]).sum(axis=1).mean())
    assert found["ece"] == pytest.approx(sum(abs((right - sure)[b].sum()) for b in bins) / 300)
    assert found["coverage"] == pytest.approx(np.mean(ahead < 0.75))
    assert found["coverage_per_class"]["V"] == pytest.approx(np.mean(ahead[truth == 2] < 0.75))
    counts = np.bincount(truth)
    assert found["auc"] == pytest.approx(np.mean(wins / (counts * (300 - counts))))


def test_seeds_give_a_mean_and_a_deviation():
    rows = [
        {"method": m, "brier": b, "each": {"N": 2 * b}}
        for m, b in zip("aaba", [1, 2, 9, 3], strict=True)
    ]
    first, _ = trials.over_seeds(rows, ["method"])
    assert first == {
        "method": "a",
        "seeds": 3,
        "brier": 2,
        "brier_sd": 1,
        "each": {"N": 4},
        "each_sd": {"N": 2},
    }


def test_off_the_censored_data_the_cvae_follows_bayes_and_the_network_does_not(
    evaluate, qapp, tmp_path, monkeypatch
):
    monkeypatch.setattr(mixture, "STEPS", 300)
    cvae, network = evaluate(f"gaussian-mixture --method cvae,nn --seeds 1 --out {tmp_path}")

    assert cvae["posterior_error"] < 0.025 < 0.04 < network["posterior_error"]
    assert cvae["accuracy"] == pytest.approx(stats.norm.cdf(1.5), abs=0.015)
    assert QImage(str(tmp_path / "gaussian-mixture.png")).width() == 1200


@pytest.mark.parametrize(
    ("name", "level", "most"), [("mnist", 0.3, 0.135), ("fashion-mnist", 0.3, 0.031)]
)
def test_the_shipped_model_has_half_the_papers_brier_score(evaluate, samples, name, level, most):
    if name == "mnist" or not (datasets.PACKAGED / name).is_dir():
        samples(name)

    gbf, network = evaluate(f"{name} --method gbf --method nn --noise {level} --seeds 1")

    assert (gbf["method"], gbf["noise"], gbf["brier_sd"]) == ("gbf", level, None)
    assert gbf["brier"] < most < network["brier"]
    assert gbf["ece"] < 0.02


def test_a_seeds_model_is_trained_once_and_files_are_not_trampled(
    evaluate, digit_server, qapp, tmp_path, monkeypatch, capsys
):
    run(["fetch", "mnist"]), capsys.readouterr()
    trained, train = [], training.train
    monkeypatch.setattr(training, "train", lambda *given: trained.append(1) or train(*given))
    line = f"mnist --method gbf --noise 0,0.2 --seeds 1 --effort 0.03 --out {tmp_path}"

    first, again = evaluate(line), evaluate(line)

    assert trained == [1]
    assert first == again == json.loads((tmp_path / "mnist.json").read_text())
    assert [row["accuracy"] > 0.85 for row in first] == [True, True]
    (tmp_path / "mnist.png").write_bytes(b"mine")
    assert run(["evaluate", *line.split()]) == 1
    assert (tmp_path / "mnist.png").read_bytes() == b"mine"


def test_the_ecg_protocol_tests_ten_patients_that_nothing_was_trained_on(
    evaluate, data, model, tmp_path, monkeypatch, capsys
):
    test, taught = ecg_datasets.PAPER_TEST, ecg_datasets.PAPER_TRAINING
    assert (len(taught), len(test), {"201", "202"} <= set(taught)) == (38, 10, True)
    monkeypatch.setattr(ecg_datasets, "PAPER_TEST", ["100", "234"])
    model.save(tmp_path / "shipped")
    line = f"mitdb-38-10 --method gbf --noise 0.1 --seeds 1 --model {tmp_path}/"

    (row,) = evaluate(f"{line}shipped")

    assert row["accuracy"] > 0.97
    assert run(["evaluate", "mitdb-38-10", "--noise", "5"]) == 1  # at once, with no training
    seen = {"fingerprints": [fingerprint(open_source(data / "mitdb" / "234"))]}
    replace(model, training=seen).save(tmp_path / "tainted")
    assert run(["evaluate", *f"{line}tainted".split()]) == 1
    assert "trained on test record 234" in capsys.readouterr().err

import json

from beliefscope.app.cli import run
from beliefscope.core.experiments import meltpool
from beliefscope.core.meltpool.train import training


def test_a_shortened_experiment_finds_real_pores_and_compares_methods(samples, monkeypatch, capsys):
    samples("ded-thin-wall")
    monkeypatch.setattr(training, "MOST_COPIES", 2)
    monkeypatch.setattr(training, "FEWEST_STEPS", 100)
    monkeypatch.setattr(training, "WINDOWS_PER_STEP", 100)
    monkeypatch.setattr(training, "STANDARD_SETTINGS", [(450, 1.0)])
    monkeypatch.setattr(meltpool, "UNSEEN_SETTINGS", [(480, 1.2)])
    monkeypatch.setattr(meltpool, "SENSOR_NOISE", (0.0, 30.0))
    monkeypatch.setattr(meltpool, "CNN_STEPS", 20)

    assert run(["evaluate", "meltpool", "--json", "--method", "gbf,cvae,nn"]) == 0

    rows = json.loads(capsys.readouterr().out)
    real, simulated = rows[0], rows[3:]
    assert real["records"] == "ded-thin-wall"
    assert real["f1"] > 0.7  # a random forest's
    assert [row["method"] for row in simulated] == ["gbf", "cvae", "nn", "cnn"] * 2
    assert simulated[0]["average_precision"] > max(simulated[4]["average_precision"], 0.9)

import csv
import json
import shutil

import numpy as np
import pytest

from beliefscope.app.cli import run
from beliefscope.core import analyze, load_model, open_source, read_run
from tests.support import assert_same_rows, simulated, write_wfdb


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_simulate_then_info(cli):
    cli("simulate ecg --out new/sim.hea --seed 5 --duration 30")

    facts = json.loads(cli("info new/sim.hea --json"))

    expected = {
        "kind": "ecg",
        "rate_hz": 360,
        "samples": 10800,
        "duration_s": 30,
        "simulated": True,
    }
    assert facts.items() >= expected.items()
    assert facts["labels"] > 25


def test_the_holter_demo_says_what_it_is(cli):
    assert "Unlabelled excerpt of MIT-BIH record 208, a training record" in cli("info demo:holter")


def test_analyze_writes_the_documented_table(cli, tmp_path, model):
    cli("simulate ecg --out sim --seed 5 --duration 120")

    summary = cli("analyze sim.hea --out out --noise dropout=5,motion=0.1")

    rows = rows_of(tmp_path / "out" / "sim.csv")
    assert ",".join(rows[0]) == "time_s,state,set,flag,truth,p_N,p_S,p_V,p_F,p_Q"
    assert "smoothed, SIMULATED, WITH ADDED NOISE" in summary
    assert {row["flag"] for row in rows} >= {"", "artefact"}
    for row in rows:
        belief = {state: float(row[f"p_{state}"]) for state in "NSVFQ"}
        assert sum(belief.values()) == pytest.approx(1, abs=1e-5)
        assert sum(belief[state] for state in row["set"].split("|")) >= 0.95 - 1e-5
        assert row["state"] == ("" if row["flag"] else max(belief, key=belief.get))
        assert row["set"] == "N|S|V|F|Q" or not row["flag"]
    assert np.mean([row["state"] == row["truth"] for row in rows if not row["flag"]]) > 0.85

    stored = read_run(tmp_path / "out" / "sim.h5")
    expected = analyze(open_source("sim"), noise={"dropout": 5, "motion": 0.1})
    assert (stored.settings, stored.source, stored.noise) == (
        expected.settings,
        expected.source,
        expected.noise,
    )
    assert stored.model_fingerprint == model.fingerprint
    assert_same_rows(stored.estimates, expected.estimates)


def test_the_options_reach_the_filter(cli, tmp_path):
    options = " --seed 4 --threshold 0.6"
    cli("simulate ecg --out sim --duration 20")

    cli("analyze sim --out . --causal --beats reference --method gbf-langevin" + options)

    stored = read_run(tmp_path / "sim.h5")
    assert not stored.estimates.smoothed
    assert (stored.settings.method, stored.settings.seed, stored.estimates.threshold) == (
        "gbf-langevin",
        4,
        0.6,
    )
    assert np.array_equal(stored.truth, open_source("sim").labels.state)


def test_a_run_file_is_an_input_even_when_moved_with_its_recording(cli, tmp_path):
    cli("simulate ecg --out here/sim --duration 20")
    cli("analyze here/sim --out here")
    shutil.move("here", "there")

    cli("analyze there/sim.h5 --out again")

    assert rows_of(tmp_path / "again" / "sim.csv") == rows_of(tmp_path / "there" / "sim.csv")
    cli("simulate ecg --out there/sim --duration 20 --seed 1")
    assert "missing or has changed" in cli("analyze there/sim.h5 --out again", fails=True)
    assert json.loads(cli("info there/sim.h5 --json"))["samples"] == 7200


@pytest.mark.parametrize(
    "line",
    [
        "analyze sim.h5 --out .",
        "analyze other/sim --out .",
        "analyze real --out .",
        "analyze sim --out other",
        "simulate ecg --out real",
        "train ecg sim --out real.dat",
    ],
)
def test_nothing_of_the_users_is_ever_replaced(cli, tmp_path, line):
    cli("simulate ecg --out sim --duration 20")
    cli("simulate ecg --out other/sim --duration 20 --seed 1")
    cli("analyze sim --out .")
    cli("analyze sim --out .")
    write_wfdb(tmp_path / "real", {"II": simulated(20)[0]})
    (tmp_path / "real.csv").write_text("my own notes")
    (tmp_path / "other" / "sim.h5").write_text("my own data")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    assert "Choose another" in cli(line, fails=True)

    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_one_bad_record_in_a_folder_does_not_stop_the_rest(cli, tmp_path):
    cli("simulate ecg --out in/b --duration 20")
    write_wfdb(tmp_path / "in" / "a", {"II": np.zeros(7200)})
    (tmp_path / "in" / "a.dat").unlink()
    (tmp_path / "in" / "screenshot.png").touch()

    assert "is missing or damaged" in cli("analyze in --out out", fails=True)

    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "b.csv",
        "b.events.csv",
        "b.h5",
        "summary.csv",
    ]


def test_gaps_are_reported_and_a_patients_name_is_not(cli, tmp_path):
    samples, _ = simulated(60)
    samples[7200:10800] = np.nan
    write_wfdb(tmp_path / "a", {"II": samples}, comments=["Name: Jane Example"])

    printed = cli("analyze a --out out") + cli("info a")

    assert "gaps in the signal: 10.2 s" in printed
    assert "stretches without beats: 1" in printed
    assert "Jane" not in printed
    assert all(b"Jane" not in path.read_bytes() for path in (tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info nothing.hea", "does not exist"),
        ("info notes.txt", "holds no ECG"),
        ("info demo:nothing", "The demos are demo:frame, demo:ecg"),
        ("analyze demo:ecg", "--out"),
        ("analyze . --out x", "holds no recording"),
        ("analyze demo:ecg --out notes.txt", "Cannot write"),
        ("analyze demo:ecg --out x --model notes.txt", "not a Beliefscope model"),
        ("analyze demo:ecg --out x --threshold 2", "threshold must be"),
        ("analyze demo:ecg --out x --noise loud", "write it like"),
        ("analyze demo:ecg --out x --noise nan", "must be from 0"),
        ("analyze demo:holter --out x --beats reference", "no labels"),
        ("train ecg demo:holter --out m", "no beat labels"),
        ("train ecg --out m", "beliefscope fetch"),
        ("evaluate mitdb", "beliefscope fetch mitdb"),
        ("simulate ecg --out x.png", "WFDB record"),
        ("simulate ecg --out x --duration 1e12", "duration must be"),
        ("evaluate mnist", "beliefscope fetch mnist"),
        ("evaluate mnist --method gbf,lstm", "lstm is not one of"),
        ("evaluate mnist --seeds 0", "at least one seed"),
        ("evaluate gaussian-mixture --noise 0.1", "neither --noise"),
        ("evaluate mitdb-38-10", "beliefscope fetch mitdb"),
        ("train images --out m", "Name the data set"),
        ("simulate images --out m", "demo:mnist"),
        ("fetch nothing", "Choose from mitdb"),
    ],
)
def test_bad_input_gives_one_clear_line(cli, tmp_path, monkeypatch, line, message):
    monkeypatch.setenv("BELIEFSCOPE_DATA", str(tmp_path))
    (tmp_path / "notes.txt").write_text("hello")
    assert message in cli(line, fails=True)


def test_train_makes_a_model_that_analyze_can_use(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("beliefscope.core.ecg.train.reader_training.BATCH", 4)
    for seed in range(3):
        cli(f"simulate ecg --out in/patient{seed} --seed {seed} --duration 300")

    printed = cli("train ecg in --out own.safetensors --effort 0.02 --folds 2")

    assert "held out in 2 folds" in printed
    assert b"patient" not in (tmp_path / "own.safetensors").read_bytes()
    cli("analyze demo:ecg --out . --model own.safetensors")
    stored = read_run("demo-ecg.h5")
    assert stored.model_fingerprint == load_model("own.safetensors").fingerprint
    assert np.mean(stored.estimates.state == stored.truth) > np.mean(stored.truth == 0) + 0.05


def test_the_shipped_recipe_runs_from_the_data_folder(data, tmp_path, monkeypatch):
    from beliefscope.core.ecg.io import datasets

    every = datasets.training_paths
    monkeypatch.setattr(datasets, "DS1", ["119", "208"])
    monkeypatch.setattr(datasets, "PACED_TRAINING", [])
    monkeypatch.setattr(datasets, "training_paths", lambda dataset: every(dataset)[:2])
    monkeypatch.setattr("beliefscope.core.ecg.train.wave_training.BATCH", 8)
    monkeypatch.setattr("beliefscope.core.ecg.train.reader_training.BATCH", 4)
    monkeypatch.setattr("beliefscope.core.ecg.train.rhythm_training.BATCH", 4)

    assert run(f"train ecg --out {tmp_path / 'm'} --effort 0.015 --folds 2".split()) == 0

    facts = load_model(tmp_path / "m").training
    assert (facts["recordings"], facts["other_recordings"]) == (4, 18)
    assert facts["held_out"]["beat_se"] > 0.9


def test_evaluate_prints_rows_of_strict_json(data, capsys):
    assert run(["evaluate", "mitdb", "--json", "--causal", "--noise", "0.1"]) == 0

    rows = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    assert rows[0].items() >= {"method": "gbf", "noise": 0.1, "estimates": "causal"}.items()
    assert rows[0]["beats"] == sum(row["beats"] for row in rows[3:25])

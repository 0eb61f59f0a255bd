"""Rhythms and their episodes: by construction, on simulated hearts, and on real recordings."""

import csv

import numpy as np
import pytest
import wfdb
from hypothesis import given, settings
from hypothesis import strategies as st

from beliefscope.app.cli import run as command
from beliefscope.core import FilterSettings, Pipeline, analyze, open_source, read_run
from beliefscope.core.ecg.classes import RHYTHMS, N, S, V
from beliefscope.core.ecg.rhythm.chain import CHAIN, LATER, POWER, smooth_rhythm
from beliefscope.core.ecg.rhythm.episodes import episodes_of
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.ecg.tracks import Rhythms
from beliefscope.core.ecg.train.cases import _marks
from beliefscope.core.inference.matching import match
from beliefscope.core.session.player.replay import Replay
from beliefscope.core.spans import within
from tests.support import reviewed, whole, write_wfdb


def seconds_of(run, *kinds):
    return np.diff(episodes_of(run).of(*kinds).spans).sum()


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_smoothed_rhythm_is_the_sum_over_all_paths(seed):
    count, kinds = LATER, len(RHYTHMS)
    evidence = np.random.default_rng(seed).normal(0, 3, (count, 2, kinds)).astype(np.float16)
    paths = np.indices([kinds] * count).reshape(count, -1)
    log_weight = CHAIN.log_initial @ np.eye(kinds)
    log_weight = np.log(np.exp(log_weight) @ np.exp(CHAIN.log_transition))[paths[0]]
    log_weight += CHAIN.log_transition[paths[:-1], paths[1:]].sum(axis=0)
    log_weight += POWER * np.take_along_axis(evidence[:, 0].astype(float), paths, 1).sum(axis=0)
    weight = np.exp(log_weight) / np.exp(log_weight).sum()

    found = smooth_rhythm(Rhythms(np.arange(count) + 0.5, np.zeros((count, kinds)), evidence))

    np.testing.assert_allclose(found.belief, [np.bincount(row, weight) for row in paths], atol=1e-9)


@settings(max_examples=5)
@given(st.lists(st.integers(0, 14400), max_size=30))
def test_the_rhythm_does_not_depend_on_the_chunks(model, cuts):
    samples = whole(SimulatedEcg(3, 40, [("ectopy", 15), ("pause", 5), ("af", 20)]))
    beliefs = []
    for chunks in ([samples], np.split(samples, sorted(cuts))):
        pipeline = Pipeline(model, 360)
        for chunk in chunks:
            pipeline.feed(chunk)
        pipeline.finish()
        beliefs.append(pipeline.tracks["rhythm"].belief)
    assert len(beliefs[0]) == 40
    np.testing.assert_allclose(*beliefs, atol=2e-3)


@pytest.mark.parametrize(
    ("played", "kind"),
    [
        *((name, name) for name in ("af", "flutter", "svt", "vt", "paced")),
        ("idioventricular", "ivr"),
        ("complete_block", "av-block"),
    ],
)
def test_a_simulated_rhythm_is_named_and_sinus_rhythm_is_not(model, played, kind):
    source = SimulatedEcg(3, 120, [("sinus", 40), (played, 40), ("sinus", 40)])

    spans = episodes_of(analyze(source, model)).of(kind).spans

    assert within(spans, np.arange(45, 75)).mean() > 0.8
    assert not within(spans, np.r_[0:35, 90:120]).any()


@pytest.mark.parametrize("record", ["standstill_101", "standstill_112"])
def test_a_standstill_with_p_waves_is_one_pause_in_the_events_and_the_review(
    model, samples, record
):
    source = open_source(samples("cases") / record)

    run = analyze(source, model)

    assert (run.estimates.between(70.8, 81).state < 0).all()
    assert np.diff(episodes_of(run).of("pause").spans)[:, 0] == pytest.approx([12], abs=1.5)
    assert reviewed(source).findings.events.of("pause").length_s == pytest.approx([12], abs=1.5)
    assert len(run.tracks["p_waves"].between(71, 81)) >= 6


def test_the_last_belief_does_not_stand_while_p_waves_go_on_alone(model, samples):
    replay = Replay(open_source(samples("cases") / "standstill_101"), model, FilterSettings())
    for position_s in (74.5, 75.2, 76):
        replay.seek(position_s)
        while replay.busy:
            replay.advance(0)
        assert replay.snapshot().silence.startswith("No beats for")


def test_a_slow_ventricular_rhythm_begins_as_one(model, samples):
    run = analyze(open_source(samples("cases") / "slow_ventricular"), model)
    assert (run.estimates.between(121, 150).state == V).all()
    assert within(episodes_of(run).of("ivr").spans, np.arange(123, 148)).all()


@pytest.mark.xfail(reason="a known weakness: it can pass for sinus rhythm after a minute")
def test_a_slow_ventricular_rhythm_does_not_become_normal(model, samples):
    run = analyze(open_source(samples("cases") / "slow_ventricular"), model)
    assert np.mean(run.estimates.between(121, 299).state == V) > 0.95
    assert seconds_of(run, "ivr") > 160


def test_a_strip_is_read_from_its_first_beat(model, samples):
    run = analyze(open_source(samples("cases") / "strip_opens_on_a_beat.csv"), model)
    assert run.estimates.state.tolist() == [N] * 13


def test_a_rate_that_rises_smoothly_is_no_ectopy(model, samples):
    run = analyze(open_source(samples("cases") / "standing_up.csv"), model)
    assert np.sum(run.estimates.state == S) <= 2


def test_fast_sinus_rhythm_is_no_ventricular_tachycardia(model, data):
    assert seconds_of(analyze(open_source(data / "svdb" / "848"), model), "vt", "vf") < 4


def test_real_fibrillation_and_tachycardia_are_found_where_they_are(model, data):
    runs = (analyze(open_source(data / "cudb" / name), model) for name in ("cu15", "cu02"))
    fibrillation, tachycardia = map(episodes_of, runs)

    assert within(fibrillation.of("vf", "vt").spans, np.arange(416, 505)).mean() > 0.9
    assert within(fibrillation.of("vf").spans, np.arange(416, 505)).mean() > 0.5
    assert within(tachycardia.of("vt", "vf").spans, np.arange(495, 505)).mean() > 0.7


@pytest.mark.xfail(reason="a known weakness: a fast, broad rhythm from the start passes for VT")
def test_a_recording_that_starts_fast_and_broad_is_no_tachycardia(model, data):
    run = analyze(open_source(data / "cudb" / "cu02"), model)
    assert episodes_of(run).of("vt", "vf").time_s.min() > 190


def test_the_waves_bounds_are_near_a_cardiologists(model, samples):
    """These are training records, so this guards the measuring and not the model."""
    errors_ms = []
    for path in sorted(samples("ludb").glob("*.hea"))[:20]:
        found = analyze(open_source(path), model).estimates
        marks = _marks(path.with_suffix(".ii"), wfdb.read_header(path).fs)
        rows = match(marks[:, 4], found.time_s, 0.15)
        names = "p_onset_s", "qrs_onset_s", "qrs_end_s", "t_end_s"
        bounds_s = np.column_stack([found.time_s + found.details[name] for name in names])
        errors_ms.append(1000 * (bounds_s[rows] - marks[:, [0, 3, 5, 7]])[rows >= 0])
    assert (np.nanmedian(np.abs(np.vstack(errors_ms)), axis=0) < [18, 12, 12, 20]).all()


def test_a_recording_with_no_beats_gets_its_events(tmp_path):
    hiss = np.random.default_rng(0).normal(size=30 * 360)
    path = write_wfdb(tmp_path / "hiss", {"II": hiss})
    out = tmp_path / "out"

    assert command(["analyze", str(path), "--out", str(out)]) == 0

    events = list(csv.DictReader((out / "hiss.events.csv").read_text().splitlines()))
    assert [(row["kind"], float(row["stop_s"])) for row in events] == [("unreadable", 30)]
    assert N not in read_run(out / "hiss.h5").estimates.state


def test_the_events_table_has_its_header_alone_and_replaces_no_other_file(tmp_path, capsys):
    path = write_wfdb(tmp_path / "a", {"II": whole(SimulatedEcg(3, 25, [("sinus", 25)]))[:, 0]})
    line = ["analyze", str(path), "--out", str(tmp_path / "out")]
    table = tmp_path / "out" / "a.events.csv"

    assert command(line) == 0
    assert table.read_text() == "start_s,stop_s,kind,probability,beats,rate_bpm\n"
    table.unlink()
    assert command(line) == 0 and table.is_file()
    table.write_text("my notes")
    assert command(line) != 0 and table.read_text() == "my notes"

from itertools import pairwise

import numpy as np
import pytest
import wfdb
import wfdb.processing

from beliefscope.core import BeliefscopeError, FilterSettings, analyze, open_source
from beliefscope.core.ecg import scoring
from beliefscope.core.ecg.classes import N, S, V
from beliefscope.core.ecg.io.wfdb_records import annotation
from beliefscope.core.ecg.review.annotations import write_annotations
from beliefscope.core.ecg.review.decisions import decision
from beliefscope.core.ecg.review.edits import CONFIRMED, REJECTED, Form, labelling
from beliefscope.core.ecg.review.events import KINDS
from beliefscope.core.ecg.review.review import Review
from beliefscope.core.ecg.review.trends import Trends
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.experiments import review as scripted
from beliefscope.core.inference.smoothing import smooth
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.journal import Journal
from beliefscope.core.labels import Labels
from tests.support import reviewed

SCRIPT = [
    ("ectopy", 400),
    ("sinus", 10),
    ("vt", 4),
    ("sinus", 10),
    ("pause", 3),
    ("sinus", 30),
    ("af", 90),
    ("sinus", 60),
]
SOURCE = SimulatedEcg(3, 600, SCRIPT)


@pytest.fixture(scope="module")
def run(model):
    return analyze(SOURCE, model)


def first(findings, kind):
    return int(np.flatnonzero(findings.events.kind == KINDS.index(kind))[0])


def test_the_findings_are_those_of_the_simulation(run):
    findings, true = Review(run).findings, np.bincount(SOURCE.labels.state)

    assert findings.totals.counts[:3] == pytest.approx(true[:3], abs=6)
    assert [len(findings.events.of(kind)) for kind in ("v_run", "pause", "af")] == [1, 1, 1]
    assert findings.events.of("pause").length_s[0] == pytest.approx(
        np.diff(SOURCE.labels.time_s).max(), abs=0.02
    )
    large = [family for family in findings.families if family.state == V and len(family.time_s) > 8]
    assert len(large) == 2  # the simulator's two foci


def test_every_edit_reaches_the_totals_and_can_be_undone_and_redone(run):
    review = Review(run)
    before, pause = review.findings, review.findings.events.of("pause")
    sinus_s = before.beats.between(560, 600).time_s

    inserted = review.edit(labelling("N", [pause.time_s[0] + pause.length_s[0] / 2]))
    assert inserted.totals.counts[N] == before.totals.counts[N] + 1
    assert inserted.events.of("pause").length_s.max(initial=0) < pause.length_s[0] / 1.9
    deleted = review.edit(labelling("-", sinus_s[3:6]))
    assert deleted.events.of("pause").time_s[-1] == sinus_s[2]
    marked = review.edit({"artefact": [555, 575]})
    assert marked.totals.analysed_s == pytest.approx(before.totals.analysed_s - 20, abs=2)
    assert not len(marked.events.of("pause").between(555, 575))

    undone = [review.edit({"undo": 1}) for _ in range(4)]
    assert [each.digest(Form()) for each in undone] == [
        deleted.digest(Form()),
        inserted.digest(Form()),
        before.digest(Form()),
        before.digest(Form()),
    ]
    assert review.edit({"redo": 1}).digest(Form()) == inserted.digest(Form())


def test_events_can_be_confirmed_rejected_and_resized(run):
    review = Review(run)
    before = review.findings
    vt = before.events.of("v_run")

    longer = review.edit(
        decision(before, first(before, "v_run"), CONFIRMED, (vt.time_s[0] - 1, vt.stop_s[0] + 0.1))
    )
    assert (longer.events.of("v_run").beats[0], longer.events.of("v_run").status[0]) == (
        vt.beats[0] + 1,
        CONFIRMED,
    )
    for kind in ("v_run", "pause", "fastest"):
        after = review.edit(decision(review.findings, first(review.findings, kind), REJECTED))
    assert [len(after.events.of(kind)) for kind in ("v_run", "pause", "fastest")] == [0, 0, 1]
    assert after.totals.artefact == before.totals.artefact + vt.beats[0] + 1
    assert after.events.of("fastest").bpm[0] < before.events.of("fastest").bpm[0]
    again = review.edit(decision(after, first(after, "v_run"), CONFIRMED))
    assert again.totals.counts[V] == longer.totals.counts[V] and len(again.events.of("v_run")) == 1
    shorter = review.edit(decision(after, first(after, "af"), CONFIRMED, (480.0, 500.0)))
    assert shorter.events.of("af").length_s.tolist() == [20]
    assert shorter.totals.variability.rmssd > 1.5 * after.totals.variability.rmssd


def test_edits_survive_a_torn_write_and_another_analysis_but_a_signature_only_the_same_findings(
    model,
):
    review = reviewed(SOURCE)
    time_s = review.findings.beats.time_s[-5]
    review.edit(labelling("Q", [time_s]))
    review.edit({"signed": ["Dr A", "today", review.findings.digest(review.findings.edits.form)]})
    with Journal(fingerprint(SOURCE)).path.open("a") as journal:
        journal.write('\n{"format": 1, "labels": {"V": [12')

    assert reviewed(SOURCE).findings.signature.name == "Dr A"
    other = Review(
        analyze(SOURCE, model, FilterSettings(seed=1), noise={"white": 0.4}),
        Journal(fingerprint(SOURCE)),
    )
    assert other.findings.beats.between(time_s - 0.1, time_s + 0.1).state.tolist() == [4]
    assert not other.findings.signature
    assert not review.edit({"form": {"conclusion": "Changed"}}).signature


def test_a_few_answers_put_right_a_whole_kind_of_error(run):
    """The filter is made to lean to N for every S beat. The queue must find that out."""
    total = run.estimates.log_likelihood
    rows = run.truth == S
    leaning = np.zeros_like(total)
    leaning[rows, S] = total[rows, N] + 1 - total[rows, S]
    chain = Review(run)._chain
    biased = run.with_tracks(estimates=smooth(chain, run.estimates.with_terms(leaning=leaning)))

    before, asked, random = (
        scripted.errors_left(biased, SOURCE.labels, prompt)
        for prompt in (None, scripted.from_queue, scripted.at_random(0))
    )

    assert before > 8
    assert asked <= min(before / 3, random)


def test_wfdb_reads_the_exported_annotations_back(run, tmp_path):
    findings = Review(run).findings

    write_annotations(findings, tmp_path / "my patient.bsc")

    back = wfdb.read_annotations(tmp_path / "my patient.bsc")
    beats = np.array(back.symbol) != "+"
    assert "".join(np.array(back.symbol)[beats]) == "".join(
        "NSVF/|"[s] for s in findings.beats.state
    )
    np.testing.assert_allclose(back.sample[beats] / back.fs, findings.beats.time_s, atol=0.002)
    assert [note for note in back.aux_note if note] == ["(AFIB", "(N"]
    (tmp_path / "a.atr").write_bytes(b"reference")
    with pytest.raises(BeliefscopeError, match="exists"):
        write_annotations(findings, tmp_path / "a.atr")


@pytest.mark.parametrize("record", ["203", "207", "208", "223"])
def test_the_scorer_counts_as_wfdbs_bxb_does(model, data, record):
    source = open_source(data / "mitdb" / record)
    estimates = analyze(source, model, noise={"motion": 0.3}).estimates
    answered = estimates[estimates.state >= 0]
    # bxb counts escape beats as S, so it is given the labels as this project maps them.
    reference, test = (
        annotation(record, labels, 360)
        for labels in (source.labels, Labels(answered.time_s, answered.state))
    )

    theirs = wfdb.processing.bxb(reference, test, n_frames=source.info.samples)

    ours = scoring.tally(estimates, source.labels).confusion
    ours[:, -2] += ours[:, -1]  # to bxb, a flagged beat is a missed one
    expected = [
        [sum(theirs.count(r, c) for r in row for c in column) for column in (*"nsvfq", "ox")]
        for row in (*"NSVFQ", "OX")
    ]
    assert ours[:5, :6].sum() > 1500
    assert np.abs(ours[:, :6] - expected).ravel()[:-1].sum() <= 4


def test_trends_agree_with_counting_each_bin(run):
    findings = Review(run).findings
    edges_s = np.array([0, 100, 100.01, 415, 600])

    bins = Trends(findings).bins(edges_s)

    for index, (start_s, stop_s) in enumerate(pairwise(edges_s)):
        inside = (findings.beats.time_s >= start_s) & (findings.beats.time_s < stop_s)
        beats = findings.beats[inside]
        assert bins.beats[index] == len(beats)
        assert bins.v[index] == np.sum(beats.state == V)
        rates = [bins.lowest_bpm[index], bins.mean_bpm[index], bins.highest_bpm[index]]
        if len(beats):
            own = findings.beats.rates()[inside]
            mean = 60 / np.nanmean(beats.interval_s)
            assert rates == pytest.approx([np.nanmin(own), mean, np.nanmax(own)])
        else:
            assert np.isnan(rates).all()

"""Files that a release has written, which every later one must open whole. Never remake them."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from beliefscope.core import (
    StructureModel,
    analyze,
    estimate_structure,
    load_model,
    open_source,
    read_run,
)
from beliefscope.core.ecg.classes import V
from beliefscope.core.ecg.rhythm.episodes import episodes_of
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.io.identity import fingerprint, sketch
from beliefscope.core.io.journal import Journal
from beliefscope.core.io.runfile import opened
from beliefscope.core.meltpool.io.video import write_video
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from beliefscope.core.paths import marks_folder
from beliefscope.core.session.inputs import open_document
from tests.core.structures.test_records import two_floors
from tests.support import reviewed, whole

STORED = Path(__file__).parent / "formats" / "1"


def test_a_run():
    run = read_run(STORED / "ecg-run.h5")

    letters = "".join("NSVFQ?"[state] for state in run.estimates.state)
    assert letters == "?NNNNNNNNFNNSNNNSNNNNNNS"
    assert (run.settings.threshold, run.settings.seed, run.source.samples) == (0.9, 3, 7200)
    assert run.estimates.smoothed and np.mean(run.truth == run.estimates.state) > 0.9


def test_a_capture_and_its_journal():
    source = open_source(STORED / "ecg-capture.h5")
    (journal := Journal(fingerprint(source)).path).parent.mkdir(parents=True)
    shutil.copyfile(STORED / "journal.jsonl", journal)

    findings = reviewed(source).findings

    with h5py.File(STORED / "ecg-capture.h5") as file:
        np.testing.assert_array_equal(whole(source), file["capture/samples"][: 12 * 360])
    assert len(read_run(STORED / "ecg-capture.h5").estimates) == 14
    assert [*findings.events.of("diary").text] == ["Dizzy", "Stairs"]
    assert (findings.events.of("v_run").status.tolist(), findings.redoable) == ([1], 1)
    assert (findings.edits.form.patient, findings.limits["pause"]) == ("Case 7", 2.5)
    assert (findings.edits.strips, findings.edits.artefacts) == ({5: "A run"}, [[10, 11.5]])


def test_a_model_of_discrete_states():
    model = load_model(STORED / "meltpool.safetensors", "meltpool")

    belief = analyze(SimulatedBuild(6, 0.002), model).estimates.belief

    assert model.fingerprint == "0c15401f40f5e208"
    assert np.abs(belief - np.load(STORED / "meltpool-belief.npy")).mean() < 0.005


def test_an_ecg_model_gives_its_classes_and_borrows_the_rhythms():
    model = load_model(STORED / "ecg.safetensors")
    source = SimulatedEcg(4, 150, [("ectopy", 70), ("af", 80)])

    run = analyze(source, model)

    assert model.fingerprint == "11e50fe262a49e66"
    assert np.mean(run.estimates.state == run.truth) > 0.95
    assert np.diff(episodes_of(run).of("af").spans).sum() > 60


def test_a_structures_model_and_its_run():
    model = StructureModel.load(STORED / "structure.safetensors")

    motion = estimate_structure(two_floors(1, duration_s=1)[0], model)

    assert read_run(STORED / "structure-run.h5").model_fingerprint == model.fingerprint
    with opened(STORED / "structure-run.h5") as run_file:
        for name in ("mean", "deviation"):
            stored = run_file.array(f"estimates/{name}")
            assert (np.abs(getattr(motion, name) - stored) <= 1e-3 * np.abs(stored).max(0)).all()


def keep_journal(name, text):
    marks_folder().mkdir(parents=True, exist_ok=True)
    (marks_folder() / name).write_text(text)


@pytest.mark.parametrize("name", ["signed.hea", "signed-run.h5"])
def test_a_signed_journal_under_its_old_fingerprint(name):
    old = STORED / "386eae0e6c59880d.jsonl"
    keep_journal(old.name, old.read_text())

    for _ in range(2):  # as it is taken over, and afterwards
        findings = reviewed(STORED / name).findings
        assert findings.edits.form.conclusion == "Two ventricular beats."
        assert findings.beats.state[findings.beats.decided].tolist() == [V, V]
        assert findings.edits.signature.name == "Dr A"
        assert findings.signature or name == "signed.hea"  # which another model analyses afresh


def test_a_videos_marks_under_their_old_fingerprint(tmp_path):
    path = write_video(SimulatedBuild(6, 0.002), tmp_path / "a.h5")
    entry = '{"format": 1, "start": 10, "stop": 30, "label": "spatter"}'
    keep_journal(f"{sketch(open_source(path))}.jsonl", entry)

    labels = open_source(path).labels

    assert np.sum(labels.state == labels.states.index("spatter")) == 20


def test_a_run_finds_its_model_beside_it_and_keeps_its_labels_without_its_video():
    document = open_document(str(STORED / "meltpool-run.h5"))
    document.identify()

    run = document.run
    assert document.absent and len(document.tracks["risk"].rows) == len(run.estimates) > 20
    assert document.model().fingerprint == "0c15401f40f5e208"
    labels = document.domain.labels(document.source, run)
    assert labels.state.tolist() == run.truth[run.truth >= 0].tolist() != []


def test_a_file_that_was_handed_over():
    review = reviewed(STORED.with_name("2") / "handover.h5")

    findings = review.findings
    assert (findings.edits.form.patient, findings.signature.name) == ("Case 9", "Dr B")
    assert findings.beats.state[findings.beats.decided].tolist() == [V]

"""Files that a release has written, which every later one must open whole. Never remake them."""

import shutil
from pathlib import Path

import numpy as np

from beliefscope.core import (
    StructureModel,
    analyze,
    estimate_structure,
    load_model,
    open_source,
    read_run,
)
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.io.journal import Journal
from beliefscope.core.io.runfile import opened
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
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

    np.testing.assert_allclose(whole(source), whole(SimulatedEcg(0, 12)), atol=1e-5)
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


def test_a_structures_model_and_its_run():
    model = StructureModel.load(STORED / "structure.safetensors")

    motion = estimate_structure(two_floors(1, duration_s=1)[0], model)

    assert read_run(STORED / "structure-run.h5").model_fingerprint == model.fingerprint
    with opened(STORED / "structure-run.h5") as run_file:
        for name in ("mean", "deviation"):
            stored = run_file.array(f"estimates/{name}")
            assert (np.abs(getattr(motion, name) - stored) <= 1e-3 * np.abs(stored).max(0)).all()

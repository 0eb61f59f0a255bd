"""Work is never mixed up between recordings, or between windows."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefscope.core import BeliefscopeError, analyze, open_source, read_run
from beliefscope.core.ecg.review.edits import labelling
from beliefscope.core.ecg.review.player import open_review
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.errors import InUseError, SourceChangedError
from beliefscope.core.io import identity
from beliefscope.core.io.identity import fingerprint, sketch
from beliefscope.core.io.source import ArraySource
from beliefscope.core.meltpool.io.video import VideoSource
from beliefscope.core.paths import marks_folder
from beliefscope.core.session.export import export
from beliefscope.core.session.inputs import open_document
from tests.support import full_disk, overwrite_middle, reviewed, simulated, write_h5, write_wfdb
from tests.test_formats import STORED

INFO = replace(SimulatedEcg(0, 300).info, frame_shape=(1,))


def went_flat(path, seed):
    """Ten minutes whose only beats lie between the first two stretches of a sketch."""
    samples = np.zeros(600 * 360)
    samples[4 * 360 : 34 * 360] = simulated(30, seed=seed)[0]
    return write_wfdb(path, {"II": samples})


@given(st.integers(0, INFO.samples - 1))
def test_any_one_sample_changes_the_fingerprint(index):
    samples = np.zeros((INFO.samples, 1), np.float32)
    before = fingerprint(ArraySource(INFO, samples))
    samples[index] = 0.005

    assert fingerprint(ArraySource(INFO, samples)) != before


def test_hashing_in_passing_gives_the_same_fingerprint(tmp_path):
    path = write_wfdb(tmp_path / "a", {"II": simulated(30)[0]})

    assert analyze(open_source(path)).source_fingerprint == fingerprint(open_source(path))


def test_two_patients_whose_recordings_went_flat_keep_their_own_edits(tmp_path):
    first, second = went_flat(tmp_path / "a", 1), went_flat(tmp_path / "b", 2)
    assert sketch(open_source(first)) == sketch(open_source(second))

    reviewed(first).edit({"form": {"patient": "A"}})

    assert reviewed(second).findings.edits.form.patient == ""
    assert reviewed(first).findings.edits.form.patient == "A"


def test_an_old_journal_under_a_shared_sketch_goes_only_to_the_recording_that_it_fits(tmp_path):
    first, second = went_flat(tmp_path / "a", 1), went_flat(tmp_path / "b", 2)
    entries = (
        labelling("V", reviewed(first).findings.beats.time_s[5:12]),
        {"form": {"patient": "A"}},
    )
    marks_folder().mkdir(parents=True, exist_ok=True)
    lines = (json.dumps({"format": 1, **entry}) for entry in entries)
    (marks_folder() / f"{sketch(open_source(first))}.jsonl").write_text("\n".join(lines))

    patients = [reviewed(path).findings.edits.form.patient for path in (second, first, second)]

    assert patients == ["", "A", ""]


def test_a_large_file_is_read_whole_only_when_it_has_to_be_and_only_once(tmp_path, monkeypatch):
    frames = np.random.default_rng(0).integers(0, 255, (600, 128, 128), np.uint8)
    path = write_h5(tmp_path / "a.h5", frames, fps=1e5)
    monkeypatch.setattr(identity, "CLOCK_TICK_S", 0)
    counts, read = [], VideoSource.read
    monkeypatch.setattr(VideoSource, "read", lambda s, a, b: counts.append(b - a) or read(s, a, b))

    def frames_read(work):
        counts.clear()
        work(open_source(path))
        return sum(counts)

    assert frames_read(lambda source: None) < 50
    assert frames_read(fingerprint) >= 600
    assert frames_read(fingerprint) < 50
    before = fingerprint(open_source(path))
    overwrite_middle(path)
    assert fingerprint(open_source(path)) != before


@pytest.mark.parametrize("kind", ["wfdb", "video", "capture"])
def test_a_recording_that_is_overwritten_while_open_is_not_read(tmp_path, kind):
    if kind == "wfdb":
        source = open_source(write_wfdb(tmp_path / "a", {"II": simulated(120)[0]}))
        time.sleep(0.02)  # a file system's clock ticks
        overwrite_middle(tmp_path / "a.dat")
    elif kind == "video":
        path = write_h5(tmp_path / "a.h5", np.ones((40, 32, 32), np.uint8), fps=1e5)
        source = open_source(path)
        other = write_h5(tmp_path / "b.h5", np.zeros((40, 32, 32), np.uint8), fps=1e5)
        time.sleep(0.02)
        shutil.copyfile(other, path)
    else:
        source = open_source(path := shutil.copyfile(STORED / "ecg-capture.h5", tmp_path / "a.h5"))
        shutil.copyfile(STORED.with_name("2") / "handover.h5", path)

    with pytest.raises(SourceChangedError):
        source.read(0, 10)


def test_a_run_does_not_take_a_changed_recording_for_its_own(tmp_path):
    path = write_wfdb(tmp_path / "a", {"II": simulated(120)[0]})
    export(analyze(open_source(path)), tmp_path / "run.csv", tmp_path / "run.h5")
    overwrite_middle(tmp_path / "a.dat")

    with pytest.raises(BeliefscopeError, match="missing or has changed"):
        open_source(tmp_path / "run.h5")


def test_only_one_review_edits_and_the_other_must_look_before_it_does():
    first, second = (open_review(open_document(str(STORED / "signed.hea"))) for _ in range(2))
    seen = second.findings()

    first.record({"form": {"conclusion": "Mine"}}, first.findings())
    with pytest.raises(InUseError, match="another window"):
        second.record({"undo": 1}, seen)
    first.close()
    with pytest.raises(InUseError, match="Look again"):
        second.record({"signed": ["Dr B", "today", seen.digest(seen.edits.form)]}, seen)

    assert second.findings().edits.form.conclusion == "Mine"
    second.record({"undo": 1}, second.findings())
    assert second.findings().edits.form.conclusion == ""


@pytest.mark.parametrize(
    "unseen",
    [
        {"form": {"conclusion": "Another's draft"}},
        {"form": {"patient": "Another"}},
        {"strip": [5.0, "Another's strip"]},
        {"diary": [5.0, "Another's note"]},
        {"limits": {"pause": 3.0}},
        {"artefact": [5.0, 8.0]},
    ],
)
def test_a_signature_covers_only_what_its_signer_saw(unseen):
    review = reviewed(STORED / "signed.hea")
    signed = {"signed": ["Dr A", "today", review.findings.digest(review.findings.edits.form)]}
    assert review.edit(signed).signature

    review.edit(unseen)

    assert not review.edit(signed).signature


def test_an_edit_that_a_full_disk_refuses_does_not_turn_up_later():
    review = reviewed(STORED / "signed.hea")
    review.edit({"diary": [1.0, "first"]})
    with full_disk(60), pytest.raises(BeliefscopeError, match="not saved"):
        review.edit({"diary": [2.0, "refused" * 9]})
    review.edit({"diary": [3.0, "last"]})

    assert reviewed(STORED / "signed.hea").findings.edits.diary == [(1, "first"), (3, "last")]


def test_a_full_disk_leaves_an_earlier_result_whole(tmp_path):
    run = analyze(open_source(STORED / "signed.hea"))
    export(run, *(paths := [tmp_path / "a.csv", tmp_path / "a.h5"]))
    before = [path.read_bytes() for path in paths]

    with full_disk(9000), pytest.raises(BeliefscopeError, match="Cannot write"):
        export(run, *paths)

    assert [path.read_bytes() for path in paths] == before
    assert not list(tmp_path.glob(".*"))


RECORDER = """
import sys
from beliefscope.core import Capture, load_model, open_source
from beliefscope.core.session.live import recorder
from beliefscope.core.session.live.playback import Playback
recorder.COMMIT_S = 0.002
with Capture(Playback(open_source("demo:ecg"), 60), load_model(), out=sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="single-writer mode needs POSIX")
def test_a_recording_in_progress_is_always_read_whole(tmp_path):
    command = [sys.executable, "-c", RECORDER, path := tmp_path / "a.h5"]
    lengths = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        source = open_source(path)  # another reader in this process, which saw it smaller
        for _ in range(300):
            run = read_run(path)
            assert np.allclose(run.estimates.belief.sum(axis=1), 1)
            lengths.append(run.source.samples)
        later = open_source(path)
        for each in (later, source):
            count = each.info.samples
            np.testing.assert_allclose(
                each.read(0, count), SimulatedEcg().read(0, count), atol=1e-5
            )

    assert lengths == sorted(lengths) and len(set(lengths)) > 10
    assert source.info.samples < lengths[-1]

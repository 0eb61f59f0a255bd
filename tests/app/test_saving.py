"""Nothing is lost, replaced or mixed up: on a full disk, between windows, or by a changed file."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMessageBox

from beliefscope.app.picture_files import save_picture
from beliefscope.core import BeliefscopeError, read_run
from tests.app.conftest import PATIENCE_MS
from tests.app.test_holter import text_of
from tests.support import full_disk, overwrite_middle, reviewed, simulated, write_wfdb
from tests.test_formats import STORED


@pytest.fixture
def record(tmp_path):
    return write_wfdb(tmp_path / "a", {"II": simulated(150)[0]})


@pytest.fixture
def review(windows, settle, record):
    def make():
        settle(view := windows(record, review=True).view)
        return view

    return make


def test_a_second_window_follows_the_first_and_cannot_edit_meanwhile(review, qtbot):
    first, second = review(), review()

    first.form.conclusion.setPlainText("The first's draft")
    second.form.conclusion.setPlainText("The second's")
    assert "another window" in second.window().banner.message.text()
    qtbot.waitUntil(lambda: second.form.conclusion.toPlainText() == "The first's draft")
    second.commands["Undo"].trigger()
    second.form.signer.setText("Dr Second")
    second.form.sign.click()

    findings = reviewed(first.info.address).findings
    assert (findings.edits.form.conclusion, findings.signature) == ("The first's draft", None)
    first.window().close()
    second.form.sign.click()
    qtbot.waitUntil(lambda: second.form.state.text().startswith("Signed by Dr Second"))


def test_a_recording_that_is_overwritten_is_closed_and_keeps_its_edits(
    review, qtbot, record, tmp_path
):
    view = review()
    window, samples = view.window(), (tmp_path / "a.dat").read_bytes()
    view.form.patient.setText("A-17")
    overwrite_middle(tmp_path / "a.dat")

    view.focus.go(140)
    view.save_report(tmp_path / "a.pdf")

    qtbot.waitUntil(lambda: not window.pages, timeout=PATIENCE_MS)
    window.close()
    assert "was changed" in window.banner.message.text() and not (tmp_path / "a.pdf").exists()
    assert reviewed(record).findings.edits.form.patient == ""
    (tmp_path / "a.dat").write_bytes(samples)
    assert reviewed(record).findings.edits.form.patient == "A-17"


def test_analyze_notices_any_change_to_the_samples(cli, record, tmp_path):
    assert "wrote" in cli("analyze a.hea --out out")
    assert "kept" in cli("analyze a.hea --out out")
    overwrite_middle(tmp_path / "a.dat")
    assert "wrote" in cli("analyze a.hea --out out")


def test_a_full_disk_leaves_the_earlier_report_and_says_so(review, qtbot, tmp_path):
    view = review()
    with qtbot.waitSignal(view.worker.performed, timeout=PATIENCE_MS):
        view.save_report(path := tmp_path / "a.pdf")
    good = path.read_bytes()

    with full_disk(len(good) // 2), qtbot.waitSignal(view.worker.refused) as refusal:
        view.save_report(path)

    assert "Cannot write" in refusal.args[0] and path.read_bytes() == good
    assert not list(tmp_path.glob(".*"))


def test_a_conclusion_typed_on_a_full_disk_is_saved_once_there_is_room(
    review, qtbot, record, monkeypatch
):
    view = review()
    monkeypatch.setattr(QMessageBox, "warning", lambda *_: QMessageBox.StandardButton.Cancel)
    with full_disk():
        view.form.conclusion.setPlainText("Sinus rhythm")
        closed = view.window().close()
    assert not closed and view.form.state.text().startswith("NOT SAVED")

    view.edit({"diary": [1.0, "Another edit"]})
    qtbot.waitUntil(lambda: view.form.state.text().startswith("UNREVIEWED"), timeout=PATIENCE_MS)

    assert reviewed(record).findings.edits.form.conclusion == "Sinus rhythm"


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's files")
def test_record_says_in_one_line_that_it_cannot_write_and_keeps_what_it_has(tmp_path):
    import resource

    path = tmp_path / "a.h5"
    command = [sys.executable, Path(__file__).parents[2] / "main.py", "record", "demo:ecg"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--out", path], **pipes) as process:
        process.stdout.readline()
        time.sleep(1.5)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))
        _, complaint = process.communicate(timeout=60)

    assert (process.returncode, complaint) == (
        1,
        "beliefscope: Recording has stopped: File too large\n",
    )
    assert read_run(path).source.duration_s > 0.5


def test_a_report_replaces_only_an_unsigned_one_of_the_same_recording(cli, record, tmp_path):
    cli("report a.hea --out a.pdf --annotations a.bsc")
    cli("report a.hea --out a.pdf --annotations a.bsc")
    draft = (tmp_path / "a.pdf").read_bytes()
    (tmp_path / "letter.pdf").write_bytes(b"%PDF-1.4 a letter")
    (tmp_path / "annotated.pdf").write_bytes(draft + b"% with a colleague's notes")
    other = STORED / "signed.hea"
    review = reviewed(record)
    review.edit({"signed": ["Dr A", "today", review.findings.digest(review.findings.edits.form)]})
    cli("report a.hea --out signed.pdf")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}

    assert "signed report" in cli("report a.hea --out signed.pdf --annotations b.bsc", fails=True)
    for line in ("a.hea --out letter.pdf", "a.hea --out annotated.pdf", f"{other} --out a.pdf"):
        assert "not an earlier report" in cli(f"report {line}", fails=True)
    assert "another recording" in cli(f"report {other} --out b.pdf --annotations a.bsc", fails=True)

    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before
    assert "Signed by Dr A" in text_of("signed.pdf")


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_picture_replaces_only_one_of_our_own(application, tmp_path, name):
    image = QImage(8, 8, QImage.Format.Format_RGB32)
    image.fill(0)
    save_picture(image, ours := tmp_path / name)
    save_picture(image, ours)
    image.save(str(theirs := shutil.copyfile(ours, tmp_path / f"their-{name}")))

    with pytest.raises(BeliefscopeError, match="not an earlier picture"):
        save_picture(image, theirs)

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from beliefscope.app.cli import run
from beliefscope.core import open_source, read_run
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from tests.app.conftest import PATIENCE_MS
from tests.live_support import Handheld, outlet, texts
from tests.support import whole, write_h5

ECG = SimulatedEcg(3, 60, [("sinus", 30), ("vt", 5), ("sinus", 25)])


@pytest.fixture
def live(windows, settle, qtbot, monkeypatch, tmp_path):
    """A window on a device that has sent its first 20 s, and a way to send on to a given time."""
    device = Handheld(ECG)
    monkeypatch.setattr("beliefscope.core.session.live.capture.connect", lambda *_: device)
    window = windows("lsl://strap", record_to=tmp_path / "a.h5")
    settle(monitor := window.view)

    def send(stop_s):
        device.send(monitor.console.capture.source.info.samples, stop_s * 360)
        qtbot.waitUntil(lambda: monitor.console.capture.shown[0] == stop_s, timeout=PATIENCE_MS)

    send(20)
    qtbot.waitUntil(lambda: monitor.snapshot.position_s == 20)
    return window, send


def test_a_stall_veils_the_panels_within_a_second_and_takes_the_belief_away(live, qtbot):
    window, send = live
    monitor = window.view
    send(21)
    qtbot.waitUntil(lambda: monitor.now.headline.startswith("Normal"))
    monitor.lab.actions["compare"].trigger()
    send(22)

    qtbot.wait(1000)

    assert monitor.now.headline.startswith("No signal")
    assert all(veil.isVisible() for veil in monitor.console.veils)
    assert monitor.console.veils[-1].parent() is monitor.lab.compare
    send(24)
    qtbot.waitUntil(lambda: not any(veil.isVisible() for veil in monitor.console.veils))


def test_scrolling_back_marks_and_sliders_leave_the_capture_and_its_alarms_alone(
    live, qtbot, settle, tmp_path, monkeypatch
):
    (window, send), beeps = live, []
    monitor, console = window.view, window.view.console
    monkeypatch.setattr(QApplication, "beep", lambda: beeps.append(1))
    console.sound.setChecked(True)
    monitor.change(noise={"white": 0.8})
    monitor.show_moment(10)
    console.mark(10, "=dizzy <b>")
    past = settle(monitor)

    send(40)

    qtbot.waitUntil(
        lambda: (
            bool(beeps) and "Ventricular tachycardia" in " ".join(texts(console.capture.log.recent))
        )
    )
    assert not past.present and monitor.status.live.text() == "NOT LIVE"
    assert monitor.snapshot.position_s == past.position_s < 20
    assert monitor.snapshot.diary == [(10, "=dizzy <b>")]
    assert window.tabs.tabText(0).startswith("⚠")
    monitor.go_to_end()
    qtbot.waitUntil(lambda: monitor.snapshot.present and monitor.snapshot.position_s == 40)
    assert monitor.snapshot.samples.std() > 0.7

    console.buttons["Stop"].click()

    qtbot.waitUntil(lambda: bool(window.page and window.page.settled), timeout=PATIENCE_MS)
    assert window.view.focus.findings.events.of("diary").text.tolist() == ["=dizzy <b>"]
    np.testing.assert_array_equal(open_source(tmp_path / "a.h5").read(0, 14400), ECG.read(0, 14400))


def test_the_dialog_searches_only_when_asked_previews_and_asks_for_the_unit(
    windows, qtbot, tmp_path, monkeypatch
):
    import pylsl

    searches, resolve = [], pylsl.resolve_streams
    monkeypatch.setattr(pylsl, "resolve_streams", lambda wait: searches.append(1) or resolve(wait))
    monkeypatch.delenv("GENICAM_GENTL64_PATH", raising=False)
    with outlet(tmp_path, whole(ECG), unit="") as (address, _):
        window = windows()
        dialog = window.choose_device()
        qtbot.waitUntil(
            lambda: "only when you ask" in dialog.notes.text() or dialog.list.count() > 0
        )
        assert not searches
        dialog.search.click()
        qtbot.waitUntil(lambda: "genicam://" in dialog.notes.text(), timeout=PATIENCE_MS)
        dialog.list.setCurrentRow(dialog.list.count() - 1)
        assert dialog.address.text() == address
        qtbot.waitUntil(lambda: dialog.unit.isVisible(), timeout=PATIENCE_MS)
        dialog.unit.setCurrentText("mV")
        dialog.look()
        qtbot.waitUntil(lambda: dialog.picture.samples is not None, timeout=PATIENCE_MS)
        dialog.connect_button.click()
        qtbot.waitUntil(lambda: bool(window.view and window.view.console), timeout=PATIENCE_MS)

        path = window.view.console.capture.path
        assert path.parent == tmp_path / "documents" / "Beliefscope" and path.exists()


def test_video_can_be_labelled_while_it_is_captured(windows, settle, qtbot, tmp_path):
    (tmp_path / "camera").mkdir()
    write_h5(tmp_path / "camera" / "1.h5", open_source("demo:meltpool").read(0, 1600), fps=100_000)
    window = windows(f"watch://{tmp_path / 'camera'}", record_to=tmp_path / "a.h5")
    settle(monitor := window.view)
    qtbot.waitUntil(lambda: monitor.snapshot.position_s == 0.016, timeout=PATIENCE_MS)

    monitor.views.mark(0.012, 0.014, "pore")

    assert len(settle(monitor).labels.state) > 5
    window.close()
    assert len(open_source(tmp_path / "a.h5").labels.state) == 200


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_record_runs_at_the_sources_pace_until_it_is_stopped(tmp_path):
    command = [
        sys.executable,
        Path(__file__).parents[2] / "main.py",
        "record",
        "demo:ecg",
        "--out",
        tmp_path / "a.h5",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert "SIMULATED" in process.stdout.readline()
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        assert "Wrote 0:03" in process.stdout.read()

    assert process.returncode == 0
    assert 2.5 < read_run(tmp_path / "a.h5").source.duration_s < 4


def test_a_mistyped_command_does_not_print_a_password(capsys):
    assert run(["record", "lsl://a", "rtsp://admin:hunter2@127.0.0.1/a", "--out", "a.h5"]) == 1
    assert "hunter2" not in capsys.readouterr().err

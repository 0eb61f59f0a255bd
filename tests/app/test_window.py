"""The real window, driven by keys and clicks."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtWidgets import QMessageBox

from beliefscope.app.cli import run
from beliefscope.app.plots.theme import STATE_COLOURS, THEMES
from beliefscope.app.shell import system
from beliefscope.core import BeliefscopeError, analyze, open_source, read_run
from beliefscope.core.inference.filter import Filter
from tests.app.conftest import PATIENCE_MS, pixel
from tests.support import simulated, write_wfdb

ROOT = Path(__file__).parents[2]
Key, LEFT = Qt.Key, Qt.MouseButton.LeftButton


def colours(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    return {
        f"#{pixel & 0xFFFFFF:06x}" for pixel in np.unique(np.frombuffer(image.bits(), np.uint32))
    }


def test_it_plays_with_the_filter_off_the_gui_thread(windows, settle, qtbot, monkeypatch):
    threads, step = set(), Filter.step
    monkeypatch.setattr(Filter, "step", lambda *a: threads.add(threading.get_ident()) or step(*a))
    window = windows("demo:ecg")
    monitor = window.view
    latest_s = settle(monitor).estimates.time_s[-1]

    qtbot.waitUntil(lambda: monitor.snapshot.estimates.time_s[-1] > latest_s)

    assert len(threads) == 1
    assert threading.get_ident() not in threads
    assert monitor.status.simulated.isVisible()
    assert "simulated" in window.windowTitle()
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700


def test_the_panels_draw_the_states_on_screen(paused):
    monitor = paused().view
    shown = {STATE_COLOURS[state] for state in monitor.snapshot.estimates[1:].state}
    assert len(shown) > 1
    assert shown <= colours(monitor.lanes) & colours(monitor.views.trace)
    assert monitor.now.headline.startswith(
        monitor.recording.profile.titles[monitor.snapshot.estimates.state[-1]]
    )


def test_a_slider_recomputes_the_paused_screen(paused, settle, qtbot):
    monitor = paused().view
    clean = monitor.snapshot

    monitor.noise.sliders["motion"].setFocus()
    for _ in range(3):
        qtbot.keyClick(monitor.noise.sliders["motion"], Key.Key_PageUp)
    noisy = settle(monitor)

    assert monitor.noise.sliders["motion"].readout.text() == "0.30 mV"
    assert noisy.position_s == clean.position_s
    assert np.std(noisy.samples - clean.samples) > 0.1
    assert noisy.estimates.sets.sum(axis=1).mean() > clean.estimates.sets.sum(axis=1).mean()
    assert monitor.status.preview.isVisible()
    monitor.noise.reset()
    assert np.array_equal(settle(monitor).estimates.log_belief, clean.estimates.log_belief)
    assert not monitor.status.preview.isVisible()


def test_the_filters_controls_take_effect(paused, settle):
    monitor = paused().view

    monitor.filter.prior_weight.set_level(0)
    monitor.filter.threshold.set_level(0.5)
    estimates = settle(monitor).estimates
    np.testing.assert_allclose(estimates.prior, 0.2)
    assert estimates.threshold == 0.5

    monitor.filter.method.setCurrentText("gbf-langevin")
    sampled = settle(monitor).estimates
    assert monitor.filter.particles.readout.text() == "32"
    assert np.array_equal(sampled.time_s, estimates.time_s)
    assert not np.allclose(sampled.belief, estimates.belief)


def test_keys_and_the_timeline_move_the_clock(paused, settle, qtbot):
    window = paused()
    monitor, latest_s = window.view, window.view.snapshot.estimates.time_s[-1]

    qtbot.keyClick(window, Key.Key_Right)
    assert settle(monitor).estimates.time_s[-2] == latest_s
    bar = monitor.transport.timeline
    qtbot.mouseClick(bar.viewport(), LEFT, pos=QPoint(bar.width() // 2, 5))
    assert settle(monitor).position_s == pytest.approx(900, abs=3)
    qtbot.keyClick(window, Key.Key_Minus)
    assert settle(monitor).span_s == 16
    qtbot.keyClick(window, Key.Key_Home)
    assert settle(monitor).position_s == 16
    qtbot.keyClick(window, Key.Key_Space)
    qtbot.waitUntil(lambda: monitor.snapshot.position_s > 16.2)


def test_flat_out_runs_to_the_end_scores_it_all_and_stops(paused, qtbot):
    monitor = paused(position_s=8).view

    monitor.transport.speed.setCurrentText("Flat out")
    monitor.transport.set_playing(True)
    qtbot.waitUntil(lambda: not monitor.transport.playing, timeout=PATIENCE_MS)

    assert monitor.snapshot.position_s == 1800
    assert monitor.snapshot.tally.labelled.sum() == len(open_source("demo:ecg").labels.state)
    monitor.transport.speed.setCurrentText("1×")
    monitor.transport.set_playing(True)
    qtbot.waitUntil(lambda: 8 < monitor.snapshot.position_s < 20)


def test_clicking_a_beat_explains_it(paused, qtbot):
    window = paused()
    monitor, estimates = window.view, window.view.snapshot.estimates

    at = pixel(monitor.views.trace.plot, estimates.time_s[3] + 0.1)
    qtbot.mouseClick(monitor.views.trace.viewport(), LEFT, pos=at)

    assert monitor.why.isVisible()
    assert monitor.why.selected_s == estimates.time_s[3]
    assert STATE_COLOURS[estimates.state[3]] in colours(monitor.why)
    product = estimates.prior[3] * np.exp(estimates.log_likelihood[3])
    np.testing.assert_allclose(product / product.sum(), estimates.belief[3])
    qtbot.keyClick(window, Key.Key_Escape)
    assert not monitor.why.isVisible()


@pytest.mark.parametrize(("fill", "message"), [(0, "Flat line"), (np.nan, "No signal")])
def test_when_beats_stop_the_last_belief_goes(paused, tmp_path, fill, message):
    samples, _ = simulated(40)
    samples[20 * 360 :] = fill

    monitor = paused(write_wfdb(tmp_path / "a", {"II": samples})).view

    assert monitor.now.headline == message
    assert not colours(monitor.now) & set(STATE_COLOURS)


def test_another_lead_is_shown_at_the_same_moment(paused, settle, tmp_path):
    samples, _ = simulated(40)
    monitor = paused(write_wfdb(tmp_path / "a", {"II": samples, "V1": -samples})).view
    before = monitor.snapshot

    monitor.transport.channel.setCurrentText("V1")

    np.testing.assert_allclose(settle(monitor).samples, before.samples[:, 1:], atol=1e-3)


@pytest.mark.parametrize("name", ["missing.hea", "<b>wrong<b>.txt", "cut.hea"])
def test_a_bad_file_is_explained_and_the_window_carries_on(paused, settle, qtbot, tmp_path, name):
    window = paused()
    (tmp_path / "<b>wrong<b>.txt").write_text("hello")
    write_wfdb(tmp_path / "cut", {"II": simulated(20)[0]})
    os.truncate(tmp_path / "cut.dat", 5000)

    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(tmp_path / name)])
    window.dropEvent(
        QDropEvent(
            QPoint(), Qt.DropAction.CopyAction, dropped, LEFT, Qt.KeyboardModifier.NoModifier
        )
    )
    qtbot.waitUntil(window.banner.isVisible)

    assert name in window.banner.message.text()
    assert window.banner.message.textFormat() == Qt.TextFormat.PlainText
    assert len(window.pages) == 1
    window.view.worker.seek(100)
    assert settle(window.view).position_s == 100


def test_a_corrupt_model_is_explained_and_the_window_carries_on(windows, settle, qtbot, tmp_path):
    (corrupt := tmp_path / "model").write_text("hello")
    window = windows("demo:ecg", models={"": corrupt})
    qtbot.waitUntil(window.banner.isVisible, timeout=PATIENCE_MS)
    assert "not a Beliefscope model" in window.banner.message.text()

    window.open(["demo:ecg"])
    assert len(settle(window).estimates)
    working = window.page
    window.use_model(corrupt)
    qtbot.waitUntil(window.banner.isVisible)
    assert window.pages == [working]


def test_an_exception_in_the_worker_is_shown_and_play_retries(windows, settle, qtbot, monkeypatch):
    window = windows("demo:ecg")
    monitor = window.view
    settle(monitor)

    monkeypatch.setattr(Filter, "step", lambda *_: 1 / 0)
    qtbot.waitUntil(window.banner.isVisible)

    assert "ZeroDivisionError" in window.banner.message.text()
    assert (monitor.now.headline, monitor.transport.playing) == ("Stopped", False)
    monkeypatch.undo()
    stopped_s = monitor.snapshot.position_s
    qtbot.keyClick(window, Key.Key_Space)
    qtbot.waitUntil(lambda: monitor.snapshot.position_s > stopped_s + 0.2)
    assert monitor.now.headline != "Stopped"


def test_an_export_is_of_the_untouched_signal_and_opens_again(paused, settle, qtbot, tmp_path):
    window = paused(noise={"white": 0.3})
    window.view.filter.threshold.set_level(0.8)

    with qtbot.waitSignal(window.view.worker.performed, timeout=PATIENCE_MS):
        window.page.export(tmp_path)

    expected = analyze(open_source("demo:ecg")).estimates
    np.testing.assert_allclose(
        read_run(tmp_path / "demo-ecg.h5").estimates.belief, expected.belief, atol=1e-4
    )
    window.open([str(tmp_path / "demo-ecg.h5")])
    assert settle(window).estimates.threshold == 0.8
    assert window.view.noise.levels == {}


def test_an_export_that_is_refused_leaves_it_playing(windows, settle, qtbot, tmp_path):
    (tmp_path / "demo-ecg.csv").write_text("my own notes")
    window = windows("demo:ecg")
    position_s = settle(window.view).position_s

    window.page.export(tmp_path)

    qtbot.waitUntil(window.banner.isVisible)
    qtbot.waitUntil(lambda: window.view.snapshot.position_s > position_s + 0.3)
    assert (tmp_path / "demo-ecg.csv").read_text() == "my own notes"


def test_a_long_export_can_be_cancelled(paused, settle, qtbot, tmp_path):
    monitor = paused().view
    monitor.filter.method.setCurrentText("gbf-langevin")
    monitor.tab.export(tmp_path / "out")
    qtbot.waitUntil(monitor.status.cancel.isVisible)

    qtbot.mouseClick(monitor.status.cancel, LEFT)

    settle(monitor)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("after_ms", [0, 5, 40, 300])
def test_closing_at_any_moment_leaves_no_thread(windows, qtbot, tmp_path, after_ms):
    window = windows("demo:ecg", "demo:holter", speed=float("inf"), wait=False)
    workers = [monitor.worker for monitor in window.pages]
    window.pages[0].export(tmp_path)
    qtbot.wait(after_ms)

    window.close_tab(1)
    window.close()

    assert all(worker.isFinished() for worker in workers)


def test_the_layout_and_the_theme_are_remembered(paused):
    first = paused()
    first.view.docks["noise"].close()
    first.use_theme("light")
    assert THEMES["light"].panel in colours(first.view.lanes)
    first.use_theme("dark")
    first.close()

    monitor = paused().view

    assert not monitor.noise.isVisible()
    monitor.arrangement.reset()
    assert monitor.noise.isVisible()


def test_about_says_that_it_is_not_a_medical_device(windows):
    window = windows()
    window.menuBar().actions()[-1].menu().actions()[-1].trigger()
    assert "not a medical device" in window.findChild(QMessageBox).text()


def test_a_screenshot_needs_no_display_and_no_data(tmp_path):
    unset = ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY", "BELIEFSCOPE_DATA")
    environment = {name: value for name, value in os.environ.items() if name not in unset}

    def launch(*arguments):
        command = [sys.executable, ROOT / "main.py", *arguments, "--screenshot", "shot.png"]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    failed = launch("missing.hea")
    assert (failed.returncode, failed.stderr.count("\n"), list(tmp_path.iterdir())) == (1, 1, [])
    assert launch().returncode == 0
    assert QImage(tmp_path / "shot.png").width() >= 1366


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks Qt's libraries")
@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("libxcb-cursor.so.0", "libxcb-cursor0"),
        ("libEGL.so.1", "libegl1"),
        ("libX11.so.6", "libx11-6"),
    ],
)
def test_a_missing_system_library_is_named_by_its_package(monkeypatch, library, package):
    def refuse(path):
        raise OSError(f"{library}: cannot open shared object file: No such file or directory")

    monkeypatch.setattr(system.ctypes, "CDLL", refuse)
    with pytest.raises(BeliefscopeError, match=f"apt install {package}$"):
        system.check_qt()
    assert run([]) == 1

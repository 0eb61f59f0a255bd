"""A process engineer's day, through the commands and through the window."""

import csv
import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from beliefscope.app.cli import run
from beliefscope.app.shell.questions import Question
from beliefscope.core import analyze, open_source, read_run
from beliefscope.core.meltpool.build.indications import AlarmRule, BuildLog, find_indications
from beliefscope.core.meltpool.io.video import write_video
from beliefscope.core.meltpool.simulate.process import Setting
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from tests.app.conftest import PATIENCE_MS, drag, pixel
from tests.support import write_h5

LEFT, SHIFT = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
SCREEN_S = 64 * 16 / 1e5


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    build = SimulatedBuild(7, 0.05, [Setting(0, 430, 1.0)])
    return write_video(build, tmp_path_factory.mktemp("video") / "<b>part.h5")


def test_simulate_info_analyze_report(application, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("simulate meltpool --out <b>build.h5 --duration 0.06 --seed 3".split()) == 0
    assert run("analyze <b>build.h5 --out .".split()) == 1  # it would replace the video
    assert run("analyze <b>build.h5 --out out".split()) == 0
    assert run("report out/<b>build.h5 --out out/<b>build.h5".split()) == 1
    assert run("report out/<b>build.h5 --out report.pdf --alarm 0.9".split()) == 0
    capsys.readouterr()
    assert run("info <b>build.h5 --json".split()) == 0

    facts = json.loads(capsys.readouterr().out)
    assert facts.items() >= {"kind": "meltpool", "rate_hz": 1e5, "samples": 6000}.items()
    with h5py.File("<b>build.h5") as file:
        assert list(file["labels"].attrs["states"]) == ["sound", "pore"]
        assert (file["frames"].shape, file["position"].shape) == ((6000, 128, 128), (6000, 3))
        labels, position = file["labels"][:], file["position"][:]
    header = (tmp_path / "out" / "<b>build.csv").read_text().partition("\n")[0]
    assert header == "time_s,state,set,flag,truth,p_sound,p_pore"
    with (tmp_path / "report-indications.csv").open() as file:
        rows = list(csv.DictReader(file))
    spans = [
        slice(int(float(r["start_s"]) * 1e5) - 8, int(float(r["stop_s"]) * 1e5) + 9) for r in rows
    ]
    assert len(rows) > 3
    assert np.mean([(labels[span] == 1).any() for span in spans]) > 0.8
    for row, span in zip(rows, spans, strict=True):
        place = [float(row[f"{axis}_mm"]) for axis in "xyz"]
        assert np.abs(position[span] - place).max(axis=1).min() < 0.001
    text = " ".join(" ".join(page.extract_text() for page in PdfReader("report.pdf").pages).split())
    for words in (
        "<b>build",
        "Simulated data",
        "Layer 3",
        rows[0]["x_mm"],
        read_run("out/<b>build.h5").model_fingerprint,
    ):
        assert words in text


def test_ecg_and_video_play_at_once(windows, settle, qtbot):
    window = windows("demo:ecg", "demo:meltpool")
    settle(window.view)
    workers = [monitor.worker for monitor in window.pages]
    qtbot.waitUntil(lambda: all(worker.latest for worker in workers), timeout=PATIENCE_MS)

    before = [worker.latest.snapshot.position_s for worker in workers]

    qtbot.waitUntil(
        lambda: all(w.latest.snapshot.position_s > s for w, s in zip(workers, before, strict=True))
    )
    assert window.minimumSizeHint().height() <= 720


def test_alarms_come_from_the_untouched_signal_and_can_be_acknowledged(
    windows, settle, qtbot, video
):
    monitor = windows(video, noise={"white": 40}, speed=float("inf")).view
    settle(monitor)
    qtbot.waitUntil(lambda: monitor.snapshot.finished, timeout=PATIENCE_MS)
    monitor.views.catch_up()
    clean, alarms = analyze(open_source(video), causal=True), monitor.views.alarms
    log = BuildLog.of(clean.estimates, clean.position)

    np.testing.assert_allclose(
        monitor.views.log.risk, log.risk[: len(monitor.views.log)], atol=1e-3
    )
    count = len(find_indications(log, AlarmRule(), 16e-5))
    assert alarms.list.topLevelItemCount() == count > 3
    assert monitor.status.alarms.text() == f"{count} ALARMS"
    alarms.list.topLevelItem(0).setCheckState(0, Qt.CheckState.Checked)
    qtbot.waitUntil(lambda: monitor.status.alarms.text() == f"{count - 1} ALARMS")
    alarms.acknowledge_all()
    qtbot.waitUntil(monitor.status.alarms.isHidden)


def test_a_click_on_the_map_seeks_to_that_place(paused, settle, qtbot, video):
    monitor = paused(video, position_s=2 * SCREEN_S).view
    monitor.views.catch_up()
    layer_map = monitor.views.map
    layer_map.slider.setValue(0)

    qtbot.mouseClick(layer_map.viewport(), LEFT, pos=pixel(layer_map.plot, 0, 0))

    x, y, _, layer = open_source(video).position[int(settle(monitor).estimates.time_s[-1] * 1e5)]
    assert (layer, np.hypot(x, y) < 0.15) == (1, True)


def test_power_changes_the_demo_from_now_on(paused, settle, qtbot):
    monitor = paused("demo:meltpool", position_s=SCREEN_S).view
    before = monitor.snapshot

    monitor.views.process.power.set_level(150)
    qtbot.waitUntil(lambda: "150" in monitor.controls.address)

    assert np.array_equal(settle(monitor).estimates.log_belief, before.estimates.log_belief)
    monitor.worker.seek(3 * SCREEN_S)
    area_then, area_now = (
        np.nanmedian(s.estimates.details["area"]) for s in (before, settle(monitor))
    )
    assert area_now < area_then / 2


def test_a_missing_frame_rate_is_asked_for_and_a_mismatch_named(windows, settle, qtbot, tmp_path):
    window = windows(write_h5(tmp_path / "a.h5", SimulatedBuild(0, 0.002).read(0, 200)))
    qtbot.waitUntil(lambda: window.findChild(Question) is not None, timeout=PATIENCE_MS)

    (question := window.findChild(Question)).setDoubleValue(22_000)
    question.accept()

    assert set(settle(window).estimates.state) == {-1}
    assert "frame rate is 22000 Hz, not 100000" in window.banner.message.text()
    assert window.view.now.headline.startswith("Unfamiliar")


def test_mark_train_see_the_score_and_use_the_model(paused, settle, qtbot, video, tmp_path):
    window = paused(video, position_s=SCREEN_S)
    monitor, lanes = window.view, window.view.lanes
    drag(qtbot, lanes, pixel(lanes.belief, 0.002), pixel(lanes.belief, 0.004), SHIFT)
    menu = next(menu for menu in monitor.findChildren(QMenu) if menu.isVisible())
    next(action for action in menu.actions() if action.text() == "Label as pore").trigger()
    menu.close()
    assert set(settle(monitor).labels.between(0.0022, 0.0038).state) == {1}
    monitor.views.mark(0.03, 0.034, "spatter")
    settle(monitor)

    monitor.views.train()
    dialog = monitor.views.dialog
    dialog.plan = replace(dialog.plan, effort=0.1, folds=2)
    qtbot.mouseClick(dialog.start, LEFT)
    qtbot.mouseClick(dialog.start, LEFT)
    qtbot.waitUntil(lambda: dialog.message.text() == "Cancelled.", timeout=PATIENCE_MS)
    assert not dialog.use.isEnabled()
    qtbot.mouseClick(dialog.start, LEFT)
    qtbot.waitUntil(dialog.use.isEnabled, timeout=PATIENCE_MS)

    assert "On held-out layers or tracks: average precision" in dialog.message.text()
    assert len(dialog.curve.getData()[0]) > 1
    dialog.save(tmp_path / "own.safetensors")
    assert settle(window).estimates.states == ("sound", "pore", "spatter")
    assert len(window.pages) == 1

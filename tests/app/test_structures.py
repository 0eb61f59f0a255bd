"""Structures through the commands and the window."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt

from beliefscope.core.structures.train import study
from tests.app.conftest import PATIENCE_MS, drag, pixel, wheel
from tests.core.structures.test_records import two_floors
from tests.core.structures.test_simulator import error


def save(record, path):
    table = pd.DataFrame(record.samples / 9.80665, columns=["Table (g)", "Floor (g)", "Roof (g)"])
    table.set_index(pd.Index(table.index / record.info.rate_hz, name="Time (s)")).to_csv(path)


@pytest.fixture
def opened(qtbot):
    def wait(window):
        qtbot.waitUntil(lambda: window.page.settled, timeout=PATIENCE_MS)
        return window.view

    return wait


@pytest.mark.parametrize("suffix", ["h5", "csv"])
def test_simulate_then_analyze(cli, suffix):
    cli(f"simulate structure --out shake.{suffix} --duration 4")

    summary = cli(f"analyze shake.{suffix} --out out")
    cli("analyze out/shake.h5 --out again --causal --method kalman")

    table, facts = pd.read_csv("out/shake.csv"), json.loads(cli("info out/shake.h5 --json"))
    assert [*table.columns[:4]] == ["time_s", "flag", "joint7_x", "joint7_x_sd"]
    assert "SIMULATED" in summary and table["flag"].isna().all()
    assert table["stiffness"].median() == pytest.approx(0.3, abs=0.02)
    assert facts.items() >= {"kind": "structure", "samples": 400, "method": "neural-ekf"}.items()
    with h5py.File("out/shake.h5") as file:
        column = [*file["estimates"].attrs["names"]].index("joint16_y_displacement")
        np.testing.assert_allclose(
            file["estimates/mean"][:, column], table["joint16_y_displacement"], rtol=1e-5
        )
    assert "would replace" in cli(f"analyze shake.{suffix} --out .", fails=True)


def test_a_users_record_is_trained_on_analysed_and_shown(cli, windows, opened, tmp_path):
    (record, _), (other, displacements) = two_floors(0), two_floors(1, duration_s=10)
    save(record, "a.csv")
    save(other, "b.csv")

    assert "train structure" in cli("analyze b.csv --out out", fails=True)
    assert "6.2" in cli(
        "train structure a.csv --out model.safetensors --method kalman --effort 0.1"
    )
    cli("analyze b.csv --model model.safetensors --out out")
    window = windows(tmp_path / "b.csv")
    assert window.page.halted and "train structure" in window.banner.message.text()
    window.use_model(tmp_path / "model.safetensors")

    assert error(pd.read_csv("out/b.csv")["roof_displacement"], displacements[:, 1]) < 0.05
    page = opened(window)
    assert [switch.text() for switch in page.sensors.switches] == ["floor", "roof"]
    assert (len(window.pages), "frame" in page.docks) == (1, False)


def test_methods_keep_to_their_domains(cli):
    assert "for structures" in cli("analyze demo:ecg --out out --method dmm", fails=True)
    assert "has no hmmnn" in cli("analyze demo:frame --out out --method hmmnn", fails=True)


def test_evaluate_keeps_the_tasks_apart(cli, monkeypatch):
    monkeypatch.setitem(study.QUAKES, "test", range(39, 40))

    ours, linear = json.loads(cli("evaluate frame --json --method neural-ekf,kalman"))

    assert (
        ours["reconstruction_nrmse"] < ours["forecast_nrmse"] < 0.05 < 1 < linear["forecast_nrmse"]
    )
    assert ours["displacement_nrmse"] < 0.12 and ours["velocity_nrmse"] < 0.14


def test_the_sliders_change_the_frame_and_the_filter_finds_out(windows, opened, qtbot):
    page = opened(window := windows("demo:frame"))

    page.sliders.parameters["stiffness"].set_level(0.6)
    page.sliders.parameters["amplitude"].set_level(1.3)
    page.transport.shift_speed(2)
    qtbot.waitUntil(lambda: page.snapshot.position_s > 13, timeout=PATIENCE_MS)
    page.transport.set_playing(False)

    scene = opened(window).snapshot
    np.testing.assert_allclose(scene.rows.mean[-1, -3:], [1.2, 0.6, 1.3], atol=0.04)
    assert np.abs(scene.sway[1] - scene.sway[0]).max() < 5e-4
    assert not window.grab().isNull()


def test_a_switch_withholds_a_sensor_and_the_cursor_moves_the_forecast(windows, opened, qtbot):
    page = opened(window := windows("demo:frame"))
    page.transport.set_playing(False)
    before = opened(window).snapshot

    for switch in page.sensors.switches[::2]:
        qtbot.mouseClick(switch, Qt.MouseButton.LeftButton, pos=QPoint(6, 8))
    qtbot.mouseMove(page.traces.viewport(), pixel(page.traces.lanes[0], before.position_s - 3.1))
    page.errors.trigger()

    scene = opened(window).snapshot
    assert np.isnan(scene.rows.measured[:, ::2]).all() and page.status.preview.isVisible()
    assert scene.rows.deviation[-100:, 0].mean() > 1.1 * before.rows.deviation[-100:, 0].mean()
    assert scene.position_s - scene.forecast.time_s[0] == pytest.approx(3.1, abs=0.2)
    for method in ("pgdmm", "dmm", "kalman"):
        page.sliders.method.setCurrentText(method)
        assert opened(window).snapshot.method == method and not window.grab().isNull()


def test_the_lanes_zoom_and_pan_together(windows, opened, qtbot):
    page = opened(window := windows("demo:frame"))
    page.transport.set_playing(False)
    page.worker.seek(10)
    before_s = opened(window).snapshot.position_s
    lane = page.traces.lanes[0]

    wheel(page.traces, pixel(lane, before_s - 3), 1)
    opened(window)
    drag(qtbot, page.traces, pixel(lane, before_s - 1), pixel(lane, before_s - 3))

    now_s = opened(window).snapshot.position_s
    assert now_s == pytest.approx(before_s - 3 + 3 / 1.25 + 2, abs=0.1)
    for plot in (*page.traces.lanes, *page.estimates.lanes):
        assert plot.view.x_range == pytest.approx((now_s - 6 / 1.25, now_s))

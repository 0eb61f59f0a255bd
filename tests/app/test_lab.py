"""The Lab menu, and image streams in the window."""

import numpy as np
import pytest
from PySide6.QtWidgets import QDockWidget

from beliefscope.app.cli import run
from beliefscope.app.shell.lab.lab import TOOLS
from beliefscope.app.shell.questions import Offer
from beliefscope.core import FilterSettings, analyze, open_source
from tests.app.conftest import PATIENCE_MS


@pytest.fixture
def digits(digit_server, paused):
    run(["fetch", "mnist"])
    return paused("demo:mnist", 30).view


def test_a_missing_data_set_is_one_click_away(digit_server, windows, settle, qtbot):
    window = windows("demo:mnist")
    qtbot.waitUntil(lambda: bool(window.findChild(Offer)), timeout=PATIENCE_MS)
    assert not digit_server[1]

    window.findChild(Offer).download.click()

    assert len(settle(window).estimates) in (16, 17)  # it is playing
    assert window.view.now.headline.startswith("Digit")


def test_nothing_of_the_lab_exists_or_runs_until_it_is_asked_for(paused):
    monitor = paused().view
    assert not {dock.objectName() for dock in monitor.findChildren(QDockWidget)} & set(TOOLS)
    assert (monitor.snapshot.compared, monitor.snapshot.cloud, monitor.snapshot.drawn) == (
        (),
        None,
        None,
    )


def test_one_drag_leaves_the_network_sure_and_wrong_while_gbf_widens_its_set(digits, settle):
    digits.lab.actions["compare"].trigger()
    digits.change(span_s=32)
    clean = {result.method: result.tally for result in settle(digits).compared}

    digits.noise.sliders["flip"].set_level(0.45)

    gbf, _, network = (result.tally for result in settle(digits).compared)
    assert list(clean) == ["gbf", "nn", "hmmnn"]
    assert min(tally.accuracy for tally in clean.values()) > 0.95
    assert network.confidence > network.accuracy + 0.3
    assert abs(gbf.confidence - gbf.accuracy) < 0.15
    assert gbf.set_size > clean["gbf"].set_size + 1
    assert gbf.coverage > 0.9 > network.coverage


def test_on_the_ecg_demo_too_with_no_data_or_training(paused, settle):
    monitor = paused(position_s=64, span_s=64, noise={"white": 0.8}).view
    monitor.lab.actions["compare"].trigger()

    gbf, plain, _ = (result.tally for result in settle(monitor).compared)

    assert plain.sure_and_wrong > 0.15 * plain.estimated > gbf.sure_and_wrong
    assert gbf.set_size > 4 > 2 > plain.set_size


def test_a_compared_method_scores_as_it_does_alone(paused, settle, model):
    monitor = paused(position_s=8, compared=("gbf", "kalman")).view
    monitor.lab.compare.boxes[2].setCurrentText("scale")
    monitor.lab.ask()

    compared = settle(monitor).compared

    assert [result.method for result in compared] == ["gbf", "kalman", "scale"]
    for result in compared:
        settings = FilterSettings(result.method, guarded=False)
        alone = analyze(open_source("demo:ecg"), model, settings, causal=True).estimates
        shown = result.estimates
        np.testing.assert_allclose(shown.belief, alone.belief[: len(shown)], atol=0.01)
    monitor.lab.docks["compare"].close()
    assert not monitor.lab.actions["compare"].isChecked()
    assert settle(monitor).compared == ()


@pytest.mark.parametrize("address", ["demo:holter", "demo:meltpool"])
def test_every_panel_works_on_the_demos_with_labels_or_without(
    paused, settle, address, monkeypatch
):
    monkeypatch.setattr("beliefscope.core.experiments.sweep.OBSERVATIONS", 40)
    window = paused(address, 24 if address == "demo:holter" else 0.02)
    monitor, lab = window.view, window.view.lab
    for action in lab.actions.values():
        action.trigger()
        settle(monitor)
        window.grab()

    states = len(monitor.recording.profile.states)
    assert lab.cloud.cloud.paths.shape[:2] == (51, 32)
    np.testing.assert_allclose(lab.cloud.cloud.paths[0, :, :states], 1 / states)
    first, *_, last = (row for row in lab.sweep.rows if row["method"] == "gbf")
    assert first["labelled"] == (address == "demo:meltpool")
    assert first["accuracy"] > 0.8
    assert last["set_size"] > first["set_size"]
    drawn = lab.samples.samples
    lab.samples.again.click()
    settle(monitor)
    assert len(drawn) == states
    assert not np.array_equal(drawn, lab.samples.samples)


def test_the_panels_share_the_room_that_there_is_after_a_reset_too(digits, settle, qtbot):
    for _ in range(2):
        digits.reset_layout()
        for name in TOOLS.keys() - {"sweep"}:
            digits.lab.actions[name].trigger()
        settle(digits)
        qtbot.wait(50)
        assert digits.lab.compare.isVisible()
        assert digits.window().height() <= 768


def test_the_cloud_follows_the_clicked_observation(digits, settle):
    digits.lab.actions["cloud"].trigger()
    shown = settle(digits)

    digits.explain(shown.estimates.time_s[5])

    settle(digits)
    cloud = digits.lab.cloud.cloud
    assert cloud.time_s == shown.estimates.time_s[5]
    assert cloud.paths[-1, :, :4].mean(axis=0).argmax() == shown.truth[5]


def test_editing_a_transition_changes_the_prior_says_so_and_can_be_undone(digits, settle):
    before = digits.snapshot.estimates
    digits.lab.actions["transitions"].trigger()
    editor, state = digits.lab.transitions, before.state[-2]

    editor.cells[state, state].setValue(10)

    np.testing.assert_allclose(editor.matrix.sum(axis=1), 1)
    assert settle(digits).estimates.prior[-1, state] == pytest.approx(0.1, abs=0.01)
    assert digits.status.altered.text() == "EDITED PRIOR"
    editor.reset.click()
    np.testing.assert_allclose(settle(digits).estimates.prior, before.prior, atol=1e-6)
    assert digits.status.altered.isHidden()

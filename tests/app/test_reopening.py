"""Work reopens as it was left, here and on a colleague's machine."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt

from beliefscope.core import Capture, analyze, open_source, read_run
from beliefscope.core.ecg.review.edits import labelling
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.meltpool.build.indications import AlarmRule, BuildLog, find_indications
from beliefscope.core.meltpool.io.video import write_video
from beliefscope.core.meltpool.simulate.process import Setting
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from beliefscope.core.paths import marks_folder
from beliefscope.core.session.player.snapshot import NOT_ANALYSED
from tests.app.conftest import PATIENCE_MS
from tests.app.test_holter import text_of
from tests.live_support import Handheld, filtered, texts
from tests.support import whole
from tests.test_formats import STORED


@pytest.fixture
def build(cli, pool_model, tmp_path):
    """A run that was made with a model and labels of its own, which have since gone."""
    write_video(SimulatedBuild(7, 0.03, [Setting(0, 430, 1.0)]), tmp_path / "part.h5")
    replace(pool_model, states=("sound", "keyhole")).save(tmp_path / "own.safetensors")
    (tmp_path / "ct.txt").write_text("start,stop,label\n0,0.01,sound\n0.01,0.03,keyhole\n")
    cli("analyze part.h5 --model own.safetensors --labels ct.txt --out out")
    for name in ("own.safetensors", "ct.txt"):
        (tmp_path / name).unlink()
    return tmp_path / "out" / "part.h5"


@pytest.mark.parametrize("with_video", [True, False])
def test_a_run_opens_with_its_estimates_model_labels_and_every_alarm(
    windows, settle, build, with_video
):
    run = read_run(build)
    if not with_video:
        (build.parents[1] / "part.h5").unlink()

    monitor = (window := windows(build)).view
    first = settle(monitor)
    monitor.go_to_end()
    last = settle(monitor)
    monitor.catch_up()

    assert first.position_s == first.span_s and not monitor.transport.playing
    np.testing.assert_array_equal(last.estimates.belief, run.estimates.belief[-len(last.truth) :])
    assert last.estimates.states == ("sound", "keyhole") and set(last.truth[:-1]) == {1}
    assert last.stored and NOT_ANALYSED not in last.marks
    alarms = find_indications(BuildLog.of(run.estimates, run.position), AlarmRule(), 16e-5)
    assert monitor.views.alarms.list.topLevelItemCount() == len(alarms) > 3
    assert bool(last.reconstructions) == with_video != window.banner.isVisible()


def test_acknowledgements_and_limits_are_there_the_next_day(windows, settle, qtbot, build):
    def reopened():
        settle(monitor := windows(build).view)
        monitor.catch_up()
        rows = monitor.views.alarms.list
        items = map(rows.topLevelItem, range(rows.topLevelItemCount()))
        return monitor, {item.text(0): item for item in items}

    monitor, items = reopened()
    monitor.views.alarms.threshold.set_level(0.81)
    rows = monitor.views.alarms.list
    when = rows.topLevelItem(1).text(0)
    rows.topLevelItem(1).setCheckState(0, Qt.CheckState.Checked)
    monitor.window().close()

    monitor, items = reopened()
    ticked = [at for at, item in items.items() if item.checkState(0) == Qt.CheckState.Checked]
    assert (ticked, monitor.views.alarms.threshold.level) == ([when], 0.81)


def test_a_slider_previews_and_leaves_the_stored_run_as_it_is(windows, settle, build):
    stored = settle(monitor := windows(build).view)

    monitor.noise.sliders["white"].set_level(40)
    assert not settle(monitor).stored
    monitor.noise.reset()

    np.testing.assert_array_equal(settle(monitor).estimates.belief, stored.estimates.belief)
    assert monitor.worker.latest.tracks["estimates"].rows.smoothed


def test_what_has_not_been_played_says_so_until_all_is_analysed(paused, settle):
    monitor = paused(STORED / "signed.hea", position_s=10).view
    assert monitor.snapshot.marks[1, -1] == NOT_ANALYSED

    monitor.analyse.trigger()

    assert NOT_ANALYSED not in settle(monitor).marks and monitor.snapshot.estimates.smoothed


def test_a_capture_opens_with_its_alarms_and_their_acknowledgements(
    windows, settle, model, tmp_path
):
    script = [("sinus", 15), ("pause", 5), ("sinus", 15), ("pause", 5), ("sinus", 10)]
    device = Handheld(SimulatedEcg(3, 50, script))
    with Capture(device, model, out=(path := tmp_path / "a.h5")) as capture:
        for start_s, stop_s in ((0, 30), (30, 50)):
            capture.acknowledge()
            seen = capture.status().raised
            device.send(start_s * 360, stop_s * 360)
            filtered(capture, stop_s * 360)
    raised = len(texts(read_run(path).events))

    shown = settle(monitor := windows(path).view)

    assert 0 < seen < raised and shown.stored
    assert monitor.events.count.text() == f"{raised} alarms, {raised - seen} not acknowledged"
    monitor.events.acknowledge.click()
    monitor.window().close()
    settle(review := windows(path, review=True).view)
    assert review.alarms.count.text().endswith(" 0 not acknowledged")


def test_a_structures_run_opens_with_its_stored_motion(cli, windows, settle, tmp_path):
    cli("simulate structure --out shake.h5 --duration 8")
    cli("analyze shake.h5 --method kalman --out out")
    motion = read_run(path := tmp_path / "out" / "shake.h5").estimates
    settle(view := windows(path).view)
    view.tab.hand_over(tmp_path / "one.h5")
    settle(view)
    (tmp_path / "shake.h5").unlink()

    for name in (path, tmp_path / "one.h5"):
        scene = settle(windows(name).view)
        assert scene.stored and scene.method == "kalman"
        np.testing.assert_array_equal(scene.rows.mean, motion.mean[: len(scene.rows)])
    assert np.isfinite(scene.rows.measured).all()


def test_a_signed_review_is_handed_over_as_one_file(cli, windows, settle, qtbot, model, tmp_path):
    for path in STORED.glob("signed.*"):
        shutil.copyfile(path, tmp_path / path.name)
    own = replace(model, training=model.training | {"seed": 99})
    own.save(tmp_path / "own.safetensors")
    view = windows(
        tmp_path / "signed.hea", review=True, models={"": tmp_path / "own.safetensors"}
    ).view
    settle(view)
    view.edit(labelling("Q", view.focus.findings.beats.time_s[[4]]))
    view.form.conclusion.setPlainText("One paced beat")
    settle(view)
    view.form.signer.setText("Dr Okafor")
    view.form.sign.click()
    with qtbot.waitSignal(view.worker.performed, timeout=PATIENCE_MS):
        view.tab.hand_over(one := tmp_path / "one.h5")
    view.window().close()
    shutil.rmtree(marks_folder())
    for path in [*tmp_path.glob("signed.*"), tmp_path / "own.safetensors"]:
        path.unlink()

    settle(theirs := windows(one).view)
    cli("report one.h5 --out report.pdf")

    assert theirs.form.state.text().startswith("Signed by Dr Okafor")
    assert theirs.form.conclusion.toPlainText() == "One paced beat"
    assert own.fingerprint in text_of("report.pdf") and "UNREVIEWED" not in text_of("report.pdf")
    assert len(settle(windows(one, review=False).view).reconstructions)
    np.testing.assert_array_equal(
        whole(open_source(one)), whole(open_source(STORED / "signed.hea"))
    )
    assert str(tmp_path).encode() not in one.read_bytes()


def test_a_review_reopens_from_its_kept_analysis(windows, settle, monkeypatch):
    settle(view := windows(STORED / "signed.hea", review=True).view)
    view.edit({"diary": [3.0, "Stairs"]})
    view.window().close()
    expected = analyze(open_source(STORED / "signed.hea")).estimates
    monkeypatch.delattr("beliefscope.core.session.analysis.analyze")

    settle(view := windows(STORED / "signed.hea", review=True).view)

    np.testing.assert_array_equal(view.focus.findings.beats.time_s, expected.time_s)
    assert view.focus.findings.edits.diary == [(3, "Stairs")]

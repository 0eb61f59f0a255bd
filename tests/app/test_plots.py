"""The gestures that the monitors' plots share, and what they show of an incomplete snapshot."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from beliefscope.app.cli import run
from beliefscope.app.plots.pictures import CLEAR
from beliefscope.core import open_source
from tests.app.conftest import drag, pixel, wheel

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(params=[("demo:ecg", 24), ("demo:meltpool", 0.019), ("demo:mnist", 30)], ids=str)
def monitor(request, paused):
    if request.param[0] == "demo:mnist":
        request.getfixturevalue("digit_server")
        run(["fetch", "mnist"])
    return paused(*request.param).view


def test_the_wheel_zooms_every_plot_about_the_pointer_and_a_double_click_resets(
    monitor, settle, qtbot
):
    lanes, before = monitor.lanes, monitor.snapshot
    time_s = before.position_s - before.span_s / 2
    at = pixel(lanes.belief, time_s)

    wheel(lanes, at, 2)

    after = settle(monitor)
    assert after.span_s == pytest.approx(before.span_s / 1.25**2)
    assert abs(pixel(lanes.belief, time_s).x() - at.x()) <= 1
    for plot in (*lanes.plots, *monitor.views.time_plots[0].plots):
        assert plot.view.x_range == pytest.approx(
            (after.position_s - after.span_s, after.position_s)
        )
    qtbot.mouseDClick(lanes.viewport(), LEFT, pos=at)
    qtbot.mouseRelease(lanes.viewport(), LEFT, pos=at)
    assert settle(monitor).span_s == before.span_s


def test_a_zoom_leaves_it_playing_and_a_drag_pauses_it_elsewhere(paused, settle, qtbot):
    monitor = paused().view
    trace = monitor.views.trace
    monitor.transport.set_playing(True)
    settle(monitor)

    wheel(trace, QPoint(300, 60), -1)
    assert (settle(monitor).span_s, monitor.transport.playing) == (pytest.approx(10), True)

    before_s = monitor.snapshot.position_s
    drag(qtbot, trace, pixel(trace.plot, before_s - 8), pixel(trace.plot, before_s - 3))
    assert settle(monitor).position_s == pytest.approx(before_s - 5, abs=0.5)
    assert not monitor.transport.playing


def test_a_drag_along_the_timeline_seeks(paused, settle, qtbot):
    monitor = paused().view
    timeline = monitor.transport.timeline

    drag(qtbot, timeline, pixel(timeline.plots[0], 300), pixel(timeline.plots[0], 1200))

    assert settle(monitor).position_s == pytest.approx(1200, abs=3)


@pytest.mark.parametrize("missing", ["all", "rows"])
def test_stored_estimates_are_drawn_before_any_reconstruction(monitor, missing):
    monitor.tab.timer.stop()
    whole, views = monitor.snapshot, monitor.views
    drawn = whole.reconstructions
    unknown = {name: getattr(drawn, name) * np.nan for name in ("grid_s", "observed", "by_state")}
    drawn = replace(drawn, **unknown) if missing == "rows" else None
    monitor.explain(whole.estimates.time_s[whole.estimates.state >= 0][3])
    monitor.window().grab()
    assert monitor.why.caveat.text() == ""

    views.display(replace(whole, observations=None, reconstructions=drawn))
    monitor.window().grab()

    assert monitor.why.caveat.text() == "Nothing to draw yet"
    terms = [f"× {name}" for name in whole.estimates.evidence.dtype.names]
    assert monitor.why.terms == ["Prior", *terms, "= Posterior"]
    assert len(monitor.why.shares.figures.texts) == (2 + len(terms)) * len(whole.estimates.states)
    if monitor.info.kind == "ecg":
        assert views.trace.signal.isVisible()
        assert not any(curve.isVisible() for curve in views.trace.accounts)
    elif monitor.info.kind == "meltpool":
        assert views.video.frame.isVisible()
        assert all(
            not crop.isVisible() or (crop.image == CLEAR).all() for crop in views.video.crops
        )
    else:
        pictures, accounts = np.split(views.strip.image.image, 2)
        assert (pictures != CLEAR).sum() == whole.samples.size
        assert (accounts == CLEAR).all()


def test_what_has_not_been_analysed_is_marked_in_the_lanes_and_the_timeline(paused):
    monitor = paused().view
    timeline = monitor.transport.timeline

    for panel in (monitor.lanes, timeline):
        panel.display(replace(monitor.snapshot, covered=np.array([[0, 18], [22, 900]])))
        panel.grab()

    def spans(bars):
        return np.column_stack([bars.opts["x0"], bars.opts["x1"]]).tolist()

    assert [spans(bars) for bars in monitor.lanes.unanalysed] == [[[18, 22]]] * 3
    assert spans(timeline.unanalysed) == [[18, 22], [900, 1800]]


def test_the_map_says_how_much_of_its_layer_is_not_analysed_and_zooms(paused):
    monitor = paused("demo:meltpool", 0.01).view
    monitor.views.catch_up()
    layer_map, layers = monitor.views.map, open_source("demo:meltpool").position[:, 3]
    seen = (monitor.views.log.position[:, 3] == 1).sum() * 16 / (layers == 1).sum()

    assert float(layer_map.plot.note.text().partition("%")[0]) == pytest.approx(
        100 * (1 - seen), abs=2
    )
    layer_map.slider.setValue(2)
    assert layer_map.plot.note.text() == "100% not analysed"
    before = layer_map.plot.view.viewRect().size()
    wheel(layer_map, pixel(layer_map.plot, 0, 0), 1)
    after = layer_map.plot.view.viewRect().size()
    assert after.toTuple() == pytest.approx((before / 1.25).toTuple())


def test_why_compare_and_the_particles_fit_a_small_screen_together(monitor, settle, qtbot):
    window = monitor.window()
    monitor.explain(monitor.snapshot.estimates.time_s[3])
    for name in ("compare", "cloud"):
        monitor.lab.actions[name].trigger()
    settle(monitor)
    window.open(["demo:ecg"])  # the bar of tabs takes room too
    qtbot.wait(50)

    assert window.minimumSizeHint().height() <= 740

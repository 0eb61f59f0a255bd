import re
from types import SimpleNamespace

import numpy as np
import pypdf
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from beliefscope.app.cli import run
from beliefscope.app.ecg.review.focus import Focus
from beliefscope.app.ecg.review.panels import Panels
from beliefscope.app.ecg.review.strips import MM
from beliefscope.app.ecg.review.view import ReviewView
from beliefscope.app.plots.theme import state_colour
from beliefscope.core.ecg.classes import Q, V
from beliefscope.core.ecg.io.wfdb_records import write_record
from beliefscope.core.ecg.review.edits import Form
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from tests.app.conftest import PATIENCE_MS
from tests.core.ecg.test_review import SOURCE

Key = Qt.Key
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def record(tmp_path):
    return write_record(SOURCE, tmp_path / "JaneRoe")


@pytest.fixture
def reviewing(windows, qtbot):
    def make(address, **defaults):
        window = windows(address, **{"review": True} | defaults)
        qtbot.waitUntil(
            lambda: isinstance(window.view, ReviewView) and window.view.settled, timeout=PATIENCE_MS
        )
        qtbot.waitActive(window)
        return window

    return make


@pytest.fixture
def press(qtbot):
    def keys(tab, *keys, modifier=Qt.KeyboardModifier.NoModifier):
        for key in keys:
            qtbot.keyClick(tab, key, modifier)
            qtbot.waitUntil(lambda: tab.settled, timeout=PATIENCE_MS)
        return tab.focus.findings

    return keys


def test_a_long_recording_opens_for_review_and_zooms_down_to_a_beat(reviewing, tmp_path, qtbot):
    tab = reviewing(write_record(SimulatedEcg(2, 3700), tmp_path / "long"), review=None).view
    overview = tab.panels.overview
    assert overview.link.range == (0, 3700)
    tab.focus.go(1800)

    for _ in range(15):
        qtbot.keyClick(tab, Key.Key_Plus)
        tab.grab()

    start_s, stop_s = overview.link.range
    assert 1798 < start_s < 1800 < stop_s < 1802
    qtbot.waitUntil(overview.ecg.isVisible)
    tab.commands["Play"].trigger()
    qtbot.waitUntil(
        lambda: tab.window().page.settled and tab.window().view is not tab, timeout=PATIENCE_MS
    )


def test_the_keys_edit_and_the_edits_come_back_with_the_recording(reviewing, press, record):
    sources = {path: path.read_bytes() for path in record.parent.glob("JaneRoe.*")}
    window = reviewing(record)
    tab, before = window.view, window.view.focus.findings
    tab.focus.go(570, 1)

    assert press(tab, Key.Key_Q).beats.state[tab.focus.row] == Q
    assert (
        len(press(tab, Key.Key_Right, Key.Key_Right, Key.Key_Delete).beats) == len(before.beats) - 1
    )
    assert len(press(tab, Key.Key_I).beats) == len(before.beats)
    assert press(tab, Key.Key_Right, Key.Key_X).totals.artefact == before.totals.artefact + 1
    last = press(tab, Key.Key_Z, modifier=Qt.KeyboardModifier.ControlModifier)
    assert last.totals.artefact == before.totals.artefact
    window.close()

    again = reviewing(record).view.focus.findings
    assert again.digest(Form()) == last.digest(Form()) != before.digest(Form())
    assert sources == {path: path.read_bytes() for path in sources}


def test_a_family_is_relabelled_at_once_and_the_queue_moves_on(reviewing, press, record):
    tab = reviewing(record).view
    index, family = next((i, f) for i, f in enumerate(tab.panels.gallery.families) if f.state == V)
    tab.panels.gallery.choose(index)

    assert press(tab, Key.Key_Q).totals.counts[Q] >= len(family.time_s) > 10

    asked = press(tab, Key.Key_Space).queue_s[0]
    assert tab.focus.cursor_s == asked
    after = press(tab, Key.Key_Return)
    assert tab.focus.cursor_s == after.queue_s[0] != asked


def test_rejecting_an_event_changes_the_totals_on_show(reviewing, press, record):
    tab = reviewing(record).view
    tab.side.setCurrentWidget(tab.events)
    assert "Longest run" in tab.totals.text.toPlainText()

    press(tab, Key.Key_Down, Key.Key_R)

    assert "Longest run" not in tab.totals.text.toPlainText()
    assert tab.events.rows.data(tab.events.rows.index(tab.events.current, 2)).startswith("Pause")


def pixel(canvas, plot, x, y):
    return canvas.mapFromScene(plot.view.mapViewToScene(QPointF(x, y)))


def drag(qtbot, canvas, start, stop, button=LEFT, modifier=Qt.KeyboardModifier.NoModifier):
    port = canvas.viewport()
    qtbot.mousePress(port, button, modifier, start)
    for point in ((start + stop) / 2, stop):
        qtbot.wait(20)  # pyqtgraph drops moves that come faster than 100 a second
        place = QPointF(point), QPointF(port.mapToGlobal(point))
        move = QMouseEvent(QEvent.Type.MouseMove, *place, Qt.MouseButton.NoButton, button, modifier)
        QApplication.sendEvent(port, move)
    qtbot.mouseRelease(port, button, modifier, stop)


def test_calipers_measure_what_is_dragged(reviewing, record, qtbot):
    strip = reviewing(record).view.panels.strip
    start = pixel(strip.leads, strip.leads.plot, 2, 0) + QPoint(0, 20)
    second_and_millivolt = QPoint(round(25 * MM), round(strip.leads.gain * MM))

    drag(qtbot, strip.leads, start, start + second_and_millivolt, Qt.MouseButton.RightButton)

    numbers = [float(number) for number in re.findall(r"[\d.]+", strip.calipers.measurement)]
    assert numbers == pytest.approx([1000, 60, 1], rel=0.015)


def test_the_strip_and_its_lanes_pan_zoom_and_select_as_one(reviewing, record, qtbot):
    tab = reviewing(record).view
    strip = tab.panels.strip
    lanes = strip.lanes
    tab.focus.go(100)

    drag(qtbot, lanes, pixel(lanes, lanes.belief, 102, 0.5), pixel(lanes, lanes.belief, 99, 0.5))
    assert tab.focus.middle_s == pytest.approx(103, abs=0.03)

    place = QPointF(pixel(lanes, lanes.belief, 105, 0.5))
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    port = lanes.viewport()
    turn = QPoint(), QPoint(0, 120), *keys, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(port, QWheelEvent(place, port.mapToGlobal(place), *turn))
    assert tab.focus.middle_s == pytest.approx(105 - 2 / 1.25, abs=0.03)

    ends = [pixel(strip.leads, strip.leads.plot, time_s, 0) for time_s in (102, 105)]
    assert ends[1].x() == pytest.approx(place.x(), abs=1)
    assert (ends[1] - ends[0]).x() == pytest.approx(3 * 1.25 * 25 * MM, abs=2)
    drag(qtbot, strip.leads, *ends, modifier=Qt.KeyboardModifier.ShiftModifier)
    assert tab.focus.span == pytest.approx((102, 105), abs=0.02)


def test_the_lanes_show_the_edits_beside_the_recordings_own_labels(reviewing, press, record):
    tab = reviewing(record).view
    lanes = tab.panels.strip.lanes
    tab.focus.go(570, 1)

    def certainly_q():
        """Whether its colour fills the belief at the cursor, seen with nothing selected."""
        tab.panels.strip.link.shade(None)
        tab.panels.strip.link.mark(None)
        picture = lanes.grab().toImage()
        ends = (pixel(lanes, lanes.belief, tab.focus.cursor_s, share) for share in (0.05, 0.95))
        return all(picture.pixelColor(end) == state_colour(Q) for end in ends)

    assert not certainly_q() and not lanes.unlabelled.texts
    press(tab, Key.Key_Q)
    assert certainly_q() and "Q ✕" in lanes.cells.texts.texts
    press(tab, Key.Key_Right, Key.Key_I, Key.Key_Q)
    assert certainly_q()
    press(tab, Key.Key_Delete)
    assert not certainly_q()
    press(tab, Key.Key_Right, Key.Key_X)
    assert "artefact" in lanes.stacks.words.texts


def test_a_click_in_the_full_disclosure_goes_to_that_beat(reviewing, press, record, qtbot):
    tab = reviewing(record).view
    page = tab.panels.page
    tab.panels.middle.setCurrentWidget(page)
    qtbot.waitUntil(page.trace.isVisible)
    beat_s = tab.focus.findings.beats.between(70, 80).time_s[0]

    qtbot.mouseClick(page.viewport(), LEFT, pos=pixel(page, page.plot, beat_s - 60, 2.5))
    assert tab.focus.cursor_s == beat_s

    next_s = page.page[1]
    press(tab, Key.Key_PageDown)
    assert page.page[0] == next_s


def test_the_panels_show_the_findings_when_no_signal_arrives(reviewing, record, qtbot):
    tab = reviewing(record).view
    silent = SimpleNamespace(ask=lambda client, read: None)
    focus = Focus(tab.focus.info, None, silent, tab)
    qtbot.addWidget(panels := Panels(focus, QWidget()))
    panels.resize(1366, 660)
    panels.show()

    focus.show(tab.focus.trends)
    focus.go(300, 1)
    panels.overview.zoom(8)
    for index in (1, 0):
        panels.middle.setCurrentIndex(index)
        panels.grab()

    assert panels.strip.note.texts == panels.page.note.texts == ["The signal has not been read"]
    assert "N" in panels.strip.labels.normal.texts
    assert panels.strip.lanes.unlabelled.texts
    assert panels.overview.mean.isVisible() and panels.gallery.counts.texts


def text_of(path):
    reader = pypdf.PdfReader(path)
    return " ".join(" ".join(page.extract_text() for page in reader.pages).split()) + str(
        reader.metadata
    )


def test_the_report_says_unreviewed_until_signed_and_holds_only_what_was_entered(
    reviewing, press, record, tmp_path, qtbot
):
    tab = reviewing(record).view
    tab.save_report(tmp_path / "draft.pdf")
    tab.form.patient.setText("<b>A-17</b>")
    tab.form.start.setText("2027-01-31 23:55:00")
    tab.form.conclusion.setPlainText("One run of VT & one pause")
    tab.edit({"strip": [412.0, "The run"]})
    qtbot.waitUntil(lambda: tab.settled, timeout=PATIENCE_MS)
    tab.form.signer.setText("Dr Okafor")
    tab.form.sign.click()
    qtbot.waitUntil(lambda: (tmp_path / "draft.pdf").exists() and tab.settled, timeout=PATIENCE_MS)

    assert run(["analyze", str(record), "--out", str(tmp_path / "out")]) == 0
    assert (
        run(["report", str(tmp_path / "out" / "JaneRoe.h5"), "--out", str(tmp_path / "final.pdf")])
        == 0
    )

    draft, final = text_of(tmp_path / "draft.pdf"), text_of(tmp_path / "final.pdf")
    assert "UNREVIEWED" in draft and "SIMULATED" in draft and "unreviewed" not in final.lower()
    for expected in (
        "<b>A-17</b>",
        "One run of VT & one pause",
        "Signed by Dr Okafor",
        "00:01:52 The run",
        "25 mm/s",
    ):
        assert expected in final
    assert "JaneRoe" not in draft + final


def test_a_report_has_the_same_inks_in_either_theme(reviewing, record, tmp_path, qtbot):
    window, inks = reviewing(record), []
    for theme in ("light", "dark"):
        window.use_theme(theme)
        window.view.save_report(path := tmp_path / f"{theme}.pdf")
        qtbot.waitUntil(path.exists, timeout=PATIENCE_MS)
        pages = (page.get_contents().get_data() for page in pypdf.PdfReader(path).pages)
        inks.append(re.findall(rb"(?i)[\d. ]+scn", b"".join(pages)))

    assert len(set(inks[0])) > 5
    assert inks[0] == inks[1]


def test_a_reports_grid_is_true_to_scale(reviewing, record, tmp_path, qtbot):
    tab = reviewing(record).view
    tab.save_report(path := tmp_path / "a.pdf")
    qtbot.waitUntil(path.exists, timeout=PATIENCE_MS)
    starts = []

    def note(operator, operands, matrix, _):
        if operator == b"m":
            starts.append(float(operands[0]) * matrix[0] * 25.4 / 72)

    pypdf.PdfReader(path).pages[1].extract_text(visitor_operand_before=note)

    steps = np.diff(starts).round(2)
    assert np.sum(steps == 1) > 150 and np.sum(steps == 5) > 30

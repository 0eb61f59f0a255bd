import gc

import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, QSettings, Qt, QThread
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from beliefscope.app.cli import run
from beliefscope.app.shell.application import prepare
from beliefscope.app.shell.main_window import MainWindow
from beliefscope.core.session.controls import Controls

PATIENCE_MS = 120_000  # the first run compiles


def pixel(plot, x, y=None):
    """Where a point of a plot lies in its canvas. Without a y, it is half way up."""
    y = plot.view.viewRect().center().y() if y is None else y
    return plot.view.mapViewToScene(QPointF(x, y)).toPoint()


def drag(qtbot, canvas, start, stop, modifier=Qt.KeyboardModifier.NoModifier):
    left, viewport = Qt.MouseButton.LeftButton, canvas.viewport()
    qtbot.mousePress(viewport, left, modifier, start)
    for point in ((start + stop) / 2, stop):
        qtbot.wait(20)  # pyqtgraph drops moves that come faster than it could draw them
        place, kind = QPointF(point), QEvent.Type.MouseMove
        move = QMouseEvent(
            kind, place, viewport.mapToGlobal(place), Qt.MouseButton.NoButton, left, modifier
        )
        QApplication.sendEvent(viewport, move)
    qtbot.mouseRelease(viewport, left, modifier, stop)


def wheel(canvas, at, notches):
    place, viewport = QPointF(at), canvas.viewport()
    turn = (
        QPoint(),
        QPoint(0, 120 * notches),
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
    )
    event = QWheelEvent(
        place, viewport.mapToGlobal(place), *turn, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(viewport, event)


@pytest.fixture(scope="session")
def application(qapp):
    collector = prepare(qapp, "dark")
    yield qapp
    collector.timer.stop()
    gc.enable()


def has_answered(tab):
    return bool(tab.view or tab.halted)


@pytest.fixture
def windows(application, tmp_path, qtbot):
    """Makes real windows, and afterwards checks that closing them left no thread behind."""
    made = []

    def make(*addresses, wait=True, **defaults):
        memory = QSettings(str(tmp_path / "memory.ini"), QSettings.Format.IniFormat)
        made.append(window := MainWindow(Controls("", **defaults), memory))
        window.show()
        window.activateWindow()
        window.open([str(address) for address in addresses], as_launched=True)
        qtbot.waitUntil(
            lambda: not wait or all(map(has_answered, window.pages)), timeout=PATIENCE_MS
        )
        return window

    yield make
    for window in made:
        threads = window.findChildren(QThread)
        window.close()
        assert not any(thread.isRunning() for thread in threads)
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def settle(qtbot):
    def wait(shown):
        """Of a view, or of a window's current one."""

        def view():
            return shown.view if isinstance(shown, MainWindow) else shown

        qtbot.waitUntil(lambda: bool(view() and view().settled), timeout=PATIENCE_MS)
        return view().snapshot

    return wait


@pytest.fixture
def paused(windows, settle):
    """A window on a recording, paused at a given time."""

    def make(address="demo:ecg", position_s=24, **defaults):
        window = windows(address, **defaults)
        settle(window.view)
        window.view.transport.set_playing(False)
        window.view.worker.seek(position_s)
        settle(window.view)
        return window

    return make


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns its output."""
    monkeypatch.chdir(tmp_path)

    def command(line, fails=False):
        status, output = run(line.split()), capsys.readouterr()
        assert bool(status) == fails, output.err
        if fails:
            assert output.err.startswith("beliefscope: ")
            assert output.err.count("\n") == 1
        return output.err if fails else output.out

    return command

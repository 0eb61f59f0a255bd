"""Running the window, for a person or for a screenshot."""

import signal
import sys
import time
from argparse import Namespace
from pathlib import Path

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QEventLoop, QLoggingCategory, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from beliefscope.app.cli import filter_settings, hints
from beliefscope.app.picture_files import check_picture_path, save_picture
from beliefscope.app.plots.theme import THEMES, apply_theme
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import MOST_COMPARED
from beliefscope.core.paths import recordings_folder
from beliefscope.core.session.controls import Controls

from .main_window import MainWindow
from .playing import PlayingView

DEMO = "demo:ecg"
LIVE_PATIENCE_S = 12  # for a live source to fill the screen
SCREENS_PLAYED = 3  # before a screenshot


def prepare(application: QApplication, theme: str) -> GarbageCollector:
    """Keep what this returns: it moves garbage collection to the GUI thread, where it is safe."""
    application.setApplicationName("Beliefscope")
    application.setStyle("Fusion")
    font = application.font()
    font.setPointSizeF(
        min(font.pointSizeF(), 12 * 72 / application.primaryScreen().logicalDotsPerInch())
    )
    application.setFont(font)
    apply_theme(application, theme if theme in THEMES else "dark")
    sys.setswitchinterval(0.02)  # the worker lets go of the GIL often; a frame should not have to
    return GarbageCollector()


def show(arguments: Namespace) -> int:
    defaults = Controls(
        address="",
        hints=hints(arguments),
        models={"": arguments.model} if arguments.model else {},
        settings=filter_settings(arguments),
        noise=arguments.noise,
        record_to=None if arguments.no_record else arguments.out or recordings_folder(),
        limits=arguments.limits,
        sound=arguments.sound,
        review=arguments.review,
        compared=tuple(arguments.compare),
    )
    if len(defaults.compared) > MOST_COMPARED:
        raise BeliefscopeError(f"At most {MOST_COMPARED} methods can be compared at once.")
    if arguments.screenshot:  # without a display, Qt warns of each thing that a screen would do
        QLoggingCategory.setFilterRules("default.warning=false")
    application = QApplication([])
    memory = None if arguments.screenshot else QSettings("Beliefscope", "Beliefscope")
    collector = prepare(application, arguments.theme or str(memory and memory.value("theme")))
    window = MainWindow(defaults, memory)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    window.show()
    application.processEvents()  # be seen before the workers' imports take the GIL
    window.open(arguments.inputs or [DEMO], as_launched=True)
    try:
        if arguments.screenshot:
            _screenshot(window, arguments.screenshot)
            return 0
        return application.exec()
    finally:
        window.close()
        collector.timer.stop()


def _screenshot(window: MainWindow, path: Path) -> None:
    check_picture_path(path)

    def settle() -> None:
        while window.page and not window.page.settled and not window.page.halted:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        if len(window.pages) < tabs or any(each.halted for each in window.pages):
            raise BeliefscopeError(window.banner.message.text() or "The window was closed.")

    tabs = len(window.pages)
    settle()
    view = window.view
    if not isinstance(view, PlayingView):
        for _ in range(SCREENS_PLAYED):  # painting a review asks for the samples that it shows
            window.grab()
            settle()
    elif view.info.live:
        deadline = time.monotonic() + LIVE_PATIENCE_S
        while view.snapshot.position_s < view.snapshot.span_s and time.monotonic() < deadline:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    else:
        for screens in range(2, SCREENS_PLAYED + 1):
            view.pause_at(screens * view.snapshot.span_s)
            settle()
    view.catch_up()
    QApplication.processEvents()
    save_picture(window.grab().toImage(), path)

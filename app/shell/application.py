"""Running the window, for a person or for a screenshot."""

import signal
import sys
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QEventLoop, QLoggingCategory, QSettings, QTimer
from PySide6.QtGui import QImageWriter
from PySide6.QtWidgets import QApplication

from beliefscope.app.cli import filter_settings, hints
from beliefscope.app.plots.theme import THEMES, apply_theme
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import replacing
from beliefscope.core.inference.settings import MOST_COMPARED
from beliefscope.core.paths import recordings_folder

from .main_window import MainWindow
from .worker import Controls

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
        "", hints(arguments), {"": arguments.model}, 0, filter_settings(arguments), arguments.noise
    )
    record_to = None if arguments.no_record else arguments.out or recordings_folder()
    defaults = replace(
        defaults,
        record_to=record_to,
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
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "jpg", "jpeg"):
        raise BeliefscopeError(f"{path} must end in .png or .jpg")

    def settle() -> None:
        while window.page and not window.page.settled and not window.page.halted:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        if len(window.pages) < tabs or any(each.halted for each in window.pages):
            raise BeliefscopeError(window.banner.message.text() or "The window was closed.")

    tabs = len(window.pages)
    settle()
    if not (monitor := window.monitor):
        for _ in range(SCREENS_PLAYED * 10):  # painting a review asks for the samples that it shows
            window.grab()
            settle()
    elif monitor.console:
        deadline = time.monotonic() + LIVE_PATIENCE_S
        while (
            (shown := monitor.snapshot)
            and shown.position_s < shown.span_s
            and time.monotonic() < deadline
        ):
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        monitor.console.refresh()
    elif shown := monitor.snapshot:
        monitor.transport.set_playing(False)
        for screens in range(2, SCREENS_PLAYED + 1):
            monitor.worker.seek(screens * shown.span_s)
            settle()
    if monitor:
        monitor.views.catch_up()
    with replacing(path) as draft:
        writer = QImageWriter(str(draft), kind.encode())
        if not writer.write(window.grab().toImage()):
            raise OSError(writer.errorString())
        writer.device().close()

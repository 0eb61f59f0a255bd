"""The window: a banner for errors, and a tab for each recording."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHBoxLayout,
    QMainWindow,
    QPushButton,
    QStackedWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from beliefscope.app.plots.theme import apply_theme
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import METHODS
from beliefscope.core.io.source import Hints, Source
from beliefscope.core.paths import ASSETS

from .live.dialog import ConnectDialog
from .menus import Menus
from .monitor import Monitor
from .questions import ask
from .status import plain_label
from .system import give_memory_back
from .tab import Tab
from .views import Views
from .worker import Controls

GIVE_BACK_MS = 1000  # after a tab has ended, by when Qt has deleted it


class Banner(QFrame):
    """An error that stays until dismissed, and blocks nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.message = plain_label(role="message")
        self.message.setWordWrap(True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss = QPushButton("Dismiss")
        dismiss.clicked.connect(self.hide)
        row = QHBoxLayout(self)
        row.addWidget(self.message, stretch=1)
        row.addWidget(dismiss)
        self.hide()

    def say(self, message: str) -> None:
        self.message.setText(message)
        self.show()


class MainWindow(QMainWindow):
    """`defaults` gives the model and settings that recordings open with.

    With `memory`, the geometry, theme and layout are kept there.
    """

    def __init__(self, defaults: Controls, memory: QSettings | None = None) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._defaults, self._memory = defaults, memory
        self._models: dict[str, Path | None] = {}  # the one last used for each domain
        self._ending: list[Tab] = []  # closed tabs whose workers have yet to end
        self._to_review: dict[Tab, Path | None] = {}
        self.setWindowIcon(QIcon(str(ASSETS / "icon.svg")))
        self.banner = Banner()
        self.tabs = QTabWidget(tabsClosable=True, tabBarAutoHide=True, documentMode=True)
        self.tabs.tabCloseRequested.connect(self.close_tab)
        self.tabs.currentChanged.connect(self._retitle)
        empty = plain_label(
            "Drop a recording here, or choose one from the File, Live or Demo menu."
        )
        empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedWidget()
        self._pages.addWidget(empty)
        self._pages.addWidget(self.tabs)
        self.setCentralWidget(body := QWidget())
        column = QVBoxLayout(body)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.banner)
        column.addWidget(self._pages, stretch=1)
        self._menus = Menus(self)
        self._retitle()
        self.resize(1366, 740)
        if memory and isinstance(geometry := memory.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

    @property
    def pages(self) -> list[Tab]:
        pages = (self.tabs.widget(index) for index in range(self.tabs.count()))
        return [page for page in pages if isinstance(page, Tab)]

    @property
    def page(self) -> Tab | None:
        return self.pages[self.tabs.currentIndex()] if self.tabs.count() else None

    @property
    def monitors(self) -> list[Monitor]:
        return [page for page in self.pages if isinstance(page, Monitor)]

    @property
    def monitor(self) -> Monitor | None:
        return page if isinstance(page := self.page, Monitor) else None

    def open(self, addresses: Sequence[str], as_launched: bool = False) -> None:
        """Each in a new tab. The command line's noise, hints and model apply only `as_launched`."""
        self.banner.hide()
        for address in addresses:
            self._add_tab(replace(self._defaults if as_launched else self._fresh, address=address))

    def choose_device(self) -> ConnectDialog:
        dialog = ConnectDialog(self._fresh, self)
        dialog.chosen.connect(self._add_tab)
        dialog.open()
        return dialog

    @property
    def _fresh(self) -> Controls:
        settings = self._defaults.settings
        return replace(
            self._defaults,
            noise={},
            hints=Hints(),
            settings=settings if settings.method in METHODS else replace(settings, method="gbf"),
            limits={},
            review=None,
            compared=(),
            models=dict(self._models),
        )

    def _add_tab(self, controls: Controls) -> Monitor:
        monitor = Monitor(controls, self._memory)
        monitor.worker.failed.connect(self._failed)
        monitor.worker.deferred.connect(self._review)
        monitor.opened.connect(self._opened)
        monitor.alarmed.connect(self._retitle)
        monitor.stopped.connect(self._review_capture)
        monitor.review_wanted.connect(self._want_review)
        monitor.model_chosen.connect(self.use_model)
        self._insert(monitor, self.tabs.count())
        return monitor

    def _insert(self, tab: Tab, index: int) -> None:
        tab.refused.connect(self.banner.say)
        tab.play_wanted.connect(self._play)
        tab.close_wanted.connect(self._close_sender)
        self.tabs.setCurrentIndex(self.tabs.insertTab(index, tab, "Opening…"))
        tab.worker.start()
        self._retitle()

    def close_tab(self, index: int) -> None:
        if index >= 0:
            self._ending.append(tab := self.pages[index])
            tab.worker.finished.connect(self._let_go)
            tab.shut_down()
            self.tabs.removeTab(index)

    def _close_sender(self) -> None:
        if isinstance(tab := self.sender(), Tab):
            self.close_tab(self.tabs.indexOf(tab))

    def _want_review(self) -> None:
        if monitor := self.monitor:
            monitor.transport.set_playing(False)
            self._add_tab(replace(monitor.controls, noise={}, review=True))

    def _review(self, source: Source) -> None:
        """It takes the place of the tab that opened it. A recording has one review at a time."""
        for opener in (each for each in self.monitors if each.worker is self.sender()):
            index = self.tabs.indexOf(opener)
            self.close_tab(index)
            same = (
                p
                for p in self.pages
                if not p.kind and p.title and p.controls.address == opener.controls.address
            )
            if earlier := next(same, None):
                self.tabs.setCurrentWidget(earlier)
            else:
                self._insert(Views.review(source, opener.controls, self._memory), index)

    def _play(self, time_s: float) -> None:
        if page := self.page:
            fresh = replace(page.controls, review=False, playing=True, speed=0, span_s=0)
            self._add_tab(fresh).worker.seek(time_s)

    def use_model(self, path: Path | None) -> None:
        """Open the current recording again with this model. The old tab stays if that fails."""
        if isinstance(old := self.page, Monitor) and old.console:
            self.banner.say("A capture keeps its model. Choose one in a recording's tab first.")
        elif old and old.kind:
            self.banner.hide()
            self._add_tab(
                replace(
                    old.controls,
                    models={old.kind: path},
                    settings=replace(old.controls.settings, transition=()),
                    playing=True,
                    review=False,
                    speed=0,
                    span_s=0,
                )
            )
            for done in (self.monitors[-1].opened, self.monitors[-1].worker.deferred):
                done.connect(old.close_wanted)
        else:
            self.banner.say("Play a recording first, and then choose its model.")

    def use_theme(self, name: str) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        apply_theme(application, name)
        if self._memory:
            self._memory.setValue("theme", name)
        for monitor in self.monitors:
            monitor.shown = None  # so that it draws again

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._memory:
            self._memory.setValue("geometry", self.saveGeometry())
        while self.tabs.count():
            self.close_tab(0)
        self.hide()
        for monitor in self._ending:
            monitor.worker.wait()
        self._let_go()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        # The files of one recording share a stem, and are often dragged together.
        paths = [path for path in paths if path.suffix.lower() != ".csv"] or paths
        self.open([str(path) for path in {path.with_suffix(""): path for path in paths}.values()])

    def _opened(self) -> None:
        monitor = self.sender()
        if isinstance(monitor, Monitor) and monitor.recording:
            kind = monitor.recording.info.kind
            self._models[kind] = monitor.controls.model_for(kind)
            if monitor.recording.profile.caveat:
                self.banner.say(monitor.recording.profile.caveat)
            if (capture := monitor.recording.capture) and capture.warning:
                self.banner.say(f"{capture.warning} {capture.profile.caveat}")
        self._retitle()

    def _review_capture(self) -> None:
        """Its file opens once the worker has finished it."""
        monitor = self.sender()
        if isinstance(monitor, Monitor) and monitor.console:
            self._to_review[monitor] = monitor.console.capture.path
            self.close_tab(self.tabs.indexOf(monitor))

    def _failed(self, error: BeliefscopeError) -> None:
        self.banner.say(str(error))
        for monitor in self.monitors:
            if monitor.worker is self.sender() and not monitor.recording:
                self.close_tab(self.tabs.indexOf(monitor))
                if self._memory and (question := ask(self, error, monitor.controls)):
                    self.banner.hide()
                    question.answered.connect(self._add_tab)

    def _let_go(self) -> None:
        for monitor in [each for each in self._ending if each.worker.isFinished()]:
            self._ending.remove(monitor)
            monitor.worker.wait()
            monitor.deleteLater()
            QTimer.singleShot(GIVE_BACK_MS, give_memory_back)
            if (path := self._to_review.pop(monitor, None)) and self.isVisible():
                self._add_tab(replace(self._fresh, address=str(path), review=True))

    def _retitle(self) -> None:
        self._pages.setCurrentIndex(min(self.tabs.count(), 1))
        self._menus.follow()
        for index, page in enumerate(self.pages):
            self.tabs.setTabText(index, page.title.replace("&", "&&") or "Opening…")
        self.setWindowTitle(
            " – ".join(filter(None, (self.page.title if self.page else "", "Beliefscope")))
        )

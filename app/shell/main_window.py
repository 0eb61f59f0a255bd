"""The window: a banner for errors, and a tab for each recording."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHBoxLayout,
    QMainWindow,
    QMessageBox,
    QPushButton,
    QStackedWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from beliefscope.app.plots.theme import apply_theme
from beliefscope.core.errors import BeliefscopeError, ModelNeededError, SourceChangedError
from beliefscope.core.inference.settings import METHODS
from beliefscope.core.io.source import Hints
from beliefscope.core.paths import ASSETS
from beliefscope.core.session.controls import Controls

from .live.dialog import ConnectDialog
from .menus import Menus
from .questions import ask
from .status import plain_label
from .system import give_memory_back
from .tab import Tab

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
        self._replaced: dict[Tab, Tab] = {}  # by the tab that takes its place once it is open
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
    def view(self) -> Any:
        """The current tab's, once it is open."""
        return self.page and self.page.view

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

    def _add_tab(self, controls: Controls, position_s: float = math.nan) -> Tab:
        """A recording that is under review already is shown, and not opened again."""
        for tab in self.pages if controls.review else ():
            if tab.view and tab.view.suffix and tab.controls.address == controls.address:
                self.tabs.setCurrentWidget(tab)
                return tab
        tab = Tab(controls, self._memory)
        tab.opened.connect(self._opened)
        tab.retitled.connect(self._retitle)
        tab.refused.connect(self.banner.say)
        tab.failed.connect(self._failed)
        tab.wanted.connect(self._add_tab)
        tab.model_chosen.connect(self.use_model)
        tab.stopped.connect(self._reopen_capture)
        self.tabs.setCurrentIndex(self.tabs.addTab(tab, "Opening…"))
        if not math.isnan(position_s):
            tab.worker.seek(position_s)
        tab.worker.start()
        self._retitle()
        return tab

    def close_tab(self, index: int) -> None:
        if index >= 0 and self._may_close(tab := self.pages[index]):
            self._close(tab)

    def use_model(self, path: Path | None) -> None:
        """Open the current recording again with this model. The old tab stays if that fails."""
        old = self.page
        if not (old and old.worker.kind) or (old.view and old.view.suffix):
            self.banner.say("Play a recording first, and then choose its model.")
        elif old.view and old.view.info.live:
            self.banner.say("A capture keeps its model. Choose one in a recording's tab first.")
        else:
            self.banner.hide()
            settings = replace(old.controls.settings, transition=())
            controls = replace(old.controls.restarted(), models={"": path}, settings=settings)
            self._replaced[self._add_tab(controls)] = old

    def use_theme(self, name: str) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        apply_theme(application, name)
        if self._memory:
            self._memory.setValue("theme", name)
        for tab in self.pages:
            tab.redraw()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not all(map(self._may_close, self.pages)):
            event.ignore()
            return
        if self._memory:
            self._memory.setValue("geometry", self.saveGeometry())
        for tab in self.pages:
            self._close(tab)
        self.hide()
        for tab in self._ending:
            tab.worker.wait()
        self._let_go()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        # The files of one recording share a stem, and are often dragged together.
        paths = [path for path in paths if path.suffix.lower() != ".csv"] or paths
        self.open([str(path) for path in {path.with_suffix(""): path for path in paths}.values()])

    def _may_close(self, tab: Tab) -> bool:
        if not tab.view or tab.view.save():
            return True
        self.tabs.setCurrentWidget(tab)
        buttons = QMessageBox.StandardButton
        text = "What you typed last could not be saved. Close anyway, and lose it?"
        choices = buttons.Discard | buttons.Cancel
        return (
            QMessageBox.warning(self, "Not saved", text, choices, buttons.Cancel) == buttons.Discard
        )

    def _close(self, tab: Tab) -> None:
        if tab in self.pages:
            self._ending.append(tab)
            tab.worker.finished.connect(self._let_go)
            tab.shut_down()
            self.tabs.removeTab(self.tabs.indexOf(tab))

    def _sending_tab(self) -> Tab:
        tab = self.sender()
        assert isinstance(tab, Tab)
        return tab

    def _opened(self) -> None:
        tab = self._sending_tab()
        if "" in tab.controls.models:
            self._models[tab.worker.kind] = tab.controls.models[""]
        if old := self._replaced.pop(tab, None):
            self._close(old)
        self._retitle()

    def _reopen_capture(self, path: Path | None) -> None:
        """Its file opens once the worker has finished it."""
        self._to_review[tab := self._sending_tab()] = path
        self._close(tab)

    def _failed(self, error: BeliefscopeError) -> None:
        tab = self._sending_tab()
        self.banner.say(str(error))
        if isinstance(error, SourceChangedError):
            self.close_tab(self.tabs.indexOf(tab))
        elif tab.view or tab not in self.pages:
            return
        elif isinstance(error, ModelNeededError) and tab not in self._replaced:
            tab.waiting.setText("Choose this recording's model with File > Use a model.")
        else:
            self._replaced.pop(tab, None)
            self._close(tab)
            if self._memory and (question := ask(self, error, tab.controls)):
                self.banner.hide()
                question.answered.connect(self._add_tab)

    def _let_go(self) -> None:
        for tab in [each for each in self._ending if each.worker.isFinished()]:
            self._ending.remove(tab)
            tab.worker.wait()
            tab.deleteLater()
            QTimer.singleShot(GIVE_BACK_MS, give_memory_back)
            if (path := self._to_review.pop(tab, None)) and self.isVisible():
                self._add_tab(replace(self._fresh, address=str(path), review=True))

    def _retitle(self) -> None:
        self._pages.setCurrentIndex(min(self.tabs.count(), 1))
        self._menus.follow()
        for index, page in enumerate(self.pages):
            self.tabs.setTabText(index, page.title.replace("&", "&&") or "Opening…")
        self.setWindowTitle(
            " – ".join(filter(None, (self.page.title if self.page else "", "Beliefscope")))
        )

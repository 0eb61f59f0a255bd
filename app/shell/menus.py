"""The window's menus, and the dialogs that they open."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFileDialog, QMenu, QMessageBox

from beliefscope.app.about import DISCLAIMER, VERSION
from beliefscope.app.plots.theme import THEMES
from beliefscope.core.session.domains import all_domains

if TYPE_CHECKING:
    from .main_window import MainWindow

Key = QKeySequence.StandardKey
KEYS = """Space\tplay or pause
Left, Right\tone observation back or on
PgUp, PgDown\tone screen back or on
Home, End\tthe start or the end
[ and ]\tslower or faster
+ and -, wheel\tzoom in time
Click, Esc\tshow or hide why
Ctrl+K\tcompare methods
Shift and drag\tlabel a stretch of video
A, M, L	live: acknowledge, mark, back to live

In a structure:
Up, Down\tfollow another sensor
E\tshow the errors

In a review:
N S V F Q X\tlabel the beat, stretch or family
I, Del\tinsert or delete a beat
Space, Enter\tstart the queue; agree with a label
Up, Down\tthe next event, prompt or family
C, R, E\tconfirm, reject or resize an event
A, M, P\tmark AF; diary mark; add a strip
Drag\tcalipers; with Shift, select"""


class Menus(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, bar = window, window.menuBar()
        file = bar.addMenu("&File")
        file.addAction("&Open…", Key.Open, self._choose_recordings)
        file.addAction("Open a &folder of frames…", self._choose_folder)
        file.addAction("&Export estimates…", "Ctrl+E", self._choose_export)
        file.addAction("Save &as one file…", "Ctrl+Shift+S", self._choose_handover)
        file.addSeparator()
        file.addAction("Use a &model…", self._choose_model)
        file.addAction("Use the &shipped model", lambda: window.use_model(None))
        file.addSeparator()
        file.addAction("&Close tab", "Ctrl+W", lambda: window.close_tab(window.tabs.currentIndex()))
        file.addAction("&Quit", "Ctrl+Q", window.close)
        bar.addMenu("&Live").addAction("&Connect…", "Ctrl+L", window.choose_device)
        self._own_menu = bar.addMenu("&Tools")
        self._lab_menu = bar.addMenu("La&b")
        demo = bar.addMenu("&Demo")
        for domain in all_domains():
            for address, title in domain.demos.items():
                demo.addAction(title, partial(window.open, [address], False))
        view = bar.addMenu("&View")
        view.aboutToShow.connect(partial(self._fill_view_menu, view))
        about = bar.addMenu("&Help")
        about.addAction("&Keys", Key.HelpContents, partial(self._tell, "Keys", KEYS))
        text = f"Beliefscope {VERSION}\n\n{DISCLAIMER} Do not use it to diagnose or to treat."
        credit = "The ECG model was trained on MIT-BIH databases from PhysioNet (ODC-By 1.0)."
        about.addAction("&About", partial(self._tell, "About", f"{text}\n\n{credit}"))

    def follow(self) -> None:
        """Show the current tab's own menus."""
        page, view = self._window.page, self._window.view
        for menu, actions in (
            (self._own_menu, page.tools if page else []),
            (self._lab_menu, view.lab_tools if view else []),
        ):
            menu.clear()
            menu.addActions(actions)
            menu.menuAction().setVisible(bool(actions))

    def _fill_view_menu(self, menu: QMenu) -> None:
        menu.clear()
        for name in THEMES:
            menu.addAction(f"{name.capitalize()} theme", partial(self._window.use_theme, name))
        if (view := self._window.view) and view.docks:
            menu.addSeparator()
            menu.addActions([dock.toggleViewAction() for dock in view.docks.values()])
            menu.addSeparator()
            menu.addAction("Reset the layout", view.reset_layout)

    def _tell(self, title: str, text: str) -> None:
        box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, parent=self._window)
        box.setIconPixmap(self._window.windowIcon().pixmap(48))
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def _choose_recordings(self) -> None:
        patterns = " ".join({f"*{each}": 0 for domain in all_domains() for each in domain.suffixes})
        kinds = f"Recordings and runs ({patterns});;All files (*)"
        self._window.open(QFileDialog.getOpenFileNames(self._window, "Open", filter=kinds)[0])

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self._window, "Open a folder of numbered frames"
        ):
            self._window.open([folder])

    def _choose_model(self) -> None:
        kinds = "Models (*.safetensors);;All files (*)"
        if path := QFileDialog.getOpenFileName(self._window, "Use a model", filter=kinds)[0]:
            self._window.use_model(Path(path))

    def _choose_handover(self) -> None:
        if (view := self._window.view) and (
            path := view.choose_file("Recording with its result", ".h5", "handover")
        ):
            view.tab.hand_over(path)

    def _choose_export(self) -> None:
        if self._window.page and (
            folder := QFileDialog.getExistingDirectory(self._window, "Export to")
        ):
            self._window.page.export(Path(folder))

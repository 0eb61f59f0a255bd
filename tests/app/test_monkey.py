"""The real window under seeded random actions: no error, no hang, and nothing left behind.

For a long run: MONKEY_ACTIONS=5000 MONKEY_SEED=1 python -m pytest tests/app/test_monkey.py -s
"""

import faulthandler
import gc
import os
import random
import time
import weakref
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QThread, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QInputDialog,
    QMenu,
    QSlider,
    QWidget,
)

from beliefscope.app.plots.theme import THEMES

ACTIONS, SEED = int(os.environ.get("MONKEY_ACTIONS", 200)), int(os.environ.get("MONKEY_SEED", 0))
STORED = Path(__file__).parents[1] / "formats" / "1"
ADDRESSES = ["demo:ecg", "demo:holter", "demo:meltpool", "demo:frame", __file__]
ADDRESSES += [str(STORED / name) for name in ("ecg-run.h5", "ecg-capture.h5")]
KEYS = "Space Left Right Up Down PageUp PageDown Home End BracketLeft BracketRight Plus Minus"
KEYS += " Escape Return Delete N S V F Q X I C R E A M P L 1"
SHUNNED = ("Quit", "Connect", "Train", "MNIST")  # the end, the network, and minutes of work
LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Monkey:
    def __init__(self, window):
        self.window, self.dice = window, random.Random(SEED)

    def act(self):
        weights = {"open": 1, "switch": 2, "close": 0.5, "menu": 5, "resize": 0.5, "theme": 0.3}
        weights |= {"key": 8, "click": 5, "drag": 5, "wheel": 2, "press": 3, "slide": 4, "pick": 2}
        name = self.dice.choices([*weights], [*weights.values()])[0] if self.window.page else "open"
        getattr(self, name)()
        if self.dice.random() < 0.25:  # the other actions fall on a tab that is still busy
            self.wait(lambda: not (page := self.window.page) or page.settled or page.halted, 2)
        self.wait(lambda: False, 0.005)

    def wait(self, done, seconds):
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            time.sleep(0.002)

    def some(self, kind=QWidget):
        """One of that kind in the current tab, or none."""
        found = [w for w in self.window.page.findChildren(kind) if w.isVisible() and w.isEnabled()]
        return [self.dice.choice(found)] if found else []

    def spots(self):
        """Something drawn, and two points that are mostly inside it."""
        page = self.window.page
        spot = QPoint(self.dice.randrange(page.width()), self.dice.randrange(page.height()))
        widget = page.childAt(spot) or page
        start = widget.mapFrom(page, spot)
        return widget, start, start + QPoint(*(self.dice.randint(-200, 200) for _ in "xy"))

    def open(self):
        if len(self.window.pages) > 3:
            self.close()
        self.window.open([self.dice.choice(ADDRESSES)])

    def switch(self):
        self.window.tabs.setCurrentIndex(self.dice.randrange(self.window.tabs.count()))

    def close(self):
        self.window.close_tab(self.dice.randrange(self.window.tabs.count()))

    def menu(self):
        menus = self.window.menuBar().findChildren(QMenu)
        for menu in menus:
            menu.aboutToShow.emit()
        actions = [a for menu in menus for a in menu.actions() if a.isEnabled() and a.text()]
        action = self.dice.choice(actions)
        if not any(word in action.text().replace("&", "") for word in SHUNNED):
            action.trigger()
        while len(self.window.pages) > 4:
            self.close()

    def resize(self):
        self.window.resize(self.dice.randint(300, 2000), self.dice.randint(200, 1200))

    def theme(self):
        self.window.use_theme(self.dice.choice(list(THEMES)))

    def key(self):
        self.window.activateWindow()
        key = getattr(Qt.Key, f"Key_{self.dice.choice(KEYS.split())}")
        QTest.keyClick(QApplication.focusWidget() or self.window, key)

    def click(self):
        widget, spot, _ = self.spots()
        self.dice.choice([QTest.mouseClick, QTest.mouseDClick])(widget, LEFT, NONE, spot)

    def drag(self):
        widget, start, stop = self.spots()
        held = self.dice.choice([NONE, Qt.KeyboardModifier.ShiftModifier])
        QTest.mousePress(widget, LEFT, held, start)
        QTest.mouseMove(widget, (start + stop) / 2)
        QTest.mouseMove(widget, stop)
        QTest.mouseRelease(widget, LEFT, held, stop)

    def wheel(self):
        widget, spot, _ = self.spots()
        places, turn = (QPointF(spot), QPointF(widget.mapToGlobal(spot))), self.dice.randint(-9, 9)
        rest = (Qt.MouseButton.NoButton, NONE, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(widget, QWheelEvent(*places, QPoint(), QPoint(0, 120 * turn), *rest))

    def press(self):
        for button in self.some(QAbstractButton):
            button.click()

    def slide(self):
        for slider in self.some(QSlider):
            ends = slider.minimum(), slider.maximum()
            slider.setValue(self.dice.choice([*ends, self.dice.randint(*ends)]))

    def pick(self):
        for box in (each for each in self.some(QComboBox) if each.count()):
            box.setCurrentIndex(index := self.dice.randrange(box.count()))
            box.activated.emit(index)


def dismiss():
    if popup := QApplication.activePopupWidget():
        popup.close()
    if isinstance(dialog := QApplication.activeModalWidget(), QDialog):
        dialog.reject()


def test_random_actions_break_nothing_and_leave_nothing(windows, tmp_path, monkeypatch, caplog):
    answers = {
        (QFileDialog, "getOpenFileNames"): ([ADDRESSES[-1]], ""),
        (QFileDialog, "getOpenFileName"): (__file__, ""),
        (QFileDialog, "getSaveFileName"): (str(tmp_path / "saved"), ""),
        (QFileDialog, "getExistingDirectory"): str(tmp_path),
        (QInputDialog, "getText"): ("spatter", True),
    }
    for (dialog, name), answer in answers.items():
        monkeypatch.setattr(dialog, name, lambda *_, answer=answer, **__: answer)
    monkey, tabs, longest_s, megabytes = Monkey(window := windows()), weakref.WeakSet(), 0, []
    timer = QTimer(interval=50, timeout=dismiss)
    timer.start()
    widgets = len(QApplication.allWidgets())

    try:
        for _ in range(ACTIONS):
            faulthandler.dump_traceback_later(120, exit=True)
            started = time.monotonic()
            monkey.act()
            longest_s = max(longest_s, time.monotonic() - started)
            tabs.update(window.pages)
            megabytes.append(psutil.Process().memory_info().rss >> 20)
        while window.pages:
            monkey.close()
        monkey.wait(lambda: not window.findChildren(QThread), 60)
        gc.unfreeze()  # the first tab's shell is frozen with the libraries
        monkey.wait(lambda: gc.collect() >= 0 and not tabs, 10)
        monkey.wait(lambda: gc.collect() < 0, 0.3)
    finally:
        faulthandler.cancel_dump_traceback_later()
        timer.stop()
        window.use_theme("dark")

    fifths = [max(megabytes[n * ACTIONS // 5 : (n + 1) * ACTIONS // 5]) for n in range(5)]
    print(f"longest action and wait {longest_s:.1f} s; peak MB in each fifth {fifths}")
    assert not [record.exc_text for record in caplog.records if record.name == "beliefscope"]
    assert not window.findChildren(QThread)
    assert not list(tabs)
    assert len(QApplication.allWidgets()) <= widgets + 5  # Qt keeps a tooltip and the like

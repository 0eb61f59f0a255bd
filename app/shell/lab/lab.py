"""The Lab menu of one tab, and the docks that it opens."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QWidget

from beliefscope.app.shell.layout import Place
from beliefscope.core.session.player.snapshot import Snapshot

from .cloud import CloudPanel
from .compare import Compare
from .reliability import Reliability
from .samples import SamplesPanel
from .sweep import Sweep
from .transitions import Transitions

if TYPE_CHECKING:
    from beliefscope.app.shell.monitor import Monitor

# Each tool's title in the menu, and the dock that it goes behind; "" leaves that to the domain.
TOOLS = {
    "compare": ("&Compare methods", "lanes"),
    "sweep": ("Noise &sweep", "lanes"),
    "reliability": ("&Reliability", "score"),
    "transitions": ("&Transitions", "score"),
    "cloud": ("Langevin &particles", ""),
    "samples": ("CVAE sa&mples", ""),
}
FRAMES_PER_DIAGRAM, COMPARE_SHARE = 15, 0.54  # the second is of the tab's height


class Lab(QObject):
    compare: Compare
    sweep: Sweep
    reliability: Reliability
    transitions: Transitions
    cloud: CloudPanel
    samples: SamplesPanel

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self._monitor, self._draw, self._frames = monitor, 1, 0
        self._first_methods = monitor.controls.compared or monitor.views.compared
        self.docks: dict[str, QDockWidget] = {}
        self.actions: dict[str, QAction] = {}
        for name, (title, _) in TOOLS.items():
            action = self.actions[name] = QAction(title, self, checkable=True)
            action.toggled.connect(partial(self._toggle, name))
        self.actions["compare"].setShortcut("Ctrl+K")
        self.actions["compare"].setChecked(bool(monitor.controls.compared))
        self.ask()

    def display(self, snapshot: Snapshot) -> None:
        controls = self._monitor.controls
        self._frames += 1
        if self._is_open("compare"):
            self.compare.display(snapshot)
        due = not controls.playing or self._frames % FRAMES_PER_DIAGRAM == 0
        if self._is_open("reliability") and due:
            tallies = {result.method: result.tally for result in snapshot.compared}
            tallies = tallies or {controls.settings.method: snapshot.tally}
            self.reliability.display(tallies if snapshot.labels else {})
        if self._is_open("cloud"):
            self.cloud.display(snapshot.cloud)
        if self._is_open("samples"):
            self.samples.display(snapshot)

    def ask(self) -> None:
        """Have the worker work out what the open docks show, and nothing else."""
        selected_s = self._monitor.why.selected_s
        wanted = {
            "compared": self.compare.methods if self._is_open("compare") else (),
            "cloud_s": (selected_s or math.inf) if self._is_open("cloud") else None,
            "draw": self._draw * self._is_open("samples"),
        }
        if any(getattr(self._monitor.controls, name) != value for name, value in wanted.items()):
            self._monitor.change(**wanted)

    def close(self) -> None:
        for action in self.actions.values():
            action.setChecked(False)

    def _is_open(self, name: str) -> bool:
        return self.actions[name].isChecked()

    def _toggle(self, name: str, wanted: bool) -> None:
        monitor, (title, behind) = self._monitor, TOOLS[name]
        if (spare := monitor.views.why_behind) and name == "compare":  # it needs the room
            monitor.docks[spare].setVisible(not wanted)
        if name not in self.docks:
            setattr(self, name, panel := self._make(name))
            assert monitor.arrangement
            self.docks[name] = monitor.arrangement.add(Place(name, title.replace("&", ""), panel))
            self.docks[name].toggleViewAction().toggled.connect(partial(self._follow, name))
            if name == "sweep":
                self.sweep.start()
        self.docks[name].setVisible(wanted)
        if wanted:
            host = monitor.docks[behind or spare or monitor.views.places[0].name]
            monitor.tabifyDockWidget(host, self.docks[name])  # each time: a reset forgets it
            QTimer.singleShot(0, self.docks[name], partial(self._present, name))
            monitor.tab.redraw()
        self.ask()

    def _present(self, name: str) -> None:
        (dock := self.docks[name]).raise_()
        if name == "compare":
            height = max(dock.height(), round(COMPARE_SHARE * self._monitor.height()))
            self._monitor.resizeDocks([dock], [height], Qt.Orientation.Vertical)

    def _follow(self, name: str, shown: bool) -> None:
        """The dock's own button has closed it."""
        if self.docks[name].isHidden():
            self.actions[name].setChecked(False)

    def _make(self, name: str) -> QWidget:
        monitor, recording = self._monitor, self._monitor.recording
        match name:
            case "compare":
                compare = Compare(recording.profile, self._first_methods)
                compare.changed.connect(self.ask, Qt.ConnectionType.QueuedConnection)
                monitor.link.add(compare)
                if monitor.console:
                    monitor.console.cover(compare)
                return compare
            case "sweep":
                return Sweep(monitor, lambda: monitor.controls.compared or self._first_methods)
            case "reliability":
                return Reliability()
            case "transitions":
                edited = monitor.controls.settings.transition
                transitions = Transitions(recording.profile, recording.transition, edited)
                transitions.changed.connect(monitor.filter.set_transition)
                return transitions
            case "cloud":
                return CloudPanel(recording.profile)
        samples = SamplesPanel(monitor.views)
        samples.again.clicked.connect(self._draw_again)
        return samples

    def _draw_again(self) -> None:
        self._draw += 1
        self.ask()

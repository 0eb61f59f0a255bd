"""One recording's tab: its panels, and the worker that feeds them."""

import importlib
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from core.streams.snapshot import Snapshot

from ..panels.lanes import Lanes
from ..panels.now import NowPanel
from ..panels.score import ScorePanel
from ..panels.sliders import FilterPanel, NoisePanel
from ..panels.timeplot import TimePlot
from ..panels.why import WhyPanel
from .status import Status, plain_label
from .transport import Transport
from .worker import Controls, Opened, Published, Worker

FRAME_MS = 16
ZOOMS = (0.25, 0.5, 1, 2, 4, 8)  # of the domain's usual span
LAYOUT_VERSION = 1
Area = Qt.DockWidgetArea


class Monitor(QMainWindow):
    """The panels appear once the recording is open, since its domain decides what they are."""

    opened = Signal()

    def __init__(self, controls: Controls, memory: QSettings | None) -> None:
        super().__init__(dockNestingEnabled=True)
        self.controls, self._memory = controls, memory
        self.recording: Opened | None = None
        self.shown: Published | None = None
        self.docks: dict[str, QDockWidget] = {}
        self.status = Status()
        self.setStatusBar(self.status)
        waiting = plain_label("Opening…")
        waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setCentralWidget(waiting)

        self.worker = Worker(controls, self)
        self.worker.opened.connect(self._build)
        self.worker.failed.connect(self._halt)
        self.worker.progressed.connect(self.status.show_progress)
        self.worker.exported.connect(self.status.note.setText)
        self.status.cancel.clicked.connect(self._cancel)
        self.timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.refresh)
        self.timer.start()
        self.worker.start()

    @property
    def snapshot(self) -> Snapshot | None:
        return self.shown.snapshot if self.shown else None

    @property
    def settled(self) -> bool:
        """Whether the panels show the answer to every command so far."""
        shown = self.shown
        return bool(shown and shown.answers == self.worker.asked and not shown.snapshot.warming_up)

    def change(self, **changes: Any) -> None:
        self.controls = replace(self.controls, **changes)
        self.worker.control(self.controls)

    def refresh(self) -> None:
        """Draw the worker's latest snapshot, if it is new."""
        latest = self.worker.latest
        if not latest or latest is self.shown or not self.recording or not self.isVisible():
            return
        self.shown = latest
        for panel in (
            self.signal,
            self.lanes,
            self.now,
            self.score,
            self.noise,
            self.why,
            self.transport,
        ):
            panel.display(latest.snapshot)
        self.status.display(latest, self.controls)
        if latest.snapshot.finished and self.settled:
            self.transport.set_playing(False)

    def reset_layout(self) -> None:
        self.restoreState(self._first_layout, LAYOUT_VERSION)
        self._size_docks()

    def shut_down(self) -> None:
        """Remember the layout, and ask the worker to end."""
        if self._memory and self.recording:
            self.docks["why"].hide()
            self._memory.setValue(self._layout_key, self.saveState(LAYOUT_VERSION))
        self.timer.stop()
        self.worker.stop()

    @property
    def _layout_key(self) -> str:
        assert self.recording
        return f"layout/{self.recording.domain.name}"

    def _build(self, recording: Opened) -> None:
        domain, info, again = recording.domain, recording.info, self.recording is not None
        self.recording = recording
        self.status.describe(info)
        if again:  # another channel or model
            self.signal.info = info
            return
        if recording.settings:
            self.change(settings=recording.settings)
        views = importlib.import_module(f"..{domain.name}.views", __package__)
        self.signal: TimePlot = views.signal_view(domain, info)
        self.lanes, self.now, self.score = Lanes(domain, info), NowPanel(domain), ScorePanel(domain)
        self.why = WhyPanel(domain)
        self.noise = NoisePanel(domain, info, self.controls.noise)
        self.filter = FilterPanel(self.controls.settings)
        self.transport = Transport(info, domain.noun)
        self._arrange(domain.noun)
        self._connect()
        self.opened.emit()

    def _arrange(self, noun: str) -> None:
        self.takeCentralWidget()
        self.addToolBar(self.transport)
        self.setTabPosition(Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        places: list[tuple[str, str, QWidget, Qt.DockWidgetArea]] = [
            (
                "signal",
                "Signal, with the model's reconstruction in colour",
                self.signal,
                Area.LeftDockWidgetArea,
            ),
            ("lanes", f"Estimates: click a {noun} to see why", self.lanes, Area.LeftDockWidgetArea),
            ("why", "Why: each state's reconstruction", self.why, Area.LeftDockWidgetArea),
            ("now", "Now", self.now, Area.RightDockWidgetArea),
            ("noise", "Noise", self.noise, Area.RightDockWidgetArea),
            ("filter", "Filter", self.filter, Area.RightDockWidgetArea),
            ("score", "Score", self.score, Area.RightDockWidgetArea),
        ]
        for name, title, panel, area in places:
            dock = self.docks[name] = QDockWidget(title)
            dock.setObjectName(name)
            dock.setWidget(panel)
            panel.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
            self.addDockWidget(area, dock)
            dock.setVisible(name != "why")  # now, or a pending show would undo the saved layout
        self.tabifyDockWidget(self.docks["score"], self.docks["filter"])
        self.docks["score"].raise_()
        self._size_docks()
        self._first_layout = self.saveState(LAYOUT_VERSION)
        if self._memory and isinstance(saved := self._memory.value(self._layout_key), QByteArray):
            self.restoreState(saved, LAYOUT_VERSION)

    def _size_docks(self) -> None:
        docks, down = self.docks, Qt.Orientation.Vertical
        across = Qt.Orientation.Horizontal
        self.resizeDocks([docks["signal"], docks["now"]], [self.width() - 370, 370], across)
        self.resizeDocks([docks["signal"], docks["lanes"]], [440, 560], down)
        self.resizeDocks([docks["now"], docks["noise"], docks["score"]], [330, 300, 370], down)

    def _connect(self) -> None:
        self.transport.changed.connect(self._read_transport)
        self.transport.stepped.connect(self._step)
        self.transport.timeline.sought.connect(self._seek)
        self.noise.changed.connect(self._read_panels)
        self.filter.changed.connect(self._read_panels)
        for plot in (self.signal, self.lanes):
            plot.hovered.connect(self._hover)
            plot.picked.connect(self.explain)
            plot.zoomed.connect(self._zoom)
        for key, action in {
            "PgUp": lambda: self._turn(-1),
            "PgDown": lambda: self._turn(1),
            "Home": lambda: self._seek(self._span_s),
            "End": lambda: self._seek(float("inf")),
            "+": lambda: self._zoom(True),
            "-": lambda: self._zoom(False),
            "[": lambda: self.transport.shift_speed(-1),
            "]": lambda: self.transport.shift_speed(1),
            "Esc": self.docks["why"].hide,
        }.items():
            QShortcut(key, self).activated.connect(action)
        self.docks["why"].visibilityChanged.connect(self._unselect)

    def explain(self, time_s: float) -> None:
        if self.snapshot and self.why.select(self.snapshot, time_s):
            self.transport.set_playing(False)
            self.docks["why"].show()
            self.docks["why"].raise_()
            self._hover(None)

    @property
    def _span_s(self) -> float:
        assert self.recording
        return self.controls.span_s or self.recording.domain.span_s

    def _read_transport(self) -> None:
        assert self.recording
        transport, channel = self.transport, self.controls.channel
        if (
            transport.playing
            and not self.controls.playing
            and self.snapshot
            and self.snapshot.finished
        ):
            self._seek(self._span_s)
        if channel or transport.channel.currentText() != self.recording.info.channel:
            channel = transport.channel.currentText()
        self.change(playing=transport.playing, speed=transport.speed.currentData(), channel=channel)

    def _read_panels(self) -> None:
        self.change(noise=self.noise.levels, settings=self.filter.settings)

    def _seek(self, position_s: float) -> None:
        self.worker.seek(position_s)

    def _step(self, forward: bool) -> None:
        self.transport.set_playing(False)
        self.worker.step(forward)

    def _turn(self, pages: int) -> None:
        if self.snapshot:
            self._seek(self.snapshot.position_s + pages * self._span_s)

    def _zoom(self, inwards: bool) -> None:
        assert self.recording
        usual_s = self.recording.domain.span_s
        zoom = self._span_s / usual_s * (0.5 if inwards else 2)
        if zoom in ZOOMS:
            self.change(span_s=zoom * usual_s)

    def _hover(self, time_s: float | None) -> None:
        for plot in (self.signal, self.lanes):
            plot.mark(time_s, self.why.selected_s)

    def _unselect(self) -> None:
        if self.docks["why"].isHidden():
            self.why.selected_s = None
            self._hover(None)

    def _cancel(self) -> None:
        self.worker.cancel()

    def _halt(self) -> None:
        """The worker has failed and stopped its clock. A belief left on screen would be stale."""
        if self.recording:
            self.transport.blockSignals(True)
            self.transport.set_playing(False)
            self.transport.blockSignals(False)
            self.controls = replace(self.controls, playing=False)
        if self.snapshot:
            self.now.display(replace(self.snapshot, silence="Stopped"))

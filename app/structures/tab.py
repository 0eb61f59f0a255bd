"""A structure's tab: its panels, and the thread that feeds them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSettings, Qt, QTimer
from PySide6.QtGui import QAction, QShortcut
from PySide6.QtWidgets import QLabel, QScrollArea

from beliefscope.app.plots.clock import ClockLink
from beliefscope.app.shell.layout import Layout
from beliefscope.app.shell.status import Status, plain_label
from beliefscope.app.shell.tab import FRAME_MS, Tab
from beliefscope.app.shell.transport import Transport
from beliefscope.app.shell.views import Place
from beliefscope.app.shell.worker import Controls
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Source
from beliefscope.core.structures.scene import HORIZON, SPAN, PlaybackSettings, Scene

from .controls import SensorList, Sliders
from .lanes import as_errors, motion_lanes, parameter_lanes
from .pictures import FrameView, Spectra
from .runner import Runner
from .traces import Traces

if TYPE_CHECKING:
    from beliefscope.core.structures.model import StructureModel

ZOOMS = 0.125, 1  # the least and the most of a scene's span
MEANINGS = {
    "CAUSAL": "Each estimate uses only the signal up to its own moment.",
    "WINDOWED": "Each estimate has read a window of the signal, which ended no later than now.",
}


class StructureTab(Tab):
    worker: Runner

    def __init__(self, source: Source, controls: Controls, memory: QSettings | None) -> None:
        super().__init__()
        self.setDockNestingEnabled(True)
        self.controls, self.info, self._memory = controls, source.info, memory
        self.model: StructureModel | None = None
        self.scene: Scene | None = None
        self._answers, self._halted, self._frames = 0, False, 0
        noise, settings = controls.noise.get("white", 0), controls.settings
        self.knobs = PlaybackSettings(settings.structure_method, noise, seed=settings.seed)
        self.status = Status("CAUSAL", MEANINGS["CAUSAL"])
        self.status.describe(self.info, "")
        self.setStatusBar(self.status)
        self.errors = QAction("Errors", self, checkable=True)
        self.errors.setShortcut("E")
        self.errors.setToolTip("Take the estimate away, to see the truth inside the band (E)")
        self.setCentralWidget(waiting := plain_label("Opening…"))
        waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)

        self.worker = Runner(source, controls, self.knobs, self)
        self.worker.opened.connect(self._build)
        self.worker.failed.connect(self._halt)
        self.listen(self.worker, self.status)
        self.timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.refresh)
        self.timer.start()

    @property
    def kind(self) -> str:
        return self.info.kind

    @property
    def title(self) -> str:
        return f"{self.info.name}{' (simulated)' * self.info.simulated}"

    @property
    def tools(self) -> list[QAction]:
        return []

    @property
    def settled(self) -> bool:
        return self._answers == self.worker.asked

    @property
    def halted(self) -> bool:
        return self._halted

    def export(self, folder: Path) -> None:
        if self.model:
            self.worker.export(folder)

    def shut_down(self) -> None:
        self.timer.stop()
        self.worker.stop()
        if self.arrangement:
            self.arrangement.remember()

    def refresh(self) -> None:
        if not (self.model and (latest := self.worker.latest)) or latest[0] is self.scene:
            return
        if self.isVisible():
            answered, (scene, self._answers, speed) = self._answers, latest
            self.scene, self._halted, self._frames = scene, False, self._frames + 1
            self._draw(self.model, scene, self.transport.playing and answered == self._answers)
            self.status.show_pace("CPU", speed if self.transport.playing else 0)
            if scene.finished and self.settled:
                self.transport.set_playing(False)
        QTimer.singleShot(0, self, self.worker.drawn)  # after the repaints

    def _draw(self, model: StructureModel, scene: Scene, playing: bool) -> None:
        chosen = self.sensors.chosen
        lanes = motion_lanes(scene, model.sensors.inputs, chosen)
        if self.errors.isChecked():
            lanes = [as_errors(lane, scene) for lane in lanes]
        self.link.follow(scene.position_s, self.link.span_s, self.transport.playing, self.settled)
        self.traces.show_lanes(scene, lanes, playing)
        self.frame.show_sway(scene, self.knobs.off, chosen)
        self.spectra.display(scene)
        if not playing or self._frames % 2:  # while it plays, the side panels take turns
            self.sensors.display(scene)
        if not playing or self._frames % 4 == 0:
            self.estimates.show_lanes(
                scene, parameter_lanes(scene, model.parameters), playing and self._frames % 16 > 0
            )
            self.transport.display(scene)
            kind = "CAUSAL" if scene.causal else "WINDOWED"
            self.status.show_kind(kind, MEANINGS[kind])
            self.status.preview.setVisible(bool(self.knobs.noise or self.knobs.off))

    def _build(self, model: StructureModel, simulated: bool) -> None:
        if not self.timer.isActive():  # the tab was closed while it opened
            return
        self.model = model
        self.link = ClockLink(SPAN / model.sensors.rate_hz, ZOOMS, self)
        self.link.end_at(self.info.duration_s)
        self.traces = Traces(self.link, "Motion")
        self.estimates = Traces(self.link, "Parameter estimates")
        self.frame, self.spectra = FrameView(), Spectra()
        self.sensors = SensorList(model.sensors.responses)
        self.sliders = Sliders(list(model.filters), self.knobs, simulated)
        self.transport = Transport(
            replace(self.info, channels=()), "sample", 6 / model.sensors.rate_hz * 10
        )
        self.transport.timeline.setToolTip("Click or drag to seek. Marks are flagged samples.")
        scrolling = QScrollArea(widgetResizable=True)
        scrolling.setFrameShape(QScrollArea.Shape.NoFrame)
        scrolling.setWidget(self.sensors)
        key = "estimate and 90% band in colour, truth in plain, measurements as dots"
        spectra = Place("spectra", "Spectra of the latent coordinates", self.spectra, height=310)
        top = [Place("frame", "Frame", self.frame, height=310), spectra._replace(beside="frame")]
        left = [
            *(top if simulated else []),
            Place("lanes", f"Motion: {key}", self.traces, height=690),
        ]
        right = [
            Place("now", "Sensors: click one to follow it", scrolling, height=310),
            Place("sliders", "Controls", self.sliders, height=200),
            *[Place("parameters", "Parameter estimates", self.estimates, height=400)]
            * bool(model.parameters),
            *[spectra] * (not simulated),
        ]
        if waiting := self.takeCentralWidget():
            waiting.deleteLater()
        self.addToolBar(self.transport)
        self.transport.addAction(self.errors)
        self.errors.toggled.connect(self._turn)
        name = f"{self.kind}-{len(left)}-{len(right)}"
        self.arrangement = Layout(self, left, right, self._memory, name)
        for control in (self.transport, self.sensors, self.sliders):
            control.changed.connect(self._turn)
        self.transport.stepped.connect(self._step)
        self.transport.timeline.sought.connect(self._seek)
        self.link.hovered.connect(self._point)
        self.link.sought.connect(self._pause_at)
        self.link.zoomed.connect(self._turn)
        for keys, action in {
            "PgUp": lambda: self._shift(-1),
            "PgDown": lambda: self._shift(1),
            "Home": lambda: self._seek(0),
            "End": lambda: self._seek(float("inf")),
            "Up": lambda: self.sensors.choose(self.sensors.chosen - 1),
            "Down": lambda: self.sensors.choose(self.sensors.chosen + 1),
            "+": lambda: self.link.magnify(2),
            "-": lambda: self.link.magnify(0.5),
            "[": lambda: self.transport.shift_speed(-1),
            "]": lambda: self.transport.shift_speed(1),
        }.items():
            QShortcut(keys, self).activated.connect(action)
        self._turn()

    def _turn(self) -> None:
        sliders, playing = self.sliders, self.transport.playing
        if playing and self.scene and self.scene.finished and self.settled:
            self._seek(0)
        self.knobs = replace(
            self.knobs,
            method=sliders.method.currentText(),
            noise=sliders.noise.level,
            off=self.sensors.off,
            parameters=sliders.levels,
        )
        self.worker.turn(self.knobs, self.transport.speed.currentData() if playing else 0)

    def _point(self, time_s: float | None) -> None:
        """The forecast starts at the cursor."""
        origin = HORIZON
        if self.scene and time_s is not None:
            share = (self.scene.position_s - time_s) / self.scene.span_s
            origin = round(min(max(share, 0), 1) * SPAN)
        self.knobs = replace(self.knobs, origin=origin)
        self._turn()

    def _pause_at(self, position_s: float) -> None:
        self.transport.set_playing(False)
        self._seek(position_s)

    def _seek(self, position_s: float) -> None:
        self.worker.seek(position_s)

    def _shift(self, screens: float) -> None:
        if self.scene:
            self._seek(self.scene.position_s + screens * self.scene.span_s)

    def _step(self, forward: bool) -> None:
        self.transport.set_playing(False)
        if forward:
            self.worker.step()
        else:
            self._shift(-1 / SPAN)

    def _halt(self, error: BeliefscopeError) -> None:
        self._halted = True
        if isinstance(waiting := self.centralWidget(), QLabel):
            waiting.setText("Choose this structure's model with File > Use a model.")
        self.refused.emit(str(error))

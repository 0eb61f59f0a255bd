"""The view of a structure."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QScrollArea

from beliefscope.app.plots.clock import ClockLink
from beliefscope.app.shell.layout import Layout, Place
from beliefscope.app.shell.playing import PlayingView
from beliefscope.app.shell.tab import Tab
from beliefscope.app.shell.transport import Transport
from beliefscope.app.shell.worker import Opening, Published
from beliefscope.core.structures.scene import HORIZON, SPAN, Scene

from .controls import SensorList, Sliders
from .lanes import as_errors, motion_lanes, parameter_lanes
from .pictures import FrameView, Spectra
from .traces import Traces

if TYPE_CHECKING:
    from beliefscope.core.structures.player import StructureOpened

STEP = 60  # samples, which the clock is precise enough to tell apart
ZOOMS = 0.125, 1  # the least and the most of a scene's span


class StructureView(PlayingView):
    def __init__(self, tab: Tab, opening: Opening) -> None:
        opened = cast("StructureOpened", opening.opened)
        self.model = model = opened.model
        rate_hz = model.sensors.rate_hz
        transport = Transport(replace(opened.info, channels=()), "sample", STEP / rate_hz)
        transport.timeline.setToolTip("Click or drag to seek. Marks are flagged samples.")
        super().__init__(tab, opening, transport, ClockLink(SPAN / rate_hz, ZOOMS, transport))
        self.settings = opened.settings
        self.traces = Traces(self.link, "Motion")
        self.estimates = Traces(self.link, "Parameter estimates")
        self.frame = FrameView()
        self.spectra = Spectra()
        self.sensors = SensorList(model.sensors.responses)
        self.sliders = Sliders(list(model.filters), self.settings, opened.simulated)
        self.errors = QAction("Errors", self, checkable=True)
        self.errors.setShortcut("E")
        self.errors.setToolTip("Take the estimate away, to see the truth inside the band (E)")
        transport.addAction(self.errors)
        self._lay_out(opened.simulated)
        for signal in (self.sensors.changed, self.sliders.changed, self.errors.toggled):
            signal.connect(self._read_controls)
        self.link.zoomed.connect(self._read_controls)
        self.link.hovered.connect(self._point)
        self.add_keys(
            {
                "Up": lambda: self.sensors.choose(self.sensors.chosen - 1),
                "Down": lambda: self.sensors.choose(self.sensors.chosen + 1),
            }
        )

    def draw(self, published: Published, steady: bool) -> None:
        scene: Scene = published.snapshot
        model = self.model
        chosen = self.sensors.chosen
        lanes = motion_lanes(scene, model.sensors.inputs, chosen)
        if self.errors.isChecked():
            lanes = [as_errors(lane, scene) for lane in lanes]
        self.link.follow(scene.position_s, self.link.span_s, self.transport.playing, self.settled)
        self.traces.show_lanes(scene, lanes, steady)
        self.frame.show_sway(scene, self.settings.off, chosen)
        self.spectra.display(scene)
        if not steady or self.frames % 2:  # while it plays, the side panels take turns
            self.sensors.display(scene)
        if not steady or self.frames % 4 == 0:
            self.estimates.show_lanes(
                scene, parameter_lanes(scene, model.parameters), steady and self.frames % 16 > 0
            )
            self.transport.display(scene)
            kind = "CAUSAL" if scene.causal else "SMOOTHED" if scene.stored else "WINDOWED"
            self.status.show_kind(kind, scene.stored)
            self.status.preview.setVisible(bool(self.settings.noise or self.settings.off))
            self.status.show_pace("CPU", published.speed if self.transport.playing else 0)

    def _lay_out(self, simulated: bool) -> None:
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
        ]
        if self.model.parameters:
            right.append(Place("parameters", "Parameter estimates", self.estimates, height=400))
        if not simulated:
            right.append(spectra)
        name = f"{self.info.kind}-{len(left)}-{len(right)}"
        self.arrangement = Layout(self, left, right, self.tab.memory, name)

    def _read_controls(self) -> None:
        self.settings = replace(
            self.settings,
            method=self.sliders.method.currentText(),
            noise=self.sliders.noise.level,
            off=self.sensors.off,
            parameters=self.sliders.levels,
        )
        self.change(own=self.settings)

    def _point(self, time_s: float | None) -> None:
        """The forecast starts at the cursor."""
        origin = HORIZON
        if self.snapshot and time_s is not None:
            share = (self.snapshot.position_s - time_s) / self.snapshot.span_s
            origin = round(min(max(share, 0), 1) * SPAN)
        self.settings = replace(self.settings, origin=origin)
        self._read_controls()


VIEWS = {"structure": StructureView}

"""One recording's tab: its panels, and the worker that feeds them."""

import gc
import math
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QShortcut

from beliefscope.app.plots.belief import BeliefLanes
from beliefscope.app.plots.clock import ClockLink
from beliefscope.app.plots.now import NowPanel
from beliefscope.app.plots.score import ScorePanel
from beliefscope.app.plots.sliders import FilterPanel, NoisePanel
from beliefscope.core.session.player.snapshot import Snapshot

from .lab.lab import Lab
from .layout import Layout
from .live.console import Console
from .status import Status, plain_label
from .tab import FRAME_MS, Tab
from .tasks import export_estimates
from .transport import Transport
from .views import Place, Views
from .worker import Controls, Opened, Published, Worker

ZOOMS = 0.25, 8  # the least and the most of the domain's usual span


class Monitor(Tab):
    """The panels appear once the recording is open, since its domain decides what they are."""

    opened = Signal()
    model_chosen = Signal(object)  # a Path
    alarmed = Signal()  # a capture's alarms have begun, or have been seen to
    stopped = Signal()  # the user has ended a capture
    review_wanted = Signal()
    worker: Worker
    views: Views
    link: ClockLink
    transport: Transport

    def __init__(self, controls: Controls, memory: QSettings | None) -> None:
        super().__init__()
        self.setDockNestingEnabled(True)
        self.controls, self._memory = controls, memory
        self.recording: Opened | None = None
        self.console: Console | None = None
        self.lab: Lab | None = None
        self._frames, self.renewed_at, self._stale = 0, time.monotonic(), ""
        self._halted = False  # by an error, until the worker answers again
        self.shown: Published | None = None
        self.status = Status(
            "CAUSAL", "Each estimate uses only the signal up to the moment that it appears."
        )
        self.setStatusBar(self.status)
        waiting = plain_label("Opening…")
        waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setCentralWidget(waiting)

        self.worker = Worker(controls, self)
        self.worker.opened.connect(self._build)
        self.worker.failed.connect(self._halt)
        self.listen(self.worker, self.status)
        self.worker.hurried.connect(self._hurry)
        self.timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.refresh)
        self.timer.start()
        self._painted = QTimer(self, singleShot=True, interval=0)  # it fires after the repaints
        self._painted.timeout.connect(self._release)

    @property
    def snapshot(self) -> Snapshot | None:
        return self.shown.snapshot if self.shown else None

    @property
    def kind(self) -> str:
        return self.recording.info.kind if self.recording else ""

    @property
    def title(self) -> str:
        if not self.recording:
            return ""
        info, alarming = self.recording.info, bool(self.console and self.console.alarming)
        return f"{'⚠ ' * alarming}{info.name}{' (simulated)' * info.simulated}"

    @property
    def tools(self) -> list[QAction]:
        return self.views.actions if self.recording else []

    @property
    def halted(self) -> bool:
        return self._halted

    @property
    def settled(self) -> bool:
        shown = self.shown
        return bool(shown and shown.answers == self.worker.asked and not shown.snapshot.warming_up)

    def change(self, **changes: Any) -> None:
        self.controls = replace(self.controls, **changes)
        self.worker.control(self.controls)

    def refresh(self) -> None:
        """Draw the worker's latest snapshot, if it is new."""
        latest = self.worker.latest
        if not latest or latest is self.shown or not self.recording:
            return
        self._painted.start()
        self.renewed_at = time.monotonic()
        if not self.isVisible():
            return
        sides: list[Any] = [self.now, self.score, self.noise, self.transport]
        if self.controls.playing and self.shown and self.shown.answers == latest.answers:
            self._frames += 1  # while it plays, the side panels take turns
            sides = sides[self._frames % 4 :: 4] + [self.now] * latest.snapshot.present
        self.shown, self._halted = latest, False
        snapshot = latest.snapshot
        self.link.follow(snapshot.position_s, snapshot.span_s, self.controls.playing, self.settled)
        if not (self.link.held and snapshot.warming_up):  # or a drag would make them flicker
            self.views.display(snapshot)
            for panel in (self.lanes, *sides):
                panel.display(self._freshest(snapshot) if panel is self.now else snapshot)
            if self.lab:
                self.lab.display(latest)
        self.status.display(latest, self.controls)
        if latest.snapshot.finished and self.settled:
            self.transport.set_playing(False)

    def show_stale(self, why: str) -> None:
        """A live source has stalled, or come back."""
        if why != self._stale:
            self._stale = why
            if self.snapshot:
                self.now.display(self._freshest(self.snapshot))

    def show_moment(self, time_s: float) -> None:
        """Pause with that moment a little left of the middle."""
        self._pause_at(time_s + 0.6 * self._span_s)

    def go_live(self) -> None:
        self.transport.set_playing(True)
        self._seek(float("inf"))

    def stop_capture(self) -> None:
        self.stopped.emit()

    def reset_layout(self) -> None:
        if self.lab:
            self.lab.close()
        super().reset_layout()

    def export(self, folder: Path) -> None:
        self.worker.work_on(partial(export_estimates, self.controls, folder))

    def shut_down(self) -> None:
        """Remember the layout, and ask the worker to end."""
        self.timer.stop()
        self.worker.stop()
        if self.console:
            self.console.timer.stop()
        if self.lab and self.arrangement:
            self.lab.close()
            self.docks["why"].hide()
            self.arrangement.remember()
            self.views.shut_down()

    def _build(self, recording: Opened) -> None:
        profile, info, again = recording.profile, recording.info, self.recording is not None
        if not self.timer.isActive():  # the tab was closed while it opened
            return
        self.recording = recording
        self.status.describe(info, profile.caveat)
        if again:  # another channel, or another version of the recording
            self.views.describe(info)
            return
        if recording.settings:
            self.change(settings=recording.settings)
        self.link = ClockLink(profile.span_s, ZOOMS, self)
        self.link.end_at(math.inf if info.live else info.duration_s)
        self.lanes = BeliefLanes(profile)
        self.now = NowPanel(profile)
        self.score = ScorePanel(profile)
        self.noise = NoisePanel(profile, info, self.controls.noise)
        self.filter = FilterPanel(self.controls.settings)
        self.transport = Transport(info, profile.noun, profile.cell_s, profile.pace)
        self._channel_index = self.transport.channel.currentIndex()
        self.views = Views.of(self, recording)
        self.why, (first, *others) = self.views.why, self.views.places
        lanes = Place(
            "lanes", f"Estimates: click a {profile.noun} to see why", self.lanes, height=460
        )
        why = Place(
            "why",
            "Why: each state's reconstruction",
            self.why,
            behind=self.views.why_behind,
            height=200,
        )
        right = [
            Place("now", "Now", self.now, height=50 * len(profile.states) + 80),
            Place("noise", "Noise", self.noise, height=300),
            Place("score", "Score", self.score),
            Place("filter", "Filter", self.filter, behind="score"),
        ]
        if waiting := self.takeCentralWidget():
            waiting.deleteLater()
        self.addToolBar(self.transport)
        if recording.capture:
            self.console = Console(self, recording.capture)
            self.addToolBarBreak()
            self.addToolBar(self.console.bar)
            right.append(self.console.place)
        key = f"{info.kind}-live" if info.live else info.kind
        self.arrangement = Layout(self, [first, lanes, *others, why], right, self._memory, key)
        if self.console:
            self.console.start()
        self._connect()
        self.lab = Lab(self)
        if not gc.get_freeze_count():
            gc.freeze()  # or each full collection would walk through all that torch has loaded
        self.opened.emit()

    def _connect(self) -> None:
        self.transport.changed.connect(self._read_transport)
        self.transport.stepped.connect(self._step)
        self.transport.timeline.sought.connect(self._seek)
        self.transport.timeline.spanned.connect(self.views.mark_span)
        self.noise.changed.connect(self._read_panels)
        self.filter.changed.connect(self._read_panels)
        self.link.add(self.lanes, *self.views.time_plots)
        self.link.sought.connect(self._pause_at)
        self.link.zoomed.connect(self._zoom)
        self.link.picked.connect(self.explain)
        self.link.spanned.connect(self.views.mark_span)
        for key, action in {
            "PgUp": lambda: self._turn(-1),
            "PgDown": lambda: self._turn(1),
            "Home": self._to_start,
            "End": self.go_live if self.console else lambda: self._seek(float("inf")),
            "+": lambda: self.link.magnify(2),
            "-": lambda: self.link.magnify(0.5),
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
            self._mark_selected()

    @property
    def _span_s(self) -> float:
        assert self.recording
        return self.controls.span_s or self.recording.profile.span_s

    def _read_transport(self) -> None:
        assert self.recording
        transport, channel = self.transport, self.controls.hints.channel
        if (
            transport.playing
            and not self.controls.playing
            and self.snapshot
            and self.snapshot.finished
        ):
            self._to_start()
        if transport.channel.currentIndex() != self._channel_index:
            channel, self._channel_index = (
                transport.channel.currentData(),
                transport.channel.currentIndex(),
            )
        self.change(
            playing=transport.playing,
            speed=transport.speed.currentData(),
            hints=replace(self.controls.hints, channel=channel),
        )

    def _read_panels(self) -> None:
        self.change(noise=self.noise.levels, settings=self.filter.settings)

    def _seek(self, position_s: float) -> None:
        self.worker.seek(position_s)

    def _to_start(self) -> None:
        """The first full screen, unless that is most of the recording."""
        assert self.recording
        self._seek(self._span_s if self.recording.info.duration_s > 2 * self._span_s else 0)

    def _step(self, forward: bool) -> None:
        self.transport.set_playing(False)
        self.worker.step(forward)

    def _turn(self, pages: int) -> None:
        if self.snapshot:
            self._seek(self.snapshot.position_s + pages * self._span_s)

    def _pause_at(self, position_s: float) -> None:
        self.transport.set_playing(False)
        self._seek(position_s)

    def _zoom(self, span_s: float) -> None:
        self.change(span_s=span_s)

    def _mark_selected(self) -> None:
        self.link.mark(self.why.selected_s)
        if self.lab:
            self.lab.ask()

    def _unselect(self) -> None:
        if self.docks["why"].isHidden():
            self.why.selected_s = None
            self._mark_selected()

    def _freshest(self, snapshot: Snapshot) -> Snapshot:
        return replace(snapshot, silence=self._stale) if self._stale else snapshot

    def _hurry(self) -> None:
        if self.timer.isActive():
            self.refresh()
            self.timer.start()

    def _release(self) -> None:
        self.worker.drawn()

    def _halt(self) -> None:
        """The worker has failed and stopped its clock. A belief left on screen would be stale."""
        self._halted = True
        if self.recording:
            self.transport.blockSignals(True)
            self.transport.set_playing(False)
            self.transport.blockSignals(False)
            self.controls = replace(self.controls, playing=False)
        if self.snapshot:
            self.now.display(replace(self.snapshot, silence="Stopped"))

"""The melt pool's own panels, and the log of the build that the map and the alarms share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QCursor
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu

from beliefscope.app.plots.canvas import Plot
from beliefscope.app.plots.pictures import Image
from beliefscope.app.plots.why import PictureWhy
from beliefscope.app.shell.layout import Place
from beliefscope.app.shell.monitor import Monitor
from beliefscope.app.shell.views import Views
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.journal import Entry
from beliefscope.core.meltpool.build.indications import AlarmRule, BuildLog
from beliefscope.core.meltpool.camera import CROP_COLUMNS, CROP_ROWS
from beliefscope.core.meltpool.io.annotations import mark_entry
from beliefscope.core.meltpool.simulate.process import Setting, address_of, is_demo, recipe_of
from beliefscope.core.progress import Progress
from beliefscope.core.session.acknowledgements import ALARMS
from beliefscope.core.session.document import EDITS
from beliefscope.core.session.player.snapshot import Snapshot
from beliefscope.core.tracks import Track

from .alarms import AlarmPanel
from .charts import Charts
from .layers import LayerMap
from .pictures import BRIGHTEST_CROP, crops
from .process import ProcessPanel
from .trainer import TrainingDialog
from .video import VideoView

if TYPE_CHECKING:
    from beliefscope.core.session.player.player import Player

LOG_MS = 200  # how often the map and the alarms take in new windows


class MeltPoolViews(Views):
    why_behind = "charts"
    aspect = CROP_COLUMNS / CROP_ROWS

    def build(self) -> None:
        profile, monitor = self.profile, self.monitor
        self._track: Track[BuildLog] | None = None
        self.log: BuildLog | None = None
        self.dialog: TrainingDialog | None = None
        self._names = list(profile.states)  # offered for marks
        self.video = VideoView(self.info)
        self.why = PictureWhy(profile, "inferno", (CROP_ROWS, CROP_COLUMNS), ("mean", "flicker"))
        self.charts = Charts(self.info)
        self.time_plots = [self.charts]
        risk_title = f"P({profile.states[1]})" if len(profile.states) == 2 else "Risk"
        self.map = LayerMap(
            monitor.recording.scan_s, monitor.recording.scan, profile.cell_s, risk_title
        )
        self.alarms = AlarmPanel(profile)
        self.places = [
            Place("signal", "Video", self.video, height=450),
            Place("map", "Layer map", self.map, beside="signal"),
            Place("charts", "Control charts", self.charts, height=230),
        ]
        if not self.info.live:  # a capture lists its own alarms
            self.places.append(Place("alarms", "Alarms", self.alarms, behind="score"))
        if is_demo(monitor.controls.address):
            self.process = ProcessPanel(recipe_of(monitor.controls.address)[-1])
            self.places.append(Place("process", "Process", self.process, behind="noise"))
            # A drag is many changes, and each rebuilds the build, so they are gathered first.
            self._gather = QTimer(self, singleShot=True, interval=150)
            self._gather.timeout.connect(self._change_process)
            self.process.changed.connect(self._gather.start)
        for title, slot in {
            "&Import labels…": self._choose_labels,
            "&Train a model…": self.train,
            "Build &report…": self._choose_report,
        }.items():
            self.actions.append(action := QAction(title, self))
            action.triggered.connect(slot)
        self.map.sought.connect(self._show)
        self.alarms.sought.connect(self._show)
        self.alarms.counted.connect(self._count)
        self.alarms.edited.connect(self._note)
        self._timer = QTimer(self, interval=LOG_MS)  # it runs behind another tab too
        self._timer.timeout.connect(self.catch_up)
        self._timer.start()

    def display(self, snapshot: Snapshot) -> None:
        super().display(snapshot)
        self.video.display(snapshot)
        self.map.follow(snapshot.position_s)

    def sketcher(self, plot: Plot) -> Callable[[np.ndarray], None]:
        image = plot.add(Image("inferno"))
        return lambda values: image.tile(crops(values)[:, :, 0], 0, BRIGHTEST_CROP)

    def catch_up(self) -> None:
        if not (latest := self.monitor.worker.latest):
            return
        self.alarms.show_acknowledgements(latest.acknowledgements)
        if (track := latest.tracks.get("risk")) is self._track:
            return
        self._track = track
        self.log = track.rows if track else None
        if self.log is not None:
            self.charts.learn(latest.tracks["estimates"])
            self.map.show_log(self.log)
            if not self.info.live:
                self.alarms.show_log(self.log)

    def mark_span(self, start_s: float, stop_s: float) -> None:
        menu = QMenu(self.monitor)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for name in self._names:
            menu.addAction(f"Label as {name}", partial(self.mark, start_s, stop_s, name))
        menu.addAction("Label as a new state…", partial(self._mark_new, start_s, stop_s))
        menu.addAction("Remove the labels", partial(self.mark, start_s, stop_s, ""))
        menu.popup(QCursor.pos())

    def mark(self, start_s: float, stop_s: float, name: str) -> None:
        start, stop = (max(round(time_s * self.info.rate_hz), 0) for time_s in (start_s, stop_s))
        try:
            if is_demo(self.info.address):
                raise BeliefscopeError(
                    "The demo's labels are the simulator's own. Open a video to label it."
                )
            entry = mark_entry(start, stop, name)
        except BeliefscopeError as error:
            self.monitor.tab.refused.emit(str(error))
            return
        said = f"Frames {start:,} to {stop:,} are now {name or 'unlabelled'}"
        self.monitor.worker.note(EDITS, entry, said)

    def train(self) -> None:
        self._close_dialog()
        self.monitor.transport.set_playing(False)
        self.dialog = TrainingDialog(self.monitor.controls, self.monitor)
        self.dialog.saved.connect(self.monitor.tab.model_chosen)
        self.dialog.show()

    def report(self, path: Path) -> None:
        self.monitor.worker.work_on(partial(_report, self.alarms.rule, path))

    def shut_down(self) -> None:
        self._timer.stop()
        self.alarms.save()
        self._close_dialog()

    def _close_dialog(self) -> None:
        if self.dialog:
            self.dialog.reject()

    def _show(self, time_s: float) -> None:
        """Pause with that window as the latest."""
        self.monitor.pause_at(time_s + (self.profile.cell_s + 1 / self.info.rate_hz) / 2)

    def _note(self, entry: Entry) -> None:
        self.monitor.worker.note(ALARMS, entry)

    def _count(self, unacknowledged: int) -> None:
        self.monitor.docks["alarms"].setWindowTitle(
            f"Alarms ({unacknowledged})" if unacknowledged else "Alarms"
        )
        self.monitor.status.show_alarms(unacknowledged)

    def _change_process(self) -> None:
        now_s = self.monitor.snapshot.position_s if self.monitor.snapshot else 0
        earlier = [
            setting
            for setting in recipe_of(self.monitor.controls.address)
            if setting.from_s < now_s
        ]
        latest = Setting(now_s, self.process.power.level, self.process.speed.level)
        self.monitor.change(address=address_of([*earlier, latest]))

    def _mark_new(self, start_s: float, stop_s: float) -> None:
        name, given = QInputDialog.getText(self.monitor, "New state", "Its name:")
        if given and name.strip():
            self._names = list(dict.fromkeys([*self._names, name.strip().casefold()]))
            self.mark(start_s, stop_s, name)

    def _choose_labels(self) -> None:
        if path := QFileDialog.getOpenFileName(
            self.monitor, "Import labels", filter="Tables (*.csv *.txt)"
        )[0]:
            self.monitor.change(hints=replace(self.monitor.controls.hints, labels=Path(path)))

    def _choose_report(self) -> None:
        if path := self.monitor.choose_file("Build report", ".pdf"):
            self.report(path)


def _report(rule: AlarmRule, path: Path, player: Player, progress: Progress) -> str:
    from .report import write_report

    table = write_report(player.whole(progress), path, rule)
    return f"Saved {path.name} and {table.name} in {path.parent}"


VIEWS = {"monitor": partial(Monitor, MeltPoolViews)}

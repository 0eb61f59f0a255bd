"""What the views that have a clock share: the transport, its keys, and the stored analysis."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QShortcut

from beliefscope.app.plots.clock import ClockLink
from beliefscope.core.progress import Progress
from beliefscope.core.session.player.player import Player

from .transport import Transport
from .view import View
from .worker import Opening, Published

if TYPE_CHECKING:
    from .tab import Tab


class PlayingView(View):
    def __init__(self, tab: Tab, opening: Opening, transport: Transport, link: ClockLink) -> None:
        super().__init__(tab, opening)
        self.transport = transport
        self.link = link
        self.frames = 0  # while it plays, the side panels take turns
        self._channel_index = transport.channel.currentIndex()
        link.end_at(math.inf if self.info.live else self.info.duration_s)
        link.sought.connect(self.pause_at)
        transport.set_playing(self.controls.playing)
        transport.changed.connect(self._read_transport)
        transport.stepped.connect(self._step)
        transport.timeline.sought.connect(self.seek)
        self.addToolBar(transport)
        self.add_keys(
            {
                "PgUp": lambda: self._turn(-1),
                "PgDown": lambda: self._turn(1),
                "Home": self._to_start,
                "End": self.go_to_end,
                "+": lambda: link.magnify(2),
                "-": lambda: link.magnify(0.5),
                "[": lambda: transport.shift_speed(-1),
                "]": lambda: transport.shift_speed(1),
            }
        )
        self.analyse = QAction("&Analyse the whole recording", self)
        self.analyse.triggered.connect(self._analyse)
        self.stored = QAction("Show the &stored estimates", self, checkable=True, visible=False)
        self.stored.setChecked(self.controls.stored)
        self.stored.toggled.connect(lambda stored: self.change(stored=stored))
        if not self.info.live:
            self.tools += [self.analyse, self.stored]

    def add_keys(self, actions: Mapping[str, Callable[[], object]]) -> None:
        for key, action in actions.items():
            QShortcut(key, self).activated.connect(action)

    def display(self, published: Published, steady: bool) -> None:
        self.frames += 1
        self.draw(published, steady)
        self.stored.setVisible(published.analysed)
        if published.snapshot.finished and self.settled:
            self.transport.set_playing(False)

    def draw(self, published: Published, steady: bool) -> None:
        raise NotImplementedError

    def seek(self, position_s: float) -> None:
        self.worker.seek(position_s)

    def pause_at(self, position_s: float) -> None:
        self.transport.set_playing(False)
        self.seek(position_s)

    def go_to_end(self) -> None:
        if self.info.live:
            self.transport.set_playing(True)
        self.seek(math.inf)

    def halt(self) -> None:
        self.transport.blockSignals(True)
        self.transport.set_playing(False)
        self.transport.blockSignals(False)
        self.tab.controls = replace(self.controls, playing=False)

    def _read_transport(self) -> None:
        transport, hints = self.transport, self.controls.hints
        started = transport.playing and not self.controls.playing
        if started and self.snapshot and self.snapshot.finished:
            self._to_start()
        if transport.channel.currentIndex() != self._channel_index:
            self._channel_index = transport.channel.currentIndex()
            hints = replace(hints, channel=transport.channel.currentData())
        self.change(playing=transport.playing, speed=transport.speed.currentData(), hints=hints)

    def _to_start(self) -> None:
        """The first full screen, unless that is most of the recording."""
        span_s = self.link.span_s
        self.seek(span_s if self.info.duration_s > 2 * span_s else 0)

    def _step(self, forward: bool) -> None:
        self.transport.set_playing(False)
        self.worker.step(forward)

    def _turn(self, pages: int) -> None:
        if self.snapshot:
            self.seek(self.snapshot.position_s + pages * self.link.span_s)

    def _analyse(self) -> None:
        def task(player: Player, progress: Progress) -> str:
            player.document.take(player.whole(progress))
            return "The whole recording is analysed"

        self.stored.setChecked(True)
        self.worker.work_on(task)

"""The view that plays beliefs: a recording's, a stored run's or a capture's."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QWidget

from beliefscope.app.plots.belief import BeliefLanes
from beliefscope.app.plots.clock import ClockLink
from beliefscope.app.plots.now import NowPanel
from beliefscope.app.plots.score import ScorePanel
from beliefscope.app.plots.sliders import FilterPanel, NoisePanel
from beliefscope.core.session.player.beliefs import BeliefsOpened
from beliefscope.core.session.player.snapshot import Snapshot

from .lab.lab import Lab
from .layout import Layout, Place
from .live.console import Console
from .live.events import StoredEvents
from .playing import PlayingView
from .transport import Transport
from .views import Views
from .worker import Opening, Published

if TYPE_CHECKING:
    from .tab import Tab

ZOOMS = 0.25, 8  # the least and the most of the domain's usual span


class Monitor(PlayingView):
    """`views` makes the domain's own panels."""

    def __init__(self, views: type[Views], tab: Tab, opening: Opening) -> None:
        assert isinstance(opening.opened, BeliefsOpened)
        self.recording = recording = opening.opened
        profile, info = recording.profile, recording.info
        transport = Transport(info, profile.noun, profile.cell_s, profile.pace)
        super().__init__(tab, opening, transport, ClockLink(profile.span_s, ZOOMS, transport))
        self._stale = ""
        self.lanes = BeliefLanes(profile)
        self.now = NowPanel(profile)
        self.score = ScorePanel(profile)
        self.noise = NoisePanel(profile, info, self.controls.noise)
        self.filter = FilterPanel(self.controls.settings)
        self.views = views(self, recording)
        self.why = self.views.why
        self.tools = [*self.views.actions, *self.tools]
        self.console = Console(self, recording.capture) if recording.capture else None
        self.events = None
        if opening.events:
            self.events = StoredEvents(opening.events, profile.cell_s, self.worker)
            self.events.list.sought.connect(self.show_moment)
        self._lay_out()
        self._connect()
        self.lab = Lab(self)
        self.lab_tools = list(self.lab.actions.values())

    @property
    def settled(self) -> bool:
        return super().settled and not self.snapshot.warming_up

    @property
    def alarming(self) -> bool:
        return bool(self.console and self.console.alarming)

    def draw(self, published: Published, steady: bool) -> None:
        snapshot: Snapshot = published.snapshot
        sides: list[Any] = [self.now, self.score, self.noise, self.transport]
        if steady:
            sides = [sides[self.frames % len(sides)], *([self.now] if snapshot.present else [])]
        self.link.follow(snapshot.position_s, snapshot.span_s, self.controls.playing, self.settled)
        if not (self.link.held and snapshot.warming_up):  # or a drag would make them flicker
            self.views.display(snapshot)
            for panel in (self.lanes, *sides):
                panel.display(self._freshest(snapshot) if panel is self.now else snapshot)
            self.lab.display(snapshot)
        if self.events:
            self.events.display(published.acknowledgements)
        self.status.display(published, self.controls)

    def renew(self, opening: Opening) -> bool:
        assert isinstance(opening.opened, BeliefsOpened)
        if len(opening.opened.scan) != len(self.recording.scan):
            return False
        self.recording = opening.opened
        self.info = opening.opened.info
        self.views.describe(self.info)
        return True

    def catch_up(self) -> None:
        self.views.catch_up()
        if self.console:
            self.console.refresh()

    def halt(self) -> None:
        """A belief left on screen would be stale."""
        super().halt()
        if self.snapshot:
            self.now.display(replace(self.snapshot, silence="Stopped"))

    def show_stale(self, why: str) -> None:
        """A live source has stalled, or come back."""
        if why != self._stale:
            self._stale = why
            if self.snapshot:
                self.now.display(self._freshest(self.snapshot))

    def show_moment(self, time_s: float) -> None:
        """Pause with that moment a little left of the middle."""
        self.pause_at(time_s + 0.6 * self.link.span_s)

    def explain(self, time_s: float) -> None:
        if self.snapshot and self.why.select(self.snapshot, time_s):
            self.transport.set_playing(False)
            self.docks["why"].show()
            self.docks["why"].raise_()
            self._mark_selected()

    def reset_layout(self) -> None:
        self.lab.close()
        super().reset_layout()

    def shut_down(self) -> None:
        if self.console:
            self.console.timer.stop()
        self.lab.close()
        self.docks["why"].hide()
        self.views.shut_down()
        super().shut_down()

    def _lay_out(self) -> None:
        profile, (first, *others) = self.recording.profile, self.views.places
        lanes = f"Estimates: click a {profile.noun} to see why"
        why = "Why: each state's reconstruction"
        left = [
            first,
            Place("lanes", lanes, self.lanes, height=460),
            *others,
            Place("why", why, self.why, behind=self.views.why_behind, height=200),
        ]
        right = [
            Place("now", "Now", self.now, height=50 * len(profile.states) + 80),
            Place("noise", "Noise", self.noise, height=300),
            Place("score", "Score", self.score),
            Place("filter", "Filter", self.filter, behind="score"),
        ]
        key = self.info.kind
        events: QWidget | None = self.console.events if self.console else self.events
        if events:
            right.append(Place("events", "Events", events, behind="score"))
            key += "-live" if self.console else "-capture"
        self.arrangement = Layout(self, left, right, self.tab.memory, key)
        if self.console:
            self.addToolBarBreak()
            self.addToolBar(self.console.bar)
            self.console.start()
        if events:
            self.docks["events"].raise_()

    def _connect(self) -> None:
        self.transport.timeline.spanned.connect(self.views.mark_span)
        self.noise.changed.connect(self._read_panels)
        self.filter.changed.connect(self._read_panels)
        self.link.add(self.lanes, *self.views.time_plots)
        self.link.zoomed.connect(self._zoom)
        self.link.picked.connect(self.explain)
        self.link.spanned.connect(self.views.mark_span)
        self.add_keys({"Esc": self.docks["why"].hide})
        self.docks["why"].visibilityChanged.connect(self._unselect)

    def _read_panels(self) -> None:
        self.change(noise=self.noise.levels, settings=self.filter.settings)

    def _zoom(self, span_s: float) -> None:
        self.change(span_s=span_s)

    def _mark_selected(self) -> None:
        self.link.mark(self.why.selected_s)
        self.lab.ask()

    def _unselect(self) -> None:
        if self.docks["why"].isHidden():
            self.why.selected_s = None
            self._mark_selected()

    def _freshest(self, snapshot: Snapshot) -> Snapshot:
        return replace(snapshot, silence=self._stale) if self._stale else snapshot

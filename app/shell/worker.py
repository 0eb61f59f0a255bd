"""The thread that owns a document and its player. Commands go in; snapshots come out."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QThread, Signal

from beliefscope.core.errors import BeliefscopeError, SourceChangedError
from beliefscope.core.io.events import Event
from beliefscope.core.io.identity import TASK
from beliefscope.core.io.journal import Entry
from beliefscope.core.io.source import Source
from beliefscope.core.progress import Progress
from beliefscope.core.session.acknowledgements import Acknowledgements
from beliefscope.core.session.addresses import scheme_of
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.player.player import Opened, Player
from beliefscope.core.tracks import Track

from .thread import CommandThread

if TYPE_CHECKING:
    from beliefscope.core.session.document import Document

SPARE_S = 0.025
# How long identifying a document may hold up its opening, and then each frame.
PATIENCE_S, SLICE_S = 0.5, 0.005
Task = Callable[[Any, Progress], str]  # takes the player, and returns what to say


@dataclass(frozen=True)
class Opening:
    view: str
    opened: Opened
    source: Source
    controls: Controls  # with a stored run's own settings
    events: tuple[Event, ...]  # of a capture that has ended


@dataclass(frozen=True)
class Published:
    snapshot: Any  # the player's
    answers: int  # how many commands had been carried out in full
    speed: float  # achieved, in seconds of signal per second
    tracks: Mapping[str, Track[Any]]
    acknowledgements: Acknowledgements
    analysed: bool  # whether the document has a whole run
    unclaimed: bool  # whether there are earlier edits that may be its own


class Worker(CommandThread):
    opened = Signal(object)  # an Opening; again whenever the source is another
    hurried = Signal()  # a live estimate has been published, and should not wait for a timer

    def __init__(self, controls: Controls, parent: QObject) -> None:
        super().__init__(parent)
        self.latest: Published | None = None  # replaced whole, so it is safe to read
        self.kind = ""  # the document's domain, once it is known
        self._controls = controls
        self._player: Player | None = None
        self._source: Source | None = None  # that was last announced
        self._unclaimed = False
        self._seen = threading.Event()
        self._fresh = False
        self._speed = 0.0
        self.control(controls)

    def control(self, controls: Controls) -> None:
        self._ask(lambda: self._control(controls))

    def seek(self, position_s: float) -> None:
        self._ask(lambda: self._ready().seek(position_s))

    def step(self, forward: bool) -> None:
        self._ask(lambda: self._ready().step(forward))

    def wake(self) -> None:
        self._ask(lambda: None)

    def work_on(self, task: Task, saves: bool = False) -> None:
        """One that `saves` the user's own work is finished even if the tab is closed."""
        self._cancelled = False
        self._ask(lambda: self._perform(lambda: task(self._ready(), self._progress)), saves)

    def note(self, journal: str, entry: Entry, said: str = "") -> None:
        def task(player: Player, progress: Progress) -> str:
            player.document.note(journal, entry, progress)
            return said

        self.work_on(task, saves=True)

    def claim(self) -> None:
        def task(player: Player, progress: Progress) -> str:
            player.document.claim()
            self._unclaimed = False
            return "The earlier edits are now this recording's"

        self.work_on(task, saves=True)

    def drawn(self) -> None:
        if not self._fresh:
            self._seen.set()
        super().drawn()

    def run(self) -> None:
        try:
            super().run()
        finally:
            if self._player:
                self._player.close()
            self._player = None

    @property
    def _moving(self) -> bool:
        return bool(self._player and self._controls.playing and not self._player.finished)

    @property
    def _busy(self) -> bool:
        return bool(self._player and (self._player.busy or not self._player.document.identified))

    def _has_news(self) -> bool:
        return bool(self._player and self._player.document.follow())

    def _abandon(self) -> None:
        if not self.isInterruptionRequested():
            self._halted = True
            self.failed.emit(BeliefscopeError("It was cancelled."))

    def _tick(self, elapsed_s: float) -> None:
        if not (player := self._player):
            return
        if not player.document.identified:
            self._identify(player)
        fresh = self._fresh
        self._fresh = False
        before_s = player.position_s
        player.advance(elapsed_s and elapsed_s * (self._controls.speed or player.pace))
        if elapsed_s:
            reached = (player.position_s - before_s) / elapsed_s
            self._speed += (reached - self._speed) * min(3 * elapsed_s, 1)
        if player.document.identified:
            self._report("")
            self._publish(self._answered)
        else:
            self._publish()
        if fresh:
            self.hurried.emit()

    def _publish(self, answers: int = -1) -> None:
        player = self._ready()
        self._announce(player)
        if snapshot := player.snapshot():
            document = player.document
            self.latest = Published(
                snapshot,
                answers,
                self._speed,
                document.tracks,
                document.acknowledgements,
                analysed=bool(document.run),
                unclaimed=self._unclaimed,
            )

    def _control(self, new: Controls) -> None:
        old = self._controls
        self._controls = new
        moved = (old.address, old.hints) != (new.address, new.hints)
        if not self._player and scheme_of(new.address):
            self._connect()
        elif not self._player or (moved and not scheme_of(new.address)):
            self._open()
        self._ready().configure(self._controls)

    def _open(self) -> None:
        """Another channel, or another version of the recording, opens at the same moment."""
        before = self._player
        self._report("" if before else "Opening")
        document = self._open_document()
        if before:
            document.succeed(before.document, before.position_s)
            before.close()
        elif run := document.run:
            controls = self._controls
            settings = replace(run.settings, device=controls.settings.device)
            noise = controls.noise or run.noise
            self._controls = replace(controls, settings=settings, noise=noise, playing=False)
        document.identify(patience_s=PATIENCE_S)
        player = document.domain.player(document, self._controls)
        if before:
            player.seek(before.position_s)
        self._begin(player)

    def _open_document(self) -> Document:
        from beliefscope.core.session.inputs import fetch_dataset, open_document

        controls = self._controls
        if controls.download and not self._player:
            fetch_dataset(controls.download, self._progress)
        document = open_document(controls.address, controls.hints, controls.models)
        self.kind = document.domain.name
        return document

    def _connect(self) -> None:
        self._report("Connecting")
        self._share_cores()
        from beliefscope.core.session.player.live import LivePlayer

        self._begin(LivePlayer(self._controls, self._progress, self._arrived))

    def _begin(self, player: Player) -> None:
        if player.shows_at_once:
            self._announce(player)
            self._publish()
        if player.plays:
            self._share_cores()
        try:
            player.prepare(self._progress, self._publish)
        except BeliefscopeError as error:
            if not self.latest or isinstance(error, SourceChangedError):
                raise
            self.refused.emit(str(error))  # what is on screen still holds
        self._announce(player)
        document = player.document
        self._unclaimed = bool(document.unclaimed) and not document.absent
        if document.identified and document.absent:
            self.refused.emit(document.absence)

    def _announce(self, player: Player) -> None:
        self._player = player
        document = player.document
        if document.source is not self._source:
            self._source = source = document.source
            self.kind = document.domain.name
            self.opened.emit(
                Opening(player.view, player.opened(), source, self._controls, document.events)
            )

    def _identify(self, player: Player) -> None:
        self._report(TASK)
        player.document.identify(patience_s=SLICE_S)
        if player.document.identified:
            self._begin(player)

    def _arrived(self, behind_s: float | None) -> None:
        """In a capture's thread. With time to spare, it leaves the GIL alone until its estimates
        are on screen."""
        self._fresh = True
        self._seen.clear()
        self._drawn.set()
        if behind_s is not None and behind_s < SPARE_S:
            self._seen.wait(SPARE_S)

    def _share_cores(self) -> None:
        import torch

        torch.set_num_threads(max(QThread.idealThreadCount() // 2, 1))  # the rest is the GUI's
        torch.set_flush_denormal(True)

    def _ready(self) -> Player:
        if not self._player:
            raise BeliefscopeError("No recording is open.")
        return self._player

    def _fail(self, error: Exception) -> None:
        """The next command starts afresh from the same moment."""
        if self._player:
            self._player.seek(self._player.position_s)
        self.latest = None
        super()._fail(error)

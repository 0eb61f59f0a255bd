"""The thread that owns a recording and its filter. Commands go in; snapshots come out."""

from __future__ import annotations

import math
import queue
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.tables import Estimates
from beliefscope.core.io.source import Hints, SourceInfo, nowhere
from beliefscope.core.paths import new_recording
from beliefscope.core.progress import Progress
from beliefscope.core.session.addresses import domain_of, scheme_of
from beliefscope.core.session.domains import DISCRETE, Profile, any_domain, get_domain
from beliefscope.core.session.player.snapshot import Cloud, Snapshot

from .thread import Cancelled, CommandThread

if TYPE_CHECKING:
    from beliefscope.core.inference.models.model import Model
    from beliefscope.core.session.live.capture import Capture
    from beliefscope.core.session.player.exhibits import Exhibits
    from beliefscope.core.session.player.live import LiveView
    from beliefscope.core.session.player.replay import Replay

    Player = Replay | LiveView

SPARE_S = 0.025
RENEWAL_S = 0.2  # a stalled capture is still drawn this often


@dataclass(frozen=True)
class Controls:
    """Where every control stands. The worker compares it with the last to see what to do."""

    address: str
    hints: Hints = field(default_factory=Hints)
    models: Mapping[str, Path | None] = field(default_factory=dict)  # by domain; "" is for any
    revision: int = 0  # raised to read the recording again, as when its labels have changed
    settings: FilterSettings = field(default_factory=FilterSettings)
    noise: Mapping[str, float] = field(default_factory=dict)
    span_s: float = 0.0  # 0 is the domain's default
    speed: float = 0.0  # 0 is the domain's own pace, and infinite is flat out
    playing: bool = True
    record_to: Path | None = None  # a folder, or an .h5 file, for live input
    limits: Mapping[str, float] = field(default_factory=dict)  # of a live input's alarms
    sound: bool = False
    review: bool | None = None  # whether it opens for review, if it can; None goes by its length
    download: str = ""  # a data set to fetch first
    compared: tuple[str, ...] = ()  # methods to run beside the chosen one
    cloud_s: float | None = None  # the moment whose Langevin particles are wanted
    draw: int = 0  # of the CVAE's samples: 0 wants none, and another number wants others

    def model_for(self, domain: str) -> Path | None:
        return self.models.get(domain, self.models.get(""))


@dataclass(frozen=True)
class Opened:
    info: SourceInfo
    profile: Profile
    position: np.ndarray | None
    transition: np.ndarray  # the model's
    settings: FilterSettings | None  # those stored in a run file
    capture: Capture | None = None


@dataclass(frozen=True)
class Published:
    snapshot: Snapshot
    answers: int  # how many commands had been carried out
    speed: float  # achieved, in seconds of signal per second
    cloud: Cloud | None = None
    samples: np.ndarray | None = None


class Worker(CommandThread):
    opened = Signal(object)  # Opened
    deferred = Signal(object)  # a Source that is for its domain's own tab
    hurried = Signal()  # a live estimate has been published, and should not wait for a timer

    def __init__(self, controls: Controls, parent: QObject) -> None:
        super().__init__(parent)
        self.latest: Published | None = None  # replaced whole, so it is safe to read
        # The untouched signal's estimates and their positions, for a domain that keeps a log.
        self.witnessed: queue.SimpleQueue[tuple[Estimates, np.ndarray]] = queue.SimpleQueue()
        self._seen = threading.Event()
        self._controls = controls
        self._replay: Player | None = None
        self._live: LiveView | None = None
        self._exhibits: Exhibits
        self._fresh = False
        self._published: tuple[object, ...] = (None,)
        self._speed = 0.0
        self.control(controls)

    def control(self, controls: Controls) -> None:
        self._ask(lambda: self._control(controls))

    def seek(self, position_s: float) -> None:
        self._ask(lambda: self._ready().seek(position_s))

    def step(self, forward: bool) -> None:
        self._ask(lambda: self._ready().step(forward))

    def work_on(self, task: Callable[[Player, Progress], str]) -> None:
        self.perform(lambda: task(self._ready(), self._progress))

    def drawn(self) -> None:
        if not self._fresh:
            self._seen.set()
        super().drawn()

    def run(self) -> None:
        super().run()
        if self._live:
            self._live.capture.close()
        self._replay = self._live = None

    @property
    def _moving(self) -> bool:
        return bool(self._replay and self._controls.playing and not self._replay.finished)

    @property
    def _busy(self) -> bool:
        return bool(self._replay and self._replay.busy)

    def _abandon(self) -> None:
        if not (self._replay or self.isInterruptionRequested()):
            self.failed.emit(BeliefscopeError("It was cancelled."))

    def _tick(self, elapsed_s: float) -> None:
        if replay := self._replay:
            before_s, fresh, self._fresh = replay.position_s, self._fresh, False
            replay.advance(elapsed_s and elapsed_s * (self._controls.speed or replay.profile.pace))
            if self._unchanged():
                return
            if elapsed_s:
                reached = (replay.position_s - before_s) / elapsed_s
                self._speed += (reached - self._speed) * min(3 * elapsed_s, 1)
            self.latest = self._publish(replay.snapshot())
            if fresh:
                self.hurried.emit()
            self._report("")

    def _publish(self, snapshot: Snapshot) -> Published:
        controls, cloud = self._controls, None
        if controls.cloud_s is not None:
            cloud = self._exhibits.cloud(snapshot, controls.cloud_s, controls.settings)
        samples = self._exhibits.samples(snapshot, controls.draw) if controls.draw else None
        return Published(snapshot, self._answered, self._speed, cloud, samples)

    def _announce(self, player: Player, stored: FilterSettings | None = None) -> None:
        from beliefscope.core.session.player.exhibits import Exhibits

        self._exhibits, source = Exhibits(player.model), player.source
        transition = np.exp(player.model.chain.log_transition)
        position, capture = (None, self._live.capture) if self._live else (source.position, None)
        self.opened.emit(Opened(source.info, player.profile, position, transition, stored, capture))

    def _unchanged(self) -> bool:
        """Whether a capture has nothing new to show. A frame drawn now would delay its next."""
        if not (self._live and self._live.following and not self._live.busy):
            return False
        state = self._live.capture.shown, self._answered, time.monotonic() // RENEWAL_S
        same = state[0] is self._published[0] and state[1:] == self._published[1:]
        self._published = state
        return same

    def _control(self, new: Controls) -> None:
        old, self._controls = self._controls, new
        moved = (old.address, old.hints, old.revision) != (new.address, new.hints, new.revision)
        if self._live:
            if moved:
                self._live.relabel()
            if not new.playing:
                self._live.pause()
        elif moved or not self._replay:
            self._connect() if scheme_of(new.address) else self._open()
        replay = self._ready()
        replay.configure(new.settings, new.noise, new.span_s or replay.profile.span_s, new.compared)

    def _open(self) -> None:
        """Another channel, or another version of the recording, opens at the same moment."""
        controls, before = self._controls, self._replay
        self._report("" if before else "Opening")
        from beliefscope.core.io.runfile import read_head, read_run
        from beliefscope.core.session.inputs import fetch_dataset, open_hinted

        if controls.download and not before:
            fetch_dataset(controls.download, self._progress)
        source = open_hinted(controls.address, controls.hints)
        from_s = any_domain(source.info.kind).review_from_s
        wanted = source.info.duration_s >= from_s if controls.review is None else controls.review
        if source.info.kind not in DISCRETE or (wanted and math.isfinite(from_s) and not before):
            self.deferred.emit(source)
            self.requestInterruption()
            raise Cancelled
        head = None if before else read_head(controls.address)
        self._report("" if before else "Preparing the filter")
        model = before.model if before else self._load_model(source.info.kind, source.info.dataset)
        from beliefscope.core.session.player.replay import Replay

        witness = (
            (lambda *pair: self.witnessed.put(pair)) if get_domain(model.domain).logged else None
        )
        if witness and head and head.captured:  # it may hold estimates of frames that were not kept
            run = read_run(controls.address)
            witness(run.estimates, run.position)
        self._replay = replay = Replay(source, model, controls.settings, witness)
        if before:
            replay.seek(before.position_s)
        else:
            replay.advance(0)  # compiles what needs it, while the tab still says "Preparing"
        stored = head and replace(head.facts["settings"], device=controls.settings.device)
        self._announce(replay, stored)

    def _connect(self) -> None:
        controls, out = self._controls, self._controls.record_to
        self._report("Connecting")
        model = self._load_model(domain_of(controls.address))
        logged = get_domain(model.domain).logged
        from beliefscope.core.session.live.capture import Capture
        from beliefscope.core.session.player.live import LiveView

        def arrived(estimates: Estimates) -> None:
            if logged:
                self.witnessed.put((estimates, nowhere(len(estimates))))
            self._fresh = True
            self._seen.clear()
            self._drawn.set()
            # With time to spare, the filter leaves the GIL alone until this is on screen.
            if (live := self._live) and live.following and live.capture.behind_s < SPARE_S:
                self._seen.wait(SPARE_S)

        if out and out.suffix.lower() not in (".h5", ".hdf5"):
            out = new_recording(out, scheme_of(controls.address))
        capture = Capture(
            controls.address,
            model,
            controls.settings,
            hints=controls.hints,
            out=out,
            limits=controls.limits,
            on_estimates=arrived,
            progress=self._progress,
        )
        self._replay = self._live = view = LiveView(capture)
        self._announce(view)

    def _load_model(self, kind: str, dataset: str = "") -> Model:
        self._use_torch()
        from beliefscope.core.session.inputs import load_model

        return load_model(self._controls.model_for(kind), kind, dataset)

    def _ready(self) -> Player:
        if not self._replay:
            raise BeliefscopeError("No recording is open.")
        return self._replay

    def _fail(self, error: Exception) -> None:
        """The next command starts afresh from the same moment."""
        if self._replay:
            self._replay.seek(self._replay.position_s)
        self.latest = None
        super()._fail(error)

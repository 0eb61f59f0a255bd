"""Playing a structure's document: its stored motion, or that of a filter at work."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from beliefscope.core.errors import BeliefscopeError, ModelNeededError
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.document import NO_MODEL, Document
from beliefscope.core.session.player.marks import ESTIMATED, Marks
from beliefscope.core.session.player.player import Opened, Player

from .model import StructureModel
from .motion import Motion
from .playback import Playback
from .record import Record
from .scene import PlaybackSettings, Scene


@dataclass(frozen=True)
class StructureOpened(Opened):
    model: StructureModel
    settings: PlaybackSettings
    simulated: bool  # whether the sliders change the frame itself


class StructurePlayer(Player):
    """The controls' `own` are its PlaybackSettings, once the view has set them."""

    view = "structure"

    def __init__(self, document: Document, controls: Controls) -> None:
        super().__init__(document, controls)
        if not document.model():
            raise ModelNeededError(NO_MODEL)
        self._model: StructureModel = document.model()
        self._wanted_s: float | None = None
        try:
            self._revise()
        except BeliefscopeError as error:
            raise ModelNeededError(str(error)) from error

    @property
    def position_s(self) -> float:
        return self._playback.position_s

    @property
    def settings(self) -> FilterSettings:
        own = self._settings
        return FilterSettings(self._model.choose(own.method), seed=own.seed)

    @property
    def finished(self) -> bool:
        return self._playback.finished

    def opened(self) -> StructureOpened:
        info = self.document.source.info
        return StructureOpened(info, "", self._model, self._settings, self._playback.simulated)

    def seek(self, position_s: float) -> None:
        """Only the last of a burst is carried out."""
        self._wanted_s = position_s

    def step(self, forward: bool) -> None:
        if forward:
            self._playback.advance(self._playback.block)
        else:
            self.seek(self.position_s - 1 / self._playback.rate_hz)

    def advance(self, seconds: float) -> None:
        if self._revision != self.document.revision:
            self.seek(self.position_s)
            self._revise()
        playback = self._playback
        if self._wanted_s is not None:
            playback.seek(self._wanted_s)
            self._wanted_s = None
        playback.change(self._settings, self.controls.playing)
        playback.advance(seconds * playback.rate_hz)

    def snapshot(self) -> Scene:
        scene = self._playback.scene()
        if motion := self._stored:
            rows = scene.rows
            first = int(np.searchsorted(motion.time_s, rows.time_s[0] - 1e-9))
            part = motion[first : first + len(rows)]
            rows = replace(rows, mean=part.mean, deviation=part.deviation, flag=part.flag)
            scene = replace(scene, rows=rows, stored=True, causal=not motion.smoothed)
        elif not self.document.run:
            self._fill(scene)
        return replace(scene, marks=self._marks.bins.copy(), marks_s=self._marks.reach_s)

    @property
    def _settings(self) -> PlaybackSettings:
        controls = self.controls
        method = self._model.choose(controls.settings.structure_method)
        noise = controls.noise.get("white", 0)
        return controls.own or PlaybackSettings(method, noise, seed=controls.settings.seed)

    @property
    def _stored(self) -> Motion | None:
        """The run's motion, if it is the one to show."""
        if not (run := self.document.run):
            return None
        settings = self._settings
        same = (settings.method, settings.noise) == (run.settings.method, run.noise.get("white", 0))
        suits = self.controls.stored and same and not settings.off
        return cast(Motion, run.estimates) if suits or self.document.absent else None

    def _revise(self) -> None:
        document, sensors = self.document, self._model.sensors
        self._revision = document.revision
        record = None if document.absent else Record.of(document.source)
        stored = document.run.estimates if document.run else None
        stored_s = stored.time_s if stored else None
        self._playback = Playback(record, self._model, self._settings, stored_s)
        self._marks = Marks(self._playback.length / sensors.rate_hz)
        if stored:
            self._marks.cover(0, self._marks.reach_s)
            self._marks.add(ESTIMATED, stored.time_s, stored.flag)

    def _fill(self, scene: Scene) -> None:
        rows, settings = scene.rows, self._settings
        if settings.noise or settings.off:
            return
        names = tuple(output.name for output in scene.outputs)
        units = tuple(output.unit for output in scene.outputs)
        motion = Motion(rows.time_s, rows.flag, rows.mean, rows.deviation, names, units, False)
        known = self.document.tracks.get("estimates")
        if known and known.parts[0].names != names:
            self.document.tracks = {}
        self.document.fill({"estimates": motion}, rows.time_s[0], scene.position_s)
        self._marks.cover(rows.time_s[0], scene.position_s)
        self._marks.add(ESTIMATED, rows.time_s, rows.flag)

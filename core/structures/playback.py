"""A record, or the simulated frame, played through a filter as if it were happening."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy.signal import welch

from beliefscope.core.io.noise import Noise, Randomness
from beliefscope.core.tracks import Table

from .estimation import NOISE_KINDS, Flagger
from .filters.ekf import NeuralEkf
from .model import StructureModel
from .record import Record
from .scene import HORIZON, SPAN, PlaybackSettings, Rows, Scene
from .setup import NOISE, USUAL
from .simulate.demo import DemoRecord
from .simulate.frame import CHANNELS
from .simulate.rig import EVERY, SWAY, Rig, frame_at

HISTORY, SEGMENT = 1024, 256  # samples that are kept, and in each piece of a spectrum
LEAST_MODAL_KG, HIGHEST_HZ = 20, 25  # of a mode that shaking stirs


@dataclass(frozen=True)
class _Feed(Table):
    """Standardised samples, untouched by added noise or switches."""

    inputs: np.ndarray
    measured: np.ndarray
    truth: np.ndarray  # (T, len(names))


class Playback:
    _rows: Rows
    _spectra: tuple[int, tuple[np.ndarray, np.ndarray]]  # with when they were worked out

    def __init__(
        self,
        record: Record | None,
        model: StructureModel,
        settings: PlaybackSettings,
        stored_s: np.ndarray | None = None,
    ) -> None:
        """`stored_s` are the times of a stored motion, which may have no record to go with it."""
        self.record = record
        self.model = model
        self.settings = settings
        self.rate_hz = model.sensors.rate_hz
        self.simulated = False  # whether the settings can change the structure itself
        self._rig: Rig | None = None
        self._names: list[str] = []
        self._joints = np.empty(0)
        sensors = model.sensors
        if isinstance(record, DemoRecord) and stored_s is None:
            self.simulated = sensors[:3] == (record.inputs, record.responses, record.info.rate_hz)
        if record and self.simulated:
            self.length = record.info.samples
        elif record:
            time_s, inputs, measured, truth = sensors.signals(record, causal=True)
            self.length = len(time_s)
            self._names = list(truth)
            known = np.array([*truth.values()]).reshape(-1, self.length).T
            self._whole = _Feed(time_s, inputs, measured, known)
        else:
            assert stored_s is not None
            self.length = len(stored_s)
            widths = len(sensors.inputs), len(sensors.responses), 0
            self._whole = _Feed(stored_s, *(np.full((self.length, n), np.nan) for n in widths))
        self.seek(0)

    @property
    def position_s(self) -> float:
        return self._done / self.rate_hz

    @property
    def finished(self) -> bool:
        return self._done == self.length

    @property
    def block(self) -> int:
        """The fewest samples that it moves by."""
        return self._own.block

    def seek(self, position_s: float) -> None:
        """The filter starts afresh a screen earlier, and so does the simulated frame."""
        stop = int(
            np.clip(round(min(position_s, 1e9) * self.rate_hz), min(SPAN, self.length), self.length)
        )
        self._done, self._owed = max(stop - SPAN, 0), 0.0
        if isinstance(self.record, DemoRecord) and self.simulated:
            self._rig = Rig(self.record.ground[self._done * EVERY :], self.settings.parameters)
        self._feed = self._read(stop - self._done)
        self._refilter()

    def change(self, settings: PlaybackSettings, playing: bool) -> None:
        """While it plays, noise and sensors change from now on. Paused, the screen is redone."""
        old = self.settings
        self.settings = settings
        if self._rig:
            self._rig.change(settings.parameters)
        sensed_otherwise = (old.noise, old.off) != (settings.noise, settings.off)
        if old.method != settings.method or (sensed_otherwise and not playing):
            self._refilter()

    def advance(self, samples: float) -> None:
        self._owed = min(self._owed + samples, SPAN)
        count = int(self._owed) // self.block * self.block
        self._owed -= count
        if count := min(count, self.length - self._done):
            feed = self._read(count)
            self._feed = _Feed.join([self._feed, feed])[-HISTORY:]
            self._rows = Rows.join([self._rows, *self._filter(feed)])[-HISTORY:]

    def scene(self) -> Scene:
        rows, outputs = self._rows, self._outputs
        if self._done * 8 // SEGMENT != self._spectra[0]:
            latent = np.nan_to_num(rows.mean[:, [o.kind == "latent" for o in outputs]].T)
            hz, power = welch(latent, self.rate_hz, nperseg=min(SEGMENT, len(rows)), nfft=HISTORY)
            self._spectra = self._done * 8 // SEGMENT, (hz, np.sqrt(power))
        modes = [each["frequency_hz"] for each in next(iter(self.model.training["modes"].values()))]
        sway = None
        if self._rig:
            modes = _stirred(*self._rig.parameters[:2])[0]
            sensed = rows.mean[-1, [o.kind == "displacement" for o in outputs]]
            estimated = _to_joints() @ sensed if len(sensed) else np.full(len(SWAY), np.nan)
            sway = np.stack([self._joints, estimated.reshape(-1, 2)])
        return Scene(
            method=self._method,
            causal=isinstance(self._own, NeuralEkf),
            outputs=outputs,
            position_s=self.position_s,
            span_s=SPAN / self.rate_hz,
            rows=rows[-SPAN:],
            forecast=self._forecast(),
            sway=sway,
            spectra=self._spectra[1],
            modes_hz=modes,
            finished=self.finished,
        )

    def _read(self, count: int) -> _Feed:
        start, self._done = self._done, self._done + count
        if not self._rig:
            return self._whole[start : self._done]
        clean, truth, joints = self._rig.advance(count)
        self._names, self._joints = list(truth), joints[-1]
        inputs, felt = np.split(
            (clean - self.model.sensors.offsets) / self.model.sensors.scales, [1], axis=1
        )
        draws = Randomness((self.settings.seed,)).like(felt, start)
        time_s = np.arange(start, self._done) / self.rate_hz
        return _Feed(
            time_s,
            inputs,
            felt + NOISE * draws,
            np.column_stack([*truth.values()]),
        )

    def _refilter(self) -> None:
        self._method = self.model.choose(self.settings.method)
        self._own, self._outputs = (
            self.model.filters[self._method],
            self.model.outputs(self._method),
        )
        self._state: Any = None
        self._checkpoints: dict[int, Any] = {}  # by the sample that each comes before
        self._flagger = Flagger(len(self.model.sensors.responses))
        self._rows = Rows.join(self._filter(self._feed))
        self._ahead: tuple[object, Rows] = None, self._rows[:0]
        self._spectra = -1, (np.empty(0), np.empty(0))

    def _filter(self, feed: _Feed) -> list[Rows]:
        """The latest samples, in pieces that end where a forecast may start."""
        start, sensors, parts = self._done - len(feed), self.model.sensors, []
        noise = Noise(NOISE_KINDS, {"white": self.settings.noise}, self.settings.seed)
        measured = noise.apply(feed.measured, start, self.rate_hz).copy()
        measured[:, list(self.settings.off)] = np.nan
        signals = np.hstack([feed.inputs, measured]) * sensors.scales + sensors.offsets
        known = np.column_stack([feed.truth, np.full(len(feed), np.nan)])
        truth = known[
            :, [self._names.index(o.name) if o.name in self._names else -1 for o in self._outputs]
        ]
        every = 10 if self.block == 1 else 50
        for rows in np.split(
            np.arange(len(feed)), range(-start % every or every, len(feed), every)
        ):
            self._state, moments = self._own.step(self._state, feed.inputs[rows], measured[rows])
            if (stop := start + rows[-1] + 1) % every == 0:
                self._checkpoints = {
                    at: s for at, s in self._checkpoints.items() if at > stop - SPAN
                }
                self._checkpoints[stop] = self._state
            flag = self._flagger.flag(feed.inputs[rows], measured[rows], moments)
            inputs, responses = np.split(signals[rows], [len(sensors.inputs)], axis=1)
            estimates = self.model.express(self._method, "causal", moments)
            parts.append(Rows(feed.time_s[rows], inputs, responses, *estimates, truth[rows], flag))
        return parts

    def _forecast(self) -> Rows:
        """From the last checkpoint before the cursor, given the inputs since then and no more."""
        earlier = [at for at in self._checkpoints if at < self._done]
        start = max(
            (at for at in earlier if at <= self._done - self.settings.origin),
            default=min(earlier, default=None),
        )
        if start is None:
            return self._rows[:0]
        rows = np.arange(start, min(start + HORIZON, self._done)) - self._done
        if (key := (start, len(rows) // 10)) != self._ahead[0]:
            moments = self._own.forecast(self._checkpoints[start], self._feed.inputs[rows])
            mean, deviation = self.model.express(self._method, "forecast", moments)
            self._ahead = key, replace(self._rows[rows], mean=mean, deviation=deviation)
        return self._ahead[1]


@lru_cache(16)
def _stirred(modulus: float, stiffness: float) -> tuple[list[float], np.ndarray]:
    """The frame's modes at rest that the ground can stir: their frequencies, and their shapes."""
    frame = frame_at(modulus, stiffness)
    omega, shapes = frame.modes
    kept = ((frame.load @ shapes) ** 2 > LEAST_MODAL_KG) & (omega < 2 * np.pi * HIGHEST_HZ)
    return (omega[kept] / (2 * np.pi)).tolist(), shapes[:, kept]


@cache
def _to_joints() -> np.ndarray:
    """From the sensors' displacements to every joint's, through those modes."""
    shapes = _stirred(*USUAL[:2])[1]
    return shapes[SWAY] @ np.linalg.pinv(shapes[CHANNELS])

"""From chunks of samples to beats, each cut out and described in every lead, and to seconds."""

from typing import NamedTuple

import numpy as np
import torch

from beliefscope.core.ecg.classes import FLAT, GAP
from beliefscope.core.ecg.limits import MOST_LEADS, check_rate
from beliefscope.core.ecg.resampling import RATE_HZ, Resampler
from beliefscope.core.ecg.tracks import PWaves
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.gpu import CPU
from beliefscope.core.inference.tables import Conditions

from .detector import CHANNELS, FRAME_HZ, OUTPUTS, STRIDE, Frames, WaveFinder, WaveNetwork
from .observe import LONGEST_INTERVAL, LONGEST_WAIT, Observer, Rows
from .shapes import FIT, Shapes
from .waves import LOOK_BACK, measure
from .windows import DRIFT, LEFT, REACH, locate

KEPT = max(WaveFinder.before, int(LONGEST_INTERVAL) + 3 * DRIFT)  # samples that can be looked back
KEPT_FRAMES = LOOK_BACK + FRAME_HZ
MARGIN = max(LEFT, REACH) + 2 * DRIFT  # a recording holds its first and last values for this long
BEAT_SIZE = CHANNELS + 7  # numbers in the wave network's description of a beat
SECOND_SIZE = CHANNELS + OUTPUTS + 2  # and of a second


class Beats(NamedTuple):
    peak_s: np.ndarray  # (leads, T) the R peak in each lead
    rows: Rows  # each column is (leads, T, ...)
    fits: np.ndarray  # (T,) of FIT
    waves: np.ndarray  # (T,) of WAVES
    described: np.ndarray  # (T, BEAT_SIZE)
    condition: np.ndarray  # (T,) the signal's, at that moment

    @property
    def second(self) -> np.ndarray:
        """(T,) which second of the recording each lies in."""
        return (self.fits["sample"] // RATE_HZ).astype(np.int64)

    @property
    def frame_s(self) -> np.ndarray:
        return np.rint(self.fits["sample"] / STRIDE) / FRAME_HZ


class Cut(NamedTuple):
    beats: Beats
    first_second: int
    seconds: np.ndarray  # (count, SECOND_SIZE) those whose beats have now all been passed on
    p_waves: PWaves


class BeatCutter:
    """A beat is passed on once the next is found, or once none has come for 1.4 s.

    `start` is the index in the recording of the first sample that will be fed. `known_s` are
    the times of the beats, to be used in place of those that the network finds.
    """

    def __init__(
        self,
        rate_hz: float,
        network: WaveNetwork,
        start: int = 0,
        known_s: np.ndarray | None = None,
        device: torch.device = CPU,
    ) -> None:
        check_rate(rate_hz)
        self._rate_hz = rate_hz
        self._start = start
        self._known_s = known_s
        self._resamplers: list[Resampler] = []  # one for each lead, made when the first come
        first = Resampler(rate_hz, start).next
        self._finder = WaveFinder(network, first, device)
        self._origin = first - KEPT
        self._fresh = True
        self._first_frame = self._finder.decided // STRIDE - KEPT_FRAMES
        self._frames = Frames(
            np.zeros((KEPT_FRAMES, CHANNELS), np.float32),
            np.zeros((KEPT_FRAMES, OUTPUTS), np.float32),
            np.zeros(KEPT_FRAMES, np.int8),
        )
        self._waiting = np.empty(0, FIT)
        self._last_frame = self._first_frame
        self.second = first // RATE_HZ  # the next to be passed on
        self.latest_s = start / rate_hz
        self.conditions = Conditions.empty()

    def feed(self, samples: np.ndarray) -> Cut:
        """`samples` is (count, leads) or (count,) millivolts, with NaN where there is no signal."""
        samples = np.asarray(samples, np.float32)
        leads = samples[None] if samples.ndim == 1 else samples.T
        if leads.ndim != 2 or not 0 < len(leads) <= MOST_LEADS:
            raise BeliefscopeError(f"Feed ECG as (samples, leads), not as {samples.shape}.")
        if not self._resamplers:
            self._resamplers = [Resampler(self._rate_hz, self._start) for _ in leads]
            self._observers = [Observer() for _ in leads]
            self._shapes = Shapes.empty(len(leads))
            self._signal = np.full((len(leads), KEPT), np.nan, np.float32)
        if len(leads) != len(self._resamplers):
            raise BeliefscopeError("The number of leads has changed midway.")
        leads = np.where(np.isinf(leads), np.float32("nan"), leads)
        pairs = zip(self._resamplers, leads, strict=True)
        return self._advance(np.stack([resampler.feed(lead) for resampler, lead in pairs]))

    def finish(self) -> Cut:
        """What is still waiting when the recording ends."""
        if not self._resamplers:
            return self.feed(np.empty(0))
        last = np.stack([resampler.finish() for resampler in self._resamplers])
        end_s = self._resamplers[0].next / RATE_HZ
        held = np.concatenate([self._signal, last], axis=1)[:, -1:].repeat(MARGIN, axis=1)
        nothing = np.full((len(last), int(LONGEST_INTERVAL)), np.nan, np.float32)
        cut = self._advance(np.concatenate([last, held, nothing], axis=1), end_s)
        self.conditions = self.conditions.between(-np.inf, end_s - 0.1)
        return cut._replace(seconds=cut.seconds[: max(round(end_s) - cut.first_second, 0)])

    def _advance(self, samples: np.ndarray, end_s: float = np.inf) -> Cut:
        if self._fresh and samples.size:
            self._signal[:, -MARGIN:] = samples[:, :1]
            self._fresh = False
        signal = np.concatenate([self._signal, samples], axis=1)
        origin = self._origin
        undecided = self._finder.decided
        found = self._finder.find(signal, origin)
        decided = self._finder.decided
        self._frames = Frames(*map(np.concatenate, zip(self._frames, found.frames, strict=True)))
        if len(found.changes):
            self.conditions = Conditions.join([self.conditions, found.changes])
        candidates = found.candidates[found.candidates[:, 0] < end_s * RATE_HZ]
        if self._known_s is not None:
            edges = (np.array([undecided, decided]) - STRIDE / 2) / RATE_HZ
            known = self._known_s[slice(*np.searchsorted(self._known_s, edges))] * RATE_HZ
            candidates = np.column_stack([known, np.ones(len(known))])
        fits = np.concatenate([self._waiting, self._shapes.admit(signal, origin, candidates)])
        at = fits["sample"]
        if len(at):
            self.latest_s = float(at[-1]) / RATE_HZ

        overdue = len(at) and at[-1] + LONGEST_WAIT + 2 * DRIFT < decided
        whole = int(np.searchsorted(at, origin + signal.shape[1] - REACH - DRIFT - 1))
        ready = min(whole, len(at) if overdue else max(len(at) - 1, 0))
        beats = self._describe(signal, fits, ready)
        self._waiting = fits[ready:]
        settled = int(min(at[ready:], default=decided - STRIDE))
        first_second = self.second
        seconds = self._pool(max(settled // RATE_HZ, first_second))
        self._forget(signal, settled)
        return Cut(beats, first_second, seconds, found.p_waves)

    def _describe(self, signal: np.ndarray, fits: np.ndarray, ready: int) -> Beats:
        """The first so many."""
        frames = np.rint(fits["sample"][: ready + 1] / STRIDE).astype(np.int64)
        frames = np.concatenate([[self._last_frame], frames, [2**62]])[: ready + 2]
        self._last_frame = frames[-2]
        frames -= self._first_frame
        waves = measure(self._frames.chance, frames)
        rows = Rows.blank(len(signal), ready)
        peak_s = np.empty((len(signal), ready))
        detections = np.column_stack([np.rint(fits["sample"]), fits["chance"]])[: ready + 1]
        for lead, observer in enumerate(self._observers if ready else ()):
            located = locate(signal[lead], self._origin, detections)
            following = located[ready, 0] if ready < len(located) else np.inf
            own = Rows(*(column[lead] for column in rows))
            p_chance = waves["p_probability"]
            observer.observe(signal[lead], self._origin, located[:ready], p_chance, following, own)
            peak_s[lead] = located[:ready, 1] / RATE_HZ
        fits = fits[:ready]
        described = np.empty((ready, BEAT_SIZE), np.float32)
        described[:, :CHANNELS] = self._frames.hidden[frames[1:-1]] / 2
        described[:, CHANNELS:] = np.column_stack(
            [
                2 * waves["p_probability"] - 1,
                waves["p_count"] - 1,
                10 * np.nan_to_num(waves["qrs_onset_s"] - waves["p_onset_s"] - 0.17),
                30 * (waves["qrs_end_s"] - waves["qrs_onset_s"] - 0.1),
                fits["novelty"],
                np.arcsinh(fits["fit"] / 3) / 2,
                np.sqrt(fits["share"]),
            ]
        )
        return Beats(peak_s, rows, fits, waves, described, self._frames.condition[frames[1:-1]])

    def _pool(self, stop: int) -> np.ndarray:
        """The mean frame of each second up to that one."""
        first = self.second * FRAME_HZ - self._first_frame
        count = stop - self.second
        self.second = stop
        hidden, chance, condition = (
            column[first : first + count * FRAME_HZ] for column in self._frames
        )
        conditions = (condition[:, None] == (GAP, FLAT)).astype(np.float32)
        mean = np.full(FRAME_HZ, 1 / FRAME_HZ, np.float32)
        parts = hidden, chance, conditions
        return np.hstack([mean @ part.reshape(count, FRAME_HZ, part.shape[1]) for part in parts])

    def _forget(self, signal: np.ndarray, settled: int) -> None:
        spent = max(settled - KEPT - self._origin, 0)
        self._signal = signal[:, spent:].copy()
        self._origin += spent
        spent = max(settled // STRIDE - KEPT_FRAMES - self._first_frame, 0)
        self._frames = Frames(*(column[spent:].copy() for column in self._frames))
        self._first_frame += spent

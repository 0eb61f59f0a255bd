"""From chunks of samples to beats, each cut out and described in every lead."""

from typing import NamedTuple

import numpy as np
import torch

from beliefscope.core.ecg.classes import CLEAR
from beliefscope.core.ecg.limits import MOST_LEADS, check_rate
from beliefscope.core.ecg.resampling import RATE_HZ, Resampler
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.gpu import CPU
from beliefscope.core.inference.tables import Conditions

from .detector import BeatFinder, BeatNetwork
from .observe import LONGEST_INTERVAL, LONGEST_WAIT, Observer, Rows
from .windows import DRIFT, REACH, locate

KEPT = max(BeatFinder.before, int(LONGEST_INTERVAL) + 3 * DRIFT)  # samples that can be looked back


class Beats(NamedTuple):
    peak_s: np.ndarray  # (leads, T) the R peak in each lead
    condition: np.ndarray  # (T,) the signal's, at that moment
    rows: Rows  # each column is (leads, T, ...)


class BeatCutter:
    """A beat is passed on once the next is found, or once none has come for 1.4 s.

    `start` is the index in the recording of the first sample that will be fed. `known_s` are
    the times of the beats, to be used in place of those that the network finds.
    """

    def __init__(
        self,
        rate_hz: float,
        network: BeatNetwork,
        start: int = 0,
        known_s: np.ndarray | None = None,
        device: torch.device = CPU,
    ) -> None:
        check_rate(rate_hz)
        self._rate_hz, self._start, self._known_s = rate_hz, start, known_s
        self._resamplers: list[Resampler] = []  # one for each lead, made when the first come
        first = Resampler(rate_hz, start).next
        self._finder, self._origin = BeatFinder(network, first, device), first - KEPT
        self._waiting = np.empty((0, 3))
        self.latest_s = start / rate_hz
        self.conditions = Conditions.empty()

    def feed(self, samples: np.ndarray) -> Beats:
        """`samples` is (count, leads) or (count,) millivolts, with NaN where there is no signal."""
        samples = np.asarray(samples, np.float32)
        leads = samples[None] if samples.ndim == 1 else samples.T
        if leads.ndim != 2 or not 0 < len(leads) <= MOST_LEADS:
            raise BeliefscopeError(f"Feed ECG as (samples, leads), not as {samples.shape}.")
        if not self._resamplers:
            self._resamplers = [Resampler(self._rate_hz, self._start) for _ in leads]
            self._observers = [Observer() for _ in leads]
            self._signal = np.full((len(leads), KEPT), np.nan, np.float32)
        if len(leads) != len(self._resamplers):
            raise BeliefscopeError("The number of leads has changed midway.")
        leads = np.where(np.isinf(leads), np.float32("nan"), leads)
        pairs = zip(self._resamplers, leads, strict=True)
        return self._advance(np.stack([resampler.feed(lead) for resampler, lead in pairs]))

    def finish(self) -> Beats:
        """The beats still waiting when the recording ends."""
        if not self._resamplers:
            return self.feed(np.empty(0))
        last = np.stack([resampler.finish() for resampler in self._resamplers])
        end_s = self._resamplers[0].next / RATE_HZ
        padding = ((0, 0), (0, int(LONGEST_INTERVAL)))
        beats = self._advance(np.pad(last, padding, constant_values=np.nan))
        self.conditions = self.conditions.between(-np.inf, end_s - 0.1)
        return beats

    def _advance(self, samples: np.ndarray) -> Beats:
        signal, origin = np.concatenate([self._signal, samples], axis=1), self._origin
        undecided = self._finder.decided
        found, changes = self._finder.find(signal, origin)
        decided = self._finder.decided
        if len(changes):
            self.conditions = Conditions.join([self.conditions, changes])
        if self._known_s is not None:
            edges = (np.array([undecided, decided]) - 0.5) / RATE_HZ
            known = np.rint(self._known_s[slice(*np.searchsorted(self._known_s, edges))] * RATE_HZ)
            found = np.column_stack([known, np.tile([1, CLEAR], (len(known), 1))])
        if len(found):
            self.latest_s = float(found[-1, 0]) / RATE_HZ
        beats = np.concatenate([self._waiting, found])
        at, end = beats[:, 0], origin + signal.shape[1]
        overdue = len(beats) and at[-1] + LONGEST_WAIT + 2 * DRIFT < decided
        whole = int(np.searchsorted(at, end - REACH - DRIFT, side="right"))
        ready = min(whole, len(beats) if overdue else max(len(beats) - 1, 0))

        rows, peak_s = Rows.blank(len(signal), ready), np.empty((len(signal), ready))
        for lead, observer in enumerate(self._observers if ready else ()):
            located = locate(signal[lead], origin, beats[: ready + 1])
            following = located[ready, 0] if ready < len(located) else np.inf
            own = Rows(*(column[lead] for column in rows))
            observer.observe(signal[lead], origin, located[:ready], following, own)
            peak_s[lead] = located[:ready, 1] / RATE_HZ

        self._waiting = beats[ready:]
        self._origin = max(int(min(at[ready:], default=decided)) - KEPT, origin)
        self._signal = signal[:, self._origin - origin :].copy()
        return Beats(peak_s, beats[:ready, 2].astype(np.int8), rows)

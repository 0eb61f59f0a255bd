"""The ECG front end: chunks of one lead in, one observation per beat out."""

import numpy as np

from ..errors import BeliefscopeError
from ..filtering.tables import Observations
from ..models.model import Model
from .detector import BeatFinder, BeatNetwork, KnownBeats
from .observe import LONGEST_INTERVAL, LONGEST_WAIT, Observer
from .resampling import CUTOFF_HZ, RATE_HZ, Resampler, check_rate
from .windows import DRIFT, LEFT, LENGTH, REACH, locate

KEPT = max(BeatFinder.before, int(LONGEST_INTERVAL) + 2 * DRIFT)  # samples that can be looked back
# What a model file records of the front end that its networks were trained behind.
SETTINGS = {"version": 1, "rate_hz": RATE_HZ, "cutoff_hz": CUTOFF_HZ, "window": [LEFT, LENGTH]}


def detector_of(model: Model) -> BeatNetwork:
    if model.front_end != SETTINGS:
        raise BeliefscopeError("This model needs another ECG front end. Upgrade Beliefscope.")
    network = BeatNetwork()
    network.load_state_dict(model.front_end_weights)
    return network


class EcgFrontEnd:
    """A beat is passed on once the next is found, or once none has come for 1.4 s.

    `beats` is the detector's network, or the beats' times in seconds if they are known.
    `start` is the index in the recording of the first sample that will be fed.
    """

    def __init__(self, rate_hz: float, beats: BeatNetwork | np.ndarray, start: int = 0) -> None:
        check_rate(rate_hz)
        self._resampler = Resampler(rate_hz, start)
        first = self._resampler.next
        self._finder = (
            KnownBeats(beats, first) if isinstance(beats, np.ndarray) else BeatFinder(beats, first)
        )
        self._signal = np.full(KEPT, np.nan, np.float32)
        self._origin = first - KEPT
        self._waiting = np.empty((0, 3))
        self._observer = Observer()
        self.latest_s = start / rate_hz

    def feed(self, samples: np.ndarray) -> Observations:
        """`samples` are millivolts, with NaN where there is no signal."""
        samples = np.asarray(samples, np.float32)
        if samples.ndim != 1:
            raise BeliefscopeError(f"Feed one lead at a time, not an array of {samples.shape}.")
        samples = np.where(np.isinf(samples), np.float32("nan"), samples)
        return self._advance(self._resampler.feed(samples))

    def finish(self) -> Observations:
        """The beats still waiting when the recording ends."""
        nothing = np.full(int(LONGEST_INTERVAL), np.nan, np.float32)
        return self._advance(np.concatenate([self._resampler.finish(), nothing]))

    def _advance(self, samples: np.ndarray) -> Observations:
        signal, origin = np.concatenate([self._signal, samples]), self._origin
        found = locate(signal, origin, self._finder.find(signal, origin))
        beats = np.concatenate([self._waiting, found])
        if len(found):
            self.latest_s = float(found[-1, 1]) / RATE_HZ
        middles, decided = beats[:, 0], self._finder.decided
        overdue = len(beats) and middles[-1] + LONGEST_WAIT + DRIFT < decided
        whole = int(np.searchsorted(middles, origin + len(signal) - REACH, side="right"))
        ready = min(whole, len(beats) if overdue else max(len(beats) - 1, 0))
        next_middle = middles[ready] if ready < len(beats) else np.inf
        observations = self._observer.observe(signal, origin, beats[:ready], next_middle)

        self._waiting = beats[ready:]
        self._origin = max(int(min(next_middle, decided)) - KEPT, origin)
        self._signal = signal[self._origin - origin :].copy()
        return observations

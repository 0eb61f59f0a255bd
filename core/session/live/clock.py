"""Placing a device's samples on a true time axis: how many went missing before each."""

import math
from collections import deque

import numpy as np

from .device import Packet

DRIFT_S = 0.5  # how far the axis may fall behind this computer's clock before a gap rights it
DRIFT_MEMORY_S = 10  # a sample that was merely delayed has caught up within this time
VERIFY_S = 0.15  # how long a late stamp waits to see whether the next ones catch up
STEADY_S = 1e-4  # stamps with less jitter come from a sample clock, and show any lost sample
SETTLING_S, JITTER_MEMORY_S = 0.5, 60.0
LONGEST_LEAP_S = 60.0  # a stamp further than this beyond real time is a clock being set

Pieces = list[tuple[int, np.ndarray]]  # unbroken samples, each after its count of missing ones


class Clock:
    """Samples are never dropped, so a device that runs fast can only be reported, as `ahead_s`.

    `slack_s` is how late the stamps can be with nothing lost, if they turn out to be unsteady.
    A device that is not `paced` has no relation to this computer's clock.
    """

    def __init__(self, rate_hz: float, slack_s: float, paced: bool) -> None:
        self._period, self._slack_s, self._paced = 1 / rate_hz, slack_s, paced
        self.length = 0  # of the axis, in samples
        self.ahead_s = 0.0
        self._arrived = self._origin = math.nan  # the latest packet's, and sample 0's, host time
        self._lateness: deque[tuple[int, float]] = deque(maxlen=DRIFT_MEMORY_S + 1)
        self._held: list[tuple[np.ndarray, np.ndarray, float]] = []  # samples, stamps, arrival
        self.interrupt()

    def interrupt(self) -> None:
        """The connection was lost, and the stamps may start anywhere."""
        self._offset = math.nan  # of the last stamp from the axis
        self._jitter, self._doubt = 0.0, self._slack_s

    def silence(self, now: float) -> int:
        """The samples that should have come since the last."""
        waited = (now - self._arrived) / self._period
        return int(waited) if self._paced and waited == waited else 0

    def place(self, packet: Packet | None, now: float) -> Pieces:
        """Without a packet, it lets go of any that it was holding."""
        if packet:
            count, stamps = len(packet.samples), packet.stamps
            if stamps is None:  # as they came; or, from a recording, one after another
                last_s = now if self._paced else (self.length + count - 1) * self._period
                stamps = last_s - np.arange(count)[::-1] * self._period
            self._held.append((packet.samples, stamps, now))
        if not self._held:
            return []
        samples, stamps, arrivals = zip(*self._held, strict=True)
        offsets = np.concatenate(stamps)
        count, now = len(offsets), arrivals[-1]
        offsets -= (self.length + np.arange(count)) * self._period
        least = np.minimum.accumulate(offsets[::-1])[::-1]  # a delay is made good, and a loss never
        resumed, waited = math.isnan(self._offset), max(self.silence(now) - count, 1)
        steps = np.diff(least, prepend=least[0] if resumed else self._offset)
        slack_s = self._slack_s if self._jitter > STEADY_S else self._doubt
        lost = steps > max(0.6 * self._period, 4 * self._jitter, slack_s)
        if packet and lost.any() and slack_s > self._period and now - arrivals[0] < VERIFY_S:
            return []
        missing = np.where(lost, np.rint(steps / self._period), 0).astype(np.int64)
        if self._paced:
            missing[missing > waited + LONGEST_LEAP_S / self._period] = waited
        missing[0] += waited * (resumed and self.length > 0)
        self._learn(np.diff(offsets, prepend=least[0] if resumed else self._offset)[~lost], count)
        if self._paced:
            missing[0] += self._drift(
                now, self.length + count + int(missing.sum()), bool(missing.any())
            )
        self._offset = offsets[-1] - missing.sum() * self._period
        self.length, self._arrived, self._held = self.length + count + int(missing.sum()), now, []
        starts = [0, *(np.flatnonzero(missing[1:]) + 1).tolist()]
        pieces = np.split(np.concatenate(samples) if len(samples) > 1 else samples[0], starts[1:])
        return [(int(missing[start]), piece) for start, piece in zip(starts, pieces, strict=True)]

    def _learn(self, steps: np.ndarray, count: int) -> None:
        self._doubt *= math.exp(-count * self._period / SETTLING_S)
        faded = self._jitter * math.exp(-count * self._period / JITTER_MEMORY_S)
        most = max(self._slack_s, 0.35 * self._period) / 2
        self._jitter = max(faded, min(float(np.abs(steps).max(initial=0)), most))

    def _drift(self, now: float, length: int, broken: bool) -> int:
        """The gap that would bring the axis up to this computer's clock, once it is due."""
        late = now - length * self._period
        if broken:
            self._lateness.clear()
        if not self._lateness or self._lateness[-1][0] != int(now):
            self._lateness.append((int(now), late))
        self._lateness[-1] = int(now), min(self._lateness[-1][1], late)
        least = min(value for _, value in self._lateness)
        if length * self._period < 2 or math.isnan(self._origin):  # what was buffered comes first
            self._origin = least
        self.ahead_s += max(self._origin - least, 0)
        self._origin = min(self._origin, least)
        if len(self._lateness) <= DRIFT_MEMORY_S or least - self._origin < DRIFT_S:
            return 0
        self._lateness.clear()
        return round((least - self._origin) / self._period)

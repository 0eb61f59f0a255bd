"""Streaming conversion from any rate to the one at which beats are found and modelled."""

import math

import numpy as np

from beliefscope.core.jit import jit

RATE_HZ = 128
CUTOFF_HZ = 40.0  # the usual monitoring band; it also removes mains hum
REACH_S = 0.078  # half the filter's length, and so its delay
PHASES = 256


class Resampler:
    """A Kaiser-windowed sinc, evaluated at the absolute time of each output sample.

    Output m lies at m / 128 s whatever the chunks were, so results never depend on chunk size.
    The signal is taken to be constant before its first sample and after its last.
    """

    def __init__(self, rate_hz: float, start: int = 0) -> None:
        self._step = rate_hz / RATE_HZ
        self._reach = reach = math.ceil(REACH_S * rate_hz)
        offsets = np.arange(1 - reach, reach + 1) - np.linspace(0, 1, PHASES + 1)[:, None]
        window = np.i0(4.5 * np.sqrt(1 - (offsets / reach) ** 2))
        taps = np.sinc(2 * CUTOFF_HZ / rate_hz * offsets) * window
        self._taps = (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)
        self._held = np.empty(0, np.float32)
        self._origin = start - reach  # the input index of _held[0]
        self.next = math.ceil(start / self._step)  # the output index that comes next

    def feed(self, samples: np.ndarray) -> np.ndarray:
        lead_in = self._held if len(self._held) else np.repeat(samples[:1], self._reach)
        held = np.concatenate([lead_in, samples], dtype=np.float32)
        room = np.empty(int(len(held) / self._step) + 1, np.float32)
        count = _convolve(held, self._origin, self.next, self._step, self._taps, room)
        self.next += count
        spent = max(len(held) - 2 * self._reach, 0)
        self._held, self._origin = held[spent:].copy(), self._origin + spent
        return room[:count]

    def finish(self) -> np.ndarray:
        return self.feed(np.repeat(self._held[-1:], self._reach))


def resample(samples: np.ndarray, rate_hz: float) -> np.ndarray:
    """A whole signal, or each of (leads, samples), at 128 Hz."""
    if samples.ndim > 1:
        return np.stack([resample(lead, rate_hz) for lead in samples])
    resampler = Resampler(rate_hz)
    return np.concatenate([resampler.feed(samples), resampler.finish()])


@jit
def _convolve(
    held: np.ndarray, origin: int, first: int, step: float, taps: np.ndarray, out: np.ndarray
) -> int:
    """Write every output from `first` on that `held` can supply, and return how many."""
    width = taps.shape[1]
    for index in range(len(out)):
        position = (first + index) * step
        whole = int(position)
        left = whole - origin + 1 - width // 2
        if left + width > len(held):
            return index
        row, stretch = taps[int((position - whole) * PHASES + 0.5)], held[left : left + width]
        total = np.float32(0)
        for tap in range(width):
            total += row[tap] * stretch[tap]
        out[index] = total
    return len(out)

"""The same heart, as other leads, electrodes and amplifiers would give it."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import convolve1d
from scipy.signal import lfilter

from beliefscope.core.ecg.resampling import RATE_HZ, resample
from beliefscope.core.ecg.simulate.foreign import other_signal, process
from beliefscope.core.ecg.simulate.noise import NOISE_KINDS
from beliefscope.core.io.noise import Noise

WANDER = 1  # among the noises
FAINTEST = 0.012  # noise, as a share of the beats' height
LOUDEST = 0.6


class Electrodes:
    """`recorded_noise` holds real (2, samples) noise at 128 Hz."""

    def __init__(self, recorded_noise: Sequence[np.ndarray]) -> None:
        silence = np.zeros((360 * 900, 2), np.float32)
        synthetic = [
            resample(Noise(NOISE_KINDS, {name: 1.0}).apply(silence, 0, 360).T, 360)
            for name in ("white", "wander", "muscle", "motion")
        ]
        noises = (*synthetic, synthetic[0], *recorded_noise, *recorded_noise[1:])
        self._noises = [(n - n.mean(1)[:, None]) / n.std(1)[:, None] for n in noises]

    def noise(self, rng: np.random.Generator, count: int, kind: int | None = None) -> np.ndarray:
        """(2, count) of unit variance."""
        noise = self._noises[rng.integers(len(self._noises)) if kind is None else kind]
        at = np.arange(count)[:: rng.choice([-1, 1])] + rng.integers(noise.shape[1])
        return rng.permutation(noise.take(at, axis=1, mode="wrap")) * rng.choice([-1, 1], (2, 1))

    def vary(
        self, rng: np.random.Generator, signal: np.ndarray, size: np.ndarray, loudest: float
    ) -> np.ndarray:
        """With noise of up to that share of (2, 1) `size`, other gains, and maybe a lead lost."""
        count = signal.shape[1]
        for _ in range(rng.choice(3, p=[0.45, 0.35, 0.2])):
            signal = signal + size * _levels(rng, count, loudest) * self.noise(rng, count)
        gain = rng.choice([-1, 1], (2, 1)) * np.exp(rng.normal(rng.normal(0, 0.4), 0.3, (2, 1)))
        return self.lose_a_lead(rng, (gain * signal).astype(np.float32))

    def lose_a_lead(self, rng: np.random.Generator, signal: np.ndarray) -> np.ndarray:
        """Often there is one lead. Sometimes the other goes missing, flat or wild for a time."""
        kind, count = rng.random(), signal.shape[1]
        if kind < 0.3:
            signal[1] = np.nan
        elif kind < 0.45:
            lost = process(rng, count, rng.uniform(0.01, 0.1)) > rng.uniform(-1, 0.7)
            wild = self.noise(rng, count)[0] * np.exp(rng.uniform(-4, 1))
            instead = (np.nan, rng.normal(), wild, wild, other_signal(rng, count))[rng.integers(5)]
            lead = int(rng.integers(2))
            lead = 1 if np.isnan(signal[1]).all() else lead
            signal[lead] = np.where(lost, instead, signal[lead])
        return signal


def from_elsewhere(rng: np.random.Generator, leads: np.ndarray) -> np.ndarray:
    """From other directions, and through other filters."""
    leads = leads - np.nan_to_num(np.median(np.nan_to_num(leads[:, ::16]), axis=1))[:, None]
    if np.isfinite(leads[1]).any():
        leads = _blend(rng, leads)
    if rng.random() < 0.35:
        leads = convolve1d(leads, _reshaping(rng))
    if rng.random() < 0.2 and np.isfinite(leads[0]).all():  # a monitor's high-pass
        decay = np.exp(-2 * np.pi * rng.uniform(0.2, 1.2) / RATE_HZ)
        leads = lfilter([decay, -decay], [1, -decay], leads)
    return leads


def height(signal: np.ndarray) -> np.ndarray:
    """(2, 1) the typical QRS complex, peak to peak."""
    steps = np.abs(np.nan_to_num(signal[:, 5:] - signal[:, :-5]))
    seconds = steps[:, : steps.shape[1] // 200 * 200].reshape(2, -1, 200)
    return np.quantile(seconds.max(axis=2), 0.6, axis=1)[:, None]


def _levels(rng: np.random.Generator, count: int, loudest: float) -> np.ndarray:
    """(2, 1 or count) noise levels, as shares of the beats' height: steady, or coming and going."""
    levels = np.exp(rng.uniform(np.log(FAINTEST), np.log(loudest)) + rng.normal(0, 0.2, (2, 1)))
    if rng.random() < 0.4:
        levels[rng.integers(2)] *= rng.random() ** 2
    if rng.random() < 0.4:
        return levels * (4 * process(rng, count, rng.uniform(0.03, 0.3))).clip(0, 1)
    return levels


def _blend(rng: np.random.Generator, leads: np.ndarray) -> np.ndarray:
    """The same heart from other directions."""
    if rng.random() < 0.5:
        return leads[::-1] if rng.random() < 0.25 else leads
    first = rng.uniform(-1.3, 1.3)
    angles = np.array([first, first + rng.uniform(0.6, np.pi - 0.6)])
    return np.cos(angles)[:, None] * leads[0] + np.sin(angles)[:, None] * leads[1]


def _reshaping(rng: np.random.Generator) -> np.ndarray:
    """A filter that gives every wave another outline: a blur, and an echo within 45 ms."""
    offsets, blur = np.arange(-10, 11), rng.uniform(0.3, 1.5)
    direct, echo = (np.exp(-0.5 * ((offsets - at) / blur) ** 2) for at in (0, rng.uniform(-6, 6)))
    return direct / direct.sum() + rng.uniform(-0.6, 0.8) * echo / echo.sum()

"""Synthetic ECG noise. Levels are root mean square millivolts, except for dropout."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from beliefscope.core.io.noise import NoiseKind, Randomness

MAINS_HZ = 50.0


def white(level: float, random: Randomness, start: int, stop: int, rate_hz: float) -> np.ndarray:
    return level * random.white(start, stop)


def wander(level: float, random: Randomness, start: int, stop: int, rate_hz: float) -> np.ndarray:
    """Breathing and drift, below 0.5 Hz."""
    time_s = np.arange(start, stop) / rate_hz
    drift = random.branch("drift").smooth(time_s, 0.15)
    return level * (0.8 * random.smooth(time_s, 0.7) + 0.6 * drift)


def muscle(level: float, random: Randomness, start: int, stop: int, rate_hz: float) -> np.ndarray:
    """Bursts of activity between about 15 and 80 Hz."""
    time_s = np.arange(start, stop) / rate_hz
    carrier = (random.smooth(time_s + 0.012, 150) - random.smooth(time_s, 150)) / np.sqrt(2)
    return level * carrier * _bursts(random, time_s, 0.8)


def motion(level: float, random: Randomness, start: int, stop: int, rate_hz: float) -> np.ndarray:
    """Jolts of an electrode, up to 10 Hz: the band of the beats themselves."""
    time_s = np.arange(start, stop) / rate_hz
    jolts = 0.9 * random.smooth(time_s, 4) + 0.44 * random.branch("fast").smooth(time_s, 17)
    return level * jolts * _bursts(random, time_s, 0.5)


def mains(level: float, random: Randomness, start: int, stop: int, rate_hz: float) -> np.ndarray:
    time_s = np.arange(start, stop) / rate_hz
    return level * np.sqrt(2) * np.sin(2 * np.pi * MAINS_HZ * time_s + random.smooth(time_s, 0.1))


def dropout(level: float, random: Randomness, start: int, stop: int, rate_hz: float) -> np.ndarray:
    """Gaps of about a second that take `level` per cent of the time."""
    quantile = NormalDist().inv_cdf(min(level / 100, 1 - 1e-9))
    return np.where(random.smooth(np.arange(start, stop) / rate_hz, 0.7) < quantile, np.nan, 0)


def _bursts(random: Randomness, time_s: np.ndarray, knots_hz: float) -> np.ndarray:
    """A log-normal envelope whose mean square is one."""
    return np.exp(0.5 * random.branch("bursts").smooth(time_s, knots_hz) - 0.25)


def _added(
    name: str, title: str, unit: str, maximum: float, draw: Callable[..., np.ndarray]
) -> NoiseKind:
    def add_noise(
        samples: np.ndarray, level: float, random: Randomness, start: int, rate_hz: float
    ) -> np.ndarray:
        """Each lead gets noise of its own, but a dropout takes them all."""
        leads = samples.size // len(samples)
        sources = [
            random.branch(str(lead)) if lead and unit == "mV" else random for lead in range(leads)
        ]
        added = [draw(level, each, start, start + len(samples), rate_hz) for each in sources]
        return samples + np.stack(added, axis=1, dtype=np.float32).reshape(samples.shape)

    return NoiseKind(name, title, unit, maximum, add_noise)


NOISE_KINDS = (
    _added("white", "White noise", "mV", 1.0, white),
    _added("wander", "Baseline wander", "mV", 2.0, wander),
    _added("muscle", "Muscle", "mV", 1.0, muscle),
    _added("motion", "Electrode motion", "mV", 1.0, motion),
    _added("mains", "Mains hum, 50 Hz", "mV", 1.0, mains),
    _added("dropout", "Dropout", "%", 50.0, dropout),
)

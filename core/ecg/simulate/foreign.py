"""Synthetic signals that hold no heartbeat to classify: fibrillation, pulses and test tones."""

import numpy as np

from beliefscope.core.ecg.resampling import RATE_HZ, resample
from beliefscope.core.io.noise import Randomness


def process(rng: np.random.Generator, count: int, knots_hz: float) -> np.ndarray:
    """Smooth noise of unit variance, at 128 Hz."""
    return Randomness((int(rng.integers(2**31)),)).smooth(np.arange(count) / RATE_HZ, knots_hz)


def quiver(rng: np.random.Generator, count: int, low_hz: float, high_hz: float) -> np.ndarray:
    """(2, count) waves of about unit height whose rate and size wander, as fibrillation's do."""
    turns = np.arange(count) / RATE_HZ * rng.uniform(low_hz, high_hz)
    disorder = rng.uniform(0.05, 1)
    turns = turns + disorder * (0.5 * process(rng, count, 1) + 0.2 * process(rng, count, 5))
    leads = []
    for _ in range(2):
        phase = 2 * np.pi * (turns + rng.random() + 0.15 * disorder * process(rng, count, 3))
        wave = np.sin(phase) + sum(
            rng.uniform(0, 0.7) / n * np.sin(n * phase + rng.uniform(0, 6)) for n in (2, 3)
        )
        swell = np.exp(0.4 * disorder * process(rng, count, rng.uniform(0.7, 4)))
        ripple = 0.2 * disorder * rng.random() * process(rng, count, 16)
        leads.append((wave * swell + ripple) * rng.uniform(0.4, 1))
    return np.array(leads)


def other_signal(rng: np.random.Generator, count: int) -> np.ndarray:
    """Blood pressure, a pulse oximeter, or a signal generator."""
    hz = np.exp(rng.uniform(np.log(0.4), np.log(3.0)))
    jitter = rng.uniform(0, 0.25) * process(rng, count, 1.0)
    phase = (np.arange(count) / RATE_HZ * hz + jitter) % 1
    rise = rng.uniform(0.06, 0.14) * hz
    widths = rng.uniform(0.048, 0.09) * np.where(phase < 0.3, 1, rng.uniform(1, 1.8)) * hz
    dicrotic = rng.uniform(0.1, 0.5) * np.exp(-0.5 * ((phase - rng.uniform(0.55, 0.75)) / 0.1) ** 2)
    pressure = np.exp(-0.5 * ((phase - 0.3) / widths) ** 2) + dicrotic
    shapes = [
        pressure,
        pressure + rng.uniform(0, 1) * process(rng, count, 0.5),
        (pressure + 0.1 * process(rng, count, 0.5)) % rng.uniform(0.4, 1),  # it overflows
        np.sin(2 * np.pi * phase),
        (phase < rng.uniform(0.3, 0.7)).astype(float),
        phase,
        np.abs(2 * phase - 1),
        (phase / rise) ** 2 * np.exp(-2 * phase / rise) * 7 + 0.4 * np.sin(np.pi * phase) ** 2,
        rng.standard_normal(count).cumsum() / 30,
    ]
    shape = resample(shapes[rng.integers(len(shapes))], RATE_HZ)[:count]
    return shape * rng.choice([-1, 1]) * np.exp(rng.uniform(-1.5, 2))

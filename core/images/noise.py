"""The paper's two kinds of noise for pictures."""

from statistics import NormalDist

import numpy as np

from beliefscope.core.io.noise import NoiseKind, Randomness, add_white


def _flip(
    pictures: np.ndarray, level: float, random: Randomness, start: int, rate_hz: float
) -> np.ndarray:
    flipped = random.like(pictures, start) < NormalDist().inv_cdf(level)
    return np.where(flipped, 1 - pictures, pictures)


NOISE_KINDS = (
    NoiseKind("flip", "Pixel flips", "", 0.5, _flip),
    NoiseKind("white", "Gaussian noise", "RMS", 1.0, add_white),
)

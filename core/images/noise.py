"""The paper's two ways to spoil a picture."""

from statistics import NormalDist

import numpy as np

from ..streams.noise import NoiseKind, Randomness


def _draws(pictures: np.ndarray, random: Randomness, start: int) -> np.ndarray:
    first = start * pictures[0].size
    return random.white(first, first + pictures.size).reshape(pictures.shape)


def _flip(
    pictures: np.ndarray, level: float, random: Randomness, start: int, rate_hz: float
) -> np.ndarray:
    flipped = _draws(pictures, random, start) < NormalDist().inv_cdf(level)
    return np.where(flipped, 1 - pictures, pictures)


def _white(
    pictures: np.ndarray, level: float, random: Randomness, start: int, rate_hz: float
) -> np.ndarray:
    return pictures + np.float32(level) * _draws(pictures, random, start)


NOISE_KINDS = (
    NoiseKind("flip", "Pixel flips", "", 0.5, _flip),
    NoiseKind("white", "Gaussian noise", "RMS", 1.0, _white),
)

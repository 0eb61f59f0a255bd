"""What goes wrong with a camera. Each kind keeps the frames' type, and so their saturation."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from beliefscope.core.io.noise import NoiseKind, Randomness

GRAIN = 2**18  # draws that each frame's sensor noise is cut from, at a random offset
DRIFT_FRAMES = 400  # the gain changes course about this often


def noise_kinds(level: float, bit_depth: int) -> tuple[NoiseKind, ...]:
    """Sensor noise is a percentage of `level`, a typical pool's brightness."""

    def kind(
        name: str, title: str, unit: str, maximum: float, change: Callable[..., np.ndarray]
    ) -> NoiseKind:
        def add_noise(
            frames: np.ndarray, amount: float, random: Randomness, start: int, _: float
        ) -> np.ndarray:
            amount *= level / 100 if name == "white" else 1
            changed = change(frames, amount, random, start)
            if changed.dtype == frames.dtype:
                return changed
            if frames.dtype.kind == "u":
                top = min(2**bit_depth - 1, np.iinfo(frames.dtype).max)
                np.clip(np.add(changed, 0.5, out=changed), 0, top, out=changed)
            return changed.astype(frames.dtype)

        return NoiseKind(name, title, unit, maximum, add_noise)

    return (
        kind("blur", "Blur", "px", 8, _blur),
        kind("gain", "Gain drift", "%", 50, _gain),
        kind("occlusion", "Occlusion", "%", 50, _occlusion),
        kind("white", "Sensor noise", "%", 50, _sensor),
        kind("dead", "Dead pixels", "%", 20, _dead),
    )


def _blur(frames: np.ndarray, sigma: float, random: Randomness, start: int) -> np.ndarray:
    def kernel(side: int) -> np.ndarray:
        distance = (np.arange(side)[:, None] - np.arange(side)) / sigma
        weights = np.where(np.abs(distance) < 5, np.exp(-0.5 * distance**2), 0)
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

    return kernel(frames.shape[1]) @ frames.astype(np.float32) @ kernel(frames.shape[2]).T


def _gain(frames: np.ndarray, percent: float, random: Randomness, start: int) -> np.ndarray:
    drift = random.smooth(np.arange(start, start + len(frames)), 1 / DRIFT_FRAMES)
    return frames * np.exp(percent / 100 * drift, dtype=np.float32)[:, None, None]


def _occlusion(frames: np.ndarray, percent: float, random: Randomness, start: int) -> np.ndarray:
    """A dark square, as of soot on the window, wandering about the middle of the view."""
    index = np.arange(start, start + len(frames))
    covered = frames.copy()
    edges = []
    for name, side in zip("yx", frames.shape[1:], strict=True):
        middle = side * (0.5 + 0.25 * random.branch(name).smooth(index, 1 / DRIFT_FRAMES))
        half = side * np.sqrt(percent / 100) / 2
        edges += [(middle - half).clip(0).astype(int), (middle + half).clip(0).astype(int)]
    for frame, top, bottom, left, right in zip(covered, *edges, strict=True):
        frame[top:bottom, left:right] = 0
    return covered


def _sensor(frames: np.ndarray, deviation: float, random: Randomness, start: int) -> np.ndarray:
    grain = np.float32(deviation) * _grain(random, frames[0].size)
    noisy = frames.astype(np.float32)
    offsets = (random.branch("offset").white(start, start + len(frames)) * 1e6).astype(int) % GRAIN
    for frame, offset in zip(noisy, offsets, strict=True):
        frame += grain[offset : offset + frame.size].reshape(frame.shape)
    return noisy


def _dead(frames: np.ndarray, percent: float, random: Randomness, start: int) -> np.ndarray:
    alive = np.random.default_rng(random.key).random(frames.shape[1:]) >= percent / 100
    return frames * alive.astype(frames.dtype)


@lru_cache(4)
def _grain(random: Randomness, pixels: int) -> np.ndarray:
    return random.white(0, GRAIN + pixels)

"""Random signals addressed by position, so that a stretch is the same however it is read."""

import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from beliefscope.core.errors import BeliefscopeError

BLOCK = 8192


@dataclass(frozen=True)
class Randomness:
    """An endless sequence of standard normal draws, fixed by its key."""

    key: tuple[int, ...]

    def branch(self, name: str) -> "Randomness":
        """An independent sequence."""
        return Randomness((*self.key, zlib.crc32(name.encode())))

    def white(self, start: int, stop: int) -> np.ndarray:
        """Draws [start, stop)."""
        first = start // BLOCK
        blocks = [
            np.random.default_rng([*self.key, block]).standard_normal(BLOCK, np.float32)
            for block in range(first, stop // BLOCK + 1)
        ]
        return np.concatenate(blocks)[start - first * BLOCK : stop - first * BLOCK]

    def like(self, samples: np.ndarray, start: int) -> np.ndarray:
        """A draw for each value of these samples, whose first is sample `start`."""
        first = start * math.prod(samples.shape[1:])
        return self.white(first, first + samples.size).reshape(samples.shape)

    def smooth(self, time_s: np.ndarray, knots_hz: float) -> np.ndarray:
        """A Gaussian process of unit variance that eases from one draw to the next."""
        position = time_s * knots_hz
        knot = position.astype(np.int64)
        draws = self.white(knot[0], knot[-1] + 2)
        part = (position - knot).astype(np.float32)
        angle = np.float32(np.pi / 2) * part * part * (3 - 2 * part)
        knot -= knot[0]
        return draws[knot] * np.cos(angle) + draws[knot + 1] * np.sin(angle)


@dataclass(frozen=True)
class NoiseKind:
    """One kind of noise: one slider in the window, one term of `--noise`."""

    name: str
    title: str
    unit: str
    maximum: float
    # (samples, level, randomness, the first sample's index, rate in Hz) -> noisy samples
    apply: Callable[[np.ndarray, float, Randomness, int, float], np.ndarray]


def add_white(
    samples: np.ndarray, level: float, random: Randomness, start: int, _: float
) -> np.ndarray:
    return samples + np.float32(level) * random.like(samples, start)


@dataclass(frozen=True)
class Noise:
    """Levels of noise to add to a raw signal."""

    kinds: tuple[NoiseKind, ...]
    levels: Mapping[str, float]
    seed: int = 0

    def __post_init__(self) -> None:
        kinds = {kind.name: kind for kind in self.kinds}
        for name, level in self.levels.items():
            if name not in kinds:
                raise BeliefscopeError(f"There is no noise {name}. Choose from {', '.join(kinds)}.")
            kind = kinds[name]
            if not 0 <= level <= kind.maximum:
                raise BeliefscopeError(
                    f"Noise {name} must be from 0 to {kind.maximum:g} {kind.unit}."
                )

    def apply(self, samples: np.ndarray, start: int, rate_hz: float) -> np.ndarray:
        """Add it to `samples`, whose first is sample `start` of the recording."""
        for kind in self.kinds:
            if len(samples) and (level := self.levels.get(kind.name)):
                randomness = Randomness((self.seed,)).branch(kind.name)
                samples = kind.apply(samples, level, randomness, start, rate_hz)
        return samples

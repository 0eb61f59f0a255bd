"""Changes to training video: those that must not matter, and those that must."""

import numpy as np
from scipy import ndimage

from beliefscope.core.io.noise import Noise
from beliefscope.core.meltpool.camera import Camera
from beliefscope.core.meltpool.simulate.noise import noise_kinds

# The most of each kind of noise that training shows, in its slider's unit.
STRONGEST = {"white": 30, "blur": 3, "gain": 8, "dead": 8}


def varied(frames: np.ndarray, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """The same process through a worse camera."""
    levels = {
        name: most * rng.random() ** 2 for name, most in STRONGEST.items() if rng.random() < 0.3
    }
    noise = Noise(noise_kinds(camera.level, camera.bit_depth), levels, int(rng.integers(2**31)))
    return noise.apply(frames, 0, camera.rate_hz)


def departed(frames: np.ndarray, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """Made-up departures from a good build: a pool that is brighter, dimmer, resized or flickering.

    They stand in for the labelled faults that nobody has on the first day.
    """
    base = np.median(frames[0])
    excess = frames.astype(np.float32) - np.float32(base)
    kinds = ["brightness", "size", "flicker"] if camera.window > 1 else ["brightness", "size"]
    kind = kinds[rng.integers(len(kinds))]
    factor = np.exp(rng.choice([-1, 1]) * rng.uniform(0.2, 0.7))
    if kind == "brightness":
        excess *= factor
    elif kind == "size":
        centre = ndimage.center_of_mass(excess.mean(axis=0).clip(0) ** 4 + 1e-9)
        for axis, scale in ((1, factor ** rng.random()), (2, factor)):
            index = (np.arange(frames.shape[axis]) - centre[axis - 1]) / scale + centre[axis - 1]
            excess = excess.take(np.rint(index).astype(int), axis=axis, mode="clip")
    else:
        wave = np.sin(rng.uniform(0.3, np.pi) * np.arange(len(frames)) + rng.uniform(0, 7))
        excess *= 1 + rng.uniform(0.1, 0.4) * wave[:, None, None]
    changed = excess + base
    if frames.dtype.kind == "u":
        changed = changed.clip(0, 2**camera.bit_depth - 1)
    return changed.astype(frames.dtype)

"""The simulated build as a coaxial near-infrared camera would film it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.noise import Randomness
from beliefscope.core.io.source import Source, SourceInfo
from beliefscope.core.jit import jit
from beliefscope.core.labels import Labels
from beliefscope.core.meltpool.io.annotations import PORE, SOUND

from . import process
from .process import RATE_HZ, USUAL, Setting, address_of

SIDE = 128
PIXEL_UM = 12.0
BEHIND = 100  # these three are pixels of the pool's picture around the laser spot
AHEAD = 28
ASIDE = 28
MELTING_K = 1930.0
BOILING_K = 3500.0
PLANCK_K = 14388 / 0.9  # hc / (k lambda) at 900 nm
SPARK_LIFE = 30  # frames
GRAIN = 2**17


class SimulatedBuild(Source):
    """Renders any frames on demand. `recipe` lists the power and speed from each time on."""

    def __init__(
        self, seed: int = 0, duration_s: float = 0.6, recipe: Sequence[Setting] = (USUAL,)
    ) -> None:
        weakest, strongest = process.POWER_W
        slowest, fastest = process.SPEED_M_S
        if not all(weakest <= w <= strongest and slowest <= v <= fastest for _, w, v in recipe):
            raise BeliefscopeError(
                f"Power must be {weakest:g} to {strongest:g} W, "
                f"and speed {slowest:g} to {fastest:g} m/s."
            )
        self.generated_from = repr((seed, duration_s, list(recipe)))
        self._plan = plan = process.schedule(seed, round(duration_s * RATE_HZ), recipe)
        self._pictures = np.stack([_picture(power, speed) for _, power, speed in recipe])
        random = Randomness((seed,)).branch("camera")
        self._grain = random.white(0, GRAIN + SIDE**2)
        self._draws = np.random.default_rng(random.key).random((len(plan.pore), 3))
        lit = np.flatnonzero(plan.since > 0)
        self.labels = Labels(lit / RATE_HZ, plan.pore[lit].astype(int), states=(SOUND, PORE))
        self.position = plan.position.astype(np.float32)
        self.info = SourceInfo(
            kind="meltpool",
            name="demo-meltpool",
            address=address_of(recipe),
            rate_hz=RATE_HZ,
            samples=len(plan.pore),
            unit="counts",
            channel="frames",
            channels=("frames",),
            simulated=True,
            frame_shape=(SIDE, SIDE),
            bit_depth=8,
            pixel_um=PIXEL_UM,
        )

    def read(self, start: int, stop: int) -> np.ndarray:
        frames = np.empty((max(min(stop, self.info.samples) - start, 0), SIDE, SIDE), np.uint8)
        _film(self._plan, self._pictures, self._grain, self._draws, start, frames)
        return frames


@lru_cache(64)
def _picture(power_w: float, speed_m_s: float) -> np.ndarray:
    """(pool or keyhole, across, along) in counts: Rosenthal's field, seen by Wien's law."""
    along = np.arange(-BEHIND, AHEAD) * PIXEL_UM * 1e-6
    across = np.arange(-ASIDE, ASIDE)[:, None] * PIXEL_UM * 1e-6
    spot = np.hypot(along, across) / process.SPOT_M
    distance = np.sqrt(along**2 + across**2 + process.SPOT_M**2)
    # Flow in the pool spreads heat further than conduction in the solid, hence the factors.
    conductivity = 50.0
    diffusivity = 2.5 * process.DIFFUSIVITY_M2_S
    rise = process.ABSORBED * power_w / (2 * np.pi * conductivity * distance)
    kelvin = 300 + 1.6 * rise * np.exp(-speed_m_s * (distance + along) / (2 * diffusivity))
    kelvin = np.where(kelvin > MELTING_K, MELTING_K + 0.16 * (kelvin - MELTING_K), kelvin)
    kelvin = kelvin.clip(max=BOILING_K)
    pool = 40 * np.exp(PLANCK_K / MELTING_K - PLANCK_K / kelvin)
    depth = np.clip(process.keyhole_number(power_w, speed_m_s) / 16, 0.2, 1.6)
    plume = 22 * np.exp(-np.hypot((along + 6e-5) / 1.3, across) / 8e-5)
    keyhole = depth * (260 * np.exp(-0.5 * (spot / 1.1) ** 2) + plume)
    fade = np.clip((along / along[0] - 1) * -5, 0, 1)
    fade = fade * np.clip(4 - 4 * np.abs(across / across[0]), 0, 1)
    fade = fade * np.clip(4 - 4 * along / along[-1], 0, 1)
    return (np.stack([300 * np.tanh(pool / 300), keyhole]) * fade).astype(np.float32)


@jit
def _film(
    plan: process.Schedule,
    pictures: np.ndarray,
    grain: np.ndarray,
    draws: np.ndarray,
    start: int,
    frames: np.ndarray,
) -> None:
    light = np.empty((SIDE, SIDE), np.float32)
    lit = np.empty(pictures.shape[2:], np.float32)
    for index in range(start, start + len(frames)):
        for row in range(SIDE):
            for column in range(SIDE):
                light[row, column] = 5 if column < 7 or column >= SIDE - 7 else 2  # side bands
        since = plan.since[index]
        picture = pictures[plan.setting[index]]
        glow = plan.glow[index]
        heat = np.exp(since / 3) if since < 0 else (1 + glow) / 2
        grown = min(0.45 + since / 45, 1.0) if since > 0 else 1.0
        keyhole = glow if since > 0 else 0.0
        for row in range(2 * ASIDE):
            for column in range(BEHIND + AHEAD):
                lit[row, column] = (
                    heat * picture[0, row, column] + keyhole * picture[1, row, column]
                )
        x = SIDE / 2 + 1.5 * draws[index, 0]
        y = SIDE / 2 + 1.5 * draws[index, 1]
        _paint(lit, x, y, plan.heading[index], grown * plan.stretch[index], light)
        for born in range(max(index - SPARK_LIFE, 0), index):
            if plan.sparks[born, 0]:
                _spark(plan.sparks[born], plan.heading[born], index - born, light)
        noise = grain[int(draws[index, 2] * GRAIN) :]
        frame = frames[index - start]
        for row in range(SIDE):
            for column in range(SIDE):
                mean = light[row, column]  # shot noise and read noise, then saturation
                deviation = np.sqrt(np.float32(0.25) * mean + np.float32(0.5))
                count = mean + deviation * noise[row * SIDE + column]
                frame[row, column] = np.uint8(min(max(count, np.float32(0)), np.float32(255)))


@jit
def _paint(
    picture: np.ndarray, x: float, y: float, heading: float, stretch: float, light: np.ndarray
) -> None:
    cos = np.cos(heading)
    sin = np.sin(heading)
    for row in range(SIDE):
        for column in range(SIDE):
            across = (row - y) * cos - (column - x) * sin + ASIDE
            if 0 <= across < 2 * ASIDE - 1:
                along = (column - x) * cos + (row - y) * sin
                along = (along / stretch if along < 0 else along) + BEHIND
                if 0 <= along < BEHIND + AHEAD - 1:
                    i = int(across)
                    j = int(along)
                    upper = picture[i, j] + (along - j) * (picture[i, j + 1] - picture[i, j])
                    lower = picture[i + 1, j] + (along - j) * (
                        picture[i + 1, j + 1] - picture[i + 1, j]
                    )
                    light[row, column] += upper + (across - i) * (lower - upper)


@jit
def _spark(spark: np.ndarray, heading: float, age: int, light: np.ndarray) -> None:
    """Spatter of 25 to 60 um leaves at 3 to 12 m/s, mostly backwards, and cools."""
    angle = heading + np.pi + 4 * (spark[1] - 0.5)
    flown = age * (3 + 9 * spark[2] ** 2) / RATE_HZ / (PIXEL_UM * 1e-6)
    x = SIDE / 2 + flown * np.cos(angle)
    y = SIDE / 2 + flown * np.sin(angle)
    radius = 0.8 + 1.2 * spark[3] ** 2
    bright = (60 + 340 * spark[3]) * np.exp(-age / 14)
    for row in range(max(int(y) - 6, 0), min(int(y) + 7, SIDE)):
        for column in range(max(int(x) - 6, 0), min(int(x) + 7, SIDE)):
            light[row, column] += bright * np.exp(
                -0.5 * ((row - y) ** 2 + (column - x) ** 2) / radius**2
            )

"""A simulated build of Ti-6Al-4V: the scan path, the keyhole's behaviour, and when pores form.

The keyhole number and its regimes follow Gan et al. (2021), and the frequencies Ren et al. (2023).
How often pores form at a given keyhole number is this simulator's own choice.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beliefscope.core.errors import BeliefscopeError

RATE_HZ = 100_000.0
POWER_W = (100.0, 600.0)  # the ranges that can be set
SPEED_M_S = (0.3, 2.0)
PART_MM = 0.9  # the part is a disc of this radius
HATCH_MM = 0.15
LAYER_MM = 0.04
LAYER_TURN_DEGREES = 67
JUMP = 32  # frames with the laser off between tracks
RECOAT = 160  # and between layers
ABSORBED = 0.7
SPOT_M = 40e-6
HEAT_J_M3 = 1630 * 4000 * 750  # to melt it, (Tl - T0) rho cp
DIFFUSIVITY_M2_S = 1e-5
CONDUCTION_BELOW = 6  # the keyhole number under which there is no keyhole
EPISODE = 45  # the mean frames in an unstable episode


class Setting(NamedTuple):
    from_s: float  # it applies to the tracks that start at this time or later
    power_w: float
    speed_m_s: float


DEMO = "demo:meltpool"
USUAL = Setting(0, 380, 1.0)


def is_demo(address: str) -> bool:
    return address.partition("?")[0] == DEMO


def address_of(recipe: Sequence[Setting]) -> str:
    """Such as demo:meltpool?0=380,1&0.02=450,0.8: from each time in s, a power and a speed."""
    terms = "&".join(f"{from_s:.5f}={power:g},{speed:g}" for from_s, power, speed in recipe)
    return DEMO if list(recipe) == [USUAL] else f"{DEMO}?{terms}"


def recipe_of(address: str) -> list[Setting]:
    terms = address.partition("?")[2]
    if not terms:
        return [USUAL]
    try:
        return [Setting(*map(float, t.replace("=", ",").split(","))) for t in terms.split("&")]
    except (TypeError, ValueError):
        raise BeliefscopeError(f"Write the build's settings like {DEMO}?0=380,1.0") from None


class Schedule(NamedTuple):
    """One row for each frame."""

    position: np.ndarray  # (frames, [x, y, z in mm, layer])
    heading: np.ndarray
    setting: np.ndarray  # an index into the recipe
    since: np.ndarray  # frames since the laser came on, or, negative, since it went off
    pore: np.ndarray
    glow: np.ndarray  # of the keyhole, relative to its mean
    stretch: np.ndarray  # of the tail
    sparks: np.ndarray  # (frames, [chance, direction, speed, size]) of a spatter leaving


def keyhole_number(power_w: float, speed_m_s: float) -> float:
    spread = math.sqrt(DIFFUSIVITY_M2_S * speed_m_s * SPOT_M**3)
    return ABSORBED * power_w / (HEAT_J_M3 * math.pi * spread)


def schedule(seed: int, frames: int, recipe: Sequence[Setting]) -> Schedule:
    """Each track has draws of its own, so a later setting leaves earlier tracks as they were."""
    offsets = np.arange(-PART_MM + HATCH_MM / 2, PART_MM, HATCH_MM)
    tracks: list[Schedule] = []
    start = 0
    while start < frames:
        layer, line = divmod(len(tracks), len(offsets))
        setting = max(
            i for i, each in enumerate(recipe) if i == 0 or each.from_s * RATE_HZ <= start
        )
        rng = np.random.default_rng([seed, len(tracks)])
        rest = RECOAT if line == len(offsets) - 1 else JUMP
        heading = math.radians(LAYER_TURN_DEGREES * layer) + math.pi * line
        tracks.append(
            _track(rng, recipe, setting, layer, offsets[line] * (-1) ** line, heading, rest)
        )
        start += len(tracks[-1].pore)
    return Schedule(*(np.concatenate(column)[:frames] for column in zip(*tracks, strict=True)))


def _track(
    rng: np.random.Generator,
    recipe: Sequence[Setting],
    setting: int,
    layer: int,
    offset_mm: float,
    heading: float,
    rest: int,
) -> Schedule:
    _, power_w, speed_m_s = recipe[setting]
    half_mm = math.sqrt(PART_MM**2 - offset_mm**2)
    lit = max(round(2 * half_mm / (1000 * speed_m_s) * RATE_HZ), 2)
    count = lit + rest
    frame = np.arange(count)
    along = np.minimum(frame / (lit - 1), 1) * 2 * half_mm - half_mm
    x = along * math.cos(heading) - offset_mm * math.sin(heading)
    y = along * math.sin(heading) + offset_mm * math.cos(heading)

    # Heat builds up over one overhang, and where the laser slows to turn.
    overhang = 0.45 * np.exp(-((x - 0.35) ** 2 + (y + 0.3) ** 2) / 0.08)
    hot = overhang + 0.2 * np.exp((along - half_mm) / 0.08)
    number = keyhole_number(power_w, speed_m_s) * (1 + hot)
    duty = np.where(number > CONDUCTION_BELOW, 0.015 + 0.6 / (1 + np.exp((27 - number) / 2.5)), 0)
    pore = np.zeros(count, bool)
    unrest = np.zeros(count)
    at = 0
    onsets = np.flatnonzero(rng.random(count) < (duty / (1 - duty) + 0.1) / EPISODE)
    for onset in onsets.tolist():
        if onset >= at:
            at = onset + round(rng.gamma(4, EPISODE / 4)) + 8
            # Some bursts die away without leaving a pore, and some weak ones leave one.
            traps = rng.random() < duty[onset] / (duty[onset] + 0.1 * (1 - duty[onset]))
            pore[onset:at] = traps
            unrest[onset:at] = rng.lognormal(math.log(0.13 if traps else 0.04), 0.4)

    def wave(low_hz: float, high_hz: float) -> np.ndarray:
        wander = rng.normal(0, 0.12, count).cumsum() + rng.uniform(0, 7)
        return np.sin(2 * np.pi * rng.uniform(low_hz, high_hz) / RATE_HZ * frame + wander)

    depth = np.clip((number - CONDUCTION_BELOW) / 14, 0, 1.2)
    intrinsic = depth * (0.1 * wave(2.5e3, 10e3) + rng.uniform(0.03, 0.1) * wave(15e3, 30e3))
    glow = 1 + intrinsic + unrest * wave(38e3, 46e3) + rng.normal(0, 0.035, count)
    glow *= rng.lognormal(0, 0.1)
    sparks = rng.random((count, 4))
    sparks[:, 0] = (sparks[:, 0] < 0.04 + 0.1 * depth + 0.1 * unrest) & (frame < lit)
    return Schedule(
        position=np.column_stack(
            [x, y, np.full(count, LAYER_MM * (layer + 1)), np.full(count, layer + 1)]
        ),
        heading=np.full(count, heading),
        setting=np.full(count, setting),
        since=np.where(frame < lit, frame + 1, lit - frame - 1),
        pore=pore & (frame < lit),
        glow=glow,
        stretch=(1 + 0.07 * wave(1e3, 3e3) + 0.2 * hot) * rng.lognormal(0, 0.06),
        sparks=sparks,
    )

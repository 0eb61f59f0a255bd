"""Accelerations of the ground, sampled every STEP_S."""

import numpy as np
from scipy import signal

from beliefscope.core.errors import BeliefscopeError, explained
from beliefscope.core.paths import data_folder

STEP_S = 1e-3
RECORDED = ("elcentro", "kobe", "morgan")
SOIL = 2.5, 0.6  # each filter's frequency in Hz, and its damping ratio
BEDROCK = 0.25, 0.6
HIGHEST_HZ = 25.0
STRONG_RMS = 0.8  # in m/s2, which is about El Centro's
RISE_S = 1.5
STRONG_UNTIL_S = 9
DECAY_PER_S = 0.25
QUAKE_S = 20.0


def synthetic(seed: int, duration_s: float, sustained: bool = False) -> np.ndarray:
    """One simulated earthquake after another: Clough and Penzien's spectrum, under an envelope.

    A `sustained` one never dies away. A longer one begins as a shorter one with its seed does.
    """
    (soil, soil_damping), (rock, rock_damping) = ((2 * np.pi * hz, z) for hz, z in (SOIL, BEDROCK))
    zeros = [-soil / (2 * soil_damping), 0, 0]
    poles = [
        *np.roots([1, 2 * soil_damping * soil, soil**2]),
        *np.roots([1, 2 * rock_damping * rock, rock**2]),
    ]
    sections = np.vstack(
        [
            signal.zpk2sos(*signal.bilinear_zpk(zeros, poles, 1, 1 / STEP_S)),
            signal.butter(4, HIGHEST_HZ, fs=1 / STEP_S, output="sos"),
        ]
    )
    gain = np.linalg.norm(signal.sosfilt(sections, signal.unit_impulse(round(QUAKE_S / STEP_S))))
    white = np.random.default_rng(seed).standard_normal(round(duration_s / STEP_S))
    time_s = np.arange(len(white)) * STEP_S
    age_s = np.minimum(time_s, STRONG_UNTIL_S) if sustained else time_s % QUAKE_S
    rise = np.minimum(age_s / RISE_S, 1) ** 2
    envelope = rise * np.exp(-DECAY_PER_S * np.maximum(age_s - STRONG_UNTIL_S, 0))
    return STRONG_RMS / gain * signal.sosfilt(sections, envelope * white)


def recorded(name: str, duration_s: float) -> np.ndarray:
    """One of RECORDED, from where it first stirs."""
    path = data_folder() / "structures" / "ground-motions" / "ground_motions.npz"
    if not path.is_file():
        raise BeliefscopeError(f"{path} is missing. It holds the recorded earthquakes.")
    with explained(f"{path} does not hold the earthquake {name}"), np.load(path) as records:
        values = records[name]
        interval_s = float(records[f"{name}_dt"])
    values = values[max(np.flatnonzero(values)[0] - 1, 0) :]
    time_s = np.arange(round(duration_s / STEP_S)) * STEP_S
    return np.interp(time_s, np.arange(len(values)) * interval_s, values, right=0)

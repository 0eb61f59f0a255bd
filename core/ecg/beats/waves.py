"""The P wave and the bounds of each beat's waves, from the frames around it."""

import numpy as np

from beliefscope.core.ecg.details import WAVES_S
from beliefscope.core.jit import jit

from .detector import BUMP, FRAME_HZ, IN_P, IN_QRS, IN_ST_T, IN_T, P_PEAK

# In frames from the beat's own.
P_REACH = 14
QRS_REACH = 5
T_REACH = 24
HALF_P = 3
LEAST_P_CHANCE = 0.4  # for its bounds to be given

WAVES = np.dtype(
    [
        ("p_probability", "f4"),
        ("p_count", "f4"),  # expected between the last beat and this one, as far as it looks back
        # In seconds from the beat's frame.
        *((name, "f4") for name in WAVES_S),
    ]
)
LOOK_BACK = 2 * FRAME_HZ


def measure(chance: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The WAVES of the beats at all but the first and the last of these rows of `chance`."""
    waves = np.zeros(len(frames) - 2, WAVES)
    _measure(chance, frames, waves)
    return waves


@jit
def _length_s(chance: np.ndarray, output: int, first: int, stop: int) -> float:
    """Each frame gives its share, so a bound is finer than the frames are."""
    return float(chance[first:stop, output].sum() / FRAME_HZ)


@jit
def _measure(chance: np.ndarray, frames: np.ndarray, waves: np.ndarray) -> None:
    half_s = 0.5 / FRAME_HZ
    for beat in range(len(waves)):
        last, at, following = frames[beat : beat + 3]
        out = waves[beat]
        stop = min(at + QRS_REACH + 1, following)
        out["qrs_onset_s"] = half_s - _length_s(chance, IN_QRS, at - QRS_REACH + 1, at + 1)
        out["qrs_end_s"] = half_s + _length_s(chance, IN_QRS, at + 1, stop)
        stop = min(at + T_REACH, following)
        out["t_end_s"] = out["qrs_end_s"] + _length_s(chance, IN_ST_T, at, stop)
        out["t_onset_s"] = out["t_end_s"] - _length_s(chance, IN_T, at, stop)

        peak = at - 2
        most = 0.0
        for frame in range(max(at - P_REACH, last + QRS_REACH), at - 1):
            here = chance[frame - 1 : frame + 2, P_PEAK].sum() / BUMP
            if here > most:
                peak = frame
                most = here
        out["p_probability"] = min(most, 1.0)
        out["p_count"] = chance[max(last, at - LOOK_BACK) : at, P_PEAK].sum() / np.sqrt(2 * np.pi)
        edge_s = (peak - at) / FRAME_HZ + half_s
        out["p_onset_s"] = edge_s - _length_s(chance, IN_P, peak - HALF_P, peak + 1)
        out["p_end_s"] = edge_s + _length_s(chance, IN_P, peak + 1, min(peak + HALF_P + 1, at))
        if most < LEAST_P_CHANCE:
            out["p_onset_s"] = out["p_end_s"] = np.nan

"""Recorded noise mixed into a labelled recording at a stated signal-to-noise ratio.

The ratio is that of the MIT-BIH Noise Stress Test: the signal's power is a normal QRS's squared
height over eight, and the noise's is its mean square about each second's own mean.
"""

import numpy as np
from scipy.stats import trim_mean

from beliefscope.core.ecg.classes import N
from beliefscope.core.labels import Labels

HALF_QRS_S = 0.05
TRIMMED = 0.05  # of the measurements, at each end
MEASURED = 300  # beats, and seconds of noise


def with_noise(
    samples: np.ndarray, rate_hz: float, labels: Labels, noise: np.ndarray, snr_db: float
) -> np.ndarray:
    """Both are (samples, 2) at one rate. The noise is repeated to cover the whole recording."""
    usual = N if np.sum(labels.state == N) >= MEASURED else np.bincount(labels.state).argmax()
    peaks = np.rint(labels.time_s[labels.state == usual][:MEASURED] * rate_hz).astype(int)
    reach = round(HALF_QRS_S * rate_hz)
    around = peaks[:, None] + np.arange(-reach, reach + 1)
    height = trim_mean(np.ptp(samples.take(around, axis=0, mode="clip"), axis=1), TRIMMED)
    seconds = noise[: MEASURED * round(rate_hz)].reshape(MEASURED, -1, 2)
    gain = height / np.sqrt(8) / trim_mean(seconds.std(axis=1), TRIMMED) / 10 ** (snr_db / 20)
    added = gain * (noise - noise.mean(axis=0)).take(range(len(samples)), axis=0, mode="wrap")
    return (samples + added).astype(np.float32)

"""Training excerpts: labelled recordings as other hearts, leads and electrodes would give them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..models.training import SYNTHETIC
from ..streams.noise import Noise, Randomness
from ..streams.source import Labels
from .classes import N, V
from .noise import NOISE_KINDS
from .resampling import RATE_HZ, resample
from .rhythms import Script, random_script
from .simulator import SIMULATED_RATE_HZ, SimulatedEcg

EXCERPT_S = 240
SAMPLES = EXCERPT_S * RATE_HZ
SIMULATED_SHARE = 0.15


@dataclass(frozen=True)
class Patient:
    leads: np.ndarray  # (lead, sample) mV; the first is the one that analysis would choose
    rate_hz: float
    labels: Labels


@dataclass(frozen=True)
class Excerpt:
    signal: np.ndarray  # mV at 128 Hz
    labels: Labels
    patient: int  # an index into the patients, or SYNTHETIC


class Augmenter:
    """Draws excerpts. `recorded_noise` holds real noise at 128 Hz to use beside the synthetic."""

    def __init__(self, patients: Sequence[Patient], recorded_noise: Sequence[np.ndarray]) -> None:
        self._patients = patients
        silence = np.zeros(360 * 1800, np.float32)
        synthetic = [
            resample(Noise(NOISE_KINDS, {name: 1.0}).apply(silence, 0, 360), 360)
            for name in ("white", "wander", "muscle", "motion")
        ]
        self._noises = [(n - n.mean()) / n.std() for n in (*synthetic, *recorded_noise)]

    def excerpt(self, seed: Sequence[int]) -> Excerpt:
        rng = np.random.default_rng(seed)
        if rng.random() < SIMULATED_SHARE:
            patient, (signal, labels) = SYNTHETIC, _simulated(rng)
        else:
            patient = int(rng.integers(len(self._patients)))
            signal, labels = _recorded(rng, self._patients[patient])
            if rng.random() < 0.12:
                signal, labels = _run(rng, signal, labels)
        signal = signal - np.nanmedian(signal[::16])
        if rng.random() < 0.4:
            signal = np.convolve(signal, _reshaping(rng), mode="same")
        height = _height(signal, labels)
        if rng.random() < 0.55:
            for index in rng.integers(len(self._noises), size=rng.integers(1, 3)):
                signal = signal + height * self._noise(rng, self._noises[index], len(signal))
        gain = rng.choice([-1, 1]) * np.exp(0.55 * rng.standard_normal())
        return Excerpt((gain * signal).astype(np.float32), labels, patient)

    def beatless(self, seed: Sequence[int]) -> Excerpt:
        """What must not be taken for beats: silence, noise, fibrillation, pulses, test signals."""
        rng = np.random.default_rng(seed)
        pieces = []
        for _ in range(EXCERPT_S // 8):
            piece = _foreign(rng, 8 * RATE_HZ) * (rng.random() < 0.55)
            noise = self._noise(rng, self._noises[rng.integers(len(self._noises))], len(piece))
            if rng.random() < 0.15:
                noise = resample(rng.standard_normal(len(piece)).cumsum() / 30, RATE_HZ)
            pieces.append(
                piece + noise * np.exp(rng.uniform(-3, 0) if piece.any() else rng.uniform(-2, 3))
            )
        nothing = Labels(np.empty(0), np.empty(0, np.int64))
        return Excerpt(np.concatenate(pieces, dtype=np.float32), nothing, SYNTHETIC)

    @staticmethod
    def _noise(rng: np.random.Generator, noise: np.ndarray, count: int) -> np.ndarray:
        """Steady, or coming and going, at 1 to 30 per cent of the beats' height."""
        stretch = noise.take(np.arange(count) + rng.integers(len(noise)), mode="wrap")
        if rng.random() < 0.4:
            gate = _process(rng, count, rng.uniform(0.03, 0.3))
            stretch = stretch * (4 * gate).clip(0, 1)
        return stretch * np.exp(rng.uniform(np.log(0.01), np.log(0.3)))


def _recorded(rng: np.random.Generator, patient: Patient) -> tuple[np.ndarray, Labels]:
    """A stretch of one lead or of a blend of leads, played a little faster or slower."""
    speed = np.exp(rng.uniform(-0.17, 0.2))
    count = round(EXCERPT_S * speed * patient.rate_hz)
    start = rng.integers(max(patient.leads.shape[1] - count, 1))
    leads = patient.leads[:, start : start + count]
    signal = _blend(rng, leads)
    start_s, labels = start / patient.rate_hz, patient.labels
    inside = labels.between(start_s, start_s + leads.shape[1] / patient.rate_hz)
    moved = Labels(
        (inside.time_s - start_s) / speed, inside.state, (labels.unscored - start_s) / speed
    )
    return resample(signal, patient.rate_hz * speed), moved


def _blend(rng: np.random.Generator, leads: np.ndarray) -> np.ndarray:
    if len(leads) == 1:
        return leads[0]
    angle = rng.choice([0, np.pi / 2, rng.uniform(-1.3, 1.3)], p=[0.45, 0.15, 0.4])
    return np.cos(angle) * leads[0] + np.sin(angle) * leads[rng.integers(1, len(leads))]


def _run(rng: np.random.Generator, signal: np.ndarray, labels: Labels) -> tuple[np.ndarray, Labels]:
    """End the excerpt, or replace it, with a run of its own beats laid end to end.

    Most runs are ventricular. Fast runs of N beats keep the splicing itself from being the cue.
    """
    whole = labels.between(1, len(signal) / RATE_HZ - 1)
    state = V if np.sum(whole.state == V) >= 3 else N
    peaks = np.rint(whole.time_s[whole.state == state] * RATE_HZ).astype(int)
    if len(peaks) < 3:
        return signal, labels
    start = int(rng.uniform(0.2, 0.7) * len(signal)) if state == V and rng.random() < 0.5 else 0
    slow = start and rng.random() < 0.5
    seconds = rng.uniform(0.56, 1.2) if slow else rng.uniform(0.29 if state == V else 0.42, 0.56)
    interval = int(seconds * RATE_HZ)
    length = min(interval, int(0.6 * RATE_HZ))
    lead = int(length * rng.uniform(0.25, 0.4))
    beats = signal[peaks[:, None] + np.arange(length) - lead]
    beats -= np.linspace(beats[:, 0], beats[:, -1], length, axis=1)
    alike = np.argsort(np.square(beats - rng.choice(beats)).sum(axis=1))[: max(len(beats) // 3, 2)]
    count = min((len(signal) - start) // interval, 25 if slow else 70)
    run = np.pad(beats[rng.choice(alike, count)], ((0, 0), (0, interval - length))).ravel()
    kept = labels.between(0, start / RATE_HZ)
    time_s = np.append(kept.time_s, (start + lead + interval * np.arange(count)) / RATE_HZ)
    states = np.append(kept.state, np.full(count, state))
    return np.append(signal[:start], run + signal[start]), Labels(time_s, states, labels.unscored)


def _simulated(rng: np.random.Generator) -> tuple[np.ndarray, Labels]:
    """Rhythms that the recordings are short of, often held from the very first beat."""
    held = str(rng.choice(["af", "af", "af", "vt", "bigeminy", "atrial_runs", "paced", "sinus"]))
    scripts: list[Script] = [
        [(held, EXCERPT_S)],
        [("ectopy", rng.uniform(20, 120)), (held, EXCERPT_S)],
        random_script(rng, EXCERPT_S),
    ]
    script = scripts[rng.choice(3, p=[0.5, 0.25, 0.25])]
    source = SimulatedEcg(int(rng.integers(1000, 2**31)), EXCERPT_S, script, varied=True)
    assert source.labels is not None
    return resample(source.read(0, source.info.samples), SIMULATED_RATE_HZ), source.labels


def _reshaping(rng: np.random.Generator) -> np.ndarray:
    """A filter that gives every wave another outline: a blur, and an echo within 45 ms."""
    offsets, blur = np.arange(-10, 11), rng.uniform(0.3, 1.5)
    direct, echo = (np.exp(-0.5 * ((offsets - at) / blur) ** 2) for at in (0, rng.uniform(-6, 6)))
    return direct / direct.sum() + rng.uniform(-0.6, 0.8) * echo / echo.sum()


def _height(signal: np.ndarray, labels: Labels) -> float:
    """The typical QRS complex, peak to peak."""
    around = np.rint(labels.time_s[:, None] * RATE_HZ).astype(int) + np.arange(-8, 9)
    heights = np.ptp(np.nan_to_num(signal.take(around, mode="clip")), axis=1)
    return float(np.median(heights)) if len(heights) else 1.0


def _foreign(rng: np.random.Generator, count: int) -> np.ndarray:
    hz = np.exp(rng.uniform(np.log(0.4), np.log(3.0)))
    jitter = rng.uniform(0, 0.25) * _process(rng, count, 1.0)
    phase = (np.arange(count) / RATE_HZ * hz + jitter) % 1
    rise = rng.uniform(0.06, 0.14) * hz
    quiver = np.arange(count) / RATE_HZ * rng.uniform(4, 9) + rng.random() * _process(rng, count, 3)
    fibrillation = np.sin(2 * np.pi * quiver) * (1 + rng.uniform(0, 0.4) * _process(rng, count, 2))
    widths = rng.uniform(0.048, 0.09) * np.where(phase < 0.3, 1, rng.uniform(1, 1.8)) * hz
    dicrotic = rng.uniform(0.1, 0.5) * np.exp(-0.5 * ((phase - rng.uniform(0.55, 0.75)) / 0.1) ** 2)
    pressure = np.exp(-0.5 * ((phase - 0.3) / widths) ** 2) + dicrotic
    shapes = [
        pressure,
        pressure + rng.uniform(0, 1) * _process(rng, count, 0.5),
        fibrillation,
        fibrillation + rng.uniform(0, 0.3) * np.sin(4 * np.pi * quiver + rng.uniform(0, 6)),
        np.sin(2 * np.pi * phase),
        (phase < rng.uniform(0.3, 0.7)) * 1.0,
        phase,
        np.abs(2 * phase - 1),
        (phase / rise) ** 2 * np.exp(-2 * phase / rise) * 7 + 0.4 * np.sin(np.pi * phase) ** 2,
    ]
    shape = resample(shapes[rng.integers(len(shapes))], RATE_HZ)[:count]
    return shape * rng.choice([-1, 1]) * np.exp(rng.uniform(-2, 2))


def _process(rng: np.random.Generator, count: int, knots_hz: float) -> np.ndarray:
    return Randomness((int(rng.integers(2**31)),)).smooth(np.arange(count) / RATE_HZ, knots_hz)

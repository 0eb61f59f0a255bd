"""Training excerpts: labelled recordings as other hearts, leads and electrodes would give them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d

from beliefscope.core.ecg.classes import AF, FLUTTER, F, N, Q, V
from beliefscope.core.ecg.resampling import RATE_HZ, resample
from beliefscope.core.ecg.simulate.foreign import other_signal, process, quiver
from beliefscope.core.ecg.simulate.noise import NOISE_KINDS
from beliefscope.core.ecg.simulate.rhythms import Heart, Script, perform, random_script
from beliefscope.core.ecg.simulate.simulator import SIMULATED_RATE_HZ, SimulatedEcg
from beliefscope.core.ecg.simulate.splicing import SPLICED_RATE_HZ, Patient, splice
from beliefscope.core.inference.train.trainer import SYNTHETIC
from beliefscope.core.io.noise import Noise
from beliefscope.core.labels import Labels
from beliefscope.core.spans import within

EXCERPT_S = 240
SAMPLES = EXCERPT_S * RATE_HZ
SIMULATED_SHARE, SPLICED_SHARE = 0.08, 0.37
# How often each rhythm fills an excerpt, or comes and goes in it.
HELD = {
    "af": 9,
    "atrial_runs": 5,
    "atrial_ectopy": 3,
    "ectopy": 4,
    "fusions": 2,
    "block": 2,
    "bundle": 5,
    "svt": 1.5,
    "vt": 2.5,
    "idioventricular": 0.7,
    "bigeminy": 1.5,
    "trigeminy": 0.5,
    "flutter": 1.2,
    "paced": 1.5,
    "sinus": 1.5,
}


@dataclass(frozen=True)
class Excerpt:
    signal: np.ndarray  # (2, samples) mV at 128 Hz; a lead that is not there is NaN
    labels: Labels  # its unscored spans are ventricular flutter or fibrillation
    group: int  # the patient whose own rhythm this is, or SYNTHETIC
    patients: tuple[int, ...] = ()  # all whose waves are in it
    foreign: np.ndarray | None = None  # (M, 2) spans of noise, or of another signal


class Augmenter:
    """Draws excerpts. `recorded_noise` holds real (2, samples) noise at 128 Hz."""

    def __init__(self, patients: Sequence[Patient], recorded_noise: Sequence[np.ndarray]) -> None:
        self._patients = patients
        silence = np.zeros((360 * 900, 2), np.float32)
        synthetic = [
            resample(Noise(NOISE_KINDS, {name: 1.0}).apply(silence, 0, 360).T, 360)
            for name in ("white", "wander", "muscle", "motion")
        ]
        noises = (*synthetic, *recorded_noise, *recorded_noise[1:])
        self._noises = [(n - n.mean(1)[:, None]) / n.std(1)[:, None] for n in noises]

    def excerpt(self, seed: Sequence[int]) -> Excerpt:
        rng = np.random.default_rng(seed)
        kind, speed = rng.random(), np.exp(rng.uniform(-0.17, 0.2))
        index = int(rng.integers(len(self._patients)))
        made = self._spliced(rng, index, speed) if kind < SPLICED_SHARE else None
        if kind > 1 - SIMULATED_SHARE:
            made = _simulated(rng)
        made = made or Excerpt(*_recorded(rng, self._patients[index], speed), index, (index,))
        signal = _blend(rng, made.signal - np.nanmedian(made.signal[:, ::16], axis=1)[:, None])
        if rng.random() < 0.4:
            signal = convolve1d(signal, _reshaping(rng))
        height = _height(signal, made.labels)
        if made.group == SYNTHETIC:  # splicing has taken the baseline away
            signal = signal + height * rng.uniform(0, 0.08) * self._noise(rng, signal.shape[1], 1)
        if rng.random() < 0.55:
            for _ in range(rng.integers(1, 3)):
                signal = signal + height * _levels(rng, signal.shape[1]) * self._noise(
                    rng, signal.shape[1]
                )
        gain = rng.choice([-1, 1], (2, 1)) * np.exp(rng.normal(rng.normal(0, 0.45), 0.3, (2, 1)))
        signal = self._lose_a_lead(rng, (gain * signal).astype(np.float32))
        return Excerpt(signal, made.labels, made.group, made.patients)

    def beatless(self, seed: Sequence[int]) -> Excerpt:
        """What must not be taken for beats: silence, noise, fibrillation, pulses, test signals."""
        rng, seconds = np.random.default_rng(seed), 12
        count, pieces, fibrillation, foreign, patients = seconds * RATE_HZ, [], [], [], set()
        fluttering = [i for i, p in enumerate(self._patients) if len(_flutter(p))]
        recorded = fluttering and rng.random() < 0.3
        for start in range(0, EXCERPT_S, seconds):
            kind, noise = rng.random(), self._noise(rng, count) * np.exp(rng.uniform(-5, -2))
            if kind < 0.35:
                piece = quiver(rng, count, 3.5, 8.5) * np.exp(rng.uniform(-2.2, 0.6))
                if recorded:
                    patients.add(index := int(rng.choice(fluttering)))
                    piece = _recorded_flutter(rng, self._patients[index], count)
                piece += 2 * piece.std() * noise
                fibrillation.append((start, start + seconds))
            elif kind < 0.6:
                piece = np.array([other_signal(rng, count) for _ in range(2)]) + noise
            else:
                piece = noise * np.exp(rng.uniform(0, 3.5))
            if kind >= 0.35 and (piece[:, 12:] - piece[:, :-12]).std(axis=1).min() > 0.05:
                foreign.append((start, start + seconds))
            pieces.append(piece)
        signal = self._lose_a_lead(rng, np.concatenate(pieces, axis=1, dtype=np.float32))
        labels = Labels(np.empty(0), np.empty(0, np.int64), np.reshape(fibrillation, (-1, 2)))
        return Excerpt(signal, labels, SYNTHETIC, tuple(patients), np.reshape(foreign, (-1, 2)))

    def _spliced(self, rng: np.random.Generator, index: int, speed: float) -> Excerpt | None:
        host, script = self._patients[index], _script(rng, 1.3 * EXCERPT_S)
        played = perform(Heart(rng, _cycle_s(rng, script)), script, EXCERPT_S * speed)
        names = {name for name, _ in script}
        needs = {Q if "paced" in names else V} | ({N} if "bundle" in names else set())
        needs |= {V} if np.isin(played.labels.state, (V, F)).any() else set()
        donors = [i for i, patient in enumerate(self._patients) if needs <= patient.stock.keys()]
        if N not in host.stock or not donors:
            return None
        drawn = rng.choice(donors, 4 if "bundle" in names else 1).tolist()  # the widest is wanted
        donor = max(drawn, key=lambda i: self._patients[i].breadth) if drawn[1:] else drawn[0]
        spliced = splice(rng, host, self._patients[donor], played, EXCERPT_S * speed)
        signal, labels = resample(spliced, SPLICED_RATE_HZ * speed), played.labels.moved(0, speed)
        time_s = np.arange(signal.shape[1]) / RATE_HZ
        for name, band, largest in ((AF, (4.5, 9), 0.3), (FLUTTER, (4, 5.5), 0.5)):
            if len(spans := labels.episodes[name]):
                size = host.size * largest * np.exp(rng.uniform(-2.5, 0))
                signal += size * within(spans, time_s) * quiver(rng, len(time_s), *band)
        return Excerpt(signal, labels, SYNTHETIC, (index, donor))

    def _noise(self, rng: np.random.Generator, count: int, kind: int | None = None) -> np.ndarray:
        noise = self._noises[rng.integers(len(self._noises)) if kind is None else kind]
        at = np.arange(count)[:: rng.choice([-1, 1])] + rng.integers(noise.shape[1])
        return rng.permutation(noise.take(at, axis=1, mode="wrap")) * rng.choice([-1, 1], (2, 1))

    def _lose_a_lead(self, rng: np.random.Generator, signal: np.ndarray) -> np.ndarray:
        """Often there is one lead. Sometimes the other goes missing, flat or wild for a time."""
        kind, count = rng.random(), signal.shape[1]
        if kind < 0.3:
            signal[1] = np.nan
        elif kind < 0.45:
            lost = process(rng, count, rng.uniform(0.01, 0.1)) > rng.uniform(-1, 0.7)
            wild = self._noise(rng, count)[0] * np.exp(rng.uniform(-4, 1))
            instead = (np.nan, rng.normal(), wild, wild, other_signal(rng, count))[rng.integers(5)]
            lead = rng.integers(2)
            signal[lead] = np.where(lost, instead, signal[lead])
        return signal


def _levels(rng: np.random.Generator, count: int) -> np.ndarray:
    """(2, 1 or count) noise levels, as shares of the beats' height: steady, or coming and going."""
    levels = np.exp(rng.uniform(np.log(0.012), np.log(0.55)) + rng.normal(0, 0.2, (2, 1)))
    if rng.random() < 0.4:
        levels[rng.integers(2)] *= rng.random() ** 2
    if rng.random() < 0.4:
        return levels * (4 * process(rng, count, rng.uniform(0.03, 0.3))).clip(0, 1)
    return levels


def _recorded(
    rng: np.random.Generator, patient: Patient, speed: float
) -> tuple[np.ndarray, Labels]:
    """A stretch of two leads, played a little faster or slower."""
    count = round(EXCERPT_S * speed * patient.rate_hz)
    start = rng.integers(max(patient.leads.shape[1] - count, 1))
    other = int(rng.integers(1, len(patient.leads))) if len(patient.leads) > 1 else 0
    leads, start_s = patient.leads[[0, other], start : start + count], start / patient.rate_hz
    inside = patient.labels.between(start_s, start_s + leads.shape[1] / patient.rate_hz)
    return resample(leads, patient.rate_hz * speed), inside.moved(start_s, speed)


def _flutter(patient: Patient) -> np.ndarray:
    spans = patient.labels.unscored
    return spans[np.isfinite(spans[:, 1]) & (spans[:, 1] - spans[:, 0] > 20)]


def _recorded_flutter(rng: np.random.Generator, patient: Patient, count: int) -> np.ndarray:
    """Played fast, ventricular flutter is a fair likeness of fibrillation."""
    (start_s, stop_s), speed = rng.choice(_flutter(patient)), rng.uniform(1, 1.55)
    start = int(rng.uniform(start_s, stop_s - 19) * patient.rate_hz)
    leads = patient.leads[[0, -1], start : start + int(19 * patient.rate_hz)]
    piece = _blend(rng, resample(leads, patient.rate_hz * speed)[:, :count])
    return piece * rng.choice([-1, 1]) * np.exp(rng.uniform(-1.5, 0.5))


def _blend(rng: np.random.Generator, leads: np.ndarray) -> np.ndarray:
    """The same heart from other directions."""
    if rng.random() < 0.5:
        return leads[::-1] if rng.random() < 0.25 else leads
    first = rng.uniform(-1.3, 1.3)
    angles = np.array([first, first + rng.uniform(0.6, np.pi - 0.6)])
    return np.cos(angles)[:, None] * leads[0] + np.sin(angles)[:, None] * leads[1]


def _script(rng: np.random.Generator, duration_s: float) -> Script:
    """Rhythms that the recordings are short of: held from the first beat, or coming and going."""
    held = str(rng.choice(list(HELD), p=np.array([*HELD.values()]) / sum(HELD.values())))
    kind = rng.random()
    brief = held in ("svt", "idioventricular")  # with nothing to compare, these have no answer
    if kind < 0.5 and not brief and held != "bundle":
        return [(held, duration_s)]
    script: Script = []
    longest_s = 25 if brief else rng.choice([20, 60, 200])
    while sum(seconds for _, seconds in script) < duration_s:
        between = str(rng.choice(["sinus", "ectopy"]))
        rest_s = rng.uniform(5, 60) * (rng.random() ** 2 if held == "bundle" else 1)
        script += [(between, rest_s), (held, rng.uniform(0.08, 1) * longest_s)]
        script += [("pause", rng.uniform(0.3, 3))] * (rng.random() < 0.1)
    return script


def _cycle_s(rng: np.random.Generator, script: Script) -> float:
    """Runs of atrial beats often go with a slow sinus node."""
    slowest = 2.2 if any(name == "atrial_runs" for name, _ in script) else 1.5
    return float(np.exp(rng.uniform(np.log(0.45), np.log(slowest))))


def _simulated(rng: np.random.Generator) -> Excerpt:
    script = random_script(rng, EXCERPT_S) if rng.random() < 0.35 else _script(rng, EXCERPT_S)
    source = SimulatedEcg(int(rng.integers(1000, 2**31)), EXCERPT_S, script, varied=True)
    assert source.labels is not None
    signal = resample(source.read(0, source.info.samples).T, SIMULATED_RATE_HZ)
    return Excerpt(signal, source.labels, SYNTHETIC)


def _reshaping(rng: np.random.Generator) -> np.ndarray:
    """A filter that gives every wave another outline: a blur, and an echo within 45 ms."""
    offsets, blur = np.arange(-10, 11), rng.uniform(0.3, 1.5)
    direct, echo = (np.exp(-0.5 * ((offsets - at) / blur) ** 2) for at in (0, rng.uniform(-6, 6)))
    return direct / direct.sum() + rng.uniform(-0.6, 0.8) * echo / echo.sum()


def _height(signal: np.ndarray, labels: Labels) -> np.ndarray:
    """(2, 1) the typical QRS complex, peak to peak."""
    around = np.rint(labels.time_s[:, None] * RATE_HZ).astype(int) + np.arange(-8, 9)
    heights = np.ptp(np.nan_to_num(signal.take(around, axis=1, mode="clip")), axis=2)
    return np.median(heights, axis=1, keepdims=True) if heights.size else np.ones((2, 1))

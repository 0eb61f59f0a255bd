"""A labelled, simulated ECG. Each wave of a beat is a Gaussian bump."""

import numpy as np

from beliefscope.core.ecg.classes import AF, FLUTTER
from beliefscope.core.io.noise import Noise, Randomness
from beliefscope.core.io.source import Source, SourceInfo
from beliefscope.core.jit import jit
from beliefscope.core.spans import within

from .noise import NOISE_KINDS
from .rhythms import Beat, Heart, Script, perform, random_script

SIMULATED_RATE_HZ = 360.0
WAVES = 10  # at most, in one beat
T_WAVE_S = 0.17  # later waves are repolarisation, and move with the heart rate


class SimulatedEcg(Source):
    """A source that renders any stretch on demand, the same way every time.

    `seed` picks the patient and, unless `script` gives them, the episodes. With `varied` the
    patient may have any rate, lead and conduction; without, they look like a textbook's II and V1.
    """

    def __init__(
        self,
        seed: int = 0,
        duration_s: float = 1800,
        script: Script | None = None,
        varied: bool = False,
    ) -> None:
        rng = np.random.default_rng(seed)
        cycle_s = float(np.exp(rng.uniform(-0.85, 0.5))) if varied else rng.uniform(0.75, 0.9)
        self._waves = _patient(rng, varied)
        heart = Heart(np.random.default_rng([seed, 1]), cycle_s)
        played = perform(heart, script or random_script(rng, duration_s), duration_s)
        self._times = played.time_s
        self._beats = played.beats
        self._stretch = np.sqrt(played.cycles_s / 0.85)  # Bazett
        self.p_peak_s = played.p_s + self._waves[Beat.SINUS, 0, 0]
        self._gain = 1 + 0.05 * np.sin(2 * np.pi * 0.23 * self._times)
        self._noise = Noise(NOISE_KINDS, {"white": 0.006, "wander": 0.04}, seed + 1)
        self._atria = Randomness((seed,)).branch("fibrillation")
        self.labels = played.labels
        self._fibrillating = [played.episodes[name] for name in (AF, FLUTTER)]
        self.info = SourceInfo(
            kind="ecg",
            name="demo-ecg",
            address="demo:ecg",
            rate_hz=SIMULATED_RATE_HZ,
            samples=round(duration_s * SIMULATED_RATE_HZ),
            unit="mV",
            channel="II, V1",
            channels=("II", "V1"),
            simulated=True,
            frame_shape=(2,),
        )

    def read(self, start: int, stop: int) -> np.ndarray:
        time_s = np.arange(start, min(stop, self.info.samples)) / SIMULATED_RATE_HZ
        signal = np.zeros((len(time_s), 2), np.float32)
        if not len(signal) or not len(self._times):
            return signal
        near = slice(*np.searchsorted(self._times, [time_s[0] - 1, time_s[-1] + 1]))
        waves = self._waves[self._beats[near]]
        _render(self._times[near], waves, self._stretch[near], self._gain[near], start, signal)
        fibrillating = np.any([within(spans, time_s) for spans in self._fibrillating], axis=0)
        if fibrillating.any():
            signal += np.outer(fibrillating * self._atria.smooth(time_s, 14), [0.025, 0.035])
        return self._noise.apply(signal, start, SIMULATED_RATE_HZ)


def _patient(rng: np.random.Generator, varied: bool) -> np.ndarray:
    """(kind of beat, wave, [centre in s, width in s, height in mV in each lead])."""

    def about(*waves: tuple[float, float, float, float], by: float = 1.0) -> np.ndarray:
        spread = np.array([0.1, 0.15, 0.45 * by, 0.6 * by]) * (1 if varied else 0.3)
        return np.array(waves) * np.exp(spread * rng.standard_normal((len(waves), 4)))

    def signs(*usual: int) -> list[int]:
        return [1, 1, *(rng.choice([-1, 1], 2) if varied else usual)]

    def wide(*usual: int) -> np.ndarray:
        qrs = (-0.045, 0.02, 0.3, 0.2), (0, 0.028, 1.3, 1.0), (0.07, 0.03, -0.3, 0.2)
        return about(*qrs, (0.28, 0.07, -0.5, -0.35)) * signs(*usual)

    p_wave = about((-0.17, 0.023, 0.13, 0.06))
    ectopic_p = about((-0.14, 0.02, 0.09, 0.1)) * signs(-1, 1)
    qrs = (-0.027, 0.008, -0.1, 0.15), (0, 0.011, 1.2, -0.3), (0.028, 0.01, -0.25, -0.75)
    normal = about(*qrs, (0.27, 0.05, 0.3, 0.1))
    if varied:
        normal[3, 2] *= rng.choice([-1, 0.3, 1, 1, 2.5])
        if rng.random() < 0.15:  # bundle branch block
            normal[:3, :2] *= rng.uniform(1.4, 2.0)
    ventricular = wide(1, 1)
    kinds = {
        Beat.SINUS: [p_wave, normal],
        Beat.CONDUCTED: [normal],
        Beat.ATRIAL: [ectopic_p, normal],
        Beat.VENTRICULAR: [ventricular],
        Beat.SECOND_VENTRICULAR: [wide(-1, 1)],
        Beat.FUSION: [
            p_wave * [0.85, 1, 1, 1],
            normal * [1, 1, 0.55, 0.55],
            ventricular * [1, 1, 0.45, 0.45],
        ],
        Beat.PACED: [about((-0.07, 0.003, 1.5, 1), by=2), wide(-1, -1) * [1, 1.1, 1, 1]],
        Beat.BUNDLE: [p_wave, normal, about((0.06, 0.018, -0.25, 0.9))],
        Beat.BLOCKED: [p_wave],
    }
    table = np.zeros((len(Beat), WAVES, 4))
    for beat, parts in kinds.items():
        waves = np.concatenate(parts)
        table[beat, : len(waves)] = waves
    return table


@jit
def _render(
    times: np.ndarray,
    waves: np.ndarray,
    stretch: np.ndarray,
    gain: np.ndarray,
    start: int,
    signal: np.ndarray,
) -> None:
    for beat in range(len(times)):
        for wave in range(WAVES):
            centre = waves[beat, wave, 0]
            width = waves[beat, wave, 1]
            if width == 0:
                continue
            if centre > T_WAVE_S:
                centre = centre * stretch[beat]
                width = width * stretch[beat]
            middle = (times[beat] + centre) * SIMULATED_RATE_HZ
            spread = width * SIMULATED_RATE_HZ
            first = int(middle - 4.5 * spread)
            last = int(middle + 4.5 * spread) + 1
            for sample in range(max(first, start), min(last, start + len(signal))):
                bump = np.exp(-0.5 * ((sample - middle) / spread) ** 2)
                for lead in range(2):
                    signal[sample - start, lead] += gain[beat] * waves[beat, wave, 2 + lead] * bump

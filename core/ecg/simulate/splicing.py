"""Real beats, laid out again in a simulated rhythm.

The recordings hold little atrial fibrillation, block or sustained tachycardia, and pair each
normal beat with few ectopic shapes. Splicing supplies those with real waves.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beliefscope.core.ecg.classes import AF, FLUTTER, N, Q, V
from beliefscope.core.jit import jit
from beliefscope.core.labels import Labels

from .rhythms import Beat, Performance

SPLICED_RATE_HZ = 256.0
QRS_ONSET_S = -0.075  # these three are from the labelled peak
WIDE_ONSET_S = -0.125
QRS_END_S = 0.07
FEWEST_BEATS = 5


@dataclass(frozen=True)
class Patient:
    leads: np.ndarray  # (lead, sample) mV
    rate_hz: float
    labels: Labels

    @cached_property
    def stock(self) -> dict[int, np.ndarray]:
        """Each state's beats that lie well apart, as (beats, [time, interval before, after])."""
        time_s = self.labels.time_s
        state = self.labels.state
        before = np.diff(time_s, prepend=time_s[0])
        after = np.diff(time_s, append=time_s[-1])
        roomy = (before > 0.3) & (after > 0.45) & (time_s > 1) & (time_s < time_s[-1] - 1)
        roomy &= time_s < self.leads.shape[1] / self.rate_hz - 1
        sinus = (state == N) & (np.roll(state, 1) == N) & (np.roll(state, -1) == N)
        sinus &= ~(self.labels.during(AF, time_s) | self.labels.during(FLUTTER, time_s))
        rows = {N: roomy & sinus, V: roomy & (state == V), Q: roomy & (state == Q)}
        rows[Q] &= np.mean(state == Q) > 0.1  # a few Q beats are unreadable ones, not paced
        table = np.column_stack([time_s, before, after])
        return {state: table[row] for state, row in rows.items() if row.sum() >= FEWEST_BEATS}

    def shapes(self, beats: np.ndarray) -> np.ndarray:
        """(beats, lead, sample) the QRS complexes."""
        around = (beats[:, :1] + np.linspace(-0.08, 0.08, 21)) * self.rate_hz
        shapes = np.nan_to_num(self.leads[:, around.astype(int)]).swapaxes(0, 1)
        return shapes - shapes.mean(axis=2, keepdims=True)

    @cached_property
    def breadth(self) -> float:
        """The size of the normal beats' slow changes over that of their fast ones."""
        shapes = self.shapes(self.stock[N][::10]).mean(axis=0)
        return float(np.std(shapes[:, 8:] - shapes[:, :-8]) / (np.diff(shapes).std() + 1e-9))

    @cached_property
    def p_peak_s(self) -> float:
        """The time of the normal beats' P wave, from their labels."""
        offsets_s = np.linspace(-0.29, -0.08, 43)
        around = (self.stock[N][::5, :1] + offsets_s) * self.rate_hz
        wave = np.nanmedian(self.leads[:, around.astype(int)], axis=1)
        wave -= np.linspace(wave[:, 0], wave[:, -1], len(offsets_s)).T
        energy = np.nansum(wave**2, axis=0) ** 2
        return float(np.average(offsets_s, weights=energy + 1e-20))

    @cached_property
    def size(self) -> float:
        """A typical QRS complex, as a root mean square."""
        shapes = self.shapes(max(self.stock.values(), key=len)[::10])
        return float(np.median(shapes.std(axis=(1, 2)))) + 1e-3


def splice(
    rng: np.random.Generator, host: Patient, donor: Patient, played: Performance, duration_s: float
) -> np.ndarray:
    """(2, samples) mV. The host gives the normal beats, and either of the two the others."""
    out = np.zeros((2, round(duration_s * SPLICED_RATE_HZ)), np.float32)
    time_s = played.time_s
    kinds = played.beats
    cycles = played.cycles_s

    def lay(
        patient: Patient, pool: np.ndarray, rows: np.ndarray, part: str, mix: np.ndarray, by: float
    ) -> None:
        """Add the pool's P waves, or its QRS and T waves, at these rows, `by` seconds late."""
        at_s, before, after = pool[np.flatnonzero(rows) % len(pool)].T
        if part == "P":
            start = np.maximum(-0.3, -0.42 * before)
            stop = np.full(len(at_s), QRS_ONSET_S)
        else:
            start = np.full(len(at_s), WIDE_ONSET_S if part == "wide" else QRS_ONSET_S)
            stop = np.minimum(0.52, (0.75 if part == "wide" else 0.6) * after)
        stretch = ((cycles[rows] / np.minimum(before, 1.4)) ** 0.45).clip(0.55, 1.15)
        pieces = np.column_stack([at_s, start, stop, stretch, time_s[rows] + by])
        leads = patient.leads[[0, -1]] if len(patient.leads) != 2 else patient.leads
        _render(leads, patient.rate_hz, pieces, mix * host.size / patient.size, out)

    def focus(state: int, choices: list[Patient]) -> tuple[Patient, np.ndarray, np.ndarray]:
        """Some beats of one shape, and how the leads see them."""
        patient = choices[rng.integers(len(choices))]
        pool = rng.permutation(patient.stock[state])[:200]
        shapes = patient.shapes(pool)
        alike = np.argsort(np.square(shapes - shapes[0]).sum(axis=(1, 2)))
        mix = np.eye(2) if patient is host else _rotation(rng) * np.exp(rng.normal(0, 0.25))
        return patient, pool[alike[: max(len(pool) // 6, 3)]], mix

    same = np.eye(2)
    normal = np.roll(host.stock[N], -rng.integers(len(host.stock[N])), axis=0)
    fusion = kinds == Beat.FUSION
    blend = rng.uniform(0.3, 0.6)
    with_p = np.isin(kinds, (Beat.SINUS, Beat.BUNDLE, Beat.BLOCKED)) | fusion
    lay(host, normal, with_p, "P", same, 0)
    ectopic_p = same if rng.random() < 0.12 else _rotation(rng) * rng.uniform(0.2, 1.2)
    lay(host, normal, kinds == Beat.ATRIAL, "P", ectopic_p, rng.uniform(-0.04, 0.03))
    lay(host, normal, np.isin(kinds, (Beat.SINUS, Beat.CONDUCTED, Beat.ATRIAL)), "QRS", same, 0)
    lay(host, normal, fusion, "QRS", (1 - blend) * same, 0)
    for kind, state in ((Beat.VENTRICULAR, V), (Beat.SECOND_VENTRICULAR, V), (Beat.PACED, Q)):
        if (kinds == kind).any() or (kind == Beat.VENTRICULAR and fusion.any()):
            patient, pool, mix = focus(state, [p for p in (host, donor) if state in p.stock])
            lay(patient, pool, kinds == kind, "wide", mix, 0)
            if kind == Beat.VENTRICULAR:
                lay(patient, pool, fusion, "wide", blend * mix, rng.uniform(-0.01, 0.02))
    if (bundle := kinds == Beat.BUNDLE).any():
        if rng.random() < 0.45:  # the QRS starts as it did, and a late part of the heart follows
            lay(host, normal, bundle, "QRS", rng.uniform(0.6, 1) * same, 0)
            late = _rotation(rng) * rng.uniform(0.1, 0.4)
            delay_s = rng.uniform(0.02, 0.05)
            for spread_s in np.linspace(0, rng.uniform(0.015, 0.045), 4):
                lay(host, normal, bundle, "QRS", late, delay_s + spread_s)
        else:  # only its P wave and its timing say that it is conducted
            patient, pool, mix = focus(N if rng.random() < 0.75 else V, [donor])
            lay(patient, pool, bundle, "QRS", mix, 0)
    return out


def _rotation(rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


@jit
def _render(
    leads: np.ndarray, rate_hz: float, pieces: np.ndarray, mix: np.ndarray, out: np.ndarray
) -> None:
    """The line between its ends is taken from each piece, which is stretched after its QRS."""
    for at_s, start, stop, stretch, to_s in pieces:
        end = stop if stop < QRS_END_S else QRS_END_S + (stop - QRS_END_S) * stretch
        first = int((to_s + start) * SPLICED_RATE_HZ) + 1
        last = int((to_s + end) * SPLICED_RATE_HZ)
        for lead in range(2):
            left = _at(leads[lead], (at_s + start) * rate_hz)
            right = _at(leads[lead], (at_s + stop) * rate_hz)
            for sample in range(max(first, 0), min(last, out.shape[1])):
                offset = sample / SPLICED_RATE_HZ - to_s
                if offset > QRS_END_S:
                    offset = QRS_END_S + (offset - QRS_END_S) / stretch
                line = left + (right - left) * (offset - start) / (stop - start)
                value = _at(leads[lead], (at_s + offset) * rate_hz) - line
                if not np.isnan(value):
                    out[0, sample] += mix[0, lead] * value
                    out[1, sample] += mix[1, lead] * value


@jit
def _at(signal: np.ndarray, position: float) -> float:
    """Catmull-Rom interpolation."""
    whole = int(position)
    t = position % 1
    a = signal[whole - 1]
    b = signal[whole]
    c = signal[whole + 1]
    d = signal[whole + 2]
    return float(b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))))


def erase_ventricles(
    leads: np.ndarray,
    rate_hz: float,
    beat_s: float,
    next_s: float,
    before_qrs_s: float = 0.07,
    before_p_s: float = 0.28,
) -> None:
    """Draw a straight line in place of one beat's QRS and T wave. The P waves stay."""
    stop_s = max(next_s - before_p_s, (beat_s + next_s) / 2 + 0.05)
    first, last = np.rint(np.array([beat_s - before_qrs_s, stop_s]) * rate_hz).astype(int)
    leads[:, first:last] = np.linspace(leads[:, first], leads[:, last], last - first).T


def end_to_end(
    rng: np.random.Generator,
    leads: np.ndarray,
    rate_hz: float,
    beats_s: np.ndarray,
    cycle_s: float,
    duration_s: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A run of those beats in any order, without P waves, and the sample of each one's peak."""
    count = int(duration_s / cycle_s)
    cycles_s = cycle_s * np.exp(rng.normal(0, rng.uniform(0, 0.025), count))
    starts = np.rint((cycles_s.cumsum() - cycles_s[0]) * rate_hz).astype(int)
    onset = round(rng.uniform(0.1, 0.14) * rate_hz)
    length = round(min(cycle_s, 0.6) * rate_hz)
    run = np.zeros((len(leads), starts[-1] + length), np.float32)
    for start, beat_s in zip(starts, rng.choice(beats_s, count), strict=True):
        rows = round(beat_s * rate_hz) - onset + np.arange(length)
        beat = np.nan_to_num(leads.take(rows, axis=1, mode="clip"))
        run[:, start : start + length] += beat - np.linspace(beat[:, 0], beat[:, -1], length).T
    return run, starts + onset

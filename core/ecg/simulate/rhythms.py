"""Simulated rhythms: when each beat falls, and what kind of beat it is."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from beliefscope.core.ecg.classes import (
    AF,
    ASYSTOLE,
    AV_BLOCK,
    FLUTTER,
    IVR,
    PACED,
    RHYTHMS,
    SINUS,
    SVT,
    VT,
    F,
    N,
    Q,
    S,
    V,
)
from beliefscope.core.labels import Labels


class Beat(IntEnum):
    SINUS = 0
    CONDUCTED = 1  # a normal QRS with no P wave before it, as in atrial fibrillation
    ATRIAL = 2
    VENTRICULAR = 3
    SECOND_VENTRICULAR = 4  # from another focus
    FUSION = 5
    PACED = 6
    BUNDLE = 7  # a sinus beat, conducted with a bundle branch block
    BLOCKED = 8  # a P wave that no QRS follows


STATE_OF_BEAT = np.array([N, N, S, V, V, F, Q, N, -1])

WITH_P = Beat.SINUS, Beat.ATRIAL, Beat.FUSION, Beat.BUNDLE, Beat.BLOCKED
Steps = Iterator[tuple[float, Beat]]  # each beat, after the interval in seconds that precedes it
Script = list[tuple[str, float]]  # episodes: a rhythm of Heart, and a duration in seconds


class Performance(NamedTuple):
    time_s: np.ndarray
    beats: np.ndarray  # of Beat
    episodes: dict[str, np.ndarray]  # (M, 2) spans of each hidden rhythm

    @property
    def p_s(self) -> np.ndarray:
        """The times of the beats, conducted or not, that a P wave leads."""
        return self.time_s[np.isin(self.beats, WITH_P)]

    @property
    def cycles_s(self) -> np.ndarray:
        """The mean of the intervals around each QRS, which sets the length of its T wave."""
        beats_s = np.concatenate([[-0.4], self.time_s[self.beats != Beat.BLOCKED]])
        intervals = np.diff(beats_s, append=beats_s[-1] + 0.8).clip(0.25, 1.4)
        row = np.searchsorted(beats_s, self.time_s).clip(1, len(intervals) - 1)
        return (intervals[row - 1] + intervals[row]) / 2

    @property
    def labels(self) -> Labels:
        state = STATE_OF_BEAT[self.beats]
        return Labels(self.time_s[state >= 0], state[state >= 0], episodes=self.episodes)


class Heart:
    """One simulated patient's timing. Each rhythm is an endless generator of beats."""

    def __init__(self, rng: np.random.Generator, cycle_s: float) -> None:
        self.rng = rng
        self.cycle_s = cycle_s
        depth = rng.uniform(0.005, 0.09) * (2 if rng.random() < 0.15 else 1)
        self.breathing = depth * min(cycle_s, 1.2)  # the depth of sinus arrhythmia
        self.breath_hz = rng.uniform(0.1, 0.3)
        self.coupling = rng.uniform(0.5, 0.82)  # of a ventricular beat, as a share of the cycle
        self.time_s = 0.0
        self.flutter_s = 0.2  # between its waves
        self._drift = 0.0
        self._effort = 0.0  # the log of the factor by which it has sped up

    def cycle(self) -> float:
        self._drift = 0.98 * self._drift + 0.012 * self.rng.standard_normal()
        breath = self.breathing * np.sin(2 * np.pi * self.breath_hz * self.time_s)
        return float(self.cycle_s * np.exp(self._drift + breath - self._effort))

    def sinus(self) -> Steps:
        while True:
            yield self.cycle(), Beat.SINUS

    def exertion(self) -> Steps:
        """The sinus rate climbs over some beats, as on standing up, or comes down again."""
        most = max(np.log(self.cycle_s / 0.33), 0.1)
        target = 0 if self._effort > 0.15 else min(self.rng.uniform(0.2, 0.8), most)
        pace = 1 / self.rng.uniform(3, 20)
        while True:
            self._effort += min(max(pace * (target - self._effort), -0.07), 0.07)
            yield self.cycle(), Beat.SINUS

    def ectopy(self) -> Steps:
        """Sinus rhythm with single ectopic beats and couplets."""
        while True:
            for _ in range(self.rng.integers(1, 6)):
                yield self.cycle(), Beat.SINUS
            kind = self.rng.random()
            if kind < 0.4:
                yield from self._atrial(1, self.rng.uniform(0.5, 0.82))
            elif kind < 0.92:
                focus = Beat.VENTRICULAR if kind < 0.8 else Beat.SECOND_VENTRICULAR
                yield from self._ventricular(2 if self.rng.random() < 0.2 else 1, focus)
            else:
                yield 0.94 * self.cycle(), Beat.FUSION
                yield 1.06 * self.cycle(), Beat.SINUS

    def bigeminy(self) -> Steps:
        while True:
            yield from self._ventricular(1)

    def trigeminy(self) -> Steps:
        while True:
            yield from self._ventricular(1)
            yield self.cycle(), Beat.SINUS

    def fusions(self) -> Steps:
        """A ventricular focus that fires just as the sinus beat arrives, or a little before."""
        while True:
            for _ in range(self.rng.integers(0, 5)):
                yield self.cycle(), Beat.SINUS
            cycle = self.cycle()
            fused = self.rng.random() < 0.65
            early = self.rng.uniform(0.005, 0.045) if fused else self.rng.uniform(0.06, 0.14)
            yield cycle - early, Beat.FUSION if fused else Beat.VENTRICULAR
            yield cycle + early, Beat.SINUS

    def atrial_ectopy(self) -> Steps:
        """Frequent atrial beats, which can be as irregular as fibrillation."""
        share = self.rng.uniform(0.5, 0.85)
        wander = self.rng.uniform(0.01, 0.1)
        chance = min(self.rng.uniform(0.15, 1.3), 1)
        while True:
            for _ in range(self.rng.geometric(chance) - 1):
                yield self.cycle(), Beat.SINUS
            yield from self._atrial(1, min(share + wander * self.rng.standard_normal(), 0.88))

    def atrial_runs(self) -> Steps:
        """Atrial beats in ones and runs, so many that they can outnumber the sinus beats."""
        length = self.rng.uniform(1.2, 7)
        rest = self.rng.uniform(0.3, 1)
        share = min(self.rng.uniform(0.5, 0.8), self.rng.uniform(0.5, 0.95) / self.cycle_s)
        while True:
            yield from self._atrial(self.rng.geometric(1 / length), share)
            for _ in range(self.rng.geometric(rest) - 1):
                yield self.cycle(), Beat.SINUS

    def svt(self) -> Steps:
        interval = min(self.rng.uniform(0.4, 0.7) * self.cycle_s, self.rng.uniform(0.4, 0.65))
        yield from self._run(max(interval, 0.3), Beat.ATRIAL)

    def vt(self) -> Steps:
        yield from self._run(self.rng.uniform(0.28, min(0.58, self.cycle_s)), Beat.VENTRICULAR)

    def idioventricular(self) -> Steps:
        yield from self._run(self.rng.uniform(0.6, 1.6), Beat.VENTRICULAR)

    def af(self) -> Steps:
        """The AV node's refractory time, and then a wait for the next impulse that gets through."""
        mean = np.exp(self.rng.uniform(np.log(0.4), np.log(1.25)))
        scatter = self.rng.uniform(0.12, 0.3) * mean
        shape = min(self.rng.uniform(2, 12), ((mean - 0.26) / scatter) ** 2)
        ectopic = self.rng.choice([0, 0.03, 0.2])
        coupling = self.rng.uniform(0.4, 0.62)
        slow = 0.0
        while True:
            slow = 0.95 * slow + 0.015 * self.rng.standard_normal()
            wait = scatter * (self.rng.gamma(shape) - shape) / np.sqrt(shape)
            interval = min((mean + wait) * np.exp(slow), 2.5)
            if self.rng.random() < ectopic:
                yield min(coupling * self.rng.uniform(0.93, 1.07), interval), Beat.VENTRICULAR
                interval = min(interval + self.rng.uniform(0, 0.35), 2.5)
            yield interval, Beat.CONDUCTED

    def flutter(self) -> Steps:
        self.flutter_s = self.rng.uniform(0.17, 0.26)
        ratios = self.rng.dirichlet([0.4] * 3)
        late_s = 0.0
        while True:
            before_s = late_s
            late_s = 0.012 * self.rng.standard_normal()
            waves = self.rng.choice([2, 3, 4], p=ratios)
            yield waves * self.flutter_s + late_s - before_s, Beat.CONDUCTED

    def arrest(self) -> Steps:
        """Sinus beats that now and then fail to come at all."""
        chance = self.rng.uniform(0.03, 0.22)
        while True:
            if self.rng.random() < chance:
                escape = Beat.CONDUCTED if self.rng.random() < 0.3 else Beat.SINUS
                yield self.rng.uniform(1.4, 2.6) * self.cycle(), escape
            yield self.cycle(), Beat.SINUS

    def dropped(self) -> Steps:
        """Second-degree block, singly or 2:1, with or without a PR that lengthens before it."""
        conducted = self.rng.choice([1, 1, 2, 3, 4])
        lengthening_s = self.rng.choice([0, 0.15]) / conducted
        while True:
            late_s = 0.0
            for beat in range(conducted):
                yield self.cycle() - late_s, Beat.BLOCKED
                late_s = 0.01 + beat * lengthening_s
                yield late_s, Beat.CONDUCTED
            yield self.cycle() - late_s, Beat.BLOCKED

    def complete_block(self) -> Steps:
        """The atria and an escape focus, each at its own rate."""
        escape = Beat.CONDUCTED if self.rng.random() < 0.6 else Beat.VENTRICULAR
        escape_s = max(self.rng.uniform(1.15, 2.2), 1.35 * self.cycle_s)
        until_p_s = self.cycle()
        until_qrs_s = escape_s
        while True:
            step_s = min(until_p_s, until_qrs_s)
            until_p_s -= step_s
            until_qrs_s -= step_s
            if until_p_s <= 0:
                until_p_s = self.cycle()
                yield step_s, Beat.BLOCKED
            else:
                until_qrs_s = escape_s * self.rng.uniform(0.985, 1.015)
                yield step_s, escape

    def standstill(self) -> Steps:
        """P waves alone."""
        while True:
            yield self.cycle(), Beat.BLOCKED

    def bundle(self) -> Steps:
        while True:
            yield self.cycle(), Beat.BUNDLE

    def paced(self) -> Steps:
        interval = self.rng.uniform(0.75, 1.0)
        while True:
            yield interval, Beat.PACED

    def _run(self, interval: float, beat: Beat) -> Steps:
        while True:
            yield interval * self.rng.uniform(0.97, 1.03), beat

    def _atrial(self, count: int, share: float) -> Steps:
        """Early beats that reset the sinus node."""
        early = max(share * self.cycle(), 0.32)
        for _ in range(count):
            yield early * self.rng.uniform(0.95, 1.05), Beat.ATRIAL
        yield self.rng.uniform(1.0, 1.3) * self.cycle(), Beat.SINUS

    def _ventricular(self, count: int, focus: Beat = Beat.VENTRICULAR) -> Steps:
        """Early beats and the compensatory pause, unless one fits between two sinus beats."""
        cycle = self.cycle()
        early = max(self.coupling * min(cycle, 1.1) * self.rng.uniform(0.95, 1.05), 0.3)
        for _ in range(count):
            yield early, focus
        interpolated = count == 1 and cycle - early > 0.5
        yield 1.06 * cycle - early if interpolated else max(2 * cycle - early, cycle), Beat.SINUS


# Each rhythm's share of random episodes, and the shortest and longest episode in seconds.
EPISODES = {
    "sinus": (0.14, 6, 20),
    "ectopy": (0.3, 12, 30),
    "bigeminy": (0.1, 8, 16),
    "trigeminy": (0.06, 9, 18),
    "atrial_runs": (0.06, 8, 16),
    "svt": (0.07, 2, 7),
    "vt": (0.1, 1.5, 6),
    "af": (0.05, 35, 70),
    "paced": (0.04, 6, 14),
    "pause": (0.08, 1.5, 3),
}


# The hidden rhythm of each episode that is not sinus.
HIDDEN_IN = {
    "af": AF,
    "flutter": FLUTTER,
    "svt": SVT,
    "vt": VT,
    "idioventricular": IVR,
    "paced": PACED,
    "dropped": AV_BLOCK,
    "complete_block": AV_BLOCK,
    "standstill": AV_BLOCK,
    "pause": ASYSTOLE,
}


def random_script(rng: np.random.Generator, duration_s: float) -> Script:
    """Episodes at random, with sinus rhythm between them."""
    shares = [share for share, _, _ in EPISODES.values()]
    script: Script = [("sinus", 5), ("ectopy", 25)]
    elapsed = 30.0
    while elapsed < duration_s:
        name = str(rng.choice(list(EPISODES), p=shares))
        script += [("sinus", rng.uniform(3, 7)), (name, rng.uniform(*EPISODES[name][1:]))]
        elapsed += script[-2][1] + script[-1][1]
    return script


def perform(heart: Heart, script: Script, duration_s: float) -> Performance:
    times = []
    beats = []
    end_s = 0.0
    spans: dict[str, list[tuple[float, float]]] = {rhythm: [] for rhythm in RHYTHMS}
    for name, length_s in script:
        start_s = heart.time_s
        end_s = end_s + length_s
        if name == "pause":
            heart.time_s = max(heart.time_s, end_s)
        for interval, beat in () if name == "pause" else getattr(heart, name)():
            heart.time_s += interval
            times.append(heart.time_s)
            beats.append(beat)
            needs_a_pause = STATE_OF_BEAT[beat] in (S, V, F)
            is_run = name in ("vt", "svt", "idioventricular")
            if heart.time_s >= end_s and (is_run or not needs_a_pause):
                break
        if start_s + 0.2 < min(duration_s, heart.time_s):
            spans[HIDDEN_IN.get(name, SINUS)].append(
                (start_s + 0.1, min(heart.time_s + 0.1, duration_s - 0.01))
            )
    inside = np.array(times) < duration_s
    episodes = {name: np.reshape(found, (-1, 2)) for name, found in spans.items()}
    return Performance(np.array(times)[inside], np.array(beats, np.int64)[inside], episodes)

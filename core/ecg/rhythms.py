"""Simulated rhythms: when each beat falls, and what kind of beat it is."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from .classes import F, N, Q, S, V


class Beat(IntEnum):
    SINUS = 0
    CONDUCTED = 1  # a normal QRS with no P wave before it, as in atrial fibrillation
    ATRIAL = 2
    VENTRICULAR = 3
    SECOND_VENTRICULAR = 4  # from another focus
    FUSION = 5
    PACED = 6


STATE_OF_BEAT = np.array([N, N, S, V, V, F, Q])

Steps = Iterator[tuple[float, Beat]]  # each beat, after the interval in seconds that precedes it
Script = list[tuple[str, float]]  # episodes: a key of RHYTHMS and a duration in seconds


class Heart:
    """One simulated patient's timing. Each rhythm is an endless generator of beats."""

    def __init__(self, rng: np.random.Generator, cycle_s: float) -> None:
        self.rng = rng
        self.cycle_s = cycle_s
        self.breathing = rng.uniform(0.005, 0.09) * cycle_s  # depth of sinus arrhythmia
        self.coupling = rng.uniform(0.5, 0.78)  # of a ventricular beat, as a share of the cycle
        self.time_s = 0.0
        self._drift = 0.0

    def cycle(self) -> float:
        self._drift = 0.98 * self._drift + 0.012 * self.rng.standard_normal()
        breath = self.breathing * np.sin(2 * np.pi * 0.23 * self.time_s)
        return float(self.cycle_s * np.exp(self._drift + breath))

    def sinus(self) -> Steps:
        while True:
            yield self.cycle(), Beat.SINUS

    def ectopy(self) -> Steps:
        """Sinus rhythm with single ectopic beats and couplets."""
        while True:
            for _ in range(self.rng.integers(1, 6)):
                yield self.cycle(), Beat.SINUS
            kind = self.rng.random()
            if kind < 0.4:
                yield from self._atrial(1)
            elif kind < 0.92:
                focus = Beat.VENTRICULAR if kind < 0.8 else Beat.SECOND_VENTRICULAR
                yield from self._ventricular(1 + (self.rng.random() < 0.2), focus)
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

    def atrial_runs(self) -> Steps:
        """Atrial beats in ones and short runs, so many that they can outnumber the sinus beats."""
        longest = self.rng.integers(2, 9)
        while True:
            yield from self._atrial(int(self.rng.integers(1, longest)))

    def svt(self) -> Steps:
        yield from self._run(max(self.rng.uniform(0.4, 0.65) * self.cycle_s, 0.3), Beat.ATRIAL)

    def vt(self) -> Steps:
        yield from self._run(self.rng.uniform(0.28, min(0.58, self.cycle_s)), Beat.VENTRICULAR)

    def af(self) -> Steps:
        typical, spread = self.rng.uniform(0.3, 0.95) * self.cycle_s, self.rng.uniform(0.2, 0.5)
        while True:
            interval = 0.27 + 0.75 * typical * np.exp(spread * self.rng.standard_normal())
            if self.rng.random() < 0.03:
                yield min(interval, 0.55), Beat.VENTRICULAR
            else:
                yield min(interval, 2.5), Beat.CONDUCTED

    def paced(self) -> Steps:
        interval = self.rng.uniform(0.75, 1.0)
        while True:
            yield interval, Beat.PACED

    def _run(self, interval: float, beat: Beat) -> Steps:
        while True:
            yield interval * self.rng.uniform(0.97, 1.03), beat

    def _atrial(self, count: int) -> Steps:
        """Early beats that reset the sinus node."""
        early = max(self.rng.uniform(0.5, 0.82) * self.cycle(), 0.32)
        for _ in range(count):
            yield early * self.rng.uniform(0.95, 1.05), Beat.ATRIAL
        yield self.rng.uniform(1.0, 1.3) * self.cycle(), Beat.SINUS

    def _ventricular(self, count: int, focus: Beat = Beat.VENTRICULAR) -> Steps:
        """Early beats and the compensatory pause."""
        cycle = self.cycle()
        early = max(self.coupling * cycle * self.rng.uniform(0.95, 1.05), 0.3)
        for _ in range(count):
            yield early, focus
        yield max(2 * cycle - early, cycle), Beat.SINUS


# Each rhythm's share of random episodes, and the shortest and longest episode in seconds.
RHYTHMS = {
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


def random_script(rng: np.random.Generator, duration_s: float) -> Script:
    """Episodes at random, with sinus rhythm between them."""
    shares = [share for share, _, _ in RHYTHMS.values()]
    script: Script = [("sinus", 5), ("ectopy", 25)]
    elapsed = 30.0
    while elapsed < duration_s:
        name = str(rng.choice(list(RHYTHMS), p=shares))
        script += [("sinus", rng.uniform(3, 7)), (name, rng.uniform(*RHYTHMS[name][1:]))]
        elapsed += script[-2][1] + script[-1][1]
    return script


def perform(heart: Heart, script: Script) -> tuple[np.ndarray, np.ndarray]:
    """The time and the kind of every beat of a script."""
    times, beats, end_s = [], [], 0.0
    for name, duration_s in script:
        end_s += duration_s
        if name == "pause":
            heart.time_s = max(heart.time_s, end_s)
            continue
        for interval, beat in getattr(heart, name)():
            heart.time_s += interval
            times.append(heart.time_s)
            beats.append(beat)
            owes_a_pause = beat not in (Beat.SINUS, Beat.CONDUCTED, Beat.PACED)
            if heart.time_s >= end_s and (name in ("vt", "svt") or not owes_a_pause):
                break
    return np.array(times), np.array(beats, dtype=np.int64)

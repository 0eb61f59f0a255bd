"""Drawing training excerpts: recorded, spliced, simulated, and without beats."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from beliefscope.core.ecg.classes import (
    AF,
    ASYSTOLE,
    AV_BLOCK,
    FLUTTER,
    IVR,
    NOISY,
    RHYTHMS,
    VF,
    VT,
    F,
    N,
    Q,
    V,
)
from beliefscope.core.ecg.resampling import RATE_HZ, resample
from beliefscope.core.ecg.simulate.foreign import other_signal, process, quiver
from beliefscope.core.ecg.simulate.rhythms import Heart, Script, perform, random_script
from beliefscope.core.ecg.simulate.simulator import SIMULATED_RATE_HZ, SimulatedEcg
from beliefscope.core.ecg.simulate.splicing import (
    SPLICED_RATE_HZ,
    Patient,
    end_to_end,
    erase_ventricles,
    splice,
)
from beliefscope.core.labels import Labels
from beliefscope.core.spans import within

from .cases import ALARM_S, Case, Span
from .electrodes import LOUDEST, WANDER, Electrodes, from_elsewhere, height
from .excerpts import Draft, Excerpt

EXCERPT_S = 150
BLOCKED_S = 90
SUSTAINED_S = 80
NOISE_S = 45
RHYTHM_S = 75  # of a recording whose rhythms alone are labelled
ALARM_EXCERPT_S = 50
PIECE_S = 12  # of each signal in an excerpt without beats
SIMULATED_SHARE = 0.08
SPLICED_SHARE = 0.42
INTERRUPTED_SHARE = 0.15
QUIET_SETS = "nsrdb", "edb", "qtdb"  # they hold little but sinus rhythm, and are drawn less often
# How often each rhythm fills an excerpt, or comes and goes in it.
HELD = {
    "af": 7,
    "atrial_runs": 4,
    "atrial_ectopy": 3,
    "ectopy": 4,
    "fusions": 1.5,
    "arrest": 1,
    "bundle": 5,
    "svt": 2.5,
    "vt": 3,
    "idioventricular": 2,
    "bigeminy": 1.5,
    "trigeminy": 0.5,
    "flutter": 3,
    "paced": 1.5,
    "sinus": 2.5,
    "exertion": 3,
    "dropped": 2,
    "complete_block": 2,
    "standstill": 3,
    "pause": 2,
}
# The longest episode of those that cannot fill an excerpt, in seconds.
LONGEST_S = {"svt": 80, "bundle": 150, "exertion": 60, "standstill": 25, "pause": 20}


class Augmenter:
    """Each draw depends on its generator alone."""

    def __init__(self, cases: Sequence[Case], recorded_noise: Sequence[np.ndarray]) -> None:
        self._electrodes = Electrodes(recorded_noise)
        self._holters = [case for case in cases if len(case.labels.state)]
        self._patients = [Patient(case.leads, case.rate_hz, case.labels) for case in self._holters]
        self.with_ventricular = [i for i, each in enumerate(self._patients) if V in each.stock]
        weights = np.array([0.2 if c.dataset in QUIET_SETS else 1 for c in self._holters])
        self._shares = weights / weights.sum()
        self._fibrillations = [
            (case, start_s, min(stop_s, case.duration_s))
            for case in cases
            for start_s, stop_s in case.labels.episodes.get(VF, ())
            if min(stop_s, case.duration_s) - start_s > 8
        ]

    def holter(self, rng: np.random.Generator) -> Excerpt:
        """Every beat of it is labelled."""
        kind = rng.random()
        speed = np.exp(rng.uniform(-0.17, 0.2))
        index = int(rng.choice(len(self._holters), p=self._shares))
        draft = self._spliced(rng, index, speed) if kind < SPLICED_SHARE else None
        if kind > 1 - SIMULATED_SHARE:
            draft = _simulated(rng)
        if not draft:
            case = self._holters[index]
            start_s = rng.uniform(0, max(case.duration_s - EXCERPT_S * speed, 0))
            draft = _recorded(rng, case, start_s, EXCERPT_S, speed)
        if rng.random() < INTERRUPTED_SHARE:
            self._interrupt(rng, draft)
        return self._finish("holter", rng, draft, LOUDEST)

    def blocked(self, rng: np.random.Generator) -> Excerpt:
        """A recording in which, for a while, some or all of the P waves go on alone."""
        case = self._holters[rng.integers(len(self._holters))]
        speed = np.exp(rng.uniform(-0.15, 0.15))
        draft = _recorded(
            rng, case, rng.uniform(0, max(case.duration_s - 2 * BLOCKED_S, 0)), BLOCKED_S, speed
        )
        time_s = draft.labels.time_s
        start_s = rng.uniform(6, 45)
        rows = np.flatnonzero((start_s < time_s) & (time_s < start_s + rng.uniform(4, 38)))
        rows = rows[(rows > 0) & (rows < len(time_s) - 1)]
        irregular = draft.labels.during(AF, time_s[rows]).any()
        every = 1 if irregular or rng.random() < 0.75 else int(rng.integers(2, 5))
        if len(rows) > 3 and np.mean(draft.labels.state[rows] == N) > 0.6:
            edges_s = rng.uniform(0.05, 0.1), rng.uniform(0.2, 0.38)
            for row in rows[::every]:
                erase_ventricles(draft.signal, RATE_HZ, time_s[row], time_s[row + 1], *edges_s)
                _take_out(draft, time_s[row] - 0.01, time_s[row] + 0.01, RHYTHMS)
            rhythm = ASYSTOLE if every == 1 else AV_BLOCK
            draft.spans.append(Span(time_s[rows[0]] - 0.3, time_s[rows[-1] + 1] - 0.2, [rhythm]))
        return self._finish("holter", rng, draft, LOUDEST / 6)

    def ventricular(self, rng: np.random.Generator) -> Excerpt:
        """A recording's own V beats, laid end to end after some of it or from the start."""
        index = int(rng.choice(self.with_ventricular))
        case = self._holters[index]
        lead_in_s = rng.uniform(10, 40) if rng.random() < 0.65 else 0.1
        cycle_s = rng.uniform(0.3, 0.58) if rng.random() < 0.6 else rng.uniform(0.62, 1.6)
        draft = _recorded(rng, case, rng.uniform(0, case.duration_s / 2), lead_in_s + 1, 1)
        beats_s = self._patients[index].stock[V][:, 0]
        beats_s = np.roll(beats_s, rng.integers(len(beats_s)))[: rng.choice([3, 12, 200])]
        run, peaks = end_to_end(
            rng, case.leads[[0, -1]], case.rate_hz, beats_s, cycle_s, SUSTAINED_S
        )

        start = round(lead_in_s * RATE_HZ)
        level = np.nan_to_num(draft.signal[:, start, None])
        signal = np.hstack([draft.signal[:, :start], level + resample(run, case.rate_hz)])
        before = draft.labels.between(0, lead_in_s - 0.03)
        time_s = np.append(before.time_s, lead_in_s + peaks / case.rate_hz)
        labels = Labels(time_s, np.append(before.state, np.full(len(peaks), V)))
        spans = [*draft.spans, Span(lead_in_s, np.inf, [VT if cycle_s < 0.6 else IVR])]
        return self._finish(
            "holter", rng, Draft(signal, labels, spans, draft.patients), LOUDEST / 6
        )

    def noise(self, rng: np.random.Generator) -> Excerpt:
        """Loud noise alone, from the start: its peaks are all that there is to adapt to."""
        count = NOISE_S * RATE_HZ
        signal = sum(self._electrodes.noise(rng, count) * rng.random() ** 2 for _ in range(2))
        signal = signal / np.std(signal) * np.exp(rng.uniform(-1.6, 0.7))
        signal = self._electrodes.lose_a_lead(rng, signal.astype(np.float32))
        labels = Labels(np.empty(0), np.empty(0, int))
        return Excerpt.of("beatless", Draft(signal, labels, [Span(0, np.inf, [NOISY])]))

    def rhythm(self, rng: np.random.Generator, case: Case) -> Excerpt:
        """Around a change of rhythm, or anywhere."""
        at_s = rng.uniform(0, case.duration_s)
        if rng.random() < 0.5:
            at_s = case.spans[int(rng.integers(len(case.spans)))].start_s
        start_s = np.clip(at_s - rng.uniform(0, RHYTHM_S), 0, case.duration_s - 1.2 * RHYTHM_S)
        draft = _recorded(rng, case, start_s, RHYTHM_S, np.exp(rng.uniform(-0.12, 0.12)))
        return self._finish("rhythm", rng, draft, LOUDEST / 3)

    def marked(self, rng: np.random.Generator, case: Case) -> Excerpt:
        """Around some beats whose waves are marked."""
        start_s = max(rng.choice(case.marks[:, 4]) - 9, 0) if case.duration_s > 30 else 0
        draft = _recorded(rng, case, start_s, 16, np.exp(rng.uniform(-0.2, 0.3)))
        return self._finish("marked", rng, draft, LOUDEST / 3)

    def strip(self, rng: np.random.Generator, case: Case) -> Excerpt:
        draft = _recorded(rng, case, 0, 60, np.exp(rng.uniform(-0.1, 0.1)))
        return self._finish("strip", rng, draft, LOUDEST / 6)

    def alarm(self, rng: np.random.Generator, case: Case) -> Excerpt:
        speed = np.exp(rng.uniform(-0.08, 0.08))
        draft = _recorded(rng, case, ALARM_S - ALARM_EXCERPT_S * speed, ALARM_EXCERPT_S, speed)
        if case.verdict.startswith("Ventricular") and case.verdict.endswith("1"):
            draft.must = VT, VF
        return self._finish("alarm", rng, draft, LOUDEST / 12)

    def beatless(self, rng: np.random.Generator) -> Excerpt:
        """What must not be taken for beats: silence, noise, fibrillation, pulses, test signals."""
        draft = Draft(
            np.zeros((2, 6 * PIECE_S * RATE_HZ)), Labels(np.empty(0), np.empty(0, int)), []
        )
        for start_s in range(0, 6 * PIECE_S, PIECE_S):
            self._replace(rng, draft, start_s, start_s + PIECE_S, np.exp(rng.uniform(-1, 1)))
        draft.p_s = np.empty(0)
        draft.signal = self._electrodes.lose_a_lead(rng, draft.signal.astype(np.float32))
        return Excerpt.of("beatless", draft)

    def _finish(self, kind: str, rng: np.random.Generator, draft: Draft, loudest: float) -> Excerpt:
        signal = from_elsewhere(rng, draft.signal)
        size = height(signal)
        if len(draft.patients) != 1:  # it has no baseline of its own
            wander = self._electrodes.noise(rng, signal.shape[1], WANDER)
            hiss = self._electrodes.noise(rng, signal.shape[1], 0)
            signal = signal + size * (
                rng.uniform(0, 0.08) * wander + rng.uniform(0.002, 0.012) * hiss
            )
        draft.signal = self._electrodes.vary(rng, signal, size, loudest)
        for _ in range(rng.integers(1, 4) if kind == "holter" and rng.random() < 0.12 else 0):
            start_s = rng.uniform(0, EXCERPT_S)
            stop_s = start_s + rng.uniform(0.15, 6)
            draft.signal[:, round(start_s * RATE_HZ) : round(stop_s * RATE_HZ)] = np.nan
            _take_out(draft, start_s, stop_s, [NOISY])
        return Excerpt.of(kind, draft)

    def _interrupt(self, rng: np.random.Generator, draft: Draft) -> None:
        length_s = draft.signal.shape[1] // RATE_HZ
        start_s = int(rng.integers(length_s))
        stop_s = min(start_s + int(rng.integers(3, 40)), length_s)
        self._replace(rng, draft, start_s, stop_s, float(height(draft.signal).max()))

    def _replace(
        self, rng: np.random.Generator, draft: Draft, start_s: int, stop_s: int, size: float
    ) -> None:
        """With fibrillation, another signal, a flat line, or noise alone."""
        count = (stop_s - start_s) * RATE_HZ
        kind = rng.random()
        piece = self._electrodes.noise(rng, count) * np.exp(rng.uniform(-5, -2))
        if kind < 0.35:
            waves = self._fibrillation(rng, draft, count) * size * np.exp(rng.uniform(-2.6, -0.6))
            piece = waves + 2 * waves.std() * piece
            rhythms = [VF]
        elif kind < 0.55:
            piece += np.array([other_signal(rng, count) for _ in range(2)])
            rhythms = [NOISY]
        elif kind < 0.6:
            piece[:] = 0
            rhythms = [ASYSTOLE, NOISY]
        else:
            piece *= np.exp(rng.uniform(0, 3.5))
            swing = (piece[:, 12:] - piece[:, :-12]).std(axis=1).min()
            rhythms = [NOISY] if swing > 0.1 else [ASYSTOLE] if swing < 0.03 else [ASYSTOLE, NOISY]
        rows = slice(start_s * RATE_HZ, stop_s * RATE_HZ)
        level = np.nan_to_num(draft.signal[:, max(rows.start - 1, 0), None])
        draft.signal[:, rows] = piece - piece[:, :1] + level + 0 * draft.signal[:, rows]
        _take_out(draft, start_s, stop_s, rhythms)

    def _fibrillation(self, rng: np.random.Generator, draft: Draft, count: int) -> np.ndarray:
        """(2, count) of unit size."""
        if not self._fibrillations or rng.random() < 0.4:
            return quiver(rng, count, 3.5, 8.5)
        case, start_s, stop_s = self._fibrillations[rng.integers(len(self._fibrillations))]
        draft.patients += (case.patient,)
        start_s = rng.uniform(start_s + 0.5, stop_s - 7)
        first, last = np.rint(np.array([start_s, stop_s - 0.5]) * case.rate_hz).astype(int)
        leads = np.nan_to_num(case.leads[[0, -1], first : min(last, first + 3 * count)])
        waves = resample(leads, case.rate_hz * rng.uniform(0.9, 1.4))
        waves = np.pad(waves, ((0, 0), (0, count)), mode="reflect")[:, :count]
        return waves / (waves.std(axis=1).max() + 1e-6)

    def _spliced(self, rng: np.random.Generator, index: int, speed: float) -> Draft | None:
        host = self._patients[index]
        script = _script(rng, 1.3 * EXCERPT_S)
        heart = Heart(rng, _cycle_s(rng, script))
        played = perform(heart, script, EXCERPT_S * speed)
        names = {name for name, _ in script}
        needs = {Q if "paced" in names else V} | ({N} if "bundle" in names else set())
        needs |= {V} if np.isin(played.labels.state, (V, F)).any() else set()
        donors = [i for i, patient in enumerate(self._patients) if needs <= patient.stock.keys()]
        if N not in host.stock or not donors:
            return None
        drawn = rng.choice(donors, 4 if "bundle" in names else 1).tolist()  # the widest is wanted
        donor = max(drawn, key=lambda i: self._patients[i].breadth) if drawn[1:] else drawn[0]
        spliced = splice(rng, host, self._patients[donor], played, EXCERPT_S * speed)
        signal = resample(spliced, SPLICED_RATE_HZ * speed)
        labels = played.labels.moved(0, speed)
        time_s = np.arange(signal.shape[1]) / RATE_HZ
        if len(spans := labels.episodes[AF]):
            size = host.size * 0.3 * np.exp(rng.uniform(-2.5, 0))
            signal += size * within(spans, time_s) * quiver(rng, len(time_s), 4.5, 9)
        if len(spans := labels.episodes[FLUTTER]):
            size = host.size * 0.45 * np.exp(rng.uniform(-1.6, 0))
            signal += size * within(spans, time_s) * _sawtooth(rng, time_s, heart.flutter_s / speed)
        patients = self._holters[index].patient, self._holters[donor].patient
        p_s = (played.p_s + host.p_peak_s) / speed
        return Draft(signal, labels, _spans(labels), patients, p_s=p_s)


def _recorded(
    rng: np.random.Generator, case: Case, start_s: float, length_s: float, speed: float
) -> Draft:
    """A stretch of two leads, played a little faster or slower."""
    first = round(start_s * case.rate_hz)
    start_s = first / case.rate_hz
    chosen = rng.permutation(len(case.leads))[:2] if len(case.leads) > 2 else slice(None)
    leads = case.leads[chosen, first : first + round(length_s * speed * case.rate_hz)]
    stop_s = start_s + leads.shape[1] / case.rate_hz
    signal = resample(leads, case.rate_hz * speed)
    signal = np.pad(signal, ((0, 2 - len(signal)), (0, 0)), constant_values=np.nan)
    spans = [
        Span((span.start_s - start_s) / speed, (span.stop_s - start_s) / speed, span.rhythms)
        for span in case.spans
        if span.start_s < stop_s and span.stop_s > start_s
    ]
    marked = case.marks[(start_s < case.marks[:, 4]) & (case.marks[:, 4] < stop_s)]
    return Draft(
        signal,
        case.labels.between(start_s, stop_s).moved(start_s, speed),
        spans,
        patients=(case.patient,),
        group=case.patient,
        marks=(marked - start_s) / speed,
        assumed=case.assumed,
    )


def _take_out(draft: Draft, start_s: float, stop_s: float, rhythms: Sequence[str]) -> None:
    """The labels of a stretch that has been replaced."""
    labels = draft.labels
    kept = (labels.time_s < start_s) | (labels.time_s > stop_s)
    draft.labels = replace(labels, time_s=labels.time_s[kept], state=labels.state[kept])
    draft.spans.append(Span(start_s, stop_s, rhythms))
    draft.marks = draft.marks[:0]
    if draft.p_s is not None:
        draft.p_s = draft.p_s[(draft.p_s < start_s) | (draft.p_s > stop_s)]


def _spans(labels: Labels) -> list[Span]:
    return [
        Span(start_s, stop_s, [rhythm])
        for rhythm, spans in labels.episodes.items()
        for start_s, stop_s in spans
    ]


def _sawtooth(rng: np.random.Generator, time_s: np.ndarray, period_s: float) -> np.ndarray:
    """(2, times) flutter waves of about unit height."""
    turns = time_s / period_s + 0.02 * process(rng, len(time_s), 2)
    orders = np.arange(1, 5)[:, None, None]
    sizes = rng.uniform(0.3, 1, (4, 2, 1)) * orders ** -rng.uniform(0.8, 2)
    return (sizes * np.sin(2 * np.pi * (orders * turns + rng.random((4, 2, 1))))).sum(axis=0)


def _script(rng: np.random.Generator, duration_s: float) -> Script:
    """Rhythms that the recordings are short of: held from the first beat, or coming and going."""
    held = str(rng.choice(list(HELD), p=np.array([*HELD.values()]) / sum(HELD.values())))
    if rng.random() < 0.4 and held not in LONGEST_S:
        return [(held, duration_s)]
    script: Script = []
    longest_s = LONGEST_S.get(held) or rng.choice([12, 50, 200])
    between = rng.choice(["sinus", "ectopy", "af"], p=[0.45, 0.4, 0.15])
    if between == "af" and held not in ("vt", "pause", "flutter", "paced", "idioventricular"):
        between = "sinus"
    while sum(seconds for _, seconds in script) < duration_s:
        rest_s = rng.uniform(5, 50) * (rng.random() ** 2 if held == "bundle" else 1)
        script += [(str(between), rest_s), (held, rng.uniform(0.1, 1) * longest_s)]
        if rng.random() < 0.1:
            script.append(("pause", rng.uniform(0.3, 3)))
    return script


def _cycle_s(rng: np.random.Generator, script: Script) -> float:
    """Runs of atrial beats often go with a slow sinus node, and a block with a fast one."""
    names = {name for name, _ in script}
    slowest = 2.2 if "atrial_runs" in names else 1.5
    if names & {"dropped", "complete_block", "standstill"}:
        slowest = 1.05
    fastest = 0.36 if names <= {"sinus", "pause"} else 0.45
    return float(np.exp(rng.uniform(np.log(fastest), np.log(slowest))))


def _simulated(rng: np.random.Generator) -> Draft:
    script = random_script(rng, EXCERPT_S) if rng.random() < 0.35 else _script(rng, EXCERPT_S)
    script = [("af" if name == "flutter" else name, seconds) for name, seconds in script]
    source = SimulatedEcg(int(rng.integers(1000, 2**31)), EXCERPT_S, script, varied=True)
    assert source.labels is not None
    signal = resample(source.read(0, source.info.samples).T, SIMULATED_RATE_HZ)
    return Draft(signal, source.labels, _spans(source.labels), p_s=source.p_peak_s)

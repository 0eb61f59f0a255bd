"""Rhythms of held-out training patients: Holters, bedside alarms, and short strips."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_opening

from beliefscope.core.ecg.classes import (
    AF,
    AV_BLOCK,
    FLUTTER,
    MATCH_S,
    SINUS,
    SVT,
    VF,
    VT,
    F,
    N,
    S,
    V,
)
from beliefscope.core.ecg.rhythm.episodes import PAUSE, RUN_BEATS, episodes_of
from beliefscope.core.ecg.simulate.splicing import erase_ventricles
from beliefscope.core.ecg.train.cases import ALARM_S, ALARM_WINDOW_S, Case
from beliefscope.core.inference.metrics import row_head, share
from beliefscope.core.session.run import Run
from beliefscope.core.spans import overlapping, within

from .held_out import HeldOut
from .trials import Row

FALSE_VT_S = 4.0
LONG_VF_S = 5.0
STANDSTILL_S = 70.0, 82.0
MISS_COST = 5  # in the score of PhysioNet's challenge of 2015
# Its alarms of rate: how many beats in a row, and their rate.
SLOW = 5, 46
FAST = 17, 130
SILENCE_S = 3.0  # it counts as asystole


def evaluate(held_out: HeldOut) -> Iterator[Row]:
    parts = {
        "Holters": _holters,
        "VF": _fibrillation,
        "simulated standstill": _standstill,
        "bedside alarms": _alarms,
        "hand-held strips": _hand_held,
        "twelve-lead strips": _twelve_leads,
    }
    for records, part in parts.items():
        scores = {name: float(score) for name, score in part(held_out).items()}
        yield row_head(records, held_out.settings.method, {}, False) | scores


def _holters(held_out: HeldOut) -> dict[str, float]:
    """SVT is scored by the beat, against runs of three or more that are labelled S."""
    cases = held_out.cases("mitdb", "svdb", "nsrdb", "edb")
    false_vt = 0
    beats = []
    for case, run in held_out.runs(cases):
        false_vt += _has_false_vt(case, run)
        in_run = binary_opening(case.labels.state == S, np.ones(RUN_BEATS))
        spans = episodes_of(run).of(SVT).spans + np.array([-MATCH_S, MATCH_S])
        beats.append([in_run, within(spans, case.labels.time_s)])
    return {"patients": len(cases), "with_false_vt": false_vt, "svt_f1": _f1(*np.hstack(beats))}


def _has_false_vt(case: Case, run: Run) -> bool:
    """An episode is false if most of its labelled beats are not ventricular."""
    for start_s, stop_s in episodes_of(run).of(VT).spans:
        states = case.labels.between(start_s, stop_s).state
        long = (
            stop_s - start_s >= FALSE_VT_S and case.labels.scored(np.array([start_s, stop_s])).all()
        )
        if long and 2 * np.isin(states, (V, F)).sum() < len(states):
            return True
    return False


def _fibrillation(held_out: HeldOut) -> dict[str, float]:
    seconds = []
    episodes = []
    for case, run in held_out.runs(held_out.cases("vfdb", "cudb", "mitdb")):
        found = episodes_of(run)
        true = case.labels.episodes[VF]
        time_s = np.arange(0.5, case.duration_s)
        spans = true, case.labels.episodes[VT], found.of(VF).spans
        seconds.append([within(each, time_s) for each in spans])
        met = (overlapping(found.of(*kinds).spans, *true.T) for kinds in ([VF], [VF, VT]))
        episodes.append([np.diff(true)[:, 0] >= LONG_VF_S, *met])
    vf, vt, called = np.hstack(seconds)
    long, as_vf, as_either = np.hstack(episodes)
    return {
        "episodes": len(long),
        "found": as_vf.sum(),
        "long_episodes": long.sum(),
        "long_found": np.sum(long & as_vf),
        "long_found_as_vf_or_vt": np.sum(long & as_either),
        "duration_se": called[vf].mean(),
        "duration_ppv": vf[called].mean(),
        "duration_ppv_without_vt": vf[called & (vf | ~vt)].mean(),
    }


def _standstill(held_out: HeldOut) -> dict[str, float]:
    cases = [each for case in held_out.cases("mitdb", "svdb") if (each := _without_qrs(case))]
    start_s, stop_s = STANDSTILL_S
    right = 0
    for _, run in held_out.runs(cases):
        pauses = episodes_of(run).of(PAUSE)
        right += bool(np.any((pauses.time_s < start_s + 0.5) & (pauses.stop_s > stop_s - 0.5)))
    return {"patients": len(cases), "one_pause_and_no_beat": right}


def _without_qrs(case: Case) -> Case | None:
    """Two minutes of it, in which only the P waves go on for a while. They must be sinus beats."""
    labels = case.labels.between(STANDSTILL_S[0], STANDSTILL_S[1] + 2)
    beats_s = labels.time_s
    if (labels.state != N).any() or case.labels.during(AF, beats_s).any():
        return None
    leads = case.leads[:, : round(120 * case.rate_hz)].copy()
    for beat_s, next_s in zip(beats_s[beats_s < STANDSTILL_S[1]], beats_s[1:], strict=False):
        erase_ventricles(leads, case.rate_hz, beat_s, next_s)
    return replace(case, leads=leads)


def _alarms(held_out: HeldOut) -> dict[str, float]:
    """From the ECG alone, up to the moment of the alarm."""
    rows = [
        (case.verdict.endswith("1"), _upholds(case.verdict, run), "Ventricular_T" in case.verdict)
        for case, run in held_out.runs(held_out.cases("challenge-2015"))
    ]
    true, kept, of_vt = np.array(rows).T
    right = np.sum(true == kept)
    return {
        "alarms": len(true),
        "score": share(right, right + np.sum(kept & ~true) + MISS_COST * np.sum(true & ~kept)),
        "true_kept": kept[true].mean(),
        "false_silenced": 1 - kept[~true].mean(),
        "true_vt_kept": kept[true & of_vt].mean(),
    }


def _upholds(verdict: str, run: Run) -> bool:
    start_s = ALARM_S - ALARM_WINDOW_S
    episodes = episodes_of(run)
    episodes = episodes[episodes.stop_s > start_s]
    if verdict.startswith("Ventricular"):
        return bool(episodes.of(VF, VT))
    if verdict.startswith("Asystole"):
        return bool((np.diff(episodes.of(PAUSE).spans) >= SILENCE_S).any() or episodes.of(VF))
    slow = verdict.startswith("Bradycardia")
    beats, limit_bpm = SLOW if slow else FAST
    beats_s = run.estimates.between(start_s, np.inf).time_s
    rate_bpm = (
        60 * (beats - 1) / (beats_s[beats - 1 :] - beats_s[: max(len(beats_s) - beats + 1, 0)])
    )
    if slow:
        return len(beats_s) < beats or bool((rate_bpm < limit_bpm).any())
    return bool((rate_bpm > limit_bpm).any() or episodes.of(VF, VT))


def _hand_held(held_out: HeldOut) -> dict[str, float]:
    runs = held_out.runs(held_out.cases("challenge-2017"))
    true, found = np.array([(case.verdict == "A", _mostly(run, AF)) for case, run in runs]).T
    return {"strips": len(true), "af_f1": _f1(true, found)}


def _twelve_leads(held_out: HeldOut) -> dict[str, float]:
    pairs = list(held_out.runs(held_out.cases("chapman", "ludb")))
    row: dict[str, float] = {}
    for kind in (AF, FLUTTER, AV_BLOCK):
        named = [([*case.spans[0].rhythms], run) for case, run in pairs]
        judged = [(own == [kind], run) for own, run in named if own == [kind] or kind not in own]
        true, found = np.array([(is_it, _mostly(run, kind)) for is_it, run in judged]).T
        row |= {f"{kind}_strips": true.sum(), f"{kind}_f1": _f1(true, found)}
    states = np.concatenate([run.estimates.state for case, run in pairs if case.verdict == SINUS])
    return row | {"flagged_in_sinus": float(np.mean(states < 0))}


def _mostly(run: Run, kind: str) -> bool:
    return bool(np.diff(episodes_of(run).of(kind).spans).sum() > run.source.duration_s / 2)


def _f1(true: np.ndarray, found: np.ndarray) -> float:
    return share(2 * np.sum(true & found), true.sum() + found.sum())

"""The totals in words, for the window and the report alike."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from beliefscope.app.formats import counted, percent
from beliefscope.core.ecg.classes import AF, TACHYCARDIA_BPM, F, Q, S, V
from beliefscope.core.ecg.review.events import BY_RHYTHM, KINDS, TITLES, Events

from .wallclock import WallClock, length

if TYPE_CHECKING:
    from beliefscope.core.ecg.review.review import Findings

SUSTAINED_S = 30
Rows = list[tuple[str, str]]


def sections(findings: Findings, wall: WallClock) -> dict[str, Rows]:
    totals, events, duration_s = findings.totals, findings.events, findings.info.duration_s
    pauses, af, hrv = events.of("pause"), events.of(AF), totals.variability
    lost = events.of("unread").length_s
    unread = (
        f"{len(lost):,} times, up to {length(lost.max())}" if len(lost) else "no stretch of 5 s"
    )

    def extreme(kind: str) -> str:
        found = events.of(kind)
        return f"{found.bpm[0]:.0f} at {wall.at(found.time_s[0])}" if len(found) else "–"

    def longest(found: Events) -> Rows:
        best = found[np.argsort(-found.length_s)[:1]]
        return [
            ("Longest", f"{length(s)} at {wall.at(t)}")
            for s, t in zip(best.length_s, best.time_s, strict=True)
        ]

    def share(seconds: float) -> str:
        return f"{length(seconds)} ({percent(min(seconds / duration_s, 1))})"

    others = [
        (TITLES[kind], f"{counted(len(own), 'episode')}, {length(own.length_s.sum())}")
        for kind in BY_RHYTHM
        if len(own := events.of(kind))
    ]
    return {
        "Recording": [
            ("Recorded", length(duration_s)),
            ("Analysable", share(totals.analysed_s)),
            ("Not analysed", unread),
            ("Beats", f"{totals.counts.sum():,}"),
            ("Fusion; paced", f"{totals.counts[F]:,}; {totals.counts[Q]:,}"),
            ("Artefact", counted(totals.artefact, "detection")),
            ("Diary marks", f"{len(events.of('diary')):,}"),
        ],
        "Heart rate, bpm": [
            ("Lowest", extreme("slowest")),
            ("Mean", _number(totals.mean_bpm)),
            ("Highest", extreme("fastest")),
        ],
        "Ventricular ectopy": [
            *_ectopy(findings, wall, V, "v"),
            (
                "Bigeminy; trigeminy",
                f"{len(events.of('bigeminy')):,}; {len(events.of('trigeminy')):,} episodes",
            ),
            *[
                (
                    "Fibrillation or flutter",
                    f"{counted(len(vf), 'episode')}, {length(vf.length_s.sum())}",
                )
                for vf in [events.of("vf")]
                if len(vf)
            ],
        ],
        "Supraventricular ectopy": _ectopy(findings, wall, S, "s"),
        "Pauses": [
            (f"Of {findings.limits['pause']:g} s or more", f"{len(pauses):,}"),
            *longest(pauses),
        ],
        "Atrial fibrillation": [
            (f"Of {findings.limits['af']:g} s or more", counted(len(af), "episode")),
            *[("In all", share(af.length_s.sum()))] * bool(len(af)),
            *longest(af),
        ],
        **({"Other rhythms": others} if others else {}),
        "Heart rate variability": [
            ("SDNN; SDANN", f"{_number(hrv.sdnn)}; {_number(hrv.sdann)} ms"),
            ("RMSSD; pNN50", f"{_number(hrv.rmssd)} ms; {percent(hrv.pnn50)}"),
        ],
    }


def describe(events: Events, index: int) -> tuple[str, str]:
    """An event's title, and its size."""
    kind, bpm, seconds = (
        KINDS[events.kind[index]],
        events.bpm[index],
        events.stop_s[index] - events.time_s[index],
    )
    title = TITLES[kind]
    if kind == "v_run" and bpm > TACHYCARDIA_BPM:
        title = "Sustained VT" if seconds >= SUSTAINED_S else "Ventricular tachycardia"
    if kind in ("v_run", "s_run"):
        return title, f"{events.beats[index]} beats, {_number(bpm)} bpm"
    if kind in ("fastest", "slowest", "v_couplet", "s_couplet"):
        return title, f"{_number(bpm)} bpm"
    return title, ", ".join(filter(None, (length(seconds) * bool(seconds), events.text[index])))


def _ectopy(findings: Findings, wall: WallClock, state: int, letter: str) -> Rows:
    burden, runs = findings.totals.burdens[state], findings.events.of(f"{letter}_run")
    places = 2 if burden.share < 0.01 else 1
    low, middle, high = (
        percent(share, places) for share in (burden.low, burden.share, burden.high)
    )
    rows = [
        ("Beats", f"{findings.totals.counts[state]:,}"),
        ("Burden (90% interval)", f"{middle} ({low.rstrip('%')} to {high})"),
        ("Couplets; runs", f"{len(findings.events.of(f'{letter}_couplet')):,}; {len(runs):,}"),
    ]
    for title, key in (("Longest run", runs.beats), ("Fastest run", np.nan_to_num(runs.bpm)))[
        : 2 * bool(len(runs))
    ]:
        rows.append(
            (
                title,
                f"{describe(runs, best := int(key.argmax()))[1]} at {wall.at(runs.time_s[best])}",
            )
        )
    return rows


def _number(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.0f}"

"""A reviewer's edits. Each is one entry of a journal, with any of these keys:

    labels    {letter: [times in ms]}; X is artefact, and "-" is no beat. A beat is inserted by
              labelling a time at which there is none.
    artefact  [start_s, stop_s]
    ruling    the fields of a Decision on an event
    diary     [time_s, text]
    strip     [time_s, caption], or [time_s, null] to take it out of the report
    form      fields of the report's Form
    limits    thresholds, by name
    signed    the fields of a Signature, which holds only while it is the last edit
    undo, redo

All go by time, never by row, so they survive a new analysis.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from beliefscope.core.ecg.classes import STATES

Entry = dict[str, Any]
UNTOUCHED = -3
ARTEFACT = -1
DELETED = -2
CODES = {**{letter: state for state, letter in enumerate(STATES)}, "X": ARTEFACT, "-": DELETED}
SAME_BEAT_S = 0.12
CONFIRMED = 1
REJECTED = -1


class Decision(NamedTuple):
    kind: str
    start_s: float
    stop_s: float
    status: int
    resized: tuple[float, float] | None = None


class Signature(NamedTuple):
    name: str
    when: str
    digest: str | int  # of what was signed for; a number in format 1


@dataclass(frozen=True)
class Form:
    """What only the reviewer can say. None of it comes from a file's header but the start."""

    patient: str = ""
    start: str = ""
    conclusion: str = ""


@dataclass
class Edits:
    """The entries in force, laid over one analysis."""

    given: np.ndarray  # (T,) a state, ARTEFACT, DELETED or UNTOUCHED for each estimate
    labelled: list[np.ndarray] = field(default_factory=list)  # the rows of each labelling
    inserted: dict[int, int] = field(default_factory=dict)  # ms -> state
    artefacts: list[list[float]] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    diary: list[tuple[float, str]] = field(default_factory=list)
    strips: dict[float, str] = field(default_factory=dict)
    form: Form = field(default_factory=Form)
    limits: dict[str, float] = field(default_factory=dict)
    signature: Signature | None = None

    @classmethod
    def over(cls, time_s: np.ndarray, entries: Iterable[Entry], form: Form) -> "Edits":
        edits = cls(np.full(len(time_s), UNTOUCHED, np.int8), form=form)
        for entry in entries:
            for letter, times in entry.get("labels", {}).items():
                edits._label(time_s, np.array(times, np.int64), CODES[letter])
            if span := entry.get("artefact"):
                edits.given[(span[0] <= time_s) & (time_s < span[1])] = ARTEFACT
                edits.inserted = {
                    t: s for t, s in edits.inserted.items() if not span[0] <= t / 1000 < span[1]
                }
                edits.artefacts.append(span)
            if "ruling" in entry:
                edits.decisions.append(Decision(*entry["ruling"]))
            if mark := entry.get("diary"):
                edits.diary.append(tuple(mark))
            if strip := entry.get("strip"):
                edits.strips[strip[0]] = strip[1]
            edits.form = replace(edits.form, **entry.get("form", {}))
            edits.limits |= entry.get("limits", {})
            edits.signature = Signature._make(entry["signed"]) if "signed" in entry else None
        edits.strips = {at: text for at, text in sorted(edits.strips.items()) if text is not None}
        return edits

    def _label(self, time_s: np.ndarray, times: np.ndarray, code: int) -> None:
        rows = np.zeros(len(times), int)
        found = np.zeros(len(times), bool)
        if len(time_s):
            rows = np.searchsorted(time_s, times / 1000 - SAME_BEAT_S).clip(max=len(time_s) - 1)
            found = np.abs(time_s[rows] - times / 1000) <= SAME_BEAT_S
        self.given[rows[found]] = code
        self.labelled.append(rows[found])
        for time in times[~found].tolist():
            near = (t for t in self.inserted if abs(t - time) <= 1000 * SAME_BEAT_S)
            self.inserted[next(near, time) if len(times) == 1 else time] = code


def labelling(letter: str, time_s: np.ndarray | list[float]) -> Entry:
    return {"labels": {letter: np.rint(np.multiply(time_s, 1000)).astype(int).tolist()}}


def in_force(entries: Iterable[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Those that stand, and those that have been undone and can be done again."""
    done: list[Entry] = []
    undone: list[Entry] = []
    for entry in entries:
        if "undo" in entry:
            undone += [done.pop()] if done else []
        elif "redo" in entry:
            done += [undone.pop()] if undone else []
        else:
            done.append(entry)
            undone.clear()
    return done, undone

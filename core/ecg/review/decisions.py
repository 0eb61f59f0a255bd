"""Confirming, rejecting and resizing events."""

from __future__ import annotations

from typing import TYPE_CHECKING

from beliefscope.core.ecg.classes import STATES

from .edits import REJECTED, Entry, labelling
from .events import ECTOPIC, KINDS, RUNS, SAME_TIME_S

if TYPE_CHECKING:
    from .review import Findings


def decision(
    findings: Findings, index: int, status: int, resized: tuple[float, float] | None = None
) -> Entry:
    """The edit that confirms, rejects or resizes an event, with what that says of its beats.

    Rejected ectopic beats are artefact, until the reviewer says what else they are. The beats
    that a resized run gains join it, and those that it loses are normal.
    """
    events = findings.events
    beats = findings.beats
    kind = KINDS[events.kind[index]]
    span = float(events.time_s[index]), float(events.stop_s[index])
    entry: Entry = {"ruling": [kind, *span, status, resized], "labels": {}}
    if (state := ECTOPIC.get(kind)) is not None:
        own = beats.between(span[0] - SAME_TIME_S, span[1] + SAME_TIME_S)
        restored = own.decided & (own.state < 0) & (events.status[index] == REJECTED)
        own_s = own.time_s[(own.state == state) | restored]
        letter = STATES[state]
        changes = [("X" if status == REJECTED else letter, own_s)]
        if resized and kind in RUNS:
            changes = [("N", own_s), (letter, beats.between(*resized).time_s)]
        for letter, time_s in changes:
            entry["labels"] |= labelling(letter, time_s)["labels"]
    return entry

"""One recording under review: edits go in, and findings come out."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from beliefscope.core.ecg.classes import AF, STATES, UNREADABLE, N, S
from beliefscope.core.ecg.details import rhythm_term
from beliefscope.core.ecg.rhythm.episodes import (
    PAUSE,
    Limits,
    conditions_of,
    could_hide_a_beat,
    episodes_of,
)
from beliefscope.core.inference.matching import match
from beliefscope.core.inference.recursion import Chain
from beliefscope.core.inference.smoothing import smooth
from beliefscope.core.inference.tables import Conditions, Estimates, Flag
from beliefscope.core.io.journal import Journal
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.labels import Labels
from beliefscope.core.session.alarms import limits_from
from beliefscope.core.session.run import Run
from beliefscope.core.spans import overlapping, within

from .adaptation import Adaptation, training_rows
from .beats import Beats
from .edits import DELETED, REJECTED, UNTOUCHED, Edits, Entry, Form, Signature, in_force
from .events import LIMITS, Events, beyond_the_beats, find_af, find_events
from .families import MIXED, Family, find_shapes, group
from .totals import Totals, total

SAME_TIME_S = 0.003
FEWEST_TELLING_BEATS = 3  # so many do not match in time by chance
TELLING_SHARE = 0.9  # of the labelled beats
PINNED = -1e4  # the log likelihood of a state that the reviewer has ruled out


@dataclass(frozen=True)
class Findings:
    """It never changes, so any thread may hold it."""

    info: SourceInfo
    recording: str  # its fingerprint
    entries: int  # how many of the journal's these reflect
    estimates: Estimates  # of the beats that were detected, deleted or not
    beats: Beats
    events: Events
    totals: Totals
    conditions: Conditions
    queue_s: np.ndarray  # the beats to ask about, best first
    edits: Edits
    limits: dict[str, float]
    undoable: int
    redoable: int

    @cached_property
    def families(self) -> list[Family]:
        return group(self.beats.time_s, self.beats.shape, self.beats.state)

    def digest(self, form: Form) -> str:
        """Of all that a report with this form shows, which is what a signature is for."""
        beats = self.beats
        events = self.events
        said = [self.recording, self.info.channel, astuple(form), self.limits, self.edits.strips]
        digest = hashlib.sha256(json.dumps([said, events.text.tolist()]).encode())
        for time_s in (beats.time_s, events.time_s, events.stop_s):
            digest.update(np.rint(1000 * time_s).astype("<i8").tobytes())
        for codes in (beats.state, events.codes, events.status):
            digest.update(codes.astype(np.int8).tobytes())
        return digest.hexdigest()[:32]

    @cached_property
    def signature(self) -> Signature | None:
        """It lapses with any later edit, and with an analysis that finds anything else."""
        if not (signature := self.edits.signature):
            return None
        of_format_1 = zlib.crc32(self.beats.state.tobytes() + self.events.codes.tobytes())
        holds = signature.digest in (self.digest(self.edits.form), of_format_1)
        return signature if holds else None

    @property
    def labels(self) -> Labels:
        af, vf = (np.column_stack([e.time_s, e.stop_s]) for e in map(self.events.of, (AF, "vf")))
        return Labels(self.beats.time_s, self.beats.state, vf, episodes={AF: af})

    def estimates_between(self, start_s: float, stop_s: float) -> Estimates:
        """A row for each beat as it stands: none if deleted, and a certain one if inserted."""
        beats = self.beats.between(start_s, stop_s)
        rows = np.searchsorted(self.estimates.time_s[:-1], beats.time_s)
        detected = self.estimates[rows]
        inserted = detected.time_s != beats.time_s
        certain = np.where(beats.belief > 0, 0, PINNED)
        given_flag = np.where(beats.state < 0, Flag.ARTEFACT, Flag.NONE)
        return replace(
            detected,
            time_s=beats.time_s,
            log_belief=np.where(inserted[:, None], certain, detected.log_belief),
            log_prior=np.where(inserted[:, None], certain, detected.log_prior),
            flag=np.where(inserted, given_flag, detected.flag),
        )


class Review:
    """With a journal, the edits in it are applied, and each new one is saved before it counts."""

    def __init__(
        self, run: Run, journal: Journal | None = None, diary: Sequence[tuple[float, str]] = ()
    ) -> None:
        self._journal = journal
        self._diary = diary
        self._chain = Chain(*map(np.array, run.chain))
        self._base = run.estimates if run.estimates.smoothed else smooth(self._chain, run.estimates)
        self.run = run.with_tracks(estimates=self._base)
        self._conditions = conditions_of(self.run)
        self._episodes = beyond_the_beats(episodes_of(self.run), self._base)
        self._adaptation = Adaptation(self._base)
        self._shapes = find_shapes(self._base)
        self._learnt: tuple[bytes, np.ndarray] | None = None
        self._entries: list[Entry] = []  # where there is no journal
        with journal.applying() if journal else nullcontext():
            self.refresh()

    @property
    def entries(self) -> Sequence[Entry]:
        return self._journal.entries if self._journal else self._entries

    @property
    def stale(self) -> bool:
        """Whether there are edits that the findings do not reflect."""
        return self.findings.entries != len(self.entries)

    def edit(self, entry: Entry) -> Findings:
        if self._journal:
            self._journal.add(entry, self.findings.entries)
        else:
            self._entries.append(entry)
        return self.refresh()

    def refresh(self) -> Findings:
        self.findings = self._find(self.entries)
        return self.findings

    def fits(self, entries: Sequence[Entry]) -> bool:
        """Whether these edits were surely made on this recording: their signature holds here, or
        the beats that they label are here."""
        labels = [times for entry in entries for times in entry.get("labels", {}).values()]
        labelled_s = np.unique(np.concatenate([[], *labels])) / 1000
        found = match(labelled_s, self._base.time_s, SAME_TIME_S) >= 0
        if found.sum() >= max(FEWEST_TELLING_BEATS, TELLING_SHARE * len(found)):
            return True
        return bool(self._find(entries).signature)

    def _find(self, entries: Sequence[Entry]) -> Findings:
        base = self._base
        info = self.run.source
        conditions = self._conditions
        done, undone = in_force(entries)
        edits = Edits.over(base.time_s, done, Form(start=info.start))
        limits = limits_from(LIMITS, edits.limits)
        af = find_af(base.time_s, base.details["af_probability"], limits["af"])
        seen = training_rows(edits.labelled)
        estimates = self._recondition(edits, seen[edits.given[seen] >= 0])
        self.estimates = estimates
        beats = self._beats(estimates, edits)
        diary = [*self._diary, *edits.diary]
        events = find_events(
            beats, af, self._episodes, conditions, diary, info.duration_s, edits.decisions, limits
        )
        open_rows = np.flatnonzero((edits.given == UNTOUCHED) & (estimates.flag == Flag.NONE))
        queue_s = base.time_s[self._adaptation.queue(estimates, open_rows, seen)]
        return Findings(
            info=info,
            recording=self.run.source_fingerprint,
            entries=len(entries),
            estimates=estimates,
            beats=beats,
            events=events,
            totals=total(beats, events),
            conditions=conditions,
            queue_s=queue_s,
            edits=edits,
            limits=limits,
            undoable=len(done),
            redoable=len(undone),
        )

    def _recondition(self, edits: Edits, labelled: np.ndarray) -> Estimates:
        """A label is evidence about its beat, its neighbours in time, and all that are like it."""
        base = self._base
        given = edits.given
        labelled = labelled[base.flag[labelled] == Flag.NONE]
        key = labelled.tobytes() + given[labelled].tobytes()
        if not self._learnt or self._learnt[0] != key:
            self._learnt = key, self._adaptation.correction(labelled, given[labelled])
        reviewer = self._learnt[1].copy()
        reviewer[given >= 0] = PINNED * (1 - np.eye(len(STATES)))[given[given >= 0]]
        rhythm = base.evidence["rhythm"].copy()
        outside_af, in_af = rhythm_term(np.array([0, 1]))[:, S]
        for decision in (each for each in edits.decisions if each.kind == AF):
            stands = decision.status != REJECTED and not decision.resized
            rows = within(np.array([decision[1:3]]), base.time_s)
            rhythm[rows, S] = rhythm[rows, N] + (in_af if stands else outside_af)
            if decision.resized:
                rows = within(np.array([decision.resized]), base.time_s)
                rhythm[rows, S] = rhythm[rows, N] + in_af

        given_flag = np.where(given < 0, Flag.ARTEFACT, Flag.NONE)
        flag = np.where(given == UNTOUCHED, base.flag, given_flag)
        revised = replace(base, flag=flag).with_terms(rhythm=rhythm, reviewer=reviewer)
        return smooth(self._chain, revised)

    def _beats(self, estimates: Estimates, edits: Edits) -> Beats:
        # What was flagged within a pause is no beat, as when P waves go on alone.
        spurious = (estimates.flag != Flag.NONE) & (edits.given == UNTOUCHED)
        spurious &= within(
            self._episodes.of(PAUSE).spans + np.array([0.01, -0.01]), estimates.time_s
        )
        kept = (edits.given != DELETED) & ~spurious
        columns = estimates.details
        added = sorted(
            (ms / 1000, state) for ms, state in edits.inserted.items() if state != DELETED
        )
        added_s = np.array([t for t, _ in added])
        added_state = np.array([s for _, s in added], int)
        at = np.searchsorted(estimates.time_s[kept], added_s)

        def merged(column: np.ndarray, inserted: object) -> np.ndarray:
            return np.insert(column[kept], at, inserted, axis=0)  # type: ignore[call-overload]

        time_s = merged(estimates.time_s, added_s)
        state = merged(estimates.state.astype(np.int8), added_state)
        # Intervals are between the middles of the beats, which do not jump from wave to wave.
        interval_s = np.diff(time_s + merged(columns["middle_s"], 0), prepend=np.nan)
        decided = merged(edits.given != UNTOUCHED, True)
        refused = [r[1:3] for r in edits.decisions if r.kind == "pause" and r.status == REJECTED]
        spans = np.vstack(
            [
                self._conditions.spans(UNREADABLE, self.run.source.duration_s),
                np.reshape(edits.artefacts, (-1, 2)),
                np.reshape(refused, (-1, 2)) + np.array([0.05, -0.05]),
            ]
        )
        paused = within(self._episodes.of(PAUSE).spans, time_s - interval_s / 2)
        unread = (state < 0) & (decided | ~paused)  # a beat that ends a pause may well be flagged
        broken = unread | (np.roll(state, 1) < 0)
        broken |= overlapping(spans, np.roll(time_s, 1), time_s)
        if "rhythm" in self.run.tracks:
            noisy = merged(could_hide_a_beat(estimates), False)
            broken |= (noisy | np.roll(noisy, 1)) & (interval_s >= Limits().pause_s) & ~paused
        lead = merged(columns["lead"].astype(np.float32), np.nan)
        return Beats(
            time_s,
            state,
            merged(estimates.belief.astype(np.float32), np.eye(len(STATES))[added_state]),
            decided,
            merged(self._shapes, MIXED),
            np.where(broken, np.nan, interval_s),
            lead == np.roll(lead, 1),
        )

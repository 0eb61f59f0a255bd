"""A recording, with everything that is known about it."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.io.events import Event
from beliefscope.core.io.identity import (
    TASK,
    Fingerprinter,
    fingerprint,
    has_telling_sketch,
    sketch,
)
from beliefscope.core.io.journal import Entry, Journal, may_have_journal
from beliefscope.core.io.source import AbsentSource, Hints, Source
from beliefscope.core.paths import ASSETS
from beliefscope.core.progress import Progress, silent
from beliefscope.core.spans import complement
from beliefscope.core.tracks import Table, Track

from .acknowledgements import ALARMS, Acknowledgements
from .captured import CapturedSource
from .domains import any_domain
from .models import ONCE_SHIPPED, find_model, unpacked
from .originals import candidates, is_original
from .run import Run

EDITS = ""  # how the name of the journal of edits ends
MOST_LIVE_ROWS = 2**17  # in a track of a capture; its file has them all
MOST_PLAYED_BYTES = 2**27  # in a track that is filled by playing
NO_MODEL = (
    "The model that made this run is not at hand. Put it beside the run file, or choose a model "
    "in the File menu."
)


class Document:
    """Its source, its model, its tracks and its journals.

    Identity rests on every sample, and a large recording takes a while to read. So a document opens
    first and is identified after. Until then it has no journals, and a run's source is absent.

    One thread owns it. `tracks` and `acknowledgements` are replaced whole, so others may read them.
    """

    def __init__(
        self, source: Source, models: Mapping[str, Path | None] | None = None, model: Any = None
    ) -> None:
        self.source = source
        self.domain = any_domain(source.info.kind)
        self.path: Path | None = None  # of the run file that it was opened from
        self.run: Run | None = None  # the analysis of the whole recording, if there is one
        self.tracks: Mapping[str, Track[Any]] = {}
        self.events: tuple[Event, ...] = ()
        self.acknowledgements = Acknowledgements()
        self.journals: dict[str, Journal] = {}
        self.opens_journals = True  # as soon as it is identified, and not when one is asked for
        self.revision = 0  # raised when the source, its labels or the run change
        self._models = models or {}
        self._model = model
        self._stored: Run | None = None  # in its file, even if another model takes its place
        self._given: Mapping[str, Sequence[Entry]] = {}  # come before those in the journals' files
        self._identifying: Iterator[float] | None = self._find_journals()
        self._unmarked = source.labels

    @classmethod
    def of_run(
        cls, run: Run, path: Path, hints: Hints, models: Mapping[str, Path | None] | None
    ) -> Self:
        if run.captured:
            source = any_domain(run.source.kind).adopt(CapturedSource(path), hints)
        else:
            info = replace(run.source, name=run.source.name or path.stem)
            source = AbsentSource(info, run.source_fingerprint)
        document = cls(source, models)
        document.path = path
        document.events = run.events
        document.acknowledgements = Acknowledgements.of(run.events, ())
        document._stored = run
        document._given = run.journals
        document._identifying = document._find_original(run, path, hints)
        if hints.channel in (None, run.source.channel) and document.accepts(run):
            document.take(run)
        return document

    @property
    def identified(self) -> bool:
        return self._identifying is None

    @property
    def absent(self) -> bool:
        return isinstance(self.source, AbsentSource)

    @property
    def recording(self) -> Source:
        """The source, for work that cannot do without its samples."""
        if self.absent:
            raise BeliefscopeError(self.absence)
        return self.source

    @property
    def absence(self) -> str:
        if not self.source.info.address:
            return f"{self.path} holds no samples, because the recording was too large."
        return (
            f"{self.path} was made from {self.source.info.address}, which is missing or has "
            "changed. Put the original recording back, or beside the run file."
        )

    @property
    def unclaimed(self) -> list[Entry]:
        """Edits of format 1 that may be this recording's, or another's with the same sketch."""
        return self.journals[EDITS].earlier if self.journals else []

    def identify(self, progress: Progress = silent, patience_s: float = math.inf) -> None:
        """Go on with it, to the end or for about that long."""
        deadline = time.monotonic() + patience_s
        for share in self._identifying or ():
            progress(TASK, share)
            if time.monotonic() > deadline:
                return
        self._identifying = None

    def model(self) -> Any:
        """A run's own, or else the one that was asked for. None if `run`'s cannot be found."""
        own = self.run or self._stored
        if self._model is None and own and self.accepts(own):
            self._model = self._load_own(own)
        if self._model is None and not self.run:
            self._model = self._load(self._chosen)
        return self._model

    def succeed(self, earlier: Document, now_s: float) -> None:
        """Take the place of another version of the same recording, which was played up to then."""
        self._model = earlier._model
        if earlier.run or self.source.info.channel != earlier.source.info.channel:
            return
        self.tracks = earlier.tracks
        if self.source.info.address != earlier.source.info.address:
            self.forget(now_s)  # what lay ahead is no longer to come
            self.acknowledgements = earlier.acknowledgements
            self._given = {which: journal.entries for which, journal in earlier.journals.items()}

    def accepts(self, run: Run) -> bool:
        """Whether no model but that run's has been asked for."""
        asked = self._chosen or self.domain.shipped_model(run.source.dataset)
        return "" not in self._models or bool(find_model(run.model_fingerprint, [asked]))

    def analyse(self, settings: FilterSettings, progress: Progress, **options: Any) -> Run:
        """The untouched signal, from start to end."""
        self.identify(progress)
        if not (model := self.model()):
            raise BeliefscopeError(NO_MODEL)
        run = self.domain.analyse(self.recording, model, settings, progress=progress, **options)
        return replace(run, events=self.events)

    def take(self, run: Run) -> None:
        """Let a whole analysis fill the tracks."""
        self.run = run
        self.revision += 1
        skipped = [event[:2] for event in run.events if event.kind == "skipped" and run.captured]
        covered = complement(np.reshape(skipped, (-1, 2)), run.source.duration_s)
        tables = {**run.tracks, **self.domain.derive(run.estimates, run.position)}
        self.tracks = {name: Track((table,), covered) for name, table in tables.items()}

    def fill(self, tables: Mapping[str, Table], start_s: float, stop_s: float) -> None:
        """With what playing has found in that stretch. A whole analysis is left as it is."""
        if self.run:
            return
        tracks = dict(self.tracks)
        for name, rows in tables.items():
            track = tracks.get(name) or Track.of(rows[:0], start_s, start_s)
            most = MOST_LIVE_ROWS if self.source.info.live else MOST_PLAYED_BYTES // rows.row_bytes
            tracks[name] = track.filled(rows, start_s, stop_s).trimmed(most, stop_s)
        self.tracks = tracks

    def forget(self, start_s: float = 0) -> None:
        """What playing has found from that time on."""
        if not self.run:
            self.tracks = {name: track.clipped(0, start_s) for name, track in self.tracks.items()}

    def journal(self, which: str = EDITS, progress: Progress = silent) -> Journal:
        self.identify(progress)
        if not self.journals:
            fingerprint(self.recording, progress)
            self._open_journals()
        return self.journals[which]

    def note(self, which: str, entry: Entry, progress: Progress = silent) -> None:
        """Add an entry that nothing depends on having seen, so that windows can take turns."""
        journal = self.journal(which, progress)
        try:
            journal.add(entry)
        finally:
            journal.close()
        self._apply(which)

    def claim(self) -> None:
        """The `unclaimed` edits are this recording's."""
        self.journals[EDITS].inherit()
        self._apply(EDITS)

    def follow(self) -> bool:
        """Take in what other windows have added to the journals. Returns whether there was any."""
        changed = [which for which, journal in self.journals.items() if journal.follow()]
        for which in changed:
            self._apply(which)
        return bool(changed)

    def close(self) -> None:
        for journal in self.journals.values():
            journal.close()

    @property
    def _chosen(self) -> Path | None:
        return self._models.get("", self._models.get(self.domain.name))

    def _load(self, path: Path | None) -> Any:
        return self.domain.load_model(path, self.source.info.dataset)

    def _load_own(self, run: Run) -> Any:
        if run.model_file:
            with unpacked(run.model_file) as path:
                return self._load(path)
        folders = [ASSETS, *([self.path.parent] if self.path else [])]
        files = [path for folder in folders for path in folder.glob("*.safetensors")]
        found = find_model(run.model_fingerprint, [*filter(None, [self._chosen]), *files])
        return self._load(found) if found or run.model_fingerprint in ONCE_SHIPPED else None

    def _find_journals(self) -> Iterator[float]:
        if may_have_journal(sketch(self.source)):
            yield from Fingerprinter(self.source).shares()
            self._open_journals()

    def _find_original(self, run: Run, path: Path, hints: Hints) -> Iterator[float]:
        for source in () if run.captured else candidates(run, path, hints):
            yield from Fingerprinter(source).shares()
            if is_original(source, run, path):
                self.source = source
                self.run = self.run and replace(self.run, source_fingerprint=source.identity)
                break
        self.source.diary = self.source.diary or run.diary
        if not hints.labels:
            self.domain.restore_labels(self.source, run)
        self._unmarked = self.source.labels
        self.revision += 1
        # A sketch alone does not say whose edits those under it are.
        whose = not self.absent or run.source_fingerprint != sketch(self.source)
        if whose and self.opens_journals:
            self._open_journals()

    def _open_journals(self) -> None:
        name = (self._stored and self._stored.journal_name) or self.source.identity
        given = self._given
        self.journals = {end: Journal(name + end, given.get(end, ())) for end in (EDITS, ALARMS)}
        if self.unclaimed and not self.absent and has_telling_sketch(self.source):
            self.journals[EDITS].inherit()
        for which in self.journals:
            self._apply(which)

    def _apply(self, which: str) -> None:
        journal = self.journals[which]
        with journal.applying():
            if which == ALARMS:
                self.acknowledgements = Acknowledgements.of(self.events, journal.entries)
            elif self.domain.labels_in_journal and journal.entries:
                info = self.source.info
                self.source.labels = self.domain.mark(info, self._unmarked, journal.entries)
                self.revision += 1

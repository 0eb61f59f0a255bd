"""A document under review: its analysis, its journal, and the findings that follow from them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import replacing
from beliefscope.core.io.hdf5 import new_hdf5
from beliefscope.core.io.journal import Entry
from beliefscope.core.labels import Labels
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.document import EDITS, Document
from beliefscope.core.session.player.player import Opened, Player
from beliefscope.core.session.run import Run
from beliefscope.core.session.runfiles import read_run, write_run

from .review import Findings, Review
from .trends import Trends


@dataclass(frozen=True)
class ReviewOpened(Opened):
    player: "ReviewPlayer"  # for `hold` and `record`, which any thread may call


@dataclass(frozen=True)
class ReviewSnapshot:
    trends: Trends
    labels: Labels | None  # the recording's own
    editable: bool  # whether the findings are of the whole recording, which is at hand


class ReviewPlayer(Player):
    """An analysis that is made here is kept beside the journal from the first edit on, so that the
    review opens at once, and as it was left, whatever model is shipped by then."""

    view = "review"
    plays = False

    def __init__(self, document: Document, controls: Controls) -> None:
        super().__init__(document, controls)
        self.review: Review | None = None
        self._snapshot: ReviewSnapshot | None = None
        self._unkept = False

    @property
    def shows_at_once(self) -> bool:
        return True

    @property
    def busy(self) -> bool:
        return bool(self.review and self.review.stale)

    def opened(self) -> ReviewOpened:
        return ReviewOpened(self.document.source.info, "", self)

    def prepare(self, progress: Progress, publish: Callable[[], None]) -> None:
        def preview(run: Run) -> None:
            self._show(Review(run).findings, editable=False)
            publish()

        document = self.document
        settings = self.controls.settings
        if self.review:
            return
        progress("Preparing the analysis", -1)
        document.identify(progress)
        publish()  # so that the signal shows
        if not (document.absent or self._is_final(document.run)):
            if kept := self._kept():
                document.take(replace(kept, events=document.events))
            else:
                if document.run and not document.run.noise:
                    preview(document.run)
                on_partial = None if self._snapshot else preview
                document.take(document.analyse(settings, progress, on_partial=on_partial))
                self._unkept = True
        assert document.run
        journal = document.journals.get(EDITS) if document.absent else document.journal()
        self.review = Review(document.run, journal, document.source.diary)
        if document.unclaimed and not document.absent and self.review.fits(document.unclaimed):
            document.claim()
            self.review.refresh()
        self._show(self.review.findings, editable=not document.absent)

    def hold(self, seen: Findings) -> None:
        """Keep other windows from editing. `seen` is what the reviewer has been shown."""
        self.document.journals[EDITS].hold(seen.entries)

    def record(self, entry: Entry, seen: Findings) -> int:
        """It is on disk when this returns, with the number of entries that there are now.

        The findings follow at the next `advance`.
        """
        journal = self.document.journals[EDITS]
        journal.add(entry, seen.entries)
        return len(journal.entries)

    def advance(self, seconds: float) -> None:
        if self.review and self.review.stale:
            self._show(self.review.refresh(), editable=not self.document.absent)
        else:
            self._keep()

    def snapshot(self) -> ReviewSnapshot | None:
        return self._snapshot

    def findings(self) -> Findings:
        """With every edit so far."""
        self.document.follow()
        if self._ready().stale:
            self.advance(0)
        return self._ready().findings

    def whole(self, progress: Progress) -> Run:
        return self._ready().run

    def close(self) -> None:
        self._keep()
        super().close()

    @property
    def _kept_path(self) -> Path:
        return self.document.journals[EDITS].path.with_suffix(".h5")

    def _ready(self) -> Review:
        if not self.review:
            raise BeliefscopeError("The recording has not been analysed.")
        return self.review

    def _show(self, findings: Findings, editable: bool) -> None:
        _ = findings.families  # worked out here, not in the window's thread
        self._snapshot = ReviewSnapshot(Trends(findings), self.document.source.labels, editable)

    def _is_final(self, run: Run | None) -> bool:
        """A live capture's estimates have no hindsight, and one with added noise is a preview."""
        return bool(run and not run.noise and (run.estimates.smoothed or not run.captured))

    def _kept(self) -> Run | None:
        """Unless it is of other leads, or another model or other settings have been asked for."""
        if not (self.document.journals and self._kept_path.is_file()):
            return None
        with suppress(BeliefscopeError):  # it can be made again
            run = read_run(self._kept_path)
            info = self.document.source.info
            same_leads = run.source.channel == info.channel
            if same_leads and run.suits(self.controls.settings, {}) and self.document.accepts(run):
                return replace(run, source=info)
        return None

    def _keep(self) -> None:
        if self._unkept and self.review and self.document.journals[EDITS].entries:
            self._unkept = False
            run = self.review.run
            nameless = replace(run, source=replace(run.source, name="", address=""))
            with (
                suppress(BeliefscopeError),  # the edits are safe, and it can be made again
                replacing(self._kept_path) as draft,
                new_hdf5(draft) as file,
            ):
                write_run(file, nameless)


def open_review(document: Document, progress: Progress = silent) -> ReviewPlayer:
    """Ready for `findings` and `record`. Close it to let a window edit."""
    info = document.source.info
    if info.kind != "ecg":
        raise BeliefscopeError(f"{info.address} is not an ECG. A build report needs a run file.")
    controls = Controls(info.address)
    if document.run:
        controls = replace(controls, settings=document.run.settings)
    player = ReviewPlayer(document, controls)
    player.prepare(progress, lambda: None)
    return player

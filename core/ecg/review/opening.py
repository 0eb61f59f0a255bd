"""From what the user names to its review."""

from collections.abc import Callable
from pathlib import Path

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.io.journal import Journal
from beliefscope.core.io.runfile import Run, is_run_file, read_run
from beliefscope.core.io.source import Source, fingerprint
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.analysis import analyze
from beliefscope.core.session.inputs import load_model

from .review import Review


def open_review(
    source: Source,
    address: str = "",
    model: Path | None = None,
    settings: FilterSettings | None = None,
    progress: Progress = silent,
    on_partial: Callable[[Run], None] | None = None,
) -> Review:
    """The source's review, with its saved edits. A run file at `address` spares the analysis,
    unless it had noise added or is a live capture's, whose estimates have no hindsight."""
    if source.info.kind != "ecg":
        raise BeliefscopeError(
            f"{source.info.address} is not an ECG. A build report needs a run file."
        )
    run = read_run(address) if is_run_file(Path(address)) else None
    if not run or run.noise or run.captured or run.source.channel != source.info.channel:
        run = analyze(source, load_model(model), settings, progress=progress, on_partial=on_partial)
    return Review(run, Journal(fingerprint(source)), source.diary)

"""Finding the recording that a run was made from."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.identity import has_telling_sketch, sketch, sketch_of
from beliefscope.core.io.runfile import is_run_file
from beliefscope.core.io.source import Hints, Source

from .captured import CapturedSource
from .domains import any_domain
from .recordings import open_recording
from .run import Run


def candidates(run: Run, path: Path, given: Hints) -> Iterator[Source]:
    """Recordings with its sketch: where it was analysed, and beside its file at `path`."""
    info = run.source
    hints = Hints(
        given.channel or info.channel,
        info.rate_hz,
        info.pixel_um,
        given.labels,
        info.given_unit or None,
        info.kind,
    )
    beside = path.resolve().parent / Path(info.address).name
    for address in dict.fromkeys([info.address, str(beside)] if info.address else []):
        if "://" in address:
            continue
        with suppress(BeliefscopeError):
            if is_run_file(address):
                source = any_domain(info.kind).adopt(CapturedSource(Path(address)), hints)
            else:
                source = open_recording(address, hints)
            if sketch(source) == sketch_of(run.source_fingerprint):
                yield source


def is_original(source: Source, run: Run, path: Path) -> bool:
    """Of a candidate whose fingerprint is known.

    Format 1 stored the sketch alone. If that holds no signal, others may share it, and only a file
    that has not changed since the run will do.
    """
    if source.identity == run.source_fingerprint:
        return True
    if run.source_fingerprint != sketch(source):
        return False
    saved_ns = path.stat().st_mtime_ns
    unchanged = all(stamp.changed_ns <= saved_ns for stamp in source.stamps.values())
    return has_telling_sketch(source) or (unchanged and source.info.address == run.source.address)

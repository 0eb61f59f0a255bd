"""From what a user names to a document, a source or a model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.runfile import is_run_file
from beliefscope.core.io.source import Hints, Source
from beliefscope.core.progress import Progress

from .document import Document
from .domains import all_domains, get_domain
from .recordings import open_recording
from .runfiles import read_run

if TYPE_CHECKING:
    from beliefscope.core.inference.models.model import Model


def open_source(
    address: str | os.PathLike[str],
    channel: str | None = None,
    *,
    rate_hz: float | None = None,
    pixel_um: float | None = None,
    labels: str | os.PathLike[str] | None = None,
    unit: str | None = None,
    kind: str | None = None,
) -> Source:
    """Open a recording, a demo, or the recording that a run file was made from."""
    hints = Hints(channel, rate_hz, pixel_um, Path(labels) if labels else None, unit, kind)
    return open_hinted(os.fspath(address), hints)


def open_hinted(address: str, hints: Hints) -> Source:
    """With any labels that have been marked in the window."""
    document = open_document(address, hints)
    document.opens_journals = document.domain.labels_in_journal
    if document.path or document.opens_journals:
        document.identify()
    return document.recording


def open_document(
    address: str, hints: Hints | None = None, models: Mapping[str, Path | None] | None = None
) -> Document:
    """`models` are as in `Controls`."""
    hints = hints or Hints()
    if is_run_file(address):
        return Document.of_run(read_run(address), Path(address), hints, models)
    return Document(open_recording(address, hints), models)


def fetch_dataset(dataset: str, progress: Progress) -> Path:
    owners = {name: domain for domain in all_domains() for name in domain.datasets}
    if dataset not in owners:
        raise BeliefscopeError(f"There is no data set {dataset}. Choose from {', '.join(owners)}.")
    return owners[dataset].fetch(dataset, progress)


def load_model(
    path: str | os.PathLike[str] | None = None, domain: str = "ecg", dataset: str = ""
) -> Model:
    """The model in a file, or the one shipped for the domain or for one of its data sets."""
    return get_domain(domain).load_model(Path(path) if path else None, dataset)

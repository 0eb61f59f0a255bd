"""From what a user names to a source or a model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .domains import DISCRETE, all_domains, any_domain, get_domain
from .errors import BeliefscopeError
from .live.addresses import redacted, scheme_of
from .paths import ASSETS
from .progress import Progress
from .streams.captured import CapturedSource
from .streams.runfile import Head, read_head
from .streams.source import Hints, Source, fingerprint

if TYPE_CHECKING:
    from .models.model import Model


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
    if scheme_of(address):
        raise BeliefscopeError(f"{redacted(address)} is live. Capture it with: beliefscope record")
    if (head := read_head(address)) and head.captured:
        return get_domain(head.source.kind).adopt(CapturedSource(Path(address)), hints)
    if head:
        return _source_of_run(Path(address), head, hints)
    domains = all_domains()
    if (
        hints.kind
        and Path(address).is_file()
        and Path(address).suffix.lower() in (own := any_domain(hints.kind)).suffixes
    ):
        return own.open(address, hints)
    for domain in domains:
        if domain.claims(address):
            return domain.open(address, hints)
    if address.startswith("demo:"):
        demos = ", ".join(demo for domain in domains for demo in domain.demos)
        raise BeliefscopeError(f"There is no {address}. The demos are {demos}.")
    if not Path(address).exists():
        raise BeliefscopeError(f"{redacted(address)} does not exist.")
    kinds = ", ".join({suffix: None for domain in domains for suffix in domain.suffixes})
    raise BeliefscopeError(f"{address} is not a recording. Open a {kinds} file or a run file.")


def expand_folders(addresses: Sequence[str]) -> list[str]:
    """Replace each folder by the recordings directly inside it, unless it is one itself."""
    domains, expanded = all_domains(), []
    for address in addresses:
        found = [address]
        if Path(address).is_dir():
            inside = [p for p in Path(address).iterdir() if any(d.is_recording(p) for d in domains)]
            found = sorted(str(path) for path in inside if _holds_samples(path))
            # A picture or two beside the recordings does not make the folder a video.
            pictures = all(path.lower().endswith((".tif", ".tiff")) for path in found)
            if pictures and any(domain.claims(address) for domain in domains):
                found = [address]
            if not found:
                raise BeliefscopeError(f"The folder {address} holds no recording.")
        expanded += found
    return expanded


def fetch_dataset(dataset: str, progress: Progress) -> Path:
    owners = {name: get_domain(kind) for kind in DISCRETE for name in get_domain(kind).datasets}
    if dataset not in owners:
        raise BeliefscopeError(f"There is no data set {dataset}. Choose from {', '.join(owners)}.")
    return owners[dataset].fetch(dataset, progress)


def load_model(
    path: str | os.PathLike[str] | None = None, domain: str = "ecg", dataset: str = ""
) -> Model:
    """The model in a file, or the one shipped for the domain or for one of its data sets."""
    from .models.model import Model

    return Model.load(Path(path or ASSETS / f"{dataset or domain}.safetensors"), domain)


def _source_of_run(path: Path, run: Head, hints: Hints) -> Source:
    stored = Hints(
        run.source.channel,
        run.source.rate_hz,
        run.source.pixel_um,
        hints.labels,
        run.source.given_unit or None,
        run.source.kind,
    )
    moved = path.with_name(Path(run.source.address).name)
    for address in (run.source.address, str(moved)):
        try:
            if not _holds_samples(Path(address)) or "://" in address:
                continue
            source = open_hinted(address, stored)
        except BeliefscopeError:
            continue
        if fingerprint(source) == run.source_fingerprint:
            return (
                open_hinted(address, replace(stored, channel=hints.channel))
                if hints.channel
                else source
            )
    raise BeliefscopeError(
        f"{path} was made from {run.source.address}, which is missing or has changed. "
        "Put the original recording back, or beside the run file."
    )


def _holds_samples(path: Path) -> bool:
    return not (head := read_head(path)) or head.captured

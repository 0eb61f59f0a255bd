"""From what a user names to a source or a model."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.runfile import Head, read_head
from beliefscope.core.io.source import Hints, Source, fingerprint
from beliefscope.core.paths import ASSETS
from beliefscope.core.progress import Progress

from .addresses import redacted, scheme_of
from .captured import CapturedSource
from .domains import DISCRETE, all_domains, any_domain, get_domain

if TYPE_CHECKING:
    from beliefscope.core.inference.models.model import Model

FEWEST_STILLS = 10  # that make a video of a folder with recordings below it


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


def recordings_in(addresses: Sequence[str], skip: Path | None = None) -> list[tuple[str, str]]:
    """Each recording, with the folder that it was found in, at any depth, or "" if it was named.

    A named file that only belongs to a named recording, as a .dat does to its .hea, is left out.
    """
    domains, skipped = all_domains(), skip and skip.resolve()

    def is_recording(path: Path) -> bool:
        return any(domain.is_recording(path) for domain in domains) and _holds_samples(path)

    def search(folder: Path) -> Iterator[Path]:
        inside = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        files = [path for path in inside if not path.is_dir() and is_recording(path)]
        below = (path for path in inside if path.is_dir() and not path.is_symlink())
        deeper = [found for path in below if path.resolve() != skipped for found in search(path)]
        # Numbered stills are one video. A picture or two beside the recordings is none.
        stills = all(path.suffix.lower() in (".tif", ".tiff") for path in files)
        stills &= not deeper or sum(path.is_file() for path in inside) >= FEWEST_STILLS
        is_video = stills and any(domain.claims(str(folder)) for domain in domains)
        yield from [*([folder] if is_video else files), *deeper]

    named = [Path(address) for address in addresses if Path(address).is_file()]
    stems = {path.with_suffix("") for path in named if len(named) > 1 and is_recording(path)}
    found = []
    for address in addresses:
        if (path := Path(address)).is_dir():
            if not (inside := list(search(path))):
                raise BeliefscopeError(f"The folder {address} holds no recording.")
            found += [(str(each), address * (each != path)) for each in inside]
        elif not (path.is_file() and path.with_suffix("") in stems) or is_recording(path):
            found.append((address, ""))
    return found


def fetch_dataset(dataset: str, progress: Progress) -> Path:
    owners = {name: get_domain(kind) for kind in DISCRETE for name in get_domain(kind).datasets}
    if dataset not in owners:
        raise BeliefscopeError(f"There is no data set {dataset}. Choose from {', '.join(owners)}.")
    return owners[dataset].fetch(dataset, progress)


def load_model(
    path: str | os.PathLike[str] | None = None, domain: str = "ecg", dataset: str = ""
) -> Model:
    """The model in a file, or the one shipped for the domain or for one of its data sets."""
    from beliefscope.core.inference.models.model import Model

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
    try:
        return not (head := read_head(path)) or head.captured
    except BeliefscopeError:  # opening it will say how it is damaged
        return True

"""From what a user names to a source or a model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .domains import all_domains, get_domain
from .errors import BeliefscopeError
from .live.addresses import redacted, scheme_of
from .paths import ASSETS
from .progress import Progress
from .streams.captured import CapturedSource
from .streams.runfile import is_run_file, read_run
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
) -> Source:
    """Open a recording, a demo, or the recording that a run file was made from."""
    hints = Hints(channel, rate_hz, pixel_um, Path(labels) if labels else None, unit)
    return open_hinted(os.fspath(address), hints)


def open_hinted(address: str, hints: Hints) -> Source:
    if scheme_of(address):
        raise BeliefscopeError(f"{redacted(address)} is live. Capture it with: beliefscope record")
    if is_run_file(Path(address), captured=True):
        capture = CapturedSource(Path(address))
        return get_domain(capture.info.kind).adopt(capture, hints)
    if is_run_file(Path(address)):
        return _source_of_run(Path(address), hints)
    domains = all_domains()
    for domain in domains:
        if domain.claims(address):
            return domain.open(address, hints)
    if address.startswith("demo:"):
        demos = ", ".join(demo for domain in domains for demo in domain.demos)
        raise BeliefscopeError(f"There is no {address}. The demos are {demos}.")
    if not Path(address).exists():
        raise BeliefscopeError(f"{redacted(address)} does not exist.")
    kinds = ", ".join(suffix for domain in domains for suffix in domain.suffixes)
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
    owners = {name: domain for domain in all_domains() for name in domain.datasets}
    if dataset not in owners:
        raise BeliefscopeError(f"There is no data set {dataset}. Choose from {', '.join(owners)}.")
    return owners[dataset].fetch(dataset, progress)


def load_model(
    path: str | os.PathLike[str] | None = None, domain: str = "ecg", dataset: str = ""
) -> Model:
    """The model in a file, or the one shipped for the domain or for one of its data sets."""
    from .models.model import Model

    model = Model.load(Path(path or ASSETS / f"{dataset or domain}.safetensors"))
    if model.domain != domain:
        raise BeliefscopeError(f"{path} is a model for {model.domain}, not for {domain}.")
    return model


def _source_of_run(path: Path, hints: Hints) -> Source:
    run = read_run(path)
    stored = Hints(
        run.source.channel,
        run.source.rate_hz,
        run.source.pixel_um,
        hints.labels,
        run.source.given_unit or None,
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
    return not is_run_file(path) or is_run_file(path, captured=True)

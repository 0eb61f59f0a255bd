"""Opening a recording by its address, and finding those in a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.runfile import is_run_file, opened
from beliefscope.core.io.source import Hints, Source

from .addresses import redacted, scheme_of
from .domains import all_domains, any_domain

FEWEST_STILLS = 10  # that make a video of a folder with recordings below it


def open_recording(address: str, hints: Hints) -> Source:
    """Any but a run file."""
    if scheme_of(address):
        raise BeliefscopeError(f"{redacted(address)} is live. Capture it with: beliefscope record")
    path = Path(address)
    if hints.kind and path.is_file() and path.suffix.lower() in any_domain(hints.kind).suffixes:
        return any_domain(hints.kind).open(address, hints)
    domains = all_domains()
    for domain in domains:
        if domain.claims(address):
            return domain.open(address, hints)
    if address.startswith("demo:"):
        demos = ", ".join(demo for domain in domains for demo in domain.demos)
        raise BeliefscopeError(f"There is no {address}. The demos are {demos}.")
    if not path.exists():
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


def _holds_samples(path: Path) -> bool:
    if not is_run_file(path):
        return True
    try:
        with opened(path) as stored:
            return stored.captured
    except BeliefscopeError:  # opening it will say how it is damaged
        return True

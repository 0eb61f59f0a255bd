"""Downloads from PhysioNet into the data folder, checked against its published checksums."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pooch
import requests
import wfdb

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.paths import data_folder
from beliefscope.core.progress import Progress, silent

from .datasets import DATASETS

SERVER = "https://physionet.org/files"
TIMEOUT_S = 30
_PART = r"\w[\w.-]*"
_ADDRESS = re.compile(rf"physionet://({_PART})/(\d[\d.]*)/((?:{_PART}/)*{_PART}?)(?:\.hea)?")


def fetch_dataset(dataset: str, progress: Progress = silent) -> Path:
    """Download what the data folder lacks of one of DATASETS, and return its folder."""
    _fetch(dataset, "1.0.0", DATASETS[dataset], progress)
    return data_folder() / dataset


def fetch_address(address: str) -> Path:
    """Download one record, unless it is here already, and return its header."""
    if not (parts := _ADDRESS.fullmatch(address)):
        raise BeliefscopeError(
            f"{address} names no record. Write it like physionet://mitdb/1.0.0/233"
        )
    database, version, record = parts.groups()
    _fetch(database, version, [record], silent)
    return data_folder() / database / f"{record}.hea"


def _fetch(database: str, version: str, records: Sequence[str], progress: Progress) -> None:
    folder = data_folder() / database
    url = f"{SERVER}/{database}/{version}"
    checksums: dict[str, str] = {}

    def download(path: Path, optional: bool = False) -> None:
        if not checksums:
            listing = requests.get(f"{url}/SHA256SUMS.txt", timeout=TIMEOUT_S)
            listing.raise_for_status()
            rows = (line.split(maxsplit=1) for line in listing.text.splitlines() if line)
            checksums.update((name, checksum) for checksum, name in rows)
        name = path.relative_to(folder).as_posix()
        if name in checksums:
            downloader = pooch.HTTPDownloader(timeout=TIMEOUT_S)
            pooch.retrieve(
                f"{url}/{name}", checksums[name], path.name, path.parent, None, downloader
            )
        elif not optional:
            raise BeliefscopeError(f"PhysioNet has no file {database}/{version}/{name}.")

    pooch.get_logger().setLevel("WARNING")
    for done, record in enumerate(records):
        progress(f"Fetching {database}", done / len(records))
        header = folder / f"{record}.hea"
        try:
            for path in _files(header):
                if not path.is_file():
                    if not header.with_suffix(".atr").is_file() and path != header:
                        download(header.with_suffix(".atr"), optional=True)
                    download(path)
        except (OSError, ValueError) as error:
            raise BeliefscopeError(f"Cannot fetch {database}/{record} ({error}).") from error


def _files(path: Path) -> Iterator[Path]:
    """A record's files. Each header is yielded before it is read, so that it can be fetched."""
    yield path
    header = wfdb.read_header(path)
    for segment in getattr(header, "segments", ()):
        if segment.name != "~":
            yield from _files(path.with_name(f"{segment.name}.hea"))
    for signal in getattr(header, "signals", ()):
        if signal.file_name != "~":
            yield path.with_name(signal.file_name)

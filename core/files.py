"""Writing a file so that a failure or a crash never leaves half of one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import BeliefscopeError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path beside `path`. The draft takes its place if the block succeeds."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("r+b") as file:  # some disks report that they are full only now
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BeliefscopeError(f"Cannot write {path} ({error.strerror or error}).") from error


def remove_drafts(paths: Iterable[Path]) -> None:
    """Those of these files that a killed process has left behind."""
    wanted = set(paths)
    for folder in {path.parent for path in wanted}:
        for draft in folder.glob(".*.draft"):
            if folder / draft.name[1:].rsplit(".", 2)[0] in wanted:
                draft.unlink(missing_ok=True)


def check_replaceable(path: Path, start: bytes | tuple[bytes, ...]) -> None:
    """Only a file that starts as our own do is ever replaced."""
    if path.exists() and not starts_with(path, start):
        raise BeliefscopeError(f"{path} exists and is not an earlier result. Choose another name.")


def starts_with(path: Path, start: bytes | tuple[bytes, ...]) -> bool:
    with path.open("rb") as file:
        return file.read(256).startswith(start)

"""Noticing that a recording's files have changed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from beliefscope.core.errors import SourceChangedError


class Stamp(NamedTuple):
    """What the file system says of a file. No program can set `changed_ns` back."""

    inode: int = 0
    size: int = 0
    modified_ns: int = 0
    changed_ns: int = 0

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        try:
            facts = path.stat()
        except OSError:
            return cls()
        return cls(facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


class Stamps(dict[Path, Stamp]):
    """A recording's files, as they were when it was opened."""

    @classmethod
    def of(cls, paths: Iterable[Path]) -> "Stamps":
        return cls({path.absolute(): Stamp.of(path) for path in paths})

    @contextmanager
    def unchanged(self, paths: Iterable[Path] | None = None) -> Iterator[None]:
        """Around a read of some of the files, or all. What it read from changed ones is void."""
        try:
            yield
        finally:
            for path in self if paths is None else paths:
                if Stamp.of(path) != self[path]:
                    raise SourceChangedError(path)

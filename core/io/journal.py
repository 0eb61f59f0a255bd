"""A user's edits to one recording: a file of its own, to which lines are only ever added."""

import json
import os
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from beliefscope.core.errors import BeliefscopeError, InUseError, explained
from beliefscope.core.paths import marks_folder

from .identity import sketch_of

FORMAT = 2
Entry = dict[str, Any]


def may_have_journal(sketch: str) -> bool:
    """Whether a recording with this sketch has been edited, so that its fingerprint is needed."""
    return any(marks_folder().glob(f"{sketch}*.jsonl"))


class Journal:
    """It goes by the recording's fingerprint, so it is found again after a move or a renaming.

    Any number of windows may follow it. The first to edit holds it until it closes, and the others
    cannot edit meanwhile. `given` are entries that come before those in the file. Any thread may
    use it.
    """

    def __init__(self, name: str, given: Sequence[Entry] = ()) -> None:
        self.path = marks_folder() / f"{name}.jsonl"
        self.entries = tuple(given)  # replaced whole, so it is safe to read
        self._given = tuple(given)
        self._by_others = 0  # the entries up to the last that was not added here
        self._size = 0  # of the file, when it was last read
        self._guard = threading.RLock()
        self._lock = FileLock(self.path.with_suffix(".lock"), blocking=False, thread_local=False)
        self._earlier = self.path.with_name(f"{sketch_of(name)}.jsonl")
        self.follow()

    @property
    def earlier(self) -> list[Entry]:
        """Those of a format 1 journal, which may be another recording's with the same sketch."""
        if self._earlier == self.path or not self._earlier.is_file():
            return []
        return _read(self._earlier)

    def inherit(self) -> None:
        """Take the `earlier` entries for this recording's own, and so for no other's."""
        with self._guard:
            held = self._lock.is_locked
            self.hold()
            self._append(self.earlier)
            self._earlier.replace(self._earlier.with_suffix(".inherited"))
            self._by_others = len(self.entries)
            if not held:
                self.close()

    def follow(self) -> bool:
        """Take in what other windows have added. Returns whether there was any."""
        with self._guard:
            size = self.path.stat().st_size if self.path.is_file() else 0
            if size == self._size:
                return False
            entries = (*self._given, *(_read(self.path) if size else ()))
            self._size = size
            if entries != self.entries:
                self.entries = entries
                self._by_others = len(entries)
            return True

    def hold(self, seen: int | None = None) -> None:
        """Become its one writer. `seen` is how many entries the user has been shown."""
        with self._guard:
            try:
                if not self._lock.is_locked:
                    self._lock.acquire()
            except Timeout:
                raise InUseError(
                    "This recording is being edited in another window. Close it there first."
                ) from None
            except OSError as error:
                raise self._unwritable(error) from error
            self.follow()
            if seen is not None and seen < self._by_others:
                raise InUseError("Another window has just edited this recording. Look again first.")

    def add(self, entry: Entry, seen: int | None = None) -> None:
        """It is on disk when this returns."""
        with self._guard:
            self.hold(seen)
            self._append([entry])

    def close(self) -> None:
        """Let another window edit."""
        self._lock.release()

    def applying(self) -> AbstractContextManager[None]:
        """Around the first use of the entries."""
        return _damaged(self.path)

    def _append(self, entries: Sequence[Entry]) -> None:
        text = "".join("\n" + json.dumps({"format": FORMAT, **entry}) for entry in entries)
        try:
            with self.path.open("ab") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            with suppress(OSError):  # an edit that was refused must not turn up later
                os.truncate(self.path, self._size)
            raise self._unwritable(error) from error
        self._size += len(text)
        self.entries = (*self.entries, *json.loads(json.dumps(entries)))

    def _unwritable(self, error: OSError) -> BeliefscopeError:
        return BeliefscopeError(
            f"The edit was not saved, because {self.path} cannot be written ({error.strerror})."
        )


def _damaged(path: Path) -> AbstractContextManager[None]:
    return explained(f"{path} is damaged. Mend it, or move it away to do without the edits")


def _read(path: Path) -> list[Entry]:
    entries = []
    with _damaged(path):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # a crash can tear the line that it interrupts
                entries.append(json.loads(line))
        formats = [entry.pop("format") for entry in entries]
        if max(formats, default=0) > FORMAT:
            raise BeliefscopeError(f"{path} is from a later Beliefscope. Upgrade to open it.")
    return entries

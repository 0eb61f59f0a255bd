"""A user's corrections to one recording: a file of its own, to which lines are only ever added."""

import json
import os
from contextlib import AbstractContextManager, suppress
from typing import Any

from beliefscope.core.errors import BeliefscopeError, explained
from beliefscope.core.paths import marks_folder

FORMAT = 1


class Journal:
    """It goes by the recording's fingerprint, so it is found again after a move or a renaming."""

    def __init__(self, fingerprint: str) -> None:
        self.path = marks_folder() / f"{fingerprint}.jsonl"

    def entries(self) -> list[dict[str, Any]]:
        entries = []
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else ():
            with suppress(ValueError):  # a crash can tear the line that it interrupts
                entries.append(json.loads(line))
        if any(entry.pop("format") > FORMAT for entry in entries):
            raise BeliefscopeError(f"{self.path} is from a later Beliefscope. Upgrade to open it.")
        return entries

    def applying(self) -> AbstractContextManager[None]:
        """Around the reading and first use of the entries."""
        return explained(
            f"{self.path} is damaged. Mend it, or move it away to do without the edits"
        )

    def add(self, entry: dict[str, Any]) -> None:
        """It is on disk when this returns."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({"format": FORMAT, **entry}))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise BeliefscopeError(
                f"The edit was not made, because {self.path} cannot be written ({error.strerror})."
            ) from error

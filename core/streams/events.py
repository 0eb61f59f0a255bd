"""What happened during a live capture, beside its samples."""

from typing import NamedTuple


class Event(NamedTuple):
    time_s: float
    stop_s: float
    kind: str  # alarm, mark, gap or skipped
    text: str

"""What happened during a live capture, beside its samples."""

import json
from collections.abc import Sequence
from typing import NamedTuple


class Event(NamedTuple):
    time_s: float
    stop_s: float
    kind: str  # alarm, acknowledged, limits, mark, gap or skipped
    text: str  # for limits, their values by name as JSON

    @property
    def wording(self) -> str:
        if self.kind == "limits":
            limits = json.loads(self.text).items()
            return "Limits set: " + ", ".join(f"{name} {value:g}" for name, value in limits)
        length_s = float(f"{self.stop_s - self.time_s:.3g}")
        return f"{self.text} for {length_s:,g} s" if length_s > 0 else self.text


def acknowledged_count(events: Sequence[Event]) -> int:
    """How many of the events come before the last acknowledgement, which answers all of them."""
    return max((row for row, event in enumerate(events) if event.kind == "acknowledged"), default=0)

"""Which of a recording's alarms have been seen to, and the limits that raise them.

They are kept in a journal of their own, apart from a review and its signature. An entry has
`acknowledged` times, a `withdrawn` stretch, or `limits`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from beliefscope.core.io.events import Event, acknowledged_count
from beliefscope.core.io.journal import Entry

ALARMS = ".alarms"  # how its journal's name ends


@dataclass(frozen=True, eq=False)
class Acknowledgements:
    # A moment within each alarm, in order, so that it outlasts a change of the limits.
    time_s: np.ndarray = field(default_factory=lambda: np.empty(0))
    limits: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, events: Sequence[Event], entries: Sequence[Entry]) -> "Acknowledgements":
        """What was done during a capture, and then what has been done since."""
        answered = events[: acknowledged_count(events)]
        time_s = np.unique([event.time_s for event in answered if event.kind == "alarm"])
        limits: dict[str, float] = {}
        for event in events:
            if event.kind == "limits":
                limits |= json.loads(event.text)
        for entry in entries:
            time_s = np.union1d(time_s, entry.get("acknowledged", []))
            if span := entry.get("withdrawn"):
                time_s = time_s[(time_s < span[0]) | (time_s > span[1])]
            limits |= entry.get("limits", {})
        return cls(time_s, limits)

    def cover(self, start_s: np.ndarray, stop_s: np.ndarray) -> np.ndarray:
        """Which of these alarms have been acknowledged."""
        return np.searchsorted(self.time_s, stop_s, "right") > np.searchsorted(self.time_s, start_s)

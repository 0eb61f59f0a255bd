"""Times in a recording, as the time of day where its start is known."""

import math
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from beliefscope.app.formats import clock

STEPS_S = (0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400)


class WallClock:
    def __init__(self, start: str, duration_s: float) -> None:
        """`start` is a date and time or a time alone, in ISO 8601. With neither, time counts up."""
        self.start: datetime | None = None
        self.dated, self._days = False, duration_s > 86400
        with suppress(ValueError):
            self.start, self.dated = datetime.fromisoformat(start), True
        with suppress(ValueError):
            self.start = datetime.combine(date(2000, 1, 1), time.fromisoformat(start))
        self.origin_s = 0.0  # of the recording, after the midnight before it
        if self.start:
            self.origin_s = (self.start - self.start.replace(hour=0, minute=0, second=0)).seconds

    def at(self, time_s: float, step_s: float = 1) -> str:
        """To the precision of `step_s`."""
        if not self.start:
            return clock(time_s, int(step_s < 1))
        moment = self.start + timedelta(seconds=time_s + 0.01)
        text = f"{moment:%H:%M:%S.%f}"[: 5 if step_s >= 60 else 8 if step_s >= 1 else 10]
        return f"day {int((self.origin_s + time_s) // 86400) + 1} {text}" if self._days else text

    def ticks(self, start_s: float, stop_s: float, most: float) -> list[tuple[float, str]]:
        """At round times of day."""
        least = (stop_s - start_s) / max(most, 1) * (1.35 if self._days else 1)
        step = next((s for s in STEPS_S if s >= least), 86400 * math.ceil(least / 86400))
        first, last = ((edge + self.origin_s) / step for edge in (max(start_s, 0), stop_s))
        times = (n * step - self.origin_s for n in range(math.ceil(first), math.floor(last) + 1))
        return [(time_s, self.at(time_s, step)) for time_s in times]


def length(seconds: float) -> str:
    """2.4 s, 3 min 12 s or 23 h 41 min."""
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"

"""Alarms, the limits that raise them, and the log of a capture's events."""

import threading
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Protocol

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.events import Event
from beliefscope.core.tracks import Table

from .domains import Limit

REMEMBERED = 500  # events, in memory; the recording has them all


def limits_from(offered: Sequence[Limit], given: Mapping[str, float]) -> dict[str, float]:
    by_name = {limit.name: limit for limit in offered}
    for name, value in given.items():
        if not (limit := by_name.get(name)):
            raise BeliefscopeError(f"There is no limit {name}. Choose from {', '.join(by_name)}.")
        if not limit.low <= value <= limit.high:
            raise BeliefscopeError(f"Limit {name} must be from {limit.low:g} to {limit.high:g}.")
    return {name: given.get(name, limit.default) for name, limit in by_name.items()}


class EventLog:
    """Any thread may use it."""

    def __init__(self) -> None:
        self.raised = 0  # alarms, in all
        self.diary: list[tuple[float, str]] = []
        self._active: dict[str, str] = {}
        self._recent: deque[Event] = deque(maxlen=REMEMBERED)
        self._unread: dict[str, deque[Event]] = {}
        self._lock = threading.RLock()

    @property
    def active(self) -> tuple[str, ...]:
        with self._lock:
            return tuple(self._active.values())

    @property
    def recent(self) -> tuple[Event, ...]:
        with self._lock:
            return tuple(self._recent)

    def subscribe(self, reader: str) -> deque[Event]:
        """A queue of the events so far, which will get all later ones."""
        with self._lock:
            if reader not in self._unread:
                self._unread[reader] = deque(self._recent, maxlen=100 * REMEMBERED)
            return self._unread[reader]

    def add(self, kind: str, time_s: float, stop_s: float, text: str) -> None:
        with self._lock:
            for events in (self._recent, *self._unread.values()):
                events.append(Event(time_s, stop_s, kind, text))
            self.raised += kind == "alarm"
            if kind == "mark":
                self.diary.append((time_s, text))

    def set(self, alarm: str, time_s: float, text: str) -> None:
        """Raise an alarm, reword it if it is up already, or end it if there is no text."""
        with self._lock:
            if text and alarm not in self._active:
                self.add("alarm", time_s, time_s, text)
            if text:
                self._active[alarm] = text
            else:
                self._active.pop(alarm, None)


class AlarmDetector(Protocol):
    """A domain's alarms. It sees the untouched signal only, and never the wall clock."""

    def update(
        self,
        tracks: Mapping[str, Table],
        latest_s: float,
        now_s: float,
        limits: Mapping[str, float],
    ) -> Sequence[float]:
        """Take the rows that are new by `now_s`. Returns the moments worth keeping samples of."""

"""Samples that have been read, and how a panel asks for more."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from beliefscope.app.ecg.paper import extremes
from beliefscope.core.io.source import Source, SourceInfo

if TYPE_CHECKING:
    from .focus import Focus


@dataclass(frozen=True)
class Stretch:
    info: SourceInfo
    first: int
    samples: np.ndarray  # (count, leads)

    @classmethod
    def read(cls, source: Source, start_s: float, stop_s: float) -> Stretch:
        first, last = (max(round(edge * source.info.rate_hz), 0) for edge in (start_s, stop_s))
        return cls(source.info, first, source.read(first, last))

    def between(self, start_s: float, stop_s: float) -> Stretch:
        """As much of that as it holds."""
        first = max(int(start_s * self.info.rate_hz), self.first)
        last = max(int(stop_s * self.info.rate_hz) + 2, first)
        return Stretch(self.info, first, self.samples[first - self.first : last - self.first])

    def lead(
        self, lead: int, start_s: float, stop_s: float, pixels: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """(seconds, mV), thinned to its peaks where there are far more samples than pixels."""
        part = self.between(start_s, stop_s)
        time_s = (part.first + np.arange(len(part.samples))) / self.info.rate_hz
        step = int((stop_s - start_s) * self.info.rate_hz / max(pixels, 1))
        return extremes(time_s, part.samples[:, lead], part.first, step)

    @cached_property
    def swing(self) -> float:
        """The height of the larger beats in the largest lead, whatever the baseline does."""
        parts = np.array_split(self.samples, max(round(len(self.samples) / self.info.rate_hz), 1))
        swings = [np.fmax.reduce(p) - np.fmin.reduce(p) for p in parts if len(p)]
        return float(np.quantile(np.nan_to_num(swings), 0.85, axis=0).max()) if swings else 1.0


class ReadAhead:
    """A panel's latest stretch. It is empty until one arrives, and none may."""

    def __init__(self, focus: Focus, on_arrival: Callable[[], None]) -> None:
        self._focus = focus
        self._on_arrival = on_arrival
        self._asked: tuple[float, float] = (0, 0)
        self.stretch = Stretch(focus.info, 0, np.empty((0, *focus.info.frame_shape)))

    @property
    def notes(self) -> list[str]:
        """What to say in the signal's place."""
        return [] if len(self.stretch.samples) else ["The signal has not been read"]

    def want(self, start_s: float, stop_s: float, margin_s: float = 0) -> None:
        """The margin is read too, and renewed before it runs out, so that scrolling never waits."""
        if start_s - margin_s / 4 < self._asked[0] or stop_s + margin_s / 4 > self._asked[1]:
            self._asked = start_s - margin_s, stop_s + margin_s
            read = partial(Stretch.read, start_s=self._asked[0], stop_s=self._asked[1])
            self._focus.reader.ask(self._take, read)

    def _take(self, stretch: Stretch) -> None:
        self.stretch = stretch
        self._on_arrival()

"""Calipers on a plot of millivolts over seconds."""

import numpy as np
from PySide6.QtCore import QPointF

from beliefscope.app.ecg.leads import Leads
from beliefscope.app.plots.items import Curve, joined
from beliefscope.app.plots.text import Texts

SHORTEST_BEAT_S = 0.15  # a shorter interval is given no rate
MARCHED_PIXELS = 20  # nor is a narrower one marched on
MARCHES = 40  # to each side


class Calipers:
    """Faint lines march the interval on, to show whether a rhythm keeps to it."""

    def __init__(self, leads: Leads) -> None:
        self._view = leads.plot.view
        self._ends: tuple[QPointF, QPointF] | None = None
        self._marches = leads.plot.add(Curve("warning", 0.3))
        self._jaws = leads.plot.add(Curve("warning"))
        self._reading = leads.plot.add(Texts("warning", bold=True, chips=True, anchor=(0.5, 0)))
        self._view.measured.connect(self._measure)
        self._view.picked.connect(self.clear)
        self._view.sigRangeChanged.connect(self._draw)
        self.clear()

    @property
    def measurement(self) -> str:
        if not self._ends:
            return ""
        apart = self._ends[1] - self._ends[0]
        seconds = abs(apart.x())
        rate = f"  ({60 / seconds:.0f} bpm)" if seconds > SHORTEST_BEAT_S else ""
        return f"{1000 * seconds:.0f} ms{rate},  {abs(apart.y()):.2f} mV"

    def clear(self) -> None:
        self._ends = None
        for item in (self._marches, self._jaws, self._reading):
            item.hide()

    def _measure(self, start: QPointF, stop: QPointF) -> None:
        self._ends = start, stop
        self._draw()

    def _draw(self) -> None:
        if not self._ends:
            return
        start, stop = self._ends
        left, right = sorted([start.x(), stop.x()])
        (first_s, last_s), (bottom, _) = self._view.viewRange()
        across = [[left, left], [right, right], [left, right], [left, right]]
        up = [[bottom, 0], [bottom, 0], [start.y(), start.y()], [stop.y(), stop.y()]]
        self._jaws.set(joined(across), joined(up), antialias=False)

        steps = np.arange(-MARCHES, MARCHES + 2)
        marched_s = np.repeat(left + (right - left) * steps[:, None], 2, axis=1)
        self._marches.set(joined(marched_s), joined([[bottom, 0]] * len(steps)), antialias=False)
        in_view = left < last_s and right > first_s
        self._marches.setVisible(in_view and right - left > MARCHED_PIXELS * self._view.x_per_pixel)

        margin_s = 100 * self._view.x_per_pixel  # half the reading
        middle_s = np.clip((left + right) / 2, first_s + margin_s, last_s - margin_s)
        self._reading.set(middle_s, 0, [self.measurement] if in_view else [])

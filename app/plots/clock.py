"""The time axis of something that plays: its right edge is the clock."""

import math

from PySide6.QtCore import QObject, Signal

from .canvas import Canvas
from .panel import Panel
from .timeaxis import TimeLink
from .view import Range


class ClockLink(TimeLink):
    """Turns gestures into requests to the player, and follows the player's clock.

    A pan asks for another moment. So does a zoom about the pointer, except during play, when the
    right edge stays with the clock. From a gesture until the player has answered it, the link is
    `held` where the user left it.
    """

    sought = Signal(float)  # pause, with the clock at this time
    zoomed = Signal(float)  # show so many seconds

    def __init__(self, usual_s: float, zooms: Range, parent: QObject) -> None:
        """`zooms` are the least and the most that can be shown, as multiples of the usual span."""
        super().__init__(parent)
        self.span_s = usual_s
        self.held = False
        self._usual_s = usual_s
        self._spans_s = zooms[0] * usual_s, zooms[1] * usual_s
        self._playing = False
        self.end_at(math.inf)
        self.moved.connect(self._request)
        self.reset.connect(self._restore)

    def add(self, *canvases: Canvas) -> None:
        super().add(*canvases)
        for canvas in canvases:
            if isinstance(canvas, Panel):
                canvas.link = self

    def end_at(self, last_s: float) -> None:
        """How far the user can pan."""
        self.set_limits(self._spans_s, last_s=last_s if math.isfinite(last_s) else None)

    def follow(self, position_s: float, span_s: float, playing: bool, settled: bool) -> None:
        """`settled` is whether the player has answered every request.

        Each panel moves when it is next drawn, so one that is out of sight costs nothing.
        """
        self._playing = playing
        self.held = self.held and not settled
        if not self.held:
            self.span_s = span_s
            self.range = position_s - span_s, position_s

    def magnify(self, factor: float) -> None:
        """About the clock."""
        least_s, most_s = self._spans_s
        self._zoom(min(max(self.span_s / factor, least_s), most_s), self.range[1])

    def _restore(self) -> None:
        self._zoom(self._usual_s, self.range[1])

    def _zoom(self, span_s: float, stop_s: float) -> None:
        self.span_s = span_s
        self.held = True
        self.show(stop_s - span_s, stop_s)
        self.zoomed.emit(span_s)

    def _request(self, start_s: float, stop_s: float) -> None:
        zooms = not math.isclose(stop_s - start_s, self.span_s, rel_tol=1e-6)
        if zooms:
            self._zoom(stop_s - start_s, stop_s)
        if not (zooms and self._playing):
            self.held = True
            self.sought.emit(stop_s)

"""The strip under review: every lead under the beats' labels, and belief, set and truth below."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QVBoxLayout, QWidget

from beliefscope.app.ecg.leads import USUAL_SPEED, Leads
from beliefscope.app.plots.belief import BeliefLanes
from beliefscope.app.plots.canvas import MARGIN
from beliefscope.app.plots.items import Bars
from beliefscope.app.plots.text import Texts
from beliefscope.app.plots.timeaxis import TimeLink
from beliefscope.core.ecg.classes import N
from beliefscope.core.ecg.profile import PROFILE
from beliefscope.core.ecg.review.beats import Beats
from beliefscope.core.inference.matching import truth_at

from .calipers import Calipers
from .focus import Focus
from .stretch import ReadAhead
from .strips import LABELS, MM, beat_labels, chip_ink

LEAD_PIXELS = 50  # the least height of a lead
USUAL_PIXEL_S = 1 / (USUAL_SPEED * MM)
SPANS_S = 1, 90  # the least and the most on show
PICK_S = 0.15  # a click this close to a beat selects it
BEAT_S = 0.11  # to each side of the selected beat is shaded
BEYOND_S = 3  # beats this far off the screen may reach into it


class BeatLabels:
    """Above the leads. A label that the reviewer gave is underlined."""

    def __init__(self, leads: Leads) -> None:
        self._view = leads.plot.view
        self.normal = leads.plot.add(Texts("text", bold=True, offset=(0, 8 - LABELS)))
        self.others = leads.plot.add(Texts(bold=True, chips=True, offset=(0, 8 - LABELS)))
        self.intervals = leads.plot.add(Texts(offset=(0, -7)))
        self.underlines = leads.plot.add(Bars("text"))

    def set(self, beats: Beats) -> None:
        texts = np.array(beat_labels(beats))
        normal = beats.state == N
        self.normal.set(beats.time_s[normal], 0, texts[normal].tolist())
        inks = [chip_ink(state) for state in beats.state[~normal].tolist()]
        self.others.set(beats.time_s[~normal], 0, texts[~normal].tolist(), inks)

        timed = beats[np.isfinite(beats.interval_s)]
        numbers = [f"{1000 * interval_s:.0f}" for interval_s in timed.interval_s.tolist()]
        middles_s = timed.time_s - timed.interval_s / 2
        self.intervals.set(middles_s, 0, numbers, room=0.8 * timed.interval_s)

        given_s = beats.time_s[beats.decided]
        reach_s = 8 * self._view.x_per_pixel
        top = self._view.viewRange()[1][1]
        self.underlines.set(given_s - reach_s, given_s + reach_s, 0.42 * top, 0.48 * top)


class StripView(QWidget):
    """It keeps its scale, not its span, when it is resized."""

    def __init__(self, focus: Focus) -> None:
        super().__init__()
        self.focus = focus
        self.signal = ReadAhead(focus, self._take_signal)
        self._shown_samples = 0
        self._pixel_s = USUAL_PIXEL_S
        self.leads = Leads(focus.info, headroom=LABELS, lead_pixels=1)
        self.lanes = BeliefLanes(PROFILE, compact=True)
        self.lanes.axis.ticker = lambda *stretch: focus.wall.ticks(*stretch)
        self.lanes.axis.pixels_per_tick = 110
        self.artefacts = self.leads.plot.add(Bars("muted", 0.22))
        self.note = self.leads.plot.add(Texts())
        self.labels = BeatLabels(self.leads)
        self.calipers = Calipers(self.leads)
        self._lay_out()

        self.link = TimeLink(self)
        self.link.add(self.leads, self.lanes)
        self.link.set_limits(SPANS_S)
        self.link.moved.connect(self._take_range)
        self.link.reset.connect(lambda: self._rescale(USUAL_PIXEL_S))
        self.link.picked.connect(lambda time_s: focus.go(time_s, PICK_S, centre=False))
        self.link.spanned.connect(partial(focus.select, centre=False))
        self.leads.plot.view.setCursor(Qt.CursorShape.CrossCursor)
        self.leads.plot.view.sigResized.connect(self._follow)
        self.lanes.belief.view.sigResized.connect(self._follow)
        focus.moved.connect(self._follow)
        focus.found.connect(self._follow)
        focus.found.connect(lambda: self.lanes.axis.setTicks(None))  # the start may have changed
        self.setAccessibleName("Strip")

    @property
    def wanted_height(self) -> int:
        return self.leads.minimumHeight() + self.lanes.minimumHeight() + LEAD_PIXELS

    def turn(self, pages: float) -> None:
        start_s, stop_s = self.link.range
        self.focus.go(start_s + (0.5 + pages) * (stop_s - start_s), 1)

    def zoom(self, steps: int) -> None:
        """Each step doubles the scale."""
        pixel_s = self._pixel_s / 2**steps
        if SPANS_S[0] <= pixel_s * self.leads.plot.view.width() <= SPANS_S[1]:
            self._rescale(pixel_s)

    def _lay_out(self) -> None:
        """Many leads scroll, and the lanes stay in sight, as wide as the leads are."""
        self.leads.setMinimumHeight(LABELS + LEAD_PIXELS * max(self.focus.info.frame_shape[0], 2))
        scrolling = QScrollArea(widgetResizable=True)
        scrolling.setFrameShape(QScrollArea.Shape.NoFrame)
        scrolling.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scrolling.setMinimumHeight(LABELS + LEAD_PIXELS)
        scrolling.setWidget(self.leads)
        self.lanes.setFixedHeight(self.lanes.minimumHeight())
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(scrolling)
        column.addWidget(self.lanes)

        def align() -> None:
            scroll_bar = scrolling.width() - self.leads.width()
            self.lanes.ci.setContentsMargins(0, 0, MARGIN + scroll_bar, 0)

        self.leads.plot.view.sigResized.connect(align)

    def _rescale(self, pixel_s: float) -> None:
        self._pixel_s = pixel_s
        self._follow()

    def _take_range(self, start_s: float, stop_s: float) -> None:
        self._pixel_s = self.leads.plot.view.x_per_pixel
        self.focus.scroll((start_s + stop_s) / 2)

    def _take_signal(self) -> None:
        """What has only been read ahead changes nothing on show."""
        if len(self.signal.stretch.between(*self.link.range).samples) != self._shown_samples:
            self._follow()

    def _follow(self) -> None:
        focus = self.focus
        view = self.leads.plot.view
        span_s = max(view.width(), 1) * self._pixel_s
        start_s = max(min(focus.middle_s - span_s / 2, focus.info.duration_s - span_s), 0)
        stop_s = start_s + span_s
        self.link.show(start_s, stop_s)
        self.signal.want(start_s, stop_s, margin_s=span_s)
        shown = self.signal.stretch.between(start_s, stop_s)
        self._shown_samples = len(shown.samples)
        self.leads.show_samples(shown.first, shown.samples)
        self.note.set(start_s + span_s / 2, view.viewRange()[1][0] / 2, self.signal.notes)
        self._show_findings(start_s - BEYOND_S, stop_s + BEYOND_S)

        on_beat = focus.row is not None
        beat = (focus.cursor_s - BEAT_S, focus.cursor_s + BEAT_S) if on_beat else None
        shaded = focus.span or beat
        self.link.shade(shaded)
        self.link.mark(None if shaded else focus.cursor_s)

    def _show_findings(self, start_s: float, stop_s: float) -> None:
        if not (findings := self.focus.findings):
            return
        self.labels.set(findings.beats.between(start_s, stop_s))
        artefacts = np.reshape(findings.edits.artefacts, (-1, 2)).clip(start_s, stop_s)
        bottom, top = self.leads.plot.view.viewRange()[1]
        self.artefacts.set(artefacts[:, 0], artefacts[:, 1], bottom, top)

        estimates = findings.estimates_between(start_s, stop_s)
        labels = self.focus.labels and self.focus.labels.between(start_s, stop_s)
        truth = truth_at(estimates.time_s, labels, PROFILE.match_s)
        analysed = np.array([[0, findings.info.duration_s]])
        self.lanes.show_estimates(estimates, truth, labels, analysed)

"""The rhythm's belief, uncertainty set and label, with the heart rate."""

import math

import numpy as np

from beliefscope.app.formats import probability
from beliefscope.app.plots.canvas import HEADING, Plot
from beliefscope.app.plots.items import Bars
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.text import Texts
from beliefscope.app.plots.theme import ON_STATE, Ink
from beliefscope.core.ecg.classes import RATE_BEATS, RHYTHM_TITLES, RHYTHMS
from beliefscope.core.ecg.tracks import Rhythms, rhythms_in
from beliefscope.core.inference.sets import uncertainty_set
from beliefscope.core.session.player.snapshot import Snapshot

# In the order of RHYTHMS. A rhythm of one kind of beat has that beat's colour.
INKS: tuple[Ink, ...] = 0, 5, 3, 1, 2, 6, "#ff5470", "#a8c94a", 4, "#8792a2", "#e6a1a1"
NAMES = "Sinus", "AF", "Flutter", "SVT", "VT", "Slow V", "VF", "Block", "Paced", "Noise", "No beats"
BELIEF = 0.0, 1.8  # each lane's top and bottom, in rows
SET = 2.0, 2.9
LABEL = 3.05, 3.95
ROW = 17  # pixels, at least
LEAST_SHARE = 0.02  # a smaller probability would not fill a pixel
FEWEST_INTERVALS = 3  # in a heart rate


class RhythmLanes(Panel):
    def __init__(self) -> None:
        super().__init__()
        self.plot = self.add_plot(Plot(""))
        self.plot.view.invertY()
        self.plot.view.set_range(y=(0, LABEL[1]))
        lanes = {"Belief": BELIEF, "Set": SET, "Label": LABEL}
        self.plot.left.setTicks([[(sum(lane) / 2, name) for name, lane in lanes.items()]])
        self.bars = [self.plot.add(Bars(ink)) for ink in INKS]
        self.names = self.plot.add(Texts(ON_STATE, bold=True))
        self._drawn: object = None
        self.setMinimumHeight(HEADING + 4 * ROW)
        self.setAccessibleName("The rhythm's belief, uncertainty set and label")

    def draw(self, snapshot: Snapshot) -> None:
        rhythms = rhythms_in(snapshot.tracks)
        threshold = snapshot.estimates.threshold
        labelled = _labelled(snapshot)
        drawn = threshold, rhythms.time_s.tobytes(), rhythms.belief.tobytes(), labelled.tobytes()
        if drawn != self._drawn:
            self._drawn = drawn
            self._fill(rhythms, uncertainty_set(rhythms.belief, threshold), labelled)
        left, right = self._named[:2].clip(*self.plot.view.x_range)
        self.names.set((left + right) / 2, self._named[2], self._words, room=right - left)
        self.plot.title.set("   ·   ".join(filter(None, (_headline(rhythms), _rate(snapshot)))))

    def _fill(self, rhythms: Rhythms, sets: np.ndarray, labelled: np.ndarray) -> None:
        """Each box is [left, right, top, bottom, rhythm]."""
        beliefs = _stacked(rhythms.time_s, rhythms.belief, BELIEF)
        members = _stacked(rhythms.time_s, sets / sets.sum(axis=1, keepdims=True), SET)
        boxes = np.vstack([beliefs, members, labelled])
        for rhythm, bars in enumerate(self.bars):
            bars.set(*boxes[boxes[:, 4] == rhythm, :4].T)

        first = np.flatnonzero(np.diff(sets, axis=0, prepend=~sets[:1]).any(axis=1))
        edges_s = np.append(rhythms.time_s[first] - 0.5, rhythms.time_s[-1:] + 0.5)
        left = np.append(edges_s[:-1], labelled[:, 0])
        right = np.append(edges_s[1:], labelled[:, 1])
        middles = np.repeat([sum(SET) / 2, sum(LABEL) / 2], [len(first), len(labelled)])
        self._named = np.array([left, right, middles])
        self._words = [" or ".join(np.compress(members, NAMES)) for members in sets[first]]
        self._words += [NAMES[int(rhythm)] for rhythm in labelled[:, 4]]


def _stacked(time_s: np.ndarray, shares: np.ndarray, lane: tuple[float, float]) -> np.ndarray:
    top, bottom = lane
    rows, rhythm = np.nonzero(shares > LEAST_SHARE)
    lower = top + (bottom - top) * shares.cumsum(axis=1)[rows, rhythm]
    upper = lower - (bottom - top) * shares[rows, rhythm]
    return np.column_stack([time_s[rows] - 0.5, time_s[rows] + 0.5, upper, lower, rhythm])


def _labelled(snapshot: Snapshot) -> np.ndarray:
    episodes = snapshot.labels.episodes if snapshot.labels else {}
    shown = math.floor(snapshot.position_s - snapshot.span_s), math.ceil(snapshot.position_s)
    boxes = [
        (start_s, stop_s, *LABEL, index)
        for index, rhythm in enumerate(RHYTHMS)
        if (spans := episodes.get(rhythm)) is not None
        for start_s, stop_s in spans[(spans[:, 1] > shown[0]) & (spans[:, 0] < shown[1])].clip(
            *shown
        )
    ]
    return np.reshape(boxes, (-1, 5))


def _headline(rhythms: Rhythms) -> str:
    if not len(rhythms):
        return "No rhythm has been read"
    belief = rhythms.belief[-1]
    return f"{RHYTHM_TITLES[belief.argmax()]}  {probability(belief.max())}"


def _rate(snapshot: Snapshot) -> str:
    """Over the latest classified beats that follow each other."""
    estimates = snapshot.estimates[-RATE_BEATS - 1 :]
    flagged = np.flatnonzero(estimates.state < 0)
    time_s = estimates.time_s[flagged.max(initial=-1) + 1 :]
    if snapshot.silence or len(time_s) <= FEWEST_INTERVALS:
        return ""
    return f"{60 * (len(time_s) - 1) / (time_s[-1] - time_s[0]):.0f} beats a minute"

"""The latest estimate: belief bars, uncertainty set and truth, side by side."""

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter

from beliefscope.app.formats import probability
from beliefscope.core.inference.tables import Flag
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .drawing import CENTRE, RIGHT, write
from .painted import Painted
from .theme import ON_STATE, colour, state_colour, theme

HEADLINE, HEADER, NAMES, COLUMN = 32, 18, 124, 46


class NowPanel(Painted):
    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.setMinimumSize(350, HEADLINE + HEADER + 19 * len(profile.states) + 6)
        self.setToolTip("The tick on each bar is the prior")

    @property
    def headline(self) -> str:
        if not self.snapshot:
            return ""
        if excuse := self._excuse(self.snapshot):
            return excuse
        state = self.snapshot.estimates.state[-1]
        belief = self.snapshot.estimates.belief[-1, state]
        return f"{self.profile.titles[state]}  {probability(belief)}"

    def _excuse(self, snapshot: Snapshot) -> str:
        """Why there is no belief to show, if there is none."""
        if snapshot.silence:
            return snapshot.silence
        if snapshot.warming_up:
            return "Warming up"
        if not len(snapshot.estimates):
            return f"Waiting for a {self.profile.noun}"
        flag = Flag(snapshot.estimates.flag[-1])
        if flag == Flag.IDLE:
            return self.profile.idle
        return f"{flag.word.capitalize()}: not classified" if flag else ""

    def _content(self, snapshot: Snapshot) -> object:
        latest = snapshot.estimates[-1:]
        return (
            self._excuse(snapshot),
            latest.log_belief.tobytes(),
            latest.threshold,
            snapshot.truth[-1:].tolist(),
            not snapshot.labels,
        )

    def _paint(self, painter: QPainter, snapshot: Snapshot) -> None:
        excuse, latest = self._excuse(snapshot), snapshot.estimates[-1:]
        holds = len(latest) and not snapshot.silence and not snapshot.warming_up
        holds = holds and latest.flag[0] != Flag.IDLE
        small, large = painter.font(), painter.font()
        large.setPointSizeF(small.pointSizeF() * (1.3 if excuse else 1.5))
        painter.setFont(large)
        shade = theme().warning if excuse else theme().text
        write(painter, QRectF(10, 0, self.width(), HEADLINE), self.headline, shade, bold=True)
        painter.setFont(small)

        set_x = self.width() - 2 * COLUMN - 6
        bar_width = set_x - NAMES - 44
        truth_title = "Truth" if snapshot.labels else "No labels"
        write(painter, QRectF(NAMES, HEADLINE, 80, HEADER), "Belief", theme().muted)
        write(painter, QRectF(set_x, HEADLINE, COLUMN, HEADER), "Set", theme().muted, CENTRE)
        box = QRectF(set_x + COLUMN - 10, HEADLINE, COLUMN + 16, HEADER)
        write(painter, box, truth_title, theme().muted, CENTRE)

        height = min((self.height() - HEADLINE - HEADER - 6) / len(self.profile.states), 32)
        for state, title in enumerate(self.profile.titles):
            top = HEADLINE + HEADER + state * height
            write(painter, QRectF(10, top, NAMES, height), title, theme().text)
            track = QRectF(NAMES, top + 0.22 * height, bar_width, 0.56 * height)
            painter.fillRect(track, colour(theme().line, 0.5))
            if not excuse:
                belief, prior = latest.belief[0, state], latest.prior[0, state]
                painter.fillRect(
                    track.adjusted(0, 0, (belief - 1) * bar_width, 0), state_colour(state)
                )
                painter.setPen(colour(theme().text, 0.75))
                x = track.left() + prior * bar_width
                painter.drawLine(QLineF(x, track.top() - 2, x, track.bottom() + 2))
                box = QRectF(track.right(), top, 42, height)
                write(painter, box, probability(belief), theme().text, RIGHT)
            lit = (holds and latest.sets[0, state], holds and snapshot.truth[-1] == state)
            for column, is_lit in enumerate(lit):
                box = QRectF(set_x + column * COLUMN + 7, top + 2, COLUMN - 14, height - 4)
                self._chip(painter, box, state, bool(is_lit))

    def _chip(self, painter: QPainter, box: QRectF, state: int, lit: bool) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(state_colour(state) if lit else colour(theme().line, 0.5))
        painter.drawRoundedRect(box, 3, 3)
        if lit:
            write(painter, box, self.profile.letters[state], ON_STATE, CENTRE, bold=True)

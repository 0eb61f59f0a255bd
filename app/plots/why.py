"""Why one observation got its belief: each state's reconstruction, prior and likelihood."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from beliefscope.app.formats import moment, probability
from beliefscope.core.inference.tables import Flag
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .drawing import RIGHT, write
from .painted import Painted
from .theme import colour, state_colour, theme
from .timeplot import GUTTER, MARGIN

LINE = 16
TERMS = ("Prior", "× Likelihood", "= Posterior")


class WhyPanel(Painted):
    """Follows the selected observation while it is on screen, then keeps its last account."""

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.selected_s: float | None = None
        self.row = -1
        self.setMinimumHeight(LINE * 5 + 56)
        self.setToolTip("Likelihoods cover both shape and context, and are scaled to sum to 100%")

    def select(self, snapshot: Snapshot, time_s: float) -> bool:
        """Explain the observation nearest to `time_s`, if one is near."""
        return self._find(snapshot, time_s, 0.7 * self.profile.cell_s)

    def display(self, snapshot: Snapshot) -> None:
        if self.selected_s is not None:
            self._find(snapshot, self.selected_s, self.profile.match_s)

    def _find(self, snapshot: Snapshot, time_s: float, within_s: float) -> bool:
        distance = np.abs(snapshot.estimates.time_s - time_s)
        if not (distance <= within_s).any():
            return False
        self.row = int(distance.argmin())
        self.selected_s = float(snapshot.estimates.time_s[self.row])
        super().display(snapshot)
        return True

    def _content(self, snapshot: Snapshot) -> object:
        seen = snapshot.reconstructions.observed[self.row].tobytes(), snapshot.truth[self.row]
        return self.selected_s, snapshot.estimates.log_belief[self.row].tobytes(), seen

    def _paint(self, painter: QPainter, snapshot: Snapshot) -> None:
        estimates, row, titles = snapshot.estimates, self.row, self.profile.titles
        observed = snapshot.reconstructions.observed[row]
        accounts = snapshot.reconstructions.by_state[row]
        flag, truth = Flag(estimates.flag[row]), snapshot.truth[row]
        terms = np.array([estimates.prior[row], estimates.likelihood[row], estimates.belief[row]])
        foot = self.height() - len(TERMS) * LINE - 4
        about = [
            f"At {moment(estimates.time_s[row], self.profile.match_s / 2)}",
            f"Label: {self.profile.states[truth]}" if truth >= 0 else "No label",
            f"Flagged {flag.word}" if flag else "",
        ]
        for line, text in enumerate(about):
            shade = (theme().text, theme().muted, theme().warning)[line]
            write(painter, QRectF(10, line * LINE, GUTTER, LINE), text, shade, bold=line == 0)
        for line, term in enumerate(TERMS):
            write(
                painter, QRectF(0, foot + line * LINE, GUTTER - 7, LINE), term, theme().muted, RIGHT
            )

        width = (self.width() - GUTTER - MARGIN + 6) / len(titles)
        for state, title in enumerate(titles):
            left, chosen = GUTTER + state * width, state == estimates.state[row]
            heading = f"{self.profile.letters[state]}  {title}"
            write(painter, QRectF(left, 0, width, LINE), heading, theme().text, bold=bool(chosen))
            plot = QRectF(left, LINE + 2, width - 6, foot - LINE - 4)
            painter.fillRect(plot, colour(theme().window, 0.6))
            if np.isfinite(observed).all():
                self._picture(painter, plot, observed, accounts, state)
            for line, share in enumerate(terms[:, state] if not flag else []):
                bar = QRectF(left, foot + line * LINE + 4, max(width - 50, 1), LINE - 8)
                painter.fillRect(bar, colour(theme().line, 0.5))
                painter.fillRect(
                    bar.adjusted(0, 0, (share - 1) * bar.width(), 0), state_colour(state)
                )
                box = QRectF(bar.right(), foot + line * LINE, 42, LINE)
                write(painter, box, probability(share), theme().text, RIGHT)

    def _picture(
        self,
        painter: QPainter,
        plot: QRectF,
        observed: np.ndarray,
        accounts: np.ndarray,
        state: int,
    ) -> None:
        """Draw the observation and one state's account of it."""
        raise NotImplementedError

"""Running scores against the labels, and the confusion matrix."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from beliefscope.app.formats import counted, moment, percent
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .drawing import CENTRE, RIGHT, write
from .painted import Painted
from .theme import colour, state_colour, theme

FIGURES, LINE = 104, 16  # the width of the column of figures, and the height of a line


class ScorePanel(Painted):
    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.setMinimumSize(350, LINE * max(len(profile.states) + 4, 9))
        self.setToolTip(
            "Rows are labels and columns are estimates.\n? is flagged, and – is not there.\n"
            "Counting starts again after a seek or a change of settings."
        )

    def _content(self, snapshot: Snapshot) -> object:
        tally = snapshot.tally
        return (
            tally.confusion.tobytes(),
            tally.set_sizes,
            snapshot.scored_from_s,
            not snapshot.labels,
        )

    def _paint(self, painter: QPainter, snapshot: Snapshot) -> None:
        if not snapshot.labels:
            write(painter, QRectF(self.rect()), "No labels to score against", theme().muted, CENTRE)
            return
        tally = snapshot.tally
        figures = {
            "Accuracy": percent(tally.accuracy),
            "Coverage": percent(tally.coverage),
            "Mean set size": f"{tally.set_size:.2f}" if tally.estimated else "–",
        }
        bottom = self.height() - LINE - 4
        pitch = min(bottom / len(figures), 52)
        small, large = painter.font(), painter.font()
        large.setPointSizeF(small.pointSizeF() * 1.4)
        for index, (title, value) in enumerate(figures.items()):
            painter.setFont(large)
            write(
                painter,
                QRectF(10, index * pitch + LINE, FIGURES, 22),
                value,
                theme().text,
                bold=True,
            )
            painter.setFont(small)
            write(painter, QRectF(10, index * pitch + 2, FIGURES, LINE), title, theme().muted)
        start = moment(snapshot.scored_from_s, self.profile.cell_s)
        since = f"{counted(tally.labelled.sum(), self.profile.noun)} since {start}"
        footer = QRectF(10, bottom, self.width() - 20, LINE)
        write(painter, footer, since, theme().muted)
        write(painter, footer, "label ↓  estimate →", theme().muted, RIGHT)
        self._matrix(painter, tally, QRectF(FIGURES, 0, self.width() - FIGURES - 8, bottom))

    def _matrix(self, painter: QPainter, tally: Tally, area: QRectF) -> None:
        states = self.profile.letters
        left = area.left() + 18
        width = (area.right() - left) / (len(states) + 2)
        height = min(area.height() / (len(states) + 2), 28)
        for column, name in enumerate([*states, "?", "–"]):
            box = QRectF(left + column * width, 0, width, height)
            write(painter, box, name, theme().muted, CENTRE)
        for row, (name, counts) in enumerate(zip([*states, "–"], tally.confusion, strict=True)):
            top = (row + 1) * height
            write(painter, QRectF(area.left(), top, 18, height), name, theme().muted, CENTRE)
            for column, count in enumerate(counts.tolist()):
                box = QRectF(left + column * width, top, width - 1, height - 1)
                painter.fillRect(box, colour(theme().line, 0.3))
                if count:
                    opacity = round(0.2 + 0.4 * count / counts.sum(), 2)
                    right = row == column < len(states)
                    shade = state_colour(row, opacity) if right else colour(theme().muted, opacity)
                    painter.fillRect(box, shade)
                    text = str(count) if count < 10_000 else f"{count // 1000}k"
                    write(painter, box, text, theme().text, CENTRE)

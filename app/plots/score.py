"""Running scores against the labels, and the confusion matrix."""

import numpy as np

from beliefscope.app.formats import counted, moment, percent
from beliefscope.core.session.domains import Profile
from beliefscope.core.session.player.snapshot import Snapshot

from .canvas import INDENT, MARGIN, Plot
from .items import Bars
from .panel import Panel
from .text import Caption, Texts

FIGURES = 104  # the width of the column of figures, in pixels
LINE = 16
TALLEST_ROW = 28
TITLES = ("Accuracy", "Coverage", "Mean set size")


class ScorePanel(Panel):
    """A cell of the matrix is filled as far as its share of its row."""

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self.profile = profile
        letters = profile.letters
        self.ci.setContentsMargins(FIGURES, 0, MARGIN, LINE + 4)
        self._titles = [Caption(self.ci) for _ in TITLES]
        self.figures = [Caption(self.ci, "text", bold=True, size=1.4) for _ in TITLES]
        self.since = Caption(self.ci, anchor=(0, 1))
        self._key = Caption(self.ci, anchor=(1, 1))
        self._key.set("label ↓  estimate →")

        plot = self.add_plot(Plot(gutter=26, ground=None, moves=""))
        plot.name_rows(["", *letters, "–"])
        plot.setMaximumHeight(TALLEST_ROW * (len(letters) + 2))
        columns = [*letters, "?", "–"]
        plot.view.set_range(x=(0, len(columns)))
        plot.add(Texts()).set(np.arange(len(columns)) + 0.5, 0.5, columns)
        self._row, self._column = np.indices((len(letters) + 1, len(columns))).reshape(2, -1)
        self._fill(plot.add(Bars("line", 0.3)), np.ones(len(self._row)))
        self._right = [plot.add(Bars(state, 0.6)) for state in range(len(letters))]
        self._wrong = plot.add(Bars("muted", 0.5))
        self.counts = plot.add(Texts("text"))

        self.setMinimumSize(350, LINE * max(len(letters) + 4, 9))
        self.setToolTip(
            "Rows are labels and columns are estimates.\n? is flagged, and – is not there.\n"
            "Counting starts again after a seek or a change of settings."
        )
        self.setAccessibleName("Score")

    def summary(self, snapshot: Snapshot) -> object:
        tally = snapshot.tally
        counts = tally.confusion.tobytes(), tally.set_sizes
        return counts, snapshot.scored_from_s, not snapshot.labels

    def draw(self, snapshot: Snapshot) -> None:
        tally = snapshot.tally
        set_size = f"{tally.set_size:.2f}" if tally.estimated else "–"
        values = percent(tally.accuracy), percent(tally.coverage), set_size
        pitch = min((self.height() - LINE - 4) / len(TITLES), 52)
        for index, value in enumerate(values):
            self._titles[index].set(TITLES[index])
            self._titles[index].place(INDENT, index * pitch + 2)
            self.figures[index].set(value)
            self.figures[index].place(INDENT, index * pitch + LINE)
        start = moment(snapshot.scored_from_s, self.profile.cell_s)
        since = f"{counted(tally.labelled.sum(), self.profile.noun)} since {start}"
        self.since.set(since if snapshot.labels else "No labels to score against")
        self.since.place(INDENT, self.height() - 4)
        self._key.place(self.width() - MARGIN, self.height() - 4)

        counts = tally.confusion.ravel()
        shares = counts / np.maximum(tally.confusion.sum(axis=1), 1)[self._row]
        right = (self._row == self._column) & (self._row < len(self._right))
        for state, bars in enumerate(self._right):
            self._fill(bars, np.where(right & (self._row == state), shares, 0))
        self._fill(self._wrong, np.where(right, 0, shares))
        some = counts > 0
        texts = [str(count) if count < 10_000 else f"{count // 1000}k" for count in counts[some]]
        self.counts.set(self._column[some] + 0.5, self._row[some] + 1.5, texts)

    def _fill(self, bars: Bars, shares: np.ndarray) -> None:
        some = shares > 0
        left = self._column[some]
        top = self._row[some] + 1
        bars.set(left, left + 0.96 * shares[some], top, top + 0.94)

"""The paper's figure 14: for each state, a real observation beside some that the CVAE drew."""

import numpy as np
from PySide6.QtWidgets import QPushButton

from beliefscope.app.plots.canvas import GUTTER, HEADING, INDENT, MARGIN, Plot
from beliefscope.app.plots.items import Bars
from beliefscope.app.plots.panel import Panel
from beliefscope.app.plots.text import Caption
from beliefscope.app.shell.views import Views
from beliefscope.core.session.player.snapshot import Snapshot

LEAST_ROW = 16  # pixels
ABOVE = 8


class SamplesPanel(Panel):
    def __init__(self, views: Views) -> None:
        super().__init__()
        self._profile = views.profile
        self._aspect = views.aspect
        self.samples: np.ndarray | None = None
        self._real: dict[int, np.ndarray] = {}  # the first of each state seen since the last draw
        self.ci.setContentsMargins(0, ABOVE, MARGIN, 2)
        self.plot = self.add_plot(Plot("", ground=None))
        self.plot.name_rows(self._profile.titles)
        self._cells = self.plot.add(Bars("window"))
        self._sketch = views.sketcher(self.plot)
        self._heading = Caption(self.plot, anchor=(0, 0.5))
        self._heading.place(GUTTER, HEADING / 2)
        self.again = QPushButton("Draw again", self)
        self.again.move(INDENT, 1)
        self.again.clicked.connect(self._forget)
        self.setMinimumHeight(ABOVE + HEADING + LEAST_ROW * len(self._profile.titles))
        self.setAccessibleName("CVAE samples")

    def display(self, snapshot: Snapshot) -> None:
        self.samples = snapshot.drawn
        if drawn := snapshot.reconstructions:
            for state, observed in zip(snapshot.truth, drawn.observed, strict=True):
                if state >= 0 and np.isfinite(observed).all():
                    self._real.setdefault(int(state), observed)
        super().display(snapshot)

    def summary(self, snapshot: Snapshot) -> object:
        return len(self._real), None if self.samples is None else self.samples[0, 0].tobytes()

    def draw(self, snapshot: Snapshot) -> None:
        if self.samples is None:
            self._heading.set(f"Waiting for a {self._profile.noun} that is not flagged")
            return
        self._heading.set("A labelled one, then those drawn by the CVAE")
        states, count, values = self.samples.shape
        grid = np.full((states, count + 1, values), np.nan, np.float32)
        grid[:, 1:] = self.samples
        for state, observed in self._real.items():
            grid[state, 0] = observed
        self._sketch(grid)
        row, column = np.indices(grid.shape[:2]).reshape(2, -1)
        self._cells.set(column + 0.02, column + 0.98, row + 0.03, row + 0.97)
        view = self.plot.view
        cell_width = max(self._aspect * view.height() / states, 1)
        view.set_home((0, view.width() / cell_width), (0, states))

    def _forget(self) -> None:
        self._real.clear()

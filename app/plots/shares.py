"""A table of probabilities, each a bar with its figure."""

import numpy as np

from beliefscope.app.formats import probability

from .canvas import Plot
from .items import Bars
from .text import Texts

FIGURE_PIXELS = 48
INSET = 0.24  # of a row's height, above and below a bar


class Shares:
    """It fills a plot with named rows. Column n spans x = n to n + 1."""

    def __init__(self, plot: Plot, states: int) -> None:
        self.length = 1.0  # of a full bar
        self._view = plot.view
        self._tracks = plot.add(Bars("line", 0.5))
        self.bars = [plot.add(Bars(state)) for state in range(states)]
        self.figures = plot.add(Texts("text", anchor=(1, 0.5), offset=(-6, 0)))

    def set(self, shares: np.ndarray, states: np.ndarray) -> None:
        """(rows, columns) shares, of which NaN is blank. `states` give their colours."""
        if self._view.x_range != (0, shares.shape[1]):
            self._view.set_range(x=(0, shares.shape[1]))
        self.length = max(1 - FIGURE_PIXELS * self._view.x_per_pixel, 0)
        row, left = np.meshgrid(*map(np.arange, shares.shape), indexing="ij")
        top = row + INSET
        bottom = row + 1 - INSET
        self._tracks.set(left.ravel(), left.ravel() + self.length, top.ravel(), bottom.ravel())
        known = np.isfinite(shares)
        right = left + self.length * shares
        for state, bars in enumerate(self.bars):
            own = known & (states == state)
            bars.set(left[own], right[own], top[own], bottom[own])
        figures = [probability(share) for share in shares[known].tolist()]
        self.figures.set(left[known] + 1, row[known] + 0.5, figures)

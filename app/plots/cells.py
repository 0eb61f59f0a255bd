"""Estimates as cells of colour along a time axis: beliefs, sets and states."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.labels import Labels

from .canvas import Plot
from .items import HATCHED, Bars
from .text import Texts
from .theme import ON_STATE

PRIOR_SHARE = 0.22  # of a cell's width
LEAST_SHARE = 0.002  # a smaller probability would not fill a pixel
PARTED_PIXELS = 5  # wider cells have a gap between them
LETTER_PIXELS = 11  # narrower cells have no letter
INSET = 0.06  # of a row's height, above and below a cell


def edges(time_s: np.ndarray, cell_s: float, pixel_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's start and stop: half way to its neighbours, but never across a gap."""
    halves = np.minimum(np.diff(time_s, prepend=-np.inf, append=np.inf), cell_s) / 2
    left = time_s - halves[:-1]
    right = time_s + halves[1:]
    gap = np.where(right - left > PARTED_PIXELS * pixel_s, pixel_s, 0)
    return left + gap, right - gap


def misses(estimates: Estimates, truth: np.ndarray, labels: Labels | None) -> np.ndarray:
    """Which estimates differ from their label, where that is scored."""
    if labels is None:
        return np.zeros(len(estimates), bool)
    rightly_idle = (estimates.flag == Flag.IDLE) & (truth < 0)
    return (estimates.state != truth) & ~rightly_idle & labels.scored(estimates.time_s)


class Cells(NamedTuple):
    """Where each estimate is drawn. Its lane runs from y = `base` to `base + height`."""

    left: np.ndarray
    right: np.ndarray
    base: np.ndarray
    height: np.ndarray

    @classmethod
    def of(cls, left: np.ndarray, right: np.ndarray, base: Any = 0, height: Any = 1) -> "Cells":
        return cls(left, right, base + np.zeros(len(left)), height + np.zeros(len(left)))

    def only(self, rows: np.ndarray) -> "Cells":
        return Cells(*(column[rows] for column in self))

    def fill(self, bars: Bars, rows: np.ndarray, low: Any = 0, high: Any = 1) -> None:
        """Those rows, between two shares of their lane's height."""
        if not rows.any():
            bars.hide()
            return
        bottom = self.base + low * self.height
        top = self.base + high * self.height
        bars.set(self.left[rows], self.right[rows], bottom[rows], top[rows])


class BeliefStacks:
    """Each posterior as a stack of the states' colours, after a faint strip for its prior.

    Stretches that are flagged are hatched and named.
    """

    def __init__(self, plot: Plot, states: int) -> None:
        self._view = plot.view
        self.priors = [plot.add(Bars(state, 0.4)) for state in range(states)]
        self.posteriors = [plot.add(Bars(state)) for state in range(states)]
        self.flagged = plot.add(Bars("muted", 0.5, HATCHED))
        self.words = plot.add(Texts())

    def set(self, estimates: Estimates, cells: Cells) -> None:
        flag = estimates.flag
        good = flag == Flag.NONE
        split = cells.left + PRIOR_SHARE * (cells.right - cells.left)
        for stack, shares, part in (
            (self.priors, estimates.prior, cells._replace(right=split)),
            (self.posteriors, estimates.belief, cells._replace(left=split)),
        ):
            tops = shares.cumsum(axis=1)
            seen = good[:, None] & (shares > LEAST_SHARE)
            for state, bars in enumerate(stack):
                part.fill(bars, seen[:, state], tops[:, state] - shares[:, state], tops[:, state])

        begins = np.ones(len(flag), bool)
        begins[1:] = (flag[1:] != flag[:-1]) | (cells.base[1:] != cells.base[:-1])
        first = begins & ~good
        last = np.roll(begins, -1) & ~good
        runs = cells.only(first)._replace(right=cells.right[last])
        runs.fill(self.flagged, flag[first] != Flag.IDLE)
        start, stop = np.clip([runs.left, runs.right], *self._view.x_range)
        words = [Flag(each).word for each in flag[first].tolist()]
        self.words.set((start + stop) / 2, runs.base + runs.height / 2, words, room=stop - start)


class SetRows:
    """A row for each state, lit where it is in the set. A flagged estimate rules none out."""

    def __init__(self, plot: Plot, states: int) -> None:
        self.members = [plot.add(Bars(state)) for state in range(states)]
        self.doubted = plot.add(Bars("muted", 0.35))

    def set(self, estimates: Estimates, cells: Cells) -> None:
        """The cells are those of the first state's row."""
        good = estimates.flag == Flag.NONE
        for state, member in enumerate(estimates.sets.T & good):
            cells.fill(self.members[state], member, state + INSET, state + 1 - INSET)
        doubted = ~good & (estimates.flag != Flag.IDLE)
        cells.fill(self.doubted, doubted, INSET, len(self.members) - INSET)


class StateCells:
    """Cells, each in its state's colour with its letter."""

    def __init__(self, plot: Plot, letters: Sequence[str]) -> None:
        self._view = plot.view
        self._letters = [*letters, "?"]
        self.bars = {state: plot.add(Bars(state)) for state in range(-1, len(letters))}
        self.outlines = plot.add(Bars("text", outline=2))
        self.texts = plot.add(Texts(ON_STATE, bold=True))

    def set(self, cells: Cells, state: np.ndarray, missed: Any = False) -> None:
        """A state of -1 is unknown. Missed cells are outlined."""
        missed = np.broadcast_to(missed, len(state))
        for each, bars in self.bars.items():
            cells.fill(bars, state == each, INSET, 1 - INSET)
        cells.fill(self.outlines, missed, INSET, 1 - INSET)
        pixels = (cells.right - cells.left) / self._view.x_per_pixel
        wide = pixels >= LETTER_PIXELS
        crossed = missed & (pixels > 3 * LETTER_PIXELS)
        texts = [
            f"{self._letters[each]} ✕" if cross else self._letters[each]
            for each, cross in zip(state[wide].tolist(), crossed[wide].tolist(), strict=True)
        ]
        left, right, base, height = cells.only(wide)
        self.texts.set((left + right) / 2, base + height / 2, texts)

    def set_estimates(self, estimates: Estimates, cells: Cells, missed: np.ndarray) -> None:
        """All but the idle."""
        running = estimates.flag != Flag.IDLE
        self.set(cells.only(running), estimates.state[running], missed[running])

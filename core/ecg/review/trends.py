"""Rate, ectopy and doubt over any division of a recording into bins."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from beliefscope.core.ecg.classes import S, V

if TYPE_CHECKING:
    from .review import Findings


class Bins(NamedTuple):
    """Each is (B,). A rate is NaN where there is none."""

    beats: np.ndarray  # artefact included
    v: np.ndarray
    s: np.ndarray
    doubt: np.ndarray  # how many labels are expected to be wrong
    artefact: np.ndarray
    lowest_bpm: np.ndarray
    mean_bpm: np.ndarray
    highest_bpm: np.ndarray


class Trends:
    """Running sums, so that a count costs the same whether its bin holds a beat or a day."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        beats = findings.beats
        self._rates = beats.rates().astype(np.float32)
        columns = (
            beats.state == V,
            beats.state == S,
            beats.doubt,
            beats.state < 0,
            np.isfinite(beats.interval_s),
            np.nan_to_num(beats.interval_s),
        )
        self._sums = np.zeros((len(columns), len(beats) + 1))
        for row, column in enumerate(columns):
            np.cumsum(column, out=self._sums[row, 1:])
        # Round numbers that hold every rate, and 50 to 100 at least.
        lowest = float(np.fmin.reduce(self._rates, initial=55))
        highest = float(np.fmax.reduce(self._rates, initial=95))
        self.range_bpm = 10 * (lowest // 10), 10 * (highest // 10 + 1)

    def bins(self, edges_s: np.ndarray) -> Bins:
        """Between each of these increasing times and the next."""
        rows = np.searchsorted(self.findings.beats.time_s, edges_s)
        beats = np.diff(rows)
        v, s, doubt, artefact, intervals, seconds = np.diff(self._sums[:, rows])
        rates = np.append(self._rates[rows[0] : rows[-1]], np.float32("nan"))
        firsts = rows[:-1] - rows[0]
        lowest = np.where(beats > 0, np.fmin.reduceat(rates, firsts), np.nan)
        highest = np.where(beats > 0, np.fmax.reduceat(rates, firsts), np.nan)
        mean = 60 * intervals / np.where(intervals > 0, seconds, np.nan)
        return Bins(beats, v, s, doubt, artefact, lowest, mean, highest)

"""Scores as running totals, so that stretches and recordings can be added up."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from beliefscope.core.labels import Labels

from .matching import match
from .tables import Estimates, Flag

BINS = 5  # of the calibration error, as in the GBF paper
SURE = 0.9
FLAGGED = -2  # the confusion matrix's two extra columns
MISSED = -1
UNLABELLED = -1  # and its extra row


@dataclass(frozen=True)
class Tally:
    """Missed and flagged observations, and estimates of nothing, all count as errors."""

    confusion: np.ndarray  # (K + 1, K + 2) [truth, estimate]
    covered: np.ndarray  # (K,) labels that were in the set
    set_sizes: float  # summed over all estimates
    squared_error: float  # summed over the estimates that have a label
    reliability: np.ndarray  # ([answers, confidence, right ones], BINS) summed by confidence
    sure_and_wrong: int  # estimates, of a label or of nothing, whose probability was above SURE

    @classmethod
    def empty(cls, states: int) -> "Tally":
        confusion = np.zeros((states + 1, states + 2), int)
        return cls(confusion, np.zeros(states), 0, 0, np.zeros((3, BINS)), 0)

    @classmethod
    def of(
        cls,
        estimates: Estimates,
        labels: Labels,
        tolerance_s: float,
        start_s: float = -np.inf,
        stop_s: float = np.inf,
    ) -> "Tally":
        """Score [start_s, stop_s). A pair belongs to its label's time, so stretches add exactly."""
        states = len(estimates.states)
        labels = labels.between(start_s - 3 * tolerance_s, stop_s + 3 * tolerance_s)
        paired = match(estimates.time_s, labels.time_s, tolerance_s)

        def counts(time_s: np.ndarray) -> np.ndarray:
            return (start_s <= time_s) & (time_s < stop_s) & labels.scored(time_s)

        missed = counts(labels.time_s)
        missed[paired[paired >= 0]] = False
        kept = counts(np.where(paired >= 0, np.append(labels.time_s, 0)[paired], estimates.time_s))
        kept &= (paired >= 0) | (estimates.flag != Flag.IDLE)
        estimates = estimates[kept]
        truth = np.append(labels.state, UNLABELLED)[paired[kept]]
        state = estimates.state
        belief = estimates.belief
        sets = estimates.sets

        confusion = cls.empty(states).confusion
        np.add.at(confusion, (truth, np.where(state < 0, FLAGGED, state)), 1)
        np.add.at(confusion, (labels.state[missed], MISSED), 1)
        is_true = truth[:, None] == np.arange(states)
        is_wrong = (state >= 0) & (state != truth)
        judged = (truth >= 0) & (state >= 0)
        confidence = belief.max(axis=1)[judged]
        bins = np.minimum(np.ceil(confidence * BINS).astype(int), BINS) - 1
        weights = None, confidence, (state == truth)[judged]
        return cls(
            confusion,
            covered=(sets & is_true).sum(axis=0),
            set_sizes=float(sets.sum()),
            squared_error=float(((belief - is_true) ** 2)[truth >= 0].sum()),
            reliability=np.array([np.bincount(bins, each, BINS) for each in weights], float),
            sure_and_wrong=int(np.sum(is_wrong & (belief.max(axis=1) > SURE))),
        )

    @classmethod
    def of_rows(cls, estimates: Estimates, truth: np.ndarray) -> "Tally":
        """Score each row against its own label, whatever the times."""
        rows = np.arange(float(len(truth)))
        return cls.of(replace(estimates, time_s=rows), Labels(rows, truth), tolerance_s=0.1)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def labelled(self) -> np.ndarray:
        """(K,) labels of each state."""
        return self.confusion[:UNLABELLED].sum(axis=1)

    @property
    def correct(self) -> np.ndarray:
        return self.confusion.diagonal()[:-1]

    @property
    def answered(self) -> int:
        """Labels that got an unflagged estimate."""
        return int(self.confusion[:UNLABELLED, :FLAGGED].sum())

    @property
    def estimated(self) -> int:
        return int(self.confusion[:, :MISSED].sum())

    @property
    def errors(self) -> int:
        invented = self.confusion[UNLABELLED, :FLAGGED].sum()
        return int(self.labelled.sum() - self.correct.sum() + invented)

    @property
    def accuracy(self) -> float:
        return share(self.correct.sum(), self.correct.sum() + self.errors)

    @property
    def macro_f1(self) -> float:
        """Over the states that occur in the labels."""
        present = self.labelled > 0
        total = self.labelled + self.confusion[:, :FLAGGED].sum(axis=0)
        return share((2 * self.correct[present] / total[present]).sum(), present.sum())

    @property
    def coverage(self) -> float:
        return share(self.covered.sum(), self.labelled.sum())

    @property
    def set_size(self) -> float:
        return share(self.set_sizes, self.estimated)

    @property
    def flagged(self) -> float:
        return share(self.confusion[:, FLAGGED].sum(), self.estimated)

    @property
    def brier(self) -> float:
        return share(self.squared_error, self.confusion[:UNLABELLED, :MISSED].sum())

    @property
    def ece(self) -> float:
        return share(np.abs(self.reliability[1] - self.reliability[2]).sum(), self.answered)

    @property
    def confidence(self) -> float:
        """The mean probability of the answers given to labels. A flag's is that of a guess."""
        flags = self.confusion[:UNLABELLED, FLAGGED].sum()
        return share(self.reliability[1].sum() + flags / len(self.covered), self.answered + flags)

    def summary(self) -> dict[str, float]:
        names = ("accuracy", "macro_f1", "coverage", "set_size", "brier", "ece", "flagged")
        return {name: getattr(self, name) for name in names}


def share(part: float, whole: float) -> float:
    """NaN when there is nothing to measure."""
    return float(part / whole) if whole else float("nan")


def ranking_scores(risk: np.ndarray, positive: np.ndarray) -> dict[str, float]:
    """How well `risk` puts the positive rows first. Equal risks are taken together."""
    _, level = np.unique(-risk, return_inverse=True)
    hits = np.bincount(level, positive)
    misses = np.bincount(level, ~positive)
    found = hits.cumsum()
    false = misses.cumsum()
    return {
        "average_precision": share((hits * found / (found + false)).sum(), hits.sum()),
        "auc": share((misses * (found - hits / 2)).sum(), hits.sum() * misses.sum()),
    }


def row_head(
    records: str, method: str, noise: Mapping[str, float], causal: bool, usual: str = "white"
) -> dict[str, Any]:
    """The keys that begin each row of an experiment. The usual noise alone is given as a number."""
    level = dict(noise) if noise.keys() - {usual} else noise.get(usual, 0.0)
    return {
        "records": records,
        "method": method,
        "noise": level,
        "estimates": "causal" if causal else "smoothed",
    }

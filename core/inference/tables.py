"""What goes into the filter and what comes out: tables with one row per observation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np

from beliefscope.core.tracks import Table

from .records import stack_terms, sum_terms, terms_of
from .sets import uncertainty_set

MISSING = 1  # in every domain, the condition of having no samples


class Flag(IntEnum):
    """Why a row cannot be trusted."""

    NONE = 0
    ARTEFACT = 1  # the front end found it unreadable
    UNFAMILIAR = 2  # it is unlike anything in training
    IDLE = 3  # the signal is there, and the process is not running

    @property
    def word(self) -> str:
        return self.name.lower() if self else ""


@dataclass(frozen=True)
class Conditions(Table):
    """When the signal's condition changed, and to what. It starts at 0, a sound signal."""

    code: np.ndarray  # (T,) indices into the profile's `conditions`

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0), np.empty(0, np.int8))

    def at(self, time_s: Any) -> np.ndarray:
        return np.append(self.code, 0)[np.searchsorted(self.time_s, time_s, side="right") - 1]

    def spans(self, codes: Sequence[int], end_s: float) -> np.ndarray:
        """(M, 2) the stretches spent in any of these conditions."""
        edges = np.flatnonzero(np.diff(np.isin(self.code, codes), prepend=False, append=False))
        return np.append(self.time_s, end_s)[edges].reshape(-1, 2)


@dataclass(frozen=True)
class Observations(Table):
    """A front end's output. All but `time_s`, `noise` and `details` are free of units."""

    value: np.ndarray  # (T, D) what the CVAE has to explain
    anchor: np.ndarray  # (T, D) what this source usually gives, such as a patient's normal beat
    spread: np.ndarray  # (T, D) how far it has lately strayed from that: the noise estimate
    context: np.ndarray  # (T,) named float32 fields: what else is known, such as the rhythm
    noise: np.ndarray  # (T,) the noise estimate as one number, in the signal's unit
    flag: np.ndarray  # (T,) Flag
    restart: np.ndarray  # (T,) whether the chain was broken before this row, as by a gap
    details: np.ndarray  # (T,) the domain's own named measurements, such as where `value` was cut
    evidence: np.ndarray  # (T,) the front end's own named terms of K log likelihoods, if any


@dataclass(frozen=True)
class Estimates(Table):
    """The filter's output. The columns of each (T, K) array follow `states`."""

    log_belief: np.ndarray  # (T, K) the posterior
    log_prior: np.ndarray  # (T, K) the prediction from the rows before
    log_likelihood: np.ndarray  # (T, K) the sum of the evidence; zero in a flagged row
    evidence: np.ndarray  # (T,) named terms of K log likelihoods, each up to a constant per row
    noise: np.ndarray
    flag: np.ndarray
    restart: np.ndarray
    details: np.ndarray
    states: tuple[str, ...]
    threshold: float  # the probability that an uncertainty set must hold
    smoothed: bool = False

    def check(self) -> None:
        for name, column in self.columns().items():
            wanted = (len(self), len(self.states)) if name.startswith("log_") else (len(self),)
            if column.shape != wanted:
                raise ValueError(f"{name} has the shape {column.shape}")

    def with_terms(self, **terms: np.ndarray) -> Self:
        """Replace or add (T, K) terms of the evidence, and sum it again.

        The beliefs are left as they are, for `smooth` to bring up to date.
        """
        precision = self.evidence.dtype[0].base
        evidence = stack_terms(terms_of(self.evidence) | terms, precision)
        log_likelihood = sum_terms(evidence)
        log_likelihood[self.flag != Flag.NONE] = 0
        return replace(self, evidence=evidence, log_likelihood=log_likelihood)

    @property
    def belief(self) -> np.ndarray:
        """(T, K) posterior probabilities."""
        return np.exp(self.log_belief)

    @property
    def prior(self) -> np.ndarray:
        return np.exp(self.log_prior)

    @property
    def likelihood(self) -> np.ndarray:
        """(T, K) scaled to sum to one in each row."""
        scaled = np.exp(self.log_likelihood - self.log_likelihood.max(axis=1, keepdims=True))
        return scaled / scaled.sum(axis=1, keepdims=True)

    @property
    def state(self) -> np.ndarray:
        """(T,) the most probable state's index, or -1 in a flagged row."""
        return np.where(self.flag == Flag.NONE, self.log_belief.argmax(axis=1), -1)

    @property
    def sets(self) -> np.ndarray:
        """(T, K) which states are in the uncertainty set. In a flagged row all are."""
        return uncertainty_set(self.belief, self.threshold) | (self.flag != Flag.NONE)[:, None]

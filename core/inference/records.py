"""Structured arrays: the named terms of the evidence, and the named inputs of a network."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

NO_CONTEXT = np.dtype([("zero", "f4")])  # a network needs at least one input


def stack_terms(terms: Mapping[str, np.ndarray], dtype: DTypeLike = np.float32) -> np.ndarray:
    """(T, K) log likelihoods -> (T,) records, with a field of K numbers for each name."""
    rows, states = next(iter(terms.values())).shape
    evidence = np.empty(rows, [(name, dtype, (states,)) for name in terms])
    for name, term in terms.items():
        evidence[name] = term
    return evidence


def no_terms(rows: int) -> np.ndarray:
    """The evidence of a front end that has none of its own."""
    return np.empty(rows, [])


def terms_of(evidence: np.ndarray) -> dict[str, np.ndarray]:
    """A (T, K) view of each term."""
    return {name: evidence[name] for name in evidence.dtype.names or ()}


def sum_terms(evidence: np.ndarray) -> np.ndarray:
    """(T, K) in double precision. With no terms it is (T, 1) zeros."""
    return sum(terms_of(evidence).values(), np.zeros((len(evidence), 1)))


def as_matrix(records: np.ndarray) -> np.ndarray:
    """A (..., C) view of records whose fields are all float32."""
    return records[..., None].view(np.float32)


def as_records(matrix: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The reverse of `as_matrix`."""
    return matrix.view(dtype)[..., 0]

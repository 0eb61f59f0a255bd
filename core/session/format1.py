"""Bringing the tables of a format 1 run file up to date."""

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from beliefscope.core.inference.records import stack_terms

from .domains import get_domain


def named_columns(kind: str, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The columns of `Estimates`, from those that format 1 stored for this domain.

    It stored only the sum of the evidence. The terms that follow from a row's details are worked
    out again, so that a review can replace them, and the remainder is the term `combined`.
    """
    domain = get_domain(kind)
    details = unstructured_to_structured(columns["details"], domain.details)
    known = domain.terms_from(details)
    combined = columns["log_likelihood"] - sum(known.values())
    evidence = stack_terms({"combined": combined, **known}, np.float64)
    return columns | {"details": details, "evidence": evidence}

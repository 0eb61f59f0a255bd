"""Bringing the tables of a format 1 run file up to date."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from beliefscope.core.inference.records import stack_terms
from beliefscope.core.io.runfile import RunFile

from .domains import get_domain


def description(stored: dict[str, Any]) -> dict[str, Any]:
    """A structure's had its method and seed in place of settings."""
    if "settings" in stored:
        return dict(stored)
    settings = {name: stored[name] for name in ("method", "seed")}
    return {name: x for name, x in stored.items() if name not in settings} | {"settings": settings}


def track(stored: RunFile, columns: dict[str, Any]) -> dict[str, Any]:
    """The fields of a track's table, of which only `Estimates` has changed.

    Format 1 stored only the sum of the evidence. The terms that follow from a row's details are
    worked out again, so that a review can replace them, and the remainder is the term `combined`.
    """
    if "details" not in columns:
        return columns
    domain = get_domain(stored.source.kind)
    # Its columns are the first of today's. The others are not known.
    stored_details = columns["details"]
    lacking = domain.details.itemsize // 4 - stored_details.shape[1]
    widened = np.pad(stored_details, ((0, 0), (0, lacking)), constant_values=np.nan)
    details = unstructured_to_structured(widened, domain.details)
    known = domain.terms_from(details)
    combined = columns["log_likelihood"] - sum(known.values())
    evidence = stack_terms({"combined": combined, **known}, np.float64)
    threshold = stored.description["settings"]["threshold"]
    return columns | {"details": details, "evidence": evidence, "threshold": threshold}

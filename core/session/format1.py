"""Bringing the tables of a format 1 run file up to date."""

import numpy as np


def named_columns(kind: str, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The columns of `Estimates`, from those that format 1 stored for this domain."""
    return columns

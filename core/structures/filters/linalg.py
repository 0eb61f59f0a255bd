"""Products of small arrays, compiled and in place. At these sizes a call to BLAS costs more."""

import numpy as np

from beliefscope.core.jit import jit


@jit
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@jit
def add_product(matrix: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """out += matrix vector."""
    for i in range(len(matrix)):
        total = out[i]
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        out[i] = total


@jit
def add_scaled(vector: np.ndarray, weight: float, other: np.ndarray) -> None:
    """vector += weight other."""
    for i in range(len(other)):
        vector[i] += weight * other[i]


@jit
def add_outer(matrix: np.ndarray, weight: float, left: np.ndarray, right: np.ndarray) -> None:
    """matrix += weight left right'."""
    for i in range(len(left)):
        factor = weight * left[i]
        for j in range(len(right)):
            matrix[i, j] += factor * right[j]


@jit
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """target[:len(source)] = source, which Numba does several times slower."""
    for i in range(len(source)):
        target[i] = source[i]


@jit
def transpose_into(target: np.ndarray, source: np.ndarray) -> None:
    """Small products are quickest when neither factor is a transposed view."""
    for i in range(len(target)):
        for j in range(len(source)):
            target[i, j] = source[j, i]


@jit
def symmetrise(matrix: np.ndarray) -> None:
    """No measurement damps what rounding leaves of asymmetry, so it could grow without bound."""
    for i in range(len(matrix)):
        for j in range(i):
            matrix[j, i] = matrix[i, j]

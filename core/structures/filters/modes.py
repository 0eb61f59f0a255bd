"""A structure's modes, identified from its records. Time is in samples, and signals have unit RMS.

Each mode has a displacement a and a velocity b, scaled alike:

    a' = w b,        b' = w (-a - 2 z b + drive u)

A channel reads shape times a, b or b' / w, by its order: 0 for displacement, 2 for acceleration.
One of unknown order is fitted as an acceleration, with more freedom.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import eigh, lstsq

from beliefscope.core.errors import BeliefscopeError

MOST_MODES, MOST_ROWS = 8, 40_000
LAG_VALUES, FEWEST_LAGS, MOST_LAGS = 240, 12, 60  # the past that predicts the future
LEAST_SHARE, MOST_DAMPING = 1e-4, 0.35  # of a mode that is kept; the first is of the variance
RIDGE = 1e-9

Signals = tuple[np.ndarray, np.ndarray]  # (T, inputs) and (T, channels); NaN where missing


class Modes(NamedTuple):
    frequency: np.ndarray  # (m,) w, in radians a sample
    damping: np.ndarray  # z, as a share of critical
    drive: np.ndarray  # (m, inputs)
    shapes: np.ndarray  # (channels, m)
    direct: np.ndarray  # (channels, inputs + 1): what each reads of the inputs, and its offset
    strength: np.ndarray  # (m,) each one's share of the channels' variance


def identify(records: Sequence[Signals], orders: Sequence[int], most: int = MOST_MODES) -> Modes:
    """By subspace identification (N4SID), with each mode scaled to unit RMS, and lowest first."""
    inputs, channels = (signal.shape[1] for signal in records[0])
    lags = int(np.clip(LAG_VALUES // (inputs + channels), FEWEST_LAGS, MOST_LAGS))
    now, then, u, y = _states(records, lags, 3 * most)
    order = now.shape[1]
    solved = lstsq(np.hstack([now, u]), np.hstack([then, y]))[0].T
    poles, vectors = np.linalg.eig(solved[:order, :order])
    coordinates = now @ np.linalg.inv(vectors).T
    shapes = solved[order:, :order] @ vectors * np.sqrt(np.mean(np.abs(coordinates) ** 2, axis=0))
    strength, rates = 2 * np.mean(np.abs(shapes) ** 2, axis=0), np.log(poles + 0j)
    damping, kept = -rates.real / np.abs(rates), list[int]()
    for i in np.argsort(-strength):
        sound = 0 < rates[i].imag < 2.8 and damping[i] < MOST_DAMPING and strength[i] > LEAST_SHARE
        if sound and not any(_alike(rates[[i, j]], shapes[:, [i, j]]) for j in kept):
            kept.append(i)
    if not kept:
        raise BeliefscopeError(
            "No resonance was found in the response. Check which channels are the input."
        )
    kept = sorted(kept[:most], key=lambda i: rates[i].imag)
    # The direction of each complex shape that holds most of it is the real shape.
    turn = np.exp(0.5j * np.angle(np.sum(shapes[:, kept] ** 2, axis=0)))
    usual = int(np.median(np.mod(orders, 3)))
    swings = coordinates[:, kept] * turn / 1j**usual  # a - i b, up to its size
    swings /= swings.real.std(axis=0)
    frequency = np.abs(rates[kept])
    following = (then @ np.linalg.inv(vectors).T)[:, kept] * (swings / coordinates[:, kept])[0]
    kicks = -(following / poles[kept] - swings).imag / frequency
    drive = lstsq(u, kicks)[0].T
    motions = swings.real, -swings.imag, u @ drive.T - swings.real
    given = [np.hstack([motion, u, np.ones((len(u), 1))]) for motion in motions]
    found = np.array([lstsq(given[order], y[:, c])[0] for c, order in enumerate(orders)])
    shapes, direct = np.split(found, [len(kept)], axis=1)
    return Modes(frequency, damping[kept].clip(1e-3), drive, shapes, direct, strength[kept])


def _states(records: Sequence[Signals], lags: int, order: int) -> tuple[np.ndarray, ...]:
    """What the past says of the future, as states at t and t + 1, with u and y at t."""
    inputs, stretches = records[0][0].shape[1], []
    every = sum(len(u) for u, _ in records) // MOST_ROWS + 1
    for u, y in (record for record in records if len(record[0]) > 2 * lags):
        windows = sliding_window_view(np.hstack([u, y]), 2 * lags, axis=0)[::every]
        stretches.append(windows[np.isfinite(windows).all(axis=(1, 2))])
    if sum(map(len, stretches)) < 3 * lags * (inputs + records[0][1].shape[1]):
        raise BeliefscopeError("There are too few samples without gaps to find the modes from.")
    windows = np.concatenate(stretches).astype(float)
    past, next_past, coming, future = (
        part.reshape(len(windows), -1)
        for part in (
            *(windows[..., :lags], windows[..., 1 : lags + 1]),
            *(windows[:, :inputs, lags:], windows[:, inputs:, lags:]),
        )
    )
    known = np.hstack([past, coming])
    moments = known.T @ known / len(known) + RIDGE * np.eye(known.shape[1])
    size = past.shape[1]
    forecast = np.linalg.solve(moments, known.T @ future / len(known))[:size]
    basis = forecast @ eigh(forecast.T @ moments[:size, :size] @ forecast)[1][:, -order:]
    basis /= (past @ basis).std(axis=0)
    return past @ basis, next_past @ basis, windows[:, :inputs, lags], windows[:, inputs:, lags]


def _alike(rates: np.ndarray, shapes: np.ndarray) -> bool:
    """Whether two poles are one mode, which a structure that yields shows at several pitches."""
    overlap = np.abs(np.vdot(*shapes.T)) / np.linalg.norm(shapes, axis=0).prod()
    return bool(abs(np.log(rates[0].imag / rates[1].imag)) < 0.2 and overlap > 0.9)

"""What every filter takes and gives, and what each one's training does with its examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

SHORTEST_HORIZON = 10  # samples
GROWING_SHARE = 0.3  # the horizon reaches its full length at this share of training
LEAST_VARIANCE = 1e-9


class Example(NamedTuple):
    inputs: np.ndarray  # (T, inputs) with no gaps
    measured: np.ndarray  # (T, channels), NaN where missing
    parameters: np.ndarray  # (p,) from -1 to 1


class Moments(NamedTuple):
    """What a filter gives: (..., T, outputs) in standard units."""

    means: np.ndarray
    variances: np.ndarray
    inflation: np.ndarray  # (..., T, 1) its process noise, as a multiple of that in training


def cut(
    examples: Sequence[Example], count: int, length: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Random stretches: their inputs, measurements and parameters."""
    room = np.array([max(len(each.inputs) - length + 1, 0) for each in examples])
    chosen = rng.choice(len(examples), count, p=room / room.sum())
    stretches = []
    for index, start in zip(chosen, rng.integers(room[chosen]), strict=True):
        inputs, measured, known = examples[index]
        rows = slice(start, start + length)
        stretches.append((inputs[rows], measured[rows], known))
    u, y, parameters = (torch.from_numpy(np.array(x)).float() for x in zip(*stretches, strict=True))
    return u, y, parameters


def misfit(predicted: Tensor, measured: Tensor) -> Tensor:
    """The Gaussian log loss, with each channel's variance at its best value."""
    errors = torch.where(measured.isfinite(), predicted - measured.nan_to_num(), 0)
    return (errors.square().flatten(0, -2).mean(dim=0) + LEAST_VARIANCE).log().mean()


def horizon_at(done: float, longest: int) -> int:
    grown = min(done / GROWING_SHARE, 1)
    return round(SHORTEST_HORIZON * (longest / SHORTEST_HORIZON) ** grown)

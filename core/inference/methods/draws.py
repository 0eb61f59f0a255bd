"""Random draws keyed by seed and by the time of the observation that they serve."""

import numpy as np
import torch
from torch import Tensor

ROWS = 2**14


class Draws:
    """A table of standard normals on the device; each observation reads from its own offset.

    So results repeat for a seed, on any device and at any chunk size.
    """

    def __init__(self, width: int, seed: int, device: torch.device) -> None:
        table = np.random.default_rng(seed).standard_normal((ROWS, width), np.float32)
        self._table = torch.from_numpy(table).to(device)

    @staticmethod
    def keys(time_s: np.ndarray) -> np.ndarray:
        """(T, 1) offsets into the table, by Fibonacci hashing of whole microseconds."""
        hashed = (np.abs(time_s) * 1e6).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        return ((hashed >> np.uint64(40)) % np.uint64(ROWS)).astype(np.float32)[:, None]

    def at(self, keys: Tensor, count: int) -> Tensor:
        """(T, 1) keys -> (T, count, width) draws."""
        return self._table[(keys.long() + torch.arange(count, device=keys.device)) % ROWS]

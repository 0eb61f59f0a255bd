"""The reader: a network that judges each beat from all leads and the beats around it.

The CVAE explains one beat in one lead. This adds what it cannot see: the other leads, and the
last minute's pattern of shapes and intervals.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from beliefscope.core.ecg.classes import STATES
from beliefscope.core.ecg.details import FEATURES
from beliefscope.core.inference.gpu import CPU, OnDevice, placed

from .cutter import BEAT_SIZE
from .layers import Residual, pool_leads
from .observe import PRESENT, SEEN

WIDTH, HEADS = 64, 4
BACK, AROUND = (-1, -2, -4, -8, -16), (1, 2, 4, 8, 16)  # dilations, in beats
MEMORY = -2 * sum(BACK)  # the earlier beats that one is judged by
FIBRILLATING, FALSE = len(STATES), len(STATES) + 1  # the outputs that follow the states'


class BeatReader(nn.Module):
    def __init__(self, dropout: float = 0.1) -> None:
        super().__init__()
        self.each_lead = nn.Sequential(
            nn.Linear(SEEN, 2 * WIDTH),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(2 * WIDTH, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH + HEADS),
        )
        self.from_waves = nn.Linear(BEAT_SIZE, WIDTH, bias=False)
        self.back = nn.Sequential(
            *(Residual(WIDTH, gap) for gap in BACK), nn.Dropout(dropout), nn.Linear(WIDTH, FEATURES)
        )
        self.verdict = nn.Linear(FEATURES, FALSE + 1)
        self.around = nn.Sequential(
            nn.Linear(FEATURES, WIDTH // 2),
            *(Residual(WIDTH // 2, gap) for gap in AROUND),
            nn.Linear(WIDTH // 2, FALSE + 1),
        )

    def pool(self, seen: Tensor, described: Tensor) -> Tensor:
        """(..., leads, T, SEEN) and (..., T, BEAT_SIZE) -> (..., T, WIDTH)."""
        hidden, trust = self.each_lead(seen).split([WIDTH, HEADS], dim=-1)
        return pool_leads(hidden, trust + 30 * seen[..., PRESENT, None]) + self.from_waves(
            described
        )

    def features(self, pooled: Tensor) -> Tensor:
        """(..., MEMORY + T, WIDTH) -> (..., T, FEATURES), causally. `verdict` reads them."""
        return self.back(pooled)

    def hindsight(self, features: Tensor) -> Tensor:
        """The verdicts, revised by the beats that follow."""
        reach = sum(AROUND)
        return self.verdict(features) + self.around(pad(features, (0, 0, reach, reach)))


class Reading:
    """A reader, and its memory of one recording."""

    def __init__(self, reader: BeatReader, device: torch.device) -> None:
        self._reader = OnDevice(partial(placed, reader), device)
        self._memory = torch.zeros(MEMORY, WIDTH)

    @torch.inference_mode()
    def __call__(self, seen: Tensor, described: Tensor) -> tuple[Tensor, Tensor]:
        """The features and verdicts of the next beats."""

        def read(reader: BeatReader) -> tuple[Tensor, Tensor, Tensor]:
            device = reader.verdict.weight.device
            new = reader.pool(seen.to(device), described.to(device))
            pooled = torch.cat([self._memory.to(device), new])
            features = reader.features(pooled)
            return (
                pooled[-MEMORY:].to(CPU, copy=True),
                features.cpu(),
                reader.verdict(features).cpu(),
            )

        self._memory, features, verdicts = self._reader.run(read)
        return features, verdicts

"""The network that reads the rhythm, second by second, with or without beats."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from beliefscope.core.ecg.beats.cutter import BEAT_SIZE, SECOND_SIZE, Cut
from beliefscope.core.ecg.beats.layers import Residual, pool_leads
from beliefscope.core.ecg.beats.observe import PRESENT, SEEN
from beliefscope.core.ecg.classes import RHYTHMS
from beliefscope.core.inference.gpu import CPU, OnDevice, placed

WIDTH = 64
LEAD_WIDTH = 40
BACK = -1, -2, -4, -8  # dilations, in seconds
MEMORY = -2 * sum(BACK)  # the earlier seconds that one is judged by


class RhythmNetwork(nn.Module):
    def __init__(self, dropout: float = 0.1) -> None:
        super().__init__()
        self.each_lead = nn.Linear(SEEN, LEAD_WIDTH + 1)
        self.each_beat = nn.Sequential(
            nn.Linear(LEAD_WIDTH + BEAT_SIZE, WIDTH),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(WIDTH, WIDTH),
        )
        self.each_second = nn.Sequential(
            nn.Linear(SECOND_SIZE, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)
        )
        self.back = nn.Sequential(
            *(Residual(WIDTH, gap) for gap in BACK),
            nn.Dropout(dropout),
            nn.Linear(WIDTH, 2 * len(RHYTHMS)),
        )

    def beats(self, seen: Tensor, described: Tensor) -> Tensor:
        """(leads, T, SEEN) and (T, BEAT_SIZE) -> (T, WIDTH), to be added to each one's second."""
        hidden, trust = self.each_lead(seen).split([LEAD_WIDTH, 1], dim=-1)
        pooled = pool_leads(hidden.relu(), trust + 30 * seen[..., PRESENT, None])
        return self.each_beat(torch.cat([pooled, described], dim=-1))

    def logits(self, seconds: Tensor) -> Tensor:
        """(..., MEMORY + T, WIDTH) -> (..., T, [of that second, of the LATER before], rhythms)."""
        return self.back(seconds).unflatten(-1, (2, -1))


class RhythmReading:
    """A network, and its memory of one recording."""

    def __init__(self, network: RhythmNetwork, device: torch.device) -> None:
        self._network = OnDevice(partial(placed, network), device)
        self._memory = torch.zeros(MEMORY + 1, WIDTH)  # the last holds the open second's beats

    @torch.inference_mode()
    def __call__(self, cut: Cut) -> np.ndarray:
        """The log probabilities of the seconds that it completes."""
        beats, count = cut.beats, len(cut.seconds)
        if not (count or len(beats.fits)):
            return np.empty((0, 2, len(RHYTHMS)), np.float32)
        rows = MEMORY + (beats.second - cut.first_second).clip(0, count)

        def read(network: RhythmNetwork) -> tuple[Tensor, Tensor]:
            device = network.each_lead.weight.device
            columns = beats.rows.seen, beats.described, cut.seconds, rows
            seen, described, seconds, places = (torch.from_numpy(x).to(device) for x in columns)
            hidden = torch.cat([self._memory.to(device), seconds.new_zeros(count, WIDTH)])
            hidden.index_add_(0, places, network.beats(seen, described))
            hidden[MEMORY:-1] += network.each_second(seconds)
            logits = network.logits(hidden)[:-1].log_softmax(dim=-1)
            return hidden[count:].to(CPU, copy=True), logits.cpu()

        self._memory, logits = self._network.run(read)
        return logits.numpy()

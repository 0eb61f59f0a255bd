"""Streaming beat detection by a small convolutional network.

The network sees a fixed stretch of signal around each frame and keeps no state, so what it finds
does not depend on how the signal was cut into chunks.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from ..jit import jit
from .resampling import RATE_HZ

STRIDE = 4  # samples per frame: 32 frames a second
KERNEL = 16
CHANNELS = 32
CENTRED, CAUSAL = (1, 2, 3), (5, 12, 28)  # dilations that look both ways, and back only
# Samples that the network needs before the first frame that it scores, and after the last.
BEFORE = STRIDE * (sum(CENTRED) + 2 * sum(CAUSAL)) + KERNEL // 2
AFTER = STRIDE * sum(CENTRED) + KERNEL // 2
SLOPE_MV = 0.03  # slopes per sample beyond this are compressed, so that any gain is in range
THRESHOLD = 0.3
REFRACTORY = round(0.2 * RATE_HZ)
FRAMES_AT_ONCE = 8192  # keeps the activations in the processor's cache


class BeatNetwork(nn.Module):
    """Residual dilated convolutions, written as matrix products over shifted views."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(KERNEL, CHANNELS)
        self.layers = nn.ModuleList(nn.Linear(3 * CHANNELS, CHANNELS) for _ in CENTRED + CAUSAL)
        self.last = nn.Linear(CHANNELS, 1)

    def forward(self, signal: Tensor) -> Tensor:
        """(..., BEFORE + STRIDE * (frames - 1) + AFTER + 1) mV -> (..., frames) logits."""
        slope = torch.asinh(signal.diff().nan_to_num(0, 0, 0) / SLOPE_MV)
        hidden = relu(self.first(slope.unfold(-1, KERNEL, STRIDE).contiguous()))
        for index, (layer, gap) in enumerate(zip(self.layers, CENTRED + CAUSAL, strict=True)):
            count = hidden.shape[-2] - 2 * gap
            taps = [hidden.narrow(-2, tap * gap, count) for tap in range(3)]
            now = taps[1 if index < len(CENTRED) else 2]
            hidden = now + relu(layer(torch.cat(taps, dim=-1)))
        return self.last(hidden).squeeze(-1)


class BeatFinder:
    """Finds the beats of a 128 Hz signal that grows at its end."""

    # A frame is decided from its two neighbours on each side.
    before, after = BEFORE + 2 * STRIDE, AFTER + 2 * STRIDE

    def __init__(self, network: BeatNetwork, start: int) -> None:
        self._network = network
        self._last_beat = start - REFRACTORY
        self.decided = -(-start // STRIDE) * STRIDE  # no new beat can lie before this sample

    @torch.inference_mode()
    def find(self, signal: np.ndarray, origin: int) -> np.ndarray:
        """(beats, [sample, confidence]) of those now decided. `signal[0]` is sample `origin`."""
        frames = (origin + len(signal) - 1 - self.after - self.decided) // STRIDE + 1
        device = self._network.last.weight.device
        at_once = FRAMES_AT_ONCE if device.type == "cpu" else frames + 1
        found = [np.empty((0, 2))]
        for done in range(0, frames, max(at_once, 1)):
            count = min(at_once, frames - done)
            first = self.decided - origin
            stretch = signal[first - self.before : first + STRIDE * (count - 1) + self.after + 1]
            chance = self._network(torch.from_numpy(stretch).to(device)).sigmoid().cpu().numpy()
            beats = np.empty((count, 2))
            found.append(beats := beats[: _pick(chance, self.decided, self._last_beat, beats)])
            self._last_beat = int(beats[-1, 0]) if len(beats) else self._last_beat
            self.decided += STRIDE * count
        return np.concatenate(found)


class KnownBeats:
    """Stands in for BeatFinder when the beats' times are given."""

    before, after = BeatFinder.before, BeatFinder.after

    def __init__(self, time_s: np.ndarray, start: int) -> None:
        self._beats = np.column_stack([np.rint(time_s * RATE_HZ), np.ones(len(time_s))])
        self.decided = start

    def find(self, signal: np.ndarray, origin: int) -> np.ndarray:
        start, self.decided = self.decided, max(origin + len(signal) - self.after, self.decided)
        return self._beats[slice(*np.searchsorted(self._beats[:, 0], [start, self.decided]))]


def target(time_s: np.ndarray, frames: int) -> np.ndarray:
    """What the network learns to output for beats at these times: a bump on each."""
    centres = np.concatenate([[-np.inf], time_s * RATE_HZ / STRIDE, [np.inf]])
    frame = np.arange(frames)
    following = np.searchsorted(centres, frame)
    distance = np.minimum(centres[following] - frame, frame - centres[following - 1])
    return np.exp(-0.5 * distance**2).astype(np.float32)


@jit
def _pick(chance: np.ndarray, start: int, last_beat: int, beats: np.ndarray) -> int:
    """Peaks of the chance summed over three frames, as a share of a whole bump's sum."""
    count = 0
    for frame in range(len(chance) - 4):
        here = (chance[frame + 1] + chance[frame + 2] + chance[frame + 3]) / 2.2
        is_peak = chance[frame + 3] > chance[frame] and chance[frame + 1] >= chance[frame + 4]
        sample = start + STRIDE * frame
        if is_peak and here > THRESHOLD and sample - last_beat >= REFRACTORY:
            beats[count, 0], beats[count, 1], last_beat = sample, here, sample
            count += 1
    return count

"""Finding the waves of a stream with a small convolutional network, in any number of leads.

The network sees a fixed stretch of signal around each frame and keeps no state, so what it finds
does not depend on how the signal was cut into chunks.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from beliefscope.core.ecg.classes import CLEAR, FLAT, GAP
from beliefscope.core.ecg.resampling import RATE_HZ, REACH_S
from beliefscope.core.ecg.tracks import PWaves
from beliefscope.core.inference.gpu import CPU, OnDevice, fitting, placed
from beliefscope.core.inference.tables import Conditions
from beliefscope.core.jit import jit

from .layers import Residual, pool_leads

STRIDE = 4  # samples per frame
FRAME_HZ = RATE_HZ // STRIDE
KERNEL = 16
LEAD_CHANNELS = 32
CHANNELS = 48
# Each layer's dilation, positive if it looks both ways and negative if it looks back only.
EACH_LEAD = 1, 2, -5, -13
ALL_LEADS = 3, -7, -29
_AHEAD = sum(gap for gap in EACH_LEAD + ALL_LEADS if gap > 0)
# Samples that the network needs before the first frame that it scores, and after the last.
BEFORE = STRIDE * (2 * sum(map(abs, EACH_LEAD + ALL_LEADS)) - _AHEAD) + KERNEL // 2
AFTER = STRIDE * _AHEAD + KERNEL // 2
SLOPE_MV = 0.03  # slopes per sample beyond this are compressed, so that any gain is in range
DELAY_S = (AFTER + 3 * STRIDE) / RATE_HZ + REACH_S  # from a sample to the verdict on it

# Its outputs: a bump on each beat and on each P wave; the share of the frame that lies in a P
# wave, in a QRS, between that and the end of T, and in T; and five hints for the rhythm's network.
BEAT, P_PEAK, IN_P, IN_QRS, IN_ST_T, IN_T = range(6)
HINTS = ("vf",), ("noise",), ("af",), ("flutter",), ("vt", "ivr")
OUTPUTS = IN_T + 1 + len(HINTS)
BUMP = 2.2  # a whole bump's sum over three frames

LEAST_CHANCE = 0.1  # of a candidate beat
LEAST_P_CHANCE = 0.5
FRAMES_AT_ONCE = 2048  # of one lead; this keeps the activations in the processor's cache
FLAT_MV = 1e-4
FLAT_FRAMES = 48  # no living body holds that still for 1.5 s


class Frames(NamedTuple):
    """Consecutive ones."""

    hidden: np.ndarray  # (frames, CHANNELS)
    chance: np.ndarray  # (frames, OUTPUTS)
    condition: np.ndarray  # (frames,)


class Found(NamedTuple):
    frames: Frames
    candidates: np.ndarray  # (beats, [sample, chance])
    p_waves: PWaves
    changes: Conditions


class WaveNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(KERNEL, LEAD_CHANNELS)
        self.each_lead = nn.Sequential(*(Residual(LEAD_CHANNELS, gap) for gap in EACH_LEAD))
        self.trust = nn.Linear(LEAD_CHANNELS, 1)
        self.widen = nn.Linear(LEAD_CHANNELS, CHANNELS)
        self.all_leads = nn.Sequential(*(Residual(CHANNELS, gap) for gap in ALL_LEADS))
        self.last = nn.Linear(CHANNELS, OUTPUTS)

    def forward(self, signal: Tensor) -> Tensor:
        """(..., leads, BEFORE + STRIDE * (frames - 1) + AFTER + 1) mV -> (..., frames, CHANNELS).

        `last` turns that into logits.
        """
        slope = signal.diff().nan_to_num_(0, 0, 0).div_(SLOPE_MV)
        slope = slope.abs().add_(1).log_().copysign_(slope)
        hidden = self.each_lead(self.first(slope.unfold(-1, KERNEL, STRIDE).contiguous()).relu_())
        return self.all_leads(self.widen(pool_leads(hidden, self.trust(hidden))))


class WaveFinder:
    """For a 128 Hz signal that grows at its end."""

    # A frame is decided from its two neighbours on each side.
    before = BEFORE + 2 * STRIDE
    after = AFTER + 2 * STRIDE

    def __init__(self, network: WaveNetwork, start: int, device: torch.device) -> None:
        self._network = OnDevice(lambda where: (placed(network, where), where), device)
        self._still = 0  # frames
        self._condition = CLEAR
        self.decided = -(-start // STRIDE) * STRIDE  # no new wave can lie before this sample

    def find(self, signal: np.ndarray, origin: int) -> Found:
        """What is now decided in (leads, samples), whose first is sample `origin`."""
        start = self.decided
        count = max((origin + signal.shape[1] - 1 - self.after - start) // STRIDE + 1, 0)
        hidden = np.empty((count + 4, CHANNELS), np.float32)
        chance = np.zeros((count + 4, OUTPUTS), np.float32)
        if count:
            stretch = signal[:, start - origin - self.before :]
            self._network.run(lambda pair: _score(*pair, stretch, hidden, chance))
        codes = np.empty(count, np.int8)
        self._still = _judge(signal, start - origin, self._still, codes)
        changed = np.flatnonzero(np.diff(codes, prepend=np.int8(self._condition)))
        self._condition = codes[-1] if count else self._condition
        self.decided += STRIDE * count
        p_waves = _peaks(chance[:, P_PEAK], start, LEAST_P_CHANCE)
        return Found(
            Frames(hidden[2:-2], chance[2:-2], codes),
            _peaks(chance[:, BEAT], start, LEAST_CHANCE),
            PWaves(p_waves[:, 0] / RATE_HZ, p_waves[:, 1].clip(0, 1).astype(np.float32)),
            Conditions((start + STRIDE * changed) / RATE_HZ, codes[changed]),
        )


def bumps(time_s: np.ndarray, frames: int) -> np.ndarray:
    """What the network learns to output for peaks at these times."""
    centres = np.concatenate([[-np.inf], time_s * FRAME_HZ, [np.inf]])
    frame = np.arange(frames)
    following = np.searchsorted(centres, frame)
    distance = np.minimum(centres[following] - frame, frame - centres[following - 1])
    return np.exp(-0.5 * distance**2).astype(np.float32)


@torch.inference_mode()
def _score(
    network: WaveNetwork,
    device: torch.device,
    signal: np.ndarray,
    hidden: np.ndarray,
    chance: np.ndarray,
) -> None:
    at_once = max(FRAMES_AT_ONCE // len(signal), 1024) if device == CPU else fitting(2**18, device)
    for done in range(0, len(hidden), at_once):
        rows = slice(done, min(done + at_once, len(hidden)))
        stop = BEFORE + STRIDE * (rows.stop - 1) + AFTER + 1
        features = network(torch.from_numpy(signal[:, STRIDE * done : stop]).to(device))
        hidden[rows] = features.cpu().numpy()
        chance[rows] = network.last(features).sigmoid_().cpu().numpy()


@jit
def _judge(signal: np.ndarray, first: int, still: int, codes: np.ndarray) -> int:
    """Each frame's condition. Returns for how many frames the signal has now held still."""
    for frame in range(len(codes)):
        at = first + STRIDE * frame
        present = False
        moving = False
        for lead in range(len(signal)):
            step = abs(signal[lead, at + STRIDE] - signal[lead, at])
            present |= step == step
            moving |= step > FLAT_MV
        still = 0 if moving or not present else still + 1
        if not present:
            codes[frame] = GAP
        else:
            codes[frame] = FLAT if still >= FLAT_FRAMES else CLEAR
    return still


@jit
def _peaks(chance: np.ndarray, start: int, least: float) -> np.ndarray:
    """(peaks, [sample, chance]) of the chance summed over three frames, between the frames."""
    peaks = np.empty((len(chance) // 2, 2))
    count = 0
    for frame in range(2, len(chance) - 2):
        total = chance[frame - 1] + chance[frame] + chance[frame + 1]
        rose = chance[frame + 1] > chance[frame - 2]
        falls = chance[frame - 1] >= chance[frame + 2]
        if rose and falls and total > least * BUMP:
            offset = min(max(1.9 * (chance[frame + 1] - chance[frame - 1]) / total, -0.5), 0.5)
            peaks[count, 0] = start + STRIDE * (frame - 2 + offset)
            peaks[count, 1] = total / BUMP
            count += 1
    return peaks[:count]

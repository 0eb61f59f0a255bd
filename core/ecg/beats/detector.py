"""Streaming beat detection by a small convolutional network, in any number of leads.

The network sees a fixed stretch of signal around each frame and keeps no state, so what it finds
does not depend on how the signal was cut into chunks.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from beliefscope.core.ecg.classes import CLEAR, FIBRILLATION, FLAT, GAP, NOISE
from beliefscope.core.ecg.resampling import RATE_HZ, REACH_S
from beliefscope.core.inference.gpu import CPU, OnDevice, fitting, placed
from beliefscope.core.inference.tables import Conditions
from beliefscope.core.jit import jit

from .layers import Residual, pool_leads

STRIDE = 4  # samples per frame: 32 frames a second
KERNEL = 16
CHANNELS = 32
# Each layer's dilation, positive if it looks both ways and negative if it looks back only.
EACH_LEAD, ALL_LEADS = (1, 2, -5, -13), (3, -29)
_AHEAD = sum(gap for gap in EACH_LEAD + ALL_LEADS if gap > 0)
# Samples that the network needs before the first frame that it scores, and after the last.
BEFORE = STRIDE * (2 * sum(map(abs, EACH_LEAD + ALL_LEADS)) - _AHEAD) + KERNEL // 2
AFTER = STRIDE * _AHEAD + KERNEL // 2
SLOPE_MV = 0.03  # slopes per sample beyond this are compressed, so that any gain is in range
DELAY_S = (AFTER + 3 * STRIDE) / RATE_HZ + REACH_S  # from a sample to the verdict on it
THRESHOLD = 0.3
REFRACTORY = round(0.2 * RATE_HZ)
FRAMES_AT_ONCE = 4096  # of one lead; this keeps the activations in the processor's cache
MEMORY_FRAMES = 24  # of the running chances of fibrillation and of noise
ONSET, OFFSET = 0.7, 0.3  # the levels of those at which a condition starts and ends
FLAT_MV, FLAT_FRAMES = 1e-4, 48  # no living body holds this still for 1.5 s


class BeatNetwork(nn.Module):
    """For each frame, the logits of a beat, of fibrillation, and of a signal that is not ECG."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(KERNEL, CHANNELS)
        self.each_lead = nn.Sequential(*(Residual(CHANNELS, gap) for gap in EACH_LEAD))
        self.trust = nn.Linear(CHANNELS, 1)
        self.all_leads = nn.Sequential(*(Residual(CHANNELS, gap) for gap in ALL_LEADS))
        self.last = nn.Linear(CHANNELS, 3)

    def forward(self, signal: Tensor) -> Tensor:
        """(..., leads, BEFORE + STRIDE * (frames - 1) + AFTER + 1) mV -> (..., frames, 3)."""
        slope = signal.diff().nan_to_num(0, 0, 0) / SLOPE_MV
        slope = slope.abs().add_(1).log_().copysign_(slope)
        hidden = self.each_lead(relu(self.first(slope.unfold(-1, KERNEL, STRIDE).contiguous())))
        return self.last(self.all_leads(pool_leads(hidden, self.trust(hidden))))


class BeatFinder:
    """Finds the beats of a 128 Hz signal that grows at its end, and the signal's condition."""

    # A frame is decided from its two neighbours on each side.
    before, after = BEFORE + 2 * STRIDE, AFTER + 2 * STRIDE

    def __init__(self, network: BeatNetwork, start: int, device: torch.device) -> None:
        self._network = OnDevice(lambda where: (placed(network, where), where), device)
        self._last_beat = start - REFRACTORY
        self._running = np.zeros(4)  # see _judge
        self.decided = -(-start // STRIDE) * STRIDE  # no new beat can lie before this sample

    @torch.inference_mode()
    def find(self, signal: np.ndarray, origin: int) -> tuple[np.ndarray, Conditions]:
        """What is now decided in (leads, samples), whose first is sample `origin`.

        Returns (beats, [sample, confidence, condition]), and the changes of condition.
        """
        frames = (origin + signal.shape[1] - 1 - self.after - self.decided) // STRIDE + 1
        if frames <= 0:
            return np.empty((0, 3)), Conditions.empty()
        start = self.decided

        def chances(network: BeatNetwork, device: torch.device) -> np.ndarray:
            at_once = (
                max(FRAMES_AT_ONCE // len(signal), 1024)
                if device == CPU
                else fitting(2**18, device)
            )
            parts = []
            for done in range(0, frames + 4, at_once):
                first = start - origin + STRIDE * done - self.before
                length = BEFORE + STRIDE * (min(at_once, frames + 4 - done) - 1) + AFTER + 1
                stretch = torch.from_numpy(signal[:, first : first + length]).to(device)
                parts.append(network(stretch).sigmoid_().cpu().numpy())
            return np.concatenate(parts)

        chance, beats = (
            self._network.run(lambda pair: chances(*pair)),
            np.empty((frames // 6 + 1, 3)),
        )
        was, codes = int(self._running[3]), np.empty(frames, np.int8)
        _judge(signal, start - origin, chance, self._running, codes)
        beats = beats[: _pick(chance, codes, start, self._last_beat, beats)]
        self._last_beat = int(beats[-1, 0]) if len(beats) else self._last_beat
        self.decided += STRIDE * frames
        changed = np.flatnonzero(np.diff(codes, prepend=np.int8(was)))
        return beats, Conditions((start + STRIDE * changed) / RATE_HZ, codes[changed])


def target(time_s: np.ndarray, frames: int) -> np.ndarray:
    """What the network learns to output for beats at these times: a bump on each."""
    centres = np.concatenate([[-np.inf], time_s * RATE_HZ / STRIDE, [np.inf]])
    frame = np.arange(frames)
    following = np.searchsorted(centres, frame)
    distance = np.minimum(centres[following] - frame, frame - centres[following - 1])
    return np.exp(-0.5 * distance**2).astype(np.float32)


@jit
def _judge(
    signal: np.ndarray, first: int, chance: np.ndarray, running: np.ndarray, codes: np.ndarray
) -> None:
    """Each frame's condition. `running` is [fibrillation, noise, still frames, condition]."""
    for frame in range(len(codes)):
        at, present, moving = first + STRIDE * frame, False, False
        for lead in range(len(signal)):
            step = abs(signal[lead, at + STRIDE] - signal[lead, at])
            present |= step == step
            moving |= step > FLAT_MV
        running[2] = 0 if moving else running[2] + 1
        for kind in range(2):
            running[kind] += (chance[frame + 2, 1 + kind] - running[kind]) / MEMORY_FRAMES
        if not present:
            running[0], running[1], running[2], running[3] = 0, 0, 0, GAP
        elif running[2] >= FLAT_FRAMES:
            running[3] = FLAT
        elif running[0] > (OFFSET if running[3] == FIBRILLATION else ONSET):
            running[3] = FIBRILLATION
        elif running[0] + running[1] > (OFFSET if running[3] == NOISE else ONSET + 0.1):
            running[3] = NOISE
        else:
            running[3] = CLEAR
        codes[frame] = running[3]


@jit
def _pick(
    chance: np.ndarray, codes: np.ndarray, start: int, last_beat: int, beats: np.ndarray
) -> int:
    """Peaks of the chance summed over three frames, as a share of a whole bump's sum."""
    count, beat = 0, chance[:, 0]
    for frame in range(len(codes)):
        here = (beat[frame + 1] + beat[frame + 2] + beat[frame + 3]) / 2.2
        is_peak = beat[frame + 3] > beat[frame] and beat[frame + 1] >= beat[frame + 4]
        sample = start + STRIDE * frame
        if is_peak and here > THRESHOLD and sample - last_beat >= REFRACTORY:
            beats[count, 0], beats[count, 1], beats[count, 2] = sample, here, codes[frame]
            count, last_beat = count + 1, sample
    return count

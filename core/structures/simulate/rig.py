"""Simulated experiments on the frame: what its five sensors read, and what they cannot see."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.signal import firwin, lfilter

from beliefscope.core.structures.record import QUANTITIES, Record
from beliefscope.core.structures.setup import (
    INPUTS,
    JOINTS,
    NOISE,
    PARAMETERS,
    RATE_HZ,
    RESPONSES,
    USUAL,
)

from .frame import CHANNELS, DIRECTION, PAPER_LIKE, Frame, sway
from .shaking import STEP_S
from .simulator import Simulator

EVERY = round(1 / (RATE_HZ * STEP_S))  # steps of the simulation to a sample
AHEAD = 10  # the low-pass filter's delay, in samples
SWAY = sway(range(len(JOINTS)))


def frame_at(modulus: float, stiffness: float) -> Frame:
    """Each as a multiple of the benchmark's."""
    link = PAPER_LIKE.link._replace(stiffness=Frame().link.stiffness * stiffness)
    return replace(PAPER_LIKE, modulus=modulus, link=link)


class Rig:
    """The frame on a shaking table. Ground and response pass through one low-pass filter."""

    def __init__(self, ground: np.ndarray, parameters: Sequence[float] = USUAL) -> None:
        """`ground` is sampled every STEP_S."""
        self._ground = np.pad(ground, (0, (AHEAD + 1) * EVERY))
        self._done = 0
        self._taps = firwin(2 * AHEAD * EVERY + 1, 1 / EVERY, window=("kaiser", 5.0))
        self._memory = np.zeros((len(self._taps) - 1, 1 + 2 * len(CHANNELS) + len(SWAY)))
        self.parameters = tuple(parameters)
        self._simulator = Simulator(frame_at(*parameters[:2]), STEP_S, SWAY)
        self.advance(AHEAD)

    def change(self, parameters: Sequence[float]) -> None:
        if tuple(parameters[:2]) != self.parameters[:2]:
            earlier = self._simulator
            self._simulator = Simulator(frame_at(*parameters[:2]), STEP_S, SWAY)
            self._simulator.take_over(earlier)
        self.parameters = tuple(parameters)

    def advance(self, count: int) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
        """The next samples: the unscaled ground and the sensors, without noise; the truth by name;
        and every joint's sway. Acceleration is absolute, and the rest relative to the ground."""
        ground = self._ground[self._done : self._done + count * EVERY]
        self._done += len(ground)
        scaled = self.parameters[2] * ground
        sensed = np.searchsorted(SWAY, CHANNELS)
        response = self._simulator.advance(scaled)
        carried = np.outer(scaled, np.resize(DIRECTION, len(sensed)))
        absolute = response.acceleration[:, sensed] + carried
        velocity = response.velocity[:, sensed]
        fine = np.column_stack([ground, absolute, velocity, response.displacement])
        smooth, self._memory = lfilter(self._taps, 1, fine, axis=0, zi=self._memory)
        clean, velocity, joints = np.split(smooth[::EVERY], [1 + len(sensed), -len(SWAY)], axis=1)
        truth = {
            each.name: np.full(count, x)
            for each, x in zip(PARAMETERS, self.parameters, strict=True)
        }
        for c, (name, _) in enumerate(RESPONSES):
            truth |= {name: clean[:, 1 + c], f"{name}_{QUANTITIES[1]}": velocity[:, c]}
            truth[f"{name}_{QUANTITIES[0]}"] = joints[:, sensed[c]]
        return clean, truth, joints.reshape(count, -1, 2)


def shake(
    ground: np.ndarray,
    rng: np.random.Generator,
    parameters: Sequence[float] = USUAL,
    name: str = "frame",
) -> Record:
    rig = Rig(ground, parameters)
    count = len(ground) // EVERY
    piece = 10 * RATE_HZ
    parts = [rig.advance(min(piece, count - start))[:2] for start in range(0, count, piece)]
    samples = np.concatenate([clean for clean, _ in parts])
    truth = {key: np.concatenate([known[key] for _, known in parts]) for key in parts[0][1]}
    sensors = samples[:, 1:]
    rms = np.sqrt(np.square(sensors).mean(axis=0))
    sensors += NOISE * rms * rng.standard_normal(sensors.shape)
    return Record(INPUTS, RESPONSES, samples, RATE_HZ, truth, name, simulated=True)

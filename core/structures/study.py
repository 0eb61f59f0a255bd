"""Simulated experiments on the frame: what its five sensors read, and what they cannot see."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from .frame import DIRECTION, PAPER_LIKE, Frame, sway
from .shaking import STEP_S
from .simulator import Simulator

RATE_HZ, NOISE = 100, 0.05  # the noise is a share of each channel's RMS
SENSOR_JOINTS = [6, 8, 10, 13, 15]  # 7, 9, 11, 14 and 16, as the benchmark numbers them
CHANNELS = sway(SENSOR_JOINTS)
# The modulus factor, the links' stiffness as a share of 2e8, and the shaking's amplitude.
RANGES = np.array([[0.95, 1.25], [0.25, 1.0], [0.5, 1.5]])
SPLIT = {"training": 133, "validation": 28, "test": 29}


class Experiment(NamedTuple):
    """At RATE_HZ, in x and y at each sensor in turn. Only `ground` and `measured` can be known."""

    ground: np.ndarray  # (T,)
    measured: np.ndarray  # (T, 10) with noise
    acceleration: np.ndarray  # absolute, as an accelerometer feels it
    displacement: np.ndarray  # relative to the ground
    velocity: np.ndarray


def shake(frame: Frame, ground: np.ndarray, rng: np.random.Generator) -> Experiment:
    """`ground` is sampled every STEP_S. It and the response pass through one low-pass filter."""
    response = Simulator(frame, STEP_S, CHANNELS).advance(ground)
    felt = response.acceleration + np.outer(ground, np.tile(DIRECTION, len(SENSOR_JOINTS)))
    ground, felt, displacement, velocity = (
        resample_poly(each, 1, round(1 / (RATE_HZ * STEP_S)))
        for each in (ground, felt, response.displacement, response.velocity)
    )
    noise = NOISE * np.sqrt(np.square(felt).mean(axis=0)) * rng.standard_normal(felt.shape)
    return Experiment(ground, felt + noise, felt, displacement, velocity)


def frame_at(modulus: float, stiffness: float) -> Frame:
    """The joint study's, whose links yield half as soon as PAPER_LIKE's."""
    link = PAPER_LIKE.link._replace(stiffness=2e8 * stiffness, beta=1.5e4, gamma=1e4)
    return replace(PAPER_LIKE, modulus=modulus, link=link)


def joint_study(
    ground: np.ndarray, seed: int, runs: int = sum(SPLIT.values())
) -> Iterator[tuple[np.ndarray, Experiment]]:
    """Each run's three parameters, from a Latin hypercube over RANGES, and its experiment."""
    parameters = qmc.scale(qmc.LatinHypercube(len(RANGES), rng=seed).random(runs), *RANGES.T)

    def run(index: int) -> Experiment:
        modulus, stiffness, amplitude = parameters[index]
        rng = np.random.default_rng([seed, index])
        return shake(frame_at(modulus, stiffness), amplitude * ground, rng)

    # The matrices are too small for BLAS to share out, so each core takes a run of its own.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from zip(parameters, pool.map(run, range(runs)), strict=True)

"""The paper's two studies of the frame: their data, and the training of the shipped models."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product

import numpy as np
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.machine import cores
from beliefscope.core.progress import Progress, silent
from beliefscope.core.structures.methods import method_named
from beliefscope.core.structures.model import StructureModel
from beliefscope.core.structures.record import Record
from beliefscope.core.structures.sensors import Sensors
from beliefscope.core.structures.setup import INPUTS, PARAMETERS, RATE_HZ, RESPONSES, USUAL
from beliefscope.core.structures.simulate.reduced import Family, basis_of
from beliefscope.core.structures.simulate.rig import frame_at, shake
from beliefscope.core.structures.simulate.shaking import QUAKE_S, synthetic

from .training import Backbone, describe, fit

QUAKES = {"training": range(28), "validation": range(28, 34), "test": range(34, 40)}
RUNS = {"training": range(133), "validation": range(133, 161), "test": range(161, 190)}
RANGES = np.array([(each.low, each.high) for each in PARAMETERS])
HIGHEST_HZ = 40  # of the reduced model's modes that the sensors' rate can show
MOST_EFFORT = 10


def records_of(study: str, split: str, progress: Progress = silent) -> list[Record]:
    """`frame` is one system under one earthquake after another, and is split in time.

    `frame-joint` is one sustained record under parameters from a Latin hypercube, split by run.
    """
    joint = study == "frame-joint"
    if joint:
        runs = RUNS[split]
        quakes = synthetic(1, QUAKE_S, sustained=True)[None]
    else:
        runs = QUAKES[split]
        count = QUAKES["test"].stop
        quakes = synthetic(0, count * QUAKE_S).reshape(count, -1)
    hypercube = qmc.LatinHypercube(len(RANGES), rng=0).random(RUNS["test"].stop)
    parameters = qmc.scale(hypercube, *RANGES.T)

    def run(index: int) -> Record:
        rng = np.random.default_rng([joint, index])
        return shake(quakes[0], rng, parameters[index]) if joint else shake(quakes[index], rng)

    records: list[Record] = []
    # The matrices are too small for BLAS to share out, so each core takes a run of its own.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(cores()) as pool:
        try:
            for record in pool.map(run, runs):
                records.append(record)
                progress(f"Simulating the {split} runs", len(records) / len(runs))
        finally:
            pool.shutdown(cancel_futures=True)
    return records


def train_study(
    study: str, methods: Sequence[str], plan: TrainingPlan, progress: Progress
) -> StructureModel:
    joint = study == "frame-joint"
    records, held = (records_of(study, split, progress) for split in ("training", "validation"))
    scales = np.vstack([record.samples for record in records]).std(axis=0)
    sensors = Sensors(INPUTS, RESPONSES, RATE_HZ, (0.0,) * len(scales), tuple(scales), False)
    model = StructureModel(sensors, PARAMETERS if joint else (), {})
    signals = [sensors.signals(record) for record in records]
    validation = [sensors.signals(record) for record in held]
    gains = (0.0, 0.0, PARAMETERS[2].reach) if joint else ()
    physics = cache(lambda: reduced_models(sensors, joint))
    for method in methods:
        effort = plan.effort * (method_named(method).joint_effort if joint else 1)
        own = TrainingPlan(min(effort, MOST_EFFORT), seed=plan.seed)
        fit(model, signals, validation, [method], own, progress, physics, gains)
    describe(model, [*records, *held], plan)
    model.training["study"] = study
    return model


def reduced_models(sensors: Sensors, joint: bool) -> Backbone:
    """The frame's at rest, from local models interpolated over the modulus and the stiffness."""
    basis = basis_of([frame_at(*corner) for corner in RANGES[:2].T], synthetic(2, 5))
    family = Family(frame_at, [np.geomspace(low, high, 7) for low, high in RANGES[:2]], basis)
    grid = [np.geomspace(low, high, 4) for low, high in RANGES]
    points = np.array([*product(*grid)] if joint else [USUAL])
    middle = family.at(*points[:, :2].mean(axis=0))
    kept = np.flatnonzero(middle.frequencies < 2 * np.pi * HIGHEST_HZ)
    # An amplitude of 1 is not the middle of its range, where the filters' input gain is 1.
    size = sensors.scales[0] * (PARAMETERS[2].value(np.zeros(1))[0] if joint else 1)
    scales = np.array(sensors.scales[1:])
    models = [family.at(*point[:2]).only(kept).modes(RATE_HZ, size, scales) for point in points]
    if not joint:
        return models, np.empty((1, 0))
    scaled = [each.scaled(points[:, index]) for index, each in enumerate(PARAMETERS)]
    return models, np.column_stack(scaled)

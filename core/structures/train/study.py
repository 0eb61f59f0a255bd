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
JOINT_EFFORT = {"neural-ekf": 4.0}


def records_of(study: str, split: str, progress: Progress = silent) -> list[Record]:
    """`frame` is one system under one earthquake after another, and is split in time.

    `frame-joint` is one sustained record under parameters from a Latin hypercube, split by run.
    """
    joint, count = study == "frame-joint", RUNS["test"].stop
    parameters = qmc.scale(qmc.LatinHypercube(len(RANGES), rng=0).random(count), *RANGES.T)
    ground = synthetic(1, QUAKE_S, True) if joint else synthetic(0, QUAKES["test"].stop * QUAKE_S)
    quakes, runs = (
        ground.reshape(1 if joint else QUAKES["test"].stop, -1),
        (RUNS if joint else QUAKES)[split],
    )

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
    model = StructureModel(sensors, PARAMETERS * joint, {})
    signals, validation = ([sensors.signals(each) for each in part] for part in (records, held))
    gains = (0.0, 0.0, PARAMETERS[2].reach) * joint
    physics = cache(lambda: reduced_models(sensors, joint))
    for method in methods:
        effort = plan.effort * (JOINT_EFFORT.get(method, 1.5) if joint else 1)
        own = TrainingPlan(min(effort, 10), seed=plan.seed)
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
    models = [
        family.at(*p[:2]).only(kept).modes(RATE_HZ, size, np.array(sensors.scales[1:]))
        for p in points
    ]
    scaled = [each.scaled(points[:, index]) for index, each in enumerate(PARAMETERS * joint)]
    return models, np.array(scaled).T.reshape(len(points), -1)

"""What train, analyze and evaluate do for a structure."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.errors import BeliefscopeError
from core.evaluation.structures import Experiments
from core.evaluation.trials import Row
from core.filtering.settings import STRUCTURE_METHODS
from core.filtering.tables import Flag
from core.models.plan import TrainingPlan
from core.progress import Progress
from core.streams.source import Source
from core.structures.estimation import estimate_structure
from core.structures.model import StructureModel
from core.structures.record import Channel, Record
from core.structures.study import train_study
from core.structures.training import train_structure

from ..cli import filter_settings
from ..formats import clock, counted, percent
from .progress import progress_bar


def train(arguments: Namespace, sources: Sequence[Source], plan: TrainingPlan) -> None:
    methods = list(dict.fromkeys(arguments.method or ()))
    if arguments.model or (sources and arguments.study):
        raise BeliefscopeError("A structure is trained afresh, on either records or a --study.")
    with progress_bar() as progress:
        if sources:
            model = train_structure(sources, methods, plan, progress)
        else:
            study = arguments.study or "frame-joint"
            model = train_study(study, methods or list(STRUCTURE_METHODS), plan, progress)
    model.save(arguments.out)

    facts, sensors = model.training, model.sensors
    length = f"{clock(facts['seconds'])} in {counted(facts['recordings'], 'record')}"
    print(
        f"Trained on {length}; {facts['simulated']} simulated. It runs at {sensors.rate_hz:g} Hz."
    )
    print(f"Inputs: {_listed(sensors.inputs)}\nResponses: {_listed(sensors.responses)}")
    if any(channel.order < 0 for channel in sensors.responses):
        print("To get displacements and velocities, state each response's unit, as with --unit g.")
    for method in model.filters:
        error, held = facts["held_out"][method]["forecast_nrmse"], facts["modes"][method]
        print(f"{method}: held-out forecasts are off by {percent(error)} of the RMS")
        modes = (f"{each['frequency_hz']:.4g} Hz ({percent(each['damping'])})" for each in held)
        if held:
            print("  modes, with their damping:", ", ".join(modes))
    print(f"Wrote {arguments.out} (fingerprint {model.fingerprint}). It uses {model.choose(None)}.")


def analyze(
    arguments: Namespace, source: Source, outputs: tuple[Path, Path], progress: Progress
) -> list[str]:
    """Returns the summary."""
    model, record = StructureModel.load(arguments.model), Record.of(source)
    options = {name: getattr(arguments, name) for name in ("causal", "noise", "seed")}
    method = model.choose(filter_settings(arguments).structure_method)
    motion = estimate_structure(record, model, method, progress=progress, **options)
    motion.export(*outputs)
    facts = [
        f"{counted(len(motion.time_s), 'sample')} in {clock(record.info.duration_s)}",
        *(method, "smoothed" if motion.smoothed else "causal"),
        *(["SIMULATED"] if record.info.simulated else []),
        *(["WITH ADDED NOISE"] if arguments.noise else []),
    ]
    flags = (f"{np.sum(motion.flag == f):,} {f.word}" for f in (Flag.ARTEFACT, Flag.UNFAMILIAR))
    lines = [f"{record.info.name}: {', '.join(facts)}", f"flagged: {', '.join(flags)}"]
    dead = np.isnan(model.sensors.columns(record)).mean(axis=0)[len(model.sensors.inputs) :]
    if (dead > 0.01).any():
        named = zip(model.sensors.responses, dead, strict=True)
        lines.append(
            "missing or stuck: " + ", ".join(f"{c.name} {x:.0%}" for c, x in named if x > 0.01)
        )
    if (trusted := motion.flag == Flag.NONE).any():
        peaks = {
            n: np.abs(motion[n][0][trusted]).max()
            for n in motion.names
            if n.endswith("_displacement")
        }
        if largest := max(peaks, key=peaks.__getitem__, default=""):
            lines.append(f"largest: {largest}, {1000 * peaks[largest]:.3g} mm")
        lines += [
            f"{p.title}: {np.median(motion[p.name][0][trusted]):.3f}" for p in model.parameters
        ]
    return lines


def evaluate(arguments: Namespace, plan: TrainingPlan, progress: Progress) -> list[Row]:
    name = arguments.experiment
    experiments = Experiments(list(dict.fromkeys(arguments.method or ())), plan, progress)
    if name.startswith("frame"):
        noises = [{kind or "white": x for kind, x in each.items()} for each in arguments.noise]
        return experiments.frame(name, arguments.model, noises)
    if arguments.noise or arguments.model:
        raise BeliefscopeError(f"{name} takes neither --noise nor --model.")
    return experiments.silverbox() if name == "silverbox" else experiments.shake_table()


def _listed(channels: Sequence[Channel]) -> str:
    return ", ".join(f"{name} [{unit}]" if unit else name for name, unit in channels)

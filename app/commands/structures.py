"""What train and evaluate do for a structure."""

from argparse import Namespace
from collections.abc import Sequence

from beliefscope.app.formats import clock, counted, percent
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.experiments.structures import Experiments
from beliefscope.core.experiments.trials import Row
from beliefscope.core.inference.settings import STRUCTURE_METHODS
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.source import Source
from beliefscope.core.progress import Progress
from beliefscope.core.structures.record import Channel
from beliefscope.core.structures.train.study import train_study
from beliefscope.core.structures.train.training import train_structure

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

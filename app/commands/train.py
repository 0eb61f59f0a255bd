"""beliefscope train"""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial, singledispatch
from typing import Any

from beliefscope.app.cli import hints
from beliefscope.app.formats import clock, counted, percent
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.gpu import surviving
from beliefscope.core.inference.models.file import check_model_path
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.session.domains import any_domain
from beliefscope.core.session.inputs import open_hinted
from beliefscope.core.session.recordings import recordings_in
from beliefscope.core.structures.model import StructureModel
from beliefscope.core.structures.record import Channel

from .progress import progress_bar


def run(arguments: Namespace) -> None:
    domain, out = any_domain(arguments.domain), arguments.out
    for option in ("model", "method", "study"):
        if getattr(arguments, option) and option not in domain.training_options:
            raise BeliefscopeError(f"Training a model for {domain.name} takes no --{option}.")
    plan = TrainingPlan(
        effort=arguments.effort,
        folds=arguments.folds,
        seed=arguments.seed,
        device=arguments.device,
        window=arguments.window,
        methods=tuple(dict.fromkeys(arguments.method or ())),
        study=arguments.study or "",
    )
    check_model_path(out)  # before the long wait, not after it
    sources = [
        open_hinted(address, hints(arguments)) for address, _ in recordings_in(arguments.inputs)
    ]
    if wrong := [source.info for source in sources if source.info.kind != domain.name]:
        raise BeliefscopeError(f"{wrong[0].address} is {wrong[0].kind}, not {domain.name}.")
    with progress_bar() as progress:
        train = partial(domain.train, sources, arguments.model, plan, progress)
        model = surviving(train, plan.device)
    model.save(out)
    describe(model)
    print(f"Wrote {out} (fingerprint {model.fingerprint}).")


@singledispatch
def describe(model: Any) -> None:
    facts = model.training
    print(
        f"Trained on {counted(facts['recordings'], 'recording')}; {facts['simulated']} simulated."
    )
    print("Labels:", ", ".join(f"{state} {count:,}" for state, count in facts["labels"].items()))
    if facts["held_out"]:
        print(f"On data held out in {counted(facts['folds'], 'fold')}:")
        for name, value in facts["held_out"].items():
            print(f"  {name:<18} {value:.4g}")
    else:
        print(
            "One recording cannot be cross-validated, so this model is unscored and uncalibrated."
        )


@describe.register
def _describe_structure(model: StructureModel) -> None:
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
    print(f"By default it uses {model.choose(None)}.")


def _listed(channels: Sequence[Channel]) -> str:
    return ", ".join(f"{name} [{unit}]" if unit else name for name, unit in channels)

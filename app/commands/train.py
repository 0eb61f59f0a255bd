"""beliefscope train"""

from argparse import Namespace
from functools import partial

from beliefscope.app.cli import hints
from beliefscope.app.formats import counted
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.gpu import surviving
from beliefscope.core.inference.models.file import check_model_path
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.session.domains import DISCRETE, get_domain
from beliefscope.core.session.inputs import open_hinted, recordings_in

from .progress import progress_bar


def run(arguments: Namespace) -> None:
    name, out = arguments.domain, arguments.out
    plan = TrainingPlan(
        arguments.effort, arguments.folds, arguments.seed, arguments.device, arguments.window
    )
    check_model_path(out)  # before the long wait, not after it
    sources = [
        open_hinted(address, hints(arguments)) for address, _ in recordings_in(arguments.inputs)
    ]
    if wrong := [source.info for source in sources if source.info.kind != name]:
        raise BeliefscopeError(f"{wrong[0].address} is {wrong[0].kind}, not {name}.")
    if name not in DISCRETE:
        from .structures import train

        return train(arguments, sources, plan)
    if arguments.method or arguments.study:
        raise BeliefscopeError("--method and --study are for structures.")
    if arguments.model and name != "ecg":
        raise BeliefscopeError("Only an ECG model can be built on another.")
    with progress_bar() as progress:
        model = surviving(
            partial(get_domain(name).train, sources, arguments.model, plan, progress), plan.device
        )
    model.save(out)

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
    print(f"Wrote {out} (fingerprint {model.fingerprint}).")
    return None

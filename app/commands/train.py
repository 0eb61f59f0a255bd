"""beliefscope train"""

import os
from argparse import Namespace

from core.domains import get_domain
from core.errors import BeliefscopeError
from core.inputs import expand_folders, load_model, open_source
from core.models.model import is_model_file
from core.models.plan import TrainingPlan

from .progress import progress_bar


def run(arguments: Namespace) -> None:
    domain, out = get_domain(arguments.domain), arguments.out
    plan = TrainingPlan(arguments.effort, arguments.folds, arguments.seed, arguments.device)
    # Training is long, so whatever would stop the model being saved is found out first.
    if out.exists() and not is_model_file(out):
        raise BeliefscopeError(f"{out} exists and is not a model. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise BeliefscopeError(f"Cannot write in {out.parent}. Choose another --out.")
    sources = [open_source(address, arguments.lead) for address in expand_folders(arguments.inputs)]
    base = load_model(arguments.model, domain.name) if sources else None
    with progress_bar() as progress:
        model = domain.train(sources, base, plan, progress)
    model.save(out)

    facts = model.training
    print(f"Trained on {facts['recordings']} recordings, {facts['simulated']} of them simulated.")
    if facts["held_out"]:
        print(f"On recordings held out in {facts['folds']} folds:")
        for name, value in facts["held_out"].items():
            print(f"  {name:<10} {value:.4g}")
    else:
        print(
            "One recording cannot be cross-validated, so this model is unscored and uncalibrated."
        )
    print(f"Wrote {out} (fingerprint {model.fingerprint}).")

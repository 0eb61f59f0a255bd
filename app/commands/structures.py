"""What evaluate does for a structure."""

from argparse import Namespace

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.experiments.structures import Experiments
from beliefscope.core.experiments.trials import Row
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.progress import Progress


def evaluate(arguments: Namespace, plan: TrainingPlan, progress: Progress) -> list[Row]:
    name = arguments.experiment
    experiments = Experiments(list(dict.fromkeys(arguments.method or ())), plan, progress)
    if name.startswith("frame"):
        noises = [{kind or "white": x for kind, x in each.items()} for each in arguments.noise]
        return experiments.frame(name, arguments.model, noises)
    if arguments.noise or arguments.model:
        raise BeliefscopeError(f"{name} takes neither --noise nor --model.")
    return experiments.silverbox() if name == "silverbox" else experiments.shake_table()

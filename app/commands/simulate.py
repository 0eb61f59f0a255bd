"""beliefscope simulate"""

from argparse import Namespace

from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.session.domains import any_domain


def run(arguments: Namespace) -> None:
    seed = FilterSettings(seed=arguments.seed).seed
    path = any_domain(arguments.domain).simulate(arguments.out, seed, arguments.duration)
    print(f"Wrote {path}: simulated and labelled.")

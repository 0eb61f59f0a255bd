"""beliefscope simulate"""

from argparse import Namespace

from core.domains import any_domain
from core.filtering.settings import FilterSettings


def run(arguments: Namespace) -> None:
    seed = FilterSettings(seed=arguments.seed).seed
    path = any_domain(arguments.domain).simulate(arguments.out, seed, arguments.duration)
    print(f"Wrote {path}: simulated and labelled.")

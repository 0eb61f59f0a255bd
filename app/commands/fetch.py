"""beliefscope fetch"""

from argparse import Namespace

from core.domains import all_domains
from core.errors import BeliefscopeError

from .progress import progress_bar


def run(arguments: Namespace) -> None:
    owners = {dataset: domain for domain in all_domains() for dataset in domain.datasets}
    if (dataset := arguments.dataset) not in owners:
        raise BeliefscopeError(f"There is no data set {dataset}. Choose from {', '.join(owners)}.")
    with progress_bar() as progress:
        folder = owners[dataset].fetch(dataset, progress)
    print(f"{dataset} is in {folder}")

"""beliefscope fetch"""

from argparse import Namespace

from beliefscope.core.session.inputs import fetch_dataset

from .progress import progress_bar


def run(arguments: Namespace) -> None:
    with progress_bar() as progress:
        folder = fetch_dataset(arguments.dataset, progress)
    print(f"{arguments.dataset} is in {folder}")

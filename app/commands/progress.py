"""Progress on a terminal. Nothing is shown when stderr is a file or a pipe."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from beliefscope.core.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    layout = "{desc} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(total=1, bar_format=layout, disable=None, leave=False, delay=0.5, miniters=0) as bar:

        def report(task: str, done: float, loss: float | None = None) -> None:
            bar.set_description_str(task, refresh=False)
            bar.update(done - bar.n)

        yield report

"""How long work reports on itself."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, task: str, done: float, loss: float | None = None) -> None:
        """What is being done, the share that is finished, and any loss. It may raise to cancel."""


def silent(task: str, done: float, loss: float | None = None) -> None:
    """Report to nobody."""

"""How long work reports on itself."""

from collections.abc import Callable

# Called with what is being done and the share of it that is finished. It may raise to cancel.
Progress = Callable[[str, float], None]


def silent(task: str, done: float) -> None:
    """Report to nobody."""

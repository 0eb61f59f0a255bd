"""The errors that Beliefscope raises on purpose."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType


class BeliefscopeError(Exception):
    """Something the user can put right. The message says what happened and what to do."""


class UnknownRateError(BeliefscopeError):
    """The recording states no rate, so the user has to."""


class UnknownUnitError(BeliefscopeError):
    """The signal's unit is not stated, or cannot be right."""


class SourceChangedError(BeliefscopeError):
    """A recording's files are no longer those that were opened."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} was changed or moved after it was opened. Open it again. "
            "Edits stay with the recording that they were made on."
        )


class ModelNeededError(BeliefscopeError):
    """The recording is sound, and no model at hand suits it."""


class InUseError(BeliefscopeError):
    """Another window is editing the same recording."""


class MissingDataError(BeliefscopeError):
    """A public data set has not been downloaded."""

    def __init__(self, path: Path, dataset: str, megabytes: int) -> None:
        super().__init__(f"{path} is missing. Run: beliefscope fetch {dataset}")
        self.dataset, self.megabytes = dataset, megabytes


class ChoiceNeededError(BeliefscopeError):
    """The file holds several channels, and none is the obvious one."""

    def __init__(self, question: str, how: str, choices: list[str]) -> None:
        more = f" and {len(choices) - 8} more" if len(choices) > 8 else ""
        super().__init__(f"{question} {how} {', '.join(choices[:8])}{more}.")
        self.question, self.choices = question, choices


@contextmanager
def explained(problem: str, cause: bool = True) -> Iterator[None]:
    """Around a library's reader, which may report a bad file with any type of exception.

    Leave the `cause` out where its text could quote a name or a password.
    """
    try:
        yield
    except BeliefscopeError:
        raise
    except Exception as error:
        if not cause:
            raise BeliefscopeError(f"{problem}.") from None
        raise BeliefscopeError(f"{problem} ({error}).") from error


def require(module: str, package: str, need: str = "This source needs a driver") -> ModuleType:
    """Import an optional library."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        command = f'"{sys.executable}" -m pip install "{package}"'
        raise BeliefscopeError(f"{need}. Run: {command}") from error

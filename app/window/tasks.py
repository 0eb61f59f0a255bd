"""Long work on a tab's recording. It runs in the worker, on the signal without added noise."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from core.errors import BeliefscopeError
from core.progress import Progress

from .worker import Controls

if TYPE_CHECKING:
    from core.streams.runfile import Run
    from core.streams.source import Source

    from .worker import Player


def export_estimates(controls: Controls, folder: Path, replay: Player, progress: Progress) -> str:
    from core.analysis import analyze

    def work() -> Run:
        return analyze(replay.source, replay.model, controls.settings, progress=progress)

    return save_run(controls, folder, replay.source, work)


def save_run(controls: Controls, folder: Path, source: Source, work: Callable[[], Run]) -> str:
    """The work is done only once its files are known to be free."""
    from core.streams.export import export

    table, run_file = claim(controls, folder, source)
    export(work(), table, run_file)
    return f"Saved {table.name} and {run_file.name} in {folder}"


def claim(controls: Controls, folder: Path, source: Source) -> tuple[Path, Path]:
    from core.streams.export import claim_outputs

    table, run_file = claim_outputs(source, folder, source.info.name)
    if Path(controls.address).resolve() in (table.resolve(), run_file.resolve()):
        raise BeliefscopeError(
            f"{controls.address} is the file that is open. Choose another folder."
        )
    return table, run_file

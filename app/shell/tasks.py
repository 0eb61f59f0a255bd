"""Long work on a tab's recording. It runs in the worker, on the signal without added noise."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from beliefscope.core.progress import Progress

from .worker import Controls

if TYPE_CHECKING:
    from beliefscope.core.io.source import Source

    from .worker import Player


def export_estimates(controls: Controls, folder: Path, replay: Player, progress: Progress) -> str:
    from beliefscope.core.session.analysis import analyze
    from beliefscope.core.session.export import export

    def write(table: Path, run_file: Path) -> None:
        export(
            analyze(replay.source, replay.model, controls.settings, progress=progress),
            table,
            run_file,
        )

    return save_run(controls, folder, replay.source, write)


def save_run(
    controls: Controls, folder: Path, source: Source, write: Callable[[Path, Path], None]
) -> str:
    """`write` gets the paths of the table and the run file, once they are known to be free."""
    from beliefscope.core.session.export import claim_outputs

    table, run_file = claim_outputs(source, folder, source.info.name, controls.address)
    write(table, run_file)
    return f"Saved {table.name} and {run_file.name} in {folder}"

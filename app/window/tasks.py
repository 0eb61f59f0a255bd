"""Long work on a tab's recording. It runs in the worker, on the signal without added noise."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from core.errors import BeliefscopeError
from core.progress import Progress

from .worker import Controls

if TYPE_CHECKING:
    from .worker import Player


def export_estimates(controls: Controls, folder: Path, replay: Player, progress: Progress) -> str:
    from core.analysis import analyze
    from core.streams.export import claim_outputs, export

    table, run_file = claim_outputs(replay.source, folder, replay.source.info.name)
    if run_file.resolve() == Path(controls.address).resolve():
        raise BeliefscopeError(f"{run_file} is the file that is open. Choose another folder.")
    export(
        analyze(replay.source, replay.model, controls.settings, progress=progress), table, run_file
    )
    return f"Saved {table.name} and {run_file.name} in {folder}"

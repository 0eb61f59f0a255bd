"""Beliefscope's library. These names are the public API; docs/library.md describes them.

They load on first use, so that importing this package does not wait for torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import BeliefscopeError as BeliefscopeError
    from .inference.settings import FilterSettings as FilterSettings
    from .inference.tables import Estimates as Estimates
    from .inference.tables import Flag as Flag
    from .session.analysis import analyze as analyze
    from .session.inputs import load_model as load_model
    from .session.inputs import open_source as open_source
    from .session.live.capture import Capture as Capture
    from .session.pipeline import Pipeline as Pipeline
    from .session.runfiles import read_run as read_run
    from .structures.estimation import estimate_structure as estimate_structure
    from .structures.model import StructureModel as StructureModel
    from .structures.train.training import train_structure as train_structure

_HOMES = {
    "BeliefscopeError": "errors",
    "Capture": "session.live.capture",
    "Estimates": "inference.tables",
    "FilterSettings": "inference.settings",
    "Flag": "inference.tables",
    "Pipeline": "session.pipeline",
    "StructureModel": "structures.model",
    "analyze": "session.analysis",
    "estimate_structure": "structures.estimation",
    "load_model": "session.inputs",
    "open_source": "session.inputs",
    "read_run": "session.runfiles",
    "train_structure": "structures.train.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)

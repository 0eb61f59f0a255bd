"""Beliefscope's library. These names are the public API; docs/library.md describes them.

They load on first use, so that importing this package does not wait for torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis import analyze as analyze
    from .errors import BeliefscopeError as BeliefscopeError
    from .filtering.settings import FilterSettings as FilterSettings
    from .filtering.tables import Estimates as Estimates
    from .filtering.tables import Flag as Flag
    from .inputs import load_model as load_model
    from .inputs import open_source as open_source
    from .live.capture import Capture as Capture
    from .pipeline import Pipeline as Pipeline
    from .streams.runfile import read_run as read_run
    from .structures.estimation import estimate_structure as estimate_structure
    from .structures.model import StructureModel as StructureModel
    from .structures.training import train_structure as train_structure

_HOMES = {
    "BeliefscopeError": "errors",
    "Capture": "live.capture",
    "Estimates": "filtering.tables",
    "FilterSettings": "filtering.settings",
    "Flag": "filtering.tables",
    "Pipeline": "pipeline",
    "StructureModel": "structures.model",
    "analyze": "analysis",
    "estimate_structure": "structures.estimation",
    "load_model": "inputs",
    "open_source": "inputs",
    "read_run": "streams.runfile",
    "train_structure": "structures.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)

"""All that a user can set about an open recording."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.io.source import Hints


@dataclass(frozen=True)
class Controls:
    """Where every control stands. A player compares it with the last to see what to do."""

    address: str
    hints: Hints = field(default_factory=Hints)
    # By domain, the model for a recording that has none of its own. None is the shipped one.
    # The one under "" has been asked for, and takes the place of a run's own too.
    models: Mapping[str, Path | None] = field(default_factory=dict)
    settings: FilterSettings = field(default_factory=FilterSettings)
    noise: Mapping[str, float] = field(default_factory=dict)
    span_s: float = 0.0  # 0 is the domain's default
    speed: float = 0.0  # 0 is the domain's own pace, and infinite is flat out
    playing: bool = True
    stored: bool = True  # whether a whole analysis is shown while the settings are its own
    record_to: Path | None = None  # a folder, or an .h5 file, for live input
    limits: Mapping[str, float] = field(default_factory=dict)  # of a live input's alarms
    sound: bool = False
    review: bool | None = None  # whether it opens for review, if it can; None goes by its length
    download: str = ""  # a data set to fetch first
    compared: tuple[str, ...] = ()  # methods to run beside the chosen one
    cloud_s: float | None = None  # the moment whose Langevin particles are wanted
    draw: int = 0  # of the CVAE's samples: 0 wants none, and another number wants others
    own: Any = None  # the controls that only one domain has

    def restarted(self) -> "Controls":
        """For another tab that plays the same recording."""
        return replace(self, playing=True, review=False, speed=0, span_s=0, own=None)

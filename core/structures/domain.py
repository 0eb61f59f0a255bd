"""Structures as the commands and the window see them. Each method imports only what it needs."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Hints, Source

from .io import reading
from .record import KIND
from .simulate.demo import DEMO, DEMO_SEED, DemoRecord

if TYPE_CHECKING:
    from beliefscope.core.session.domains import AnyDomain

LONGEST_SIMULATION_S = 3600


class Structures:
    name, title = KIND, "structure"
    suffixes: tuple[str, ...] = reading.SUFFIXES
    demos: Mapping[str, str] = MappingProxyType({DEMO: "Simulated steel frame"})
    review_from_s = 0.0

    def claims(self, address: str) -> bool:
        return address == DEMO or self.is_recording(Path(address))

    def is_recording(self, path: Path) -> bool:
        return path.suffix.lower() in self.suffixes and reading.looks_like_record(path)

    def open(self, address: str, hints: Hints) -> Source:
        return DemoRecord() if address == DEMO else reading.read_record(Path(address), hints)

    def simulate(self, path: Path, seed: int, duration_s: float | None) -> Path:
        from .simulate.rig import shake
        from .simulate.shaking import synthetic

        duration_s = 200 if duration_s is None else duration_s
        if not 2 <= duration_s <= LONGEST_SIMULATION_S:
            raise BeliefscopeError(f"The duration must be from 2 to {LONGEST_SIMULATION_S} s.")
        seed += DEMO_SEED + 1  # apart from the studies' seeds
        record = shake(synthetic(seed, duration_s), np.random.default_rng(seed))
        return reading.write_record(record, path)


DOMAIN: AnyDomain = Structures()

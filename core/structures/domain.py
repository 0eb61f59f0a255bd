"""Structures as the commands and the window see them. Each method imports only what it needs."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from ..errors import BeliefscopeError
from ..streams.source import Hints, Source
from . import reading
from .record import KIND, Record
from .setup import INPUTS, RATE_HZ, RESPONSES

if TYPE_CHECKING:
    from ..domains import AnyDomain

DEMO, DEMO_S, DEMO_SEED = "demo:frame", 120, 1000
LONGEST_SIMULATION_S = 3600


class DemoRecord(Record):
    """The frame under shaking that no model was trained on. It is simulated when first read."""

    identity = "demo-frame"

    def __init__(self) -> None:
        empty = np.broadcast_to(np.nan, (DEMO_S * RATE_HZ, 1 + len(RESPONSES)))
        super().__init__(INPUTS, RESPONSES, empty, RATE_HZ, None, "demo-frame", DEMO, True)
        del self.samples, self.truth

    @cached_property
    def ground(self) -> np.ndarray:
        from .shaking import synthetic

        return synthetic(DEMO_SEED, DEMO_S, sustained=True)

    @cached_property
    def samples(self) -> np.ndarray:  # type: ignore[override]
        return self._shaken.samples

    @cached_property
    def truth(self) -> Mapping[str, np.ndarray]:  # type: ignore[override]
        return self._shaken.truth

    @cached_property
    def _shaken(self) -> Record:
        from .rig import shake

        return shake(self.ground, np.random.default_rng(DEMO_SEED))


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
        from .rig import shake
        from .shaking import synthetic

        duration_s = 200 if duration_s is None else duration_s
        if not 2 <= duration_s <= LONGEST_SIMULATION_S:
            raise BeliefscopeError(f"The duration must be from 2 to {LONGEST_SIMULATION_S} s.")
        seed += DEMO_SEED + 1  # apart from the studies' seeds
        record = shake(synthetic(seed, duration_s), np.random.default_rng(seed))
        return reading.write_record(record, path)


DOMAIN: AnyDomain = Structures()

"""The demo's record."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from beliefscope.core.structures.record import Record
from beliefscope.core.structures.setup import INPUTS, RATE_HZ, RESPONSES

DEMO = "demo:frame"
DEMO_S = 120
DEMO_SEED = 1000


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

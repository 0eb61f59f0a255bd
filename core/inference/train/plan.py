"""The choices that a user can make about training."""

import math
from dataclasses import dataclass

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import FilterSettings


@dataclass(frozen=True)
class TrainingPlan:
    effort: float = 1.0  # scales the training data drawn, the steps, and so the time
    folds: int = 4  # of the cross-validation that scores and calibrates the model
    seed: int = 0
    device: str = "auto"
    window: int | None = None  # frames in one observation of video; None suits the frame rate
    methods: tuple[str, ...] = ()  # a structure's filters; none is the usual ones
    study: str = ""  # of the frame, in place of a structure's records

    def __post_init__(self) -> None:
        FilterSettings(seed=self.seed, device=self.device)
        if not 0 < self.effort <= 10:
            raise BeliefscopeError("The effort must be above 0 and at most 10.")
        if self.window is not None and not 1 <= self.window <= 256:
            raise BeliefscopeError("The window must be from 1 to 256 frames.")
        if self.folds < 2:
            raise BeliefscopeError("Cross-validation needs at least 2 folds.")

    def scaled(self, amount: float) -> int:
        return math.ceil(amount * self.effort)

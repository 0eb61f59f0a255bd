"""What a pipeline has lately produced."""

from dataclasses import dataclass, replace

import numpy as np

from beliefscope.core.inference.tables import Estimates, Observations


@dataclass(frozen=True)
class Recent:
    observations: Observations | None  # row for row with the estimates, unless those are stored
    estimates: Estimates
    latest_s: float = 0.0  # when the front end last saw something to observe
    condition: int = 0

    def extended(self, observations: Observations, estimates: Estimates, kept_s: float) -> "Recent":
        assert self.observations is not None
        earlier = self.observations.between(kept_s, np.inf)
        return replace(
            self,
            observations=Observations.join([earlier, observations]),
            estimates=Estimates.join([self.estimates.between(kept_s, np.inf), estimates]),
        )

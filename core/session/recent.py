"""What a pipeline has lately produced."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from beliefscope.core.inference.tables import Estimates, Observations
from beliefscope.core.tracks import Table


@dataclass(frozen=True)
class Recent:
    observations: Observations | None  # row for row with the estimates, unless those are stored
    estimates: Estimates
    latest_s: float = 0.0  # when the front end last saw something to observe
    condition: int = 0
    tracks: Mapping[str, Table] = field(default_factory=dict)  # the domain's others

    def with_tracks(self, new: Mapping[str, Table], kept_s: float) -> "Recent":
        """The last row of each is kept, however old."""
        tracks = dict(self.tracks)
        for name, rows in new.items():
            if len(rows):
                joined = rows.join([tracks.get(name, rows[:0]), rows])
                tracks[name] = joined.between(min(kept_s, rows.time_s[-1]), np.inf)
        return replace(self, tracks=tracks)

    def extended(self, observations: Observations, estimates: Estimates, kept_s: float) -> "Recent":
        assert self.observations is not None
        earlier = self.observations.between(kept_s, np.inf)
        return replace(
            self,
            observations=Observations.join([earlier, observations]),
            estimates=Estimates.join([self.estimates.between(kept_s, np.inf), estimates]),
        )

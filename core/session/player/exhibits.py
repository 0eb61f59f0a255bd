"""What the model can show of its own workings, worked out only while someone is looking."""

import numpy as np
import torch

from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.models.cvae import Inputs
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings, for_comparison
from beliefscope.core.inference.tables import Flag, Observations
from beliefscope.core.session.domains import get_domain

from .snapshot import Cloud, Snapshot

SAMPLES = 24  # of each state


class Exhibits:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._filter: Filter | None = None
        self._cloud: tuple[object, Cloud | None] = None, None
        self._contexts: dict[int, Observations] = {}
        self._samples: np.ndarray | None = None
        self._draw = 0

    def cloud(self, snapshot: Snapshot, time_s: float, settings: FilterSettings) -> Cloud | None:
        """Algorithm 1 on the unflagged observation nearest to that time, from the prior it had."""
        rows = np.flatnonzero(snapshot.estimates.flag == Flag.NONE)
        if snapshot.warming_up or not len(rows):
            return None
        distance = np.abs(snapshot.estimates.time_s[rows] - min(time_s, snapshot.position_s))
        row = rows[distance.argmin(), None]
        observation, log_prior = snapshot.observations[row], snapshot.estimates.log_prior[row]
        key = observation.value.tobytes(), log_prior.tobytes(), settings
        if key != self._cloud[0]:
            own = for_comparison(settings, "gbf-langevin")
            self._filter = self._filter or Filter(self._model, own)
            self._filter.reset(own)
            paths = self._filter.particle_paths(observation, log_prior)
            self._cloud = key, Cloud(float(observation.time_s[0]), paths)
        return self._cloud[1]

    @torch.inference_mode()
    def samples(self, snapshot: Snapshot, draw: int) -> np.ndarray | None:
        """(K, SAMPLES, D) anew for each `draw`.

        The decoder needs a context. Each state takes that of the first observation to be judged
        that state, and until there is one it borrows another's.
        """
        known = 0 if draw != self._draw else len(self._contexts)
        self._contexts, self._draw = self._contexts if known else {}, draw
        for row, state in enumerate([] if snapshot.warming_up else snapshot.estimates.state):
            if state >= 0 and state not in self._contexts:
                self._contexts[state] = snapshot.observations[row : row + 1]
        if len(self._contexts) > known:
            domain, spare = get_domain(self._model.domain), next(iter(self._contexts.values()))
            drawn = []
            for state in range(len(self._model.states)):
                seen, random = self._contexts.get(state, spare), torch.Generator().manual_seed(draw)
                values = self._model.cvae.sample(Inputs.of(seen), SAMPLES, random)[0, state]
                drawn.append(domain.to_signal(seen, values.numpy())[1])
            self._samples = np.stack(drawn)
        return self._samples

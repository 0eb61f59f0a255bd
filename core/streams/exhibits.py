"""What the model can show of its own workings, worked out only while someone is looking."""

import numpy as np
import torch

from ..domains import get_domain
from ..evaluation.trials import rival
from ..filtering.filter import Filter
from ..filtering.settings import FilterSettings
from ..filtering.tables import Flag
from ..models.cvae import Inputs
from ..models.model import Model
from .snapshot import Cloud, Snapshot

SAMPLES = 24  # of each state


class Exhibits:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._filter: Filter | None = None
        self._cloud: tuple[object, Cloud | None] = None, None
        self._samples: tuple[int, np.ndarray | None] = 0, None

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
            own = rival(settings, "gbf-langevin")
            self._filter = self._filter or Filter(self._model, own)
            self._filter.reset(own)
            paths = self._filter.particle_paths(observation, log_prior)
            self._cloud = key, Cloud(float(observation.time_s[0]), paths)
        return self._cloud[1]

    @torch.inference_mode()
    def samples(self, snapshot: Snapshot, draw: int) -> np.ndarray | None:
        """(K, SAMPLES, D) in the latest unflagged observation's context, anew for each `draw`."""
        latest = snapshot.observations[snapshot.estimates.flag == Flag.NONE][-1:]
        if draw != self._samples[0] and len(latest) and not snapshot.warming_up:
            generator = torch.Generator().manual_seed(draw)
            values = self._model.cvae.sample(Inputs.of(latest), SAMPLES, generator)[0].numpy()
            domain = get_domain(self._model.domain)
            self._samples = draw, np.stack([domain.to_signal(latest, v)[1] for v in values])
        return self._samples[1]

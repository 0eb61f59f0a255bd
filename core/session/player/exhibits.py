"""What the model can show of its own workings, worked out only while someone is looking."""

from dataclasses import replace

import numpy as np
import torch

from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.models.cvae import Inputs
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings, for_comparison
from beliefscope.core.inference.tables import Estimates, Flag, Observations
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.domains import get_domain

from .snapshot import Cloud, Reconstructions, Snapshot

SAMPLES = 24  # of each state


class Exhibits:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._filter: Filter | None = None
        self._cloud: tuple[object, Cloud | None] = None, None
        self._contexts: dict[int, Observations] = {}
        self._samples: np.ndarray | None = None
        self._draw = 0
        self._drawn: Reconstructions | None = None
        self._drawn_from: Observations | None = None

    def add_to(self, snapshot: Snapshot, controls: Controls) -> Snapshot:
        """The reconstructions of its observations, and whatever else the controls ask for."""
        observations, cloud_s = snapshot.observations, controls.cloud_s
        assert observations is not None
        snapshot = replace(snapshot, reconstructions=self._reconstruct(observations))
        if snapshot.warming_up:
            return replace(snapshot, drawn=self._samples)
        if cloud_s is not None:
            cloud = self._particles(snapshot, observations, cloud_s, controls.settings)
            snapshot = replace(snapshot, cloud=cloud)
        if controls.draw:
            drawn = self._sample(snapshot.estimates, observations, controls.draw)
            snapshot = replace(snapshot, drawn=drawn)
        return snapshot

    @torch.inference_mode()
    def _reconstruct(self, shown: Observations) -> Reconstructions:
        """Those that were made before, of the same observations, are kept."""
        parts = []
        if self._drawn and self._drawn_from and len(shown):
            known = self._drawn_from.between(shown.time_s[0], np.inf)
            if np.array_equal(known.value, shown.value[: len(known)]):
                parts.append(self._drawn.between(shown.time_s[0], np.inf))
        new = shown[len(parts[0]) :] if parts else shown
        if len(new) or not parts:
            to_signal = get_domain(self._model.domain).to_signal
            by_state = self._model.cvae.reconstruct(Inputs.of(new)).numpy().swapaxes(0, 1)
            drawn = np.stack([to_signal(new, values)[1] for values in by_state], axis=1)
            parts.append(Reconstructions(new.time_s, *to_signal(new, new.value), drawn))
        self._drawn_from = shown
        self._drawn = Reconstructions.join(parts) if len(parts) > 1 else parts[0]
        return self._drawn

    def _particles(
        self, snapshot: Snapshot, shown: Observations, time_s: float, settings: FilterSettings
    ) -> Cloud | None:
        """Algorithm 1 on the unflagged observation nearest to that time, from the prior it had."""
        rows = np.flatnonzero(snapshot.estimates.flag == Flag.NONE)
        if not len(rows):
            return None
        distance = np.abs(snapshot.estimates.time_s[rows] - min(time_s, snapshot.position_s))
        row = rows[distance.argmin(), None]
        observation = shown[row]
        log_prior = snapshot.estimates.log_prior[row]
        key = observation.value.tobytes(), log_prior.tobytes(), settings
        if key != self._cloud[0]:
            own = for_comparison(settings, "gbf-langevin")
            self._filter = self._filter or Filter(self._model, own)
            self._filter.reset(own)
            paths = self._filter.particle_paths(observation, log_prior)
            self._cloud = key, Cloud(float(observation.time_s[0]), paths)
        return self._cloud[1]

    @torch.inference_mode()
    def _sample(self, estimates: Estimates, shown: Observations, draw: int) -> np.ndarray | None:
        """(K, SAMPLES, D) anew for each `draw`.

        The decoder needs a context. Each state takes that of the first observation to be judged
        that state, and until there is one it borrows another's.
        """
        if draw != self._draw:
            self._contexts = {}
            self._draw = draw
        known = len(self._contexts)
        for row, state in enumerate(estimates.state):
            if state >= 0 and state not in self._contexts:
                self._contexts[state] = shown[row : row + 1]
        if len(self._contexts) > known:
            domain = get_domain(self._model.domain)
            spare = next(iter(self._contexts.values()))
            drawn = []
            for state in range(len(self._model.states)):
                seen = self._contexts.get(state, spare)
                random = torch.Generator().manual_seed(draw)
                values = self._model.cvae.sample(Inputs.of(seen), SAMPLES, random)[0, state]
                drawn.append(domain.to_signal(seen, values.numpy())[1])
            self._samples = np.stack(drawn)
        return self._samples

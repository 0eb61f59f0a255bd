"""Other methods, run beside a replay on the same observations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..evaluation.metrics import Tally
from ..evaluation.trials import rival
from ..filtering.filter import Filter
from ..filtering.settings import FilterSettings
from ..filtering.tables import Estimates, Observations
from ..models.model import Model
from .snapshot import Rival
from .source import Labels


class Comparison:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.filters: dict[str, Filter] = {}
        self._rivals: list[Rival] = []

    def restart(
        self, settings: FilterSettings, methods: Sequence[str], nothing: Observations
    ) -> None:
        earlier, self.filters, self._rivals = self.filters, {}, []
        for method in dict.fromkeys(methods):
            own = rival(settings, method)
            running = self.filters[method] = earlier.get(method) or Filter(self._model, own)
            running.reset(own)
            tally = Tally.empty(len(self._model.states))
            self._rivals.append(Rival(method, running.step(nothing), tally))

    def stop(self) -> None:
        self.filters, self._rivals = {}, []

    def record(self, observations: Observations, kept_s: float) -> None:
        for index, each in enumerate(self._rivals):
            parts = (
                each.estimates.between(kept_s, np.inf),
                self.filters[each.method].step(observations),
            )
            self._rivals[index] = replace(each, estimates=Estimates.join(parts))

    def score(self, labels: Labels, tolerance_s: float, start_s: float, stop_s: float) -> None:
        for index, each in enumerate(self._rivals):
            more = Tally.of(each.estimates, labels, tolerance_s, start_s, stop_s)
            self._rivals[index] = replace(each, tally=each.tally + more)

    def latest(self, count: int) -> tuple[Rival, ...]:
        return tuple(
            replace(each, estimates=each.estimates[len(each.estimates) - count :])
            for each in self._rivals
        )

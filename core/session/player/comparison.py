"""Other methods, run beside a replay on the same observations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.metrics import Tally
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings, for_comparison
from beliefscope.core.inference.tables import Estimates, Observations
from beliefscope.core.labels import Labels

from .snapshot import MethodResult


class Comparison:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.filters: dict[str, Filter] = {}
        self._results: list[MethodResult] = []

    def restart(
        self, settings: FilterSettings, methods: Sequence[str], nothing: Observations
    ) -> None:
        earlier, self.filters, self._results = self.filters, {}, []
        for method in dict.fromkeys(methods):
            own = for_comparison(settings, method)
            running = self.filters[method] = earlier.get(method) or Filter(self._model, own)
            running.reset(own)
            tally = Tally.empty(len(self._model.states))
            self._results.append(MethodResult(method, running.step(nothing), tally))

    def stop(self) -> None:
        self.filters, self._results = {}, []

    def record(self, observations: Observations, kept_s: float) -> None:
        for index, each in enumerate(self._results):
            parts = (
                each.estimates.between(kept_s, np.inf),
                self.filters[each.method].step(observations),
            )
            self._results[index] = replace(each, estimates=Estimates.join(parts))

    def score(self, labels: Labels, tolerance_s: float, start_s: float, stop_s: float) -> None:
        for index, each in enumerate(self._results):
            more = Tally.of(each.estimates, labels, tolerance_s, start_s, stop_s)
            self._results[index] = replace(each, tally=each.tally + more)

    def latest(self, count: int) -> tuple[MethodResult, ...]:
        return tuple(
            replace(each, estimates=each.estimates[len(each.estimates) - count :])
            for each in self._results
        )

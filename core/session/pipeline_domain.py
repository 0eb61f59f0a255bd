"""What all the domains with discrete states do alike."""

from __future__ import annotations

from abc import ABC
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from beliefscope.core.inference.matching import truth_at
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.tables import Conditions, Estimates
from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels

from .controls import Controls
from .domains import StateDomain
from .run import Run

if TYPE_CHECKING:
    from beliefscope.core.inference.models.model import Model

    from .document import Document
    from .player.player import Player


class PipelineDomain(StateDomain, ABC):
    tracks = MappingProxyType({"estimates": Estimates, "conditions": Conditions})

    def load_model(self, path: Path | None, dataset: str = "") -> Model:
        from beliefscope.core.inference.models.model import Model

        return Model.load(path or self.shipped_model(dataset), self.name)

    def analyse(
        self, source: Source, model: Model, settings: FilterSettings, **options: Any
    ) -> Run:
        from .analysis import analyze

        return analyze(source, model, settings, **options)

    def write_table(self, run: Run, file: TextIO) -> None:
        from .export import write_beliefs

        write_beliefs(run, file)

    def summarise(self, run: Run, source: Source, model: Model) -> dict[str, Any]:
        from .facts import belief_facts

        return belief_facts(run, self.profile(model, run.source))

    def player(self, document: Document, controls: Controls) -> Player:
        from .player.beliefs import BeliefPlayer

        return BeliefPlayer(document, controls)

    def restore_labels(self, source: Source, run: Run) -> None:
        """Format 1 stored only each row's label, which will do if the recording has others."""
        own = self.labels(source, run)
        labels = run.labels
        if not labels and (labelled := run.truth >= 0).any():
            time_s = run.estimates.time_s
            match_s = self.profile(run, run.source).match_s
            if not np.array_equal(truth_at(time_s, own, match_s), run.truth):
                labels = Labels(time_s[labelled], run.truth[labelled], states=run.states)
        if labels and not (own and own.same_as(labels)):
            source.labels = self.source_labels(labels, run)

    def source_labels(self, labels: Labels, run: Run) -> Labels | None:
        """The reverse of `labels`."""
        return labels

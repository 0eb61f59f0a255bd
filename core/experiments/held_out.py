"""The ECG's training recordings, each analysed by the model of the fold that left its patient out.

The folds share one wave network, which has seen them all.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from beliefscope.core.ecg.train.cases import Case, public_cases
from beliefscope.core.ecg.train.training import rebuild
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.source import ArraySource, SourceInfo
from beliefscope.core.paths import cache_folder
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.analysis import analyze
from beliefscope.core.session.inputs import load_model
from beliefscope.core.session.run import Run


@dataclass(frozen=True)
class HeldOut:
    models: Sequence[Model]  # without each fold
    settings: FilterSettings
    progress: Progress = silent
    _read: dict[str, list[Case]] = field(default_factory=dict)

    def cases(self, *datasets: str) -> list[Case]:
        for dataset in datasets:
            if dataset not in self._read:
                self._read[dataset] = public_cases([dataset])
        return [case for dataset in datasets for case in self._read[dataset]]

    def model_for(self, case: Case) -> Model:
        return self.models[case.patient % len(self.models)]

    def runs(
        self, cases: Sequence[Case], noise: Mapping[str, float] | None = None, causal: bool = False
    ) -> Iterator[tuple[Case, Run]]:
        for done, case in enumerate(cases):
            self.progress(f"Evaluating {case.dataset}", done / len(cases))
            leads, samples = case.leads.shape
            info = SourceInfo(
                "ecg", case.name, "", case.rate_hz, samples, "mV", "", (), frame_shape=(leads,)
            )
            source = ArraySource(info, case.leads.T)
            yield (
                case,
                analyze(source, self.model_for(case), self.settings, causal=causal, noise=noise),
            )


def fold_models(plan: TrainingPlan, progress: Progress) -> list[Model]:
    """They are built as the shipped model was, once, and kept in the cache."""
    paths = fold_paths(plan)
    if not all(map(Path.is_file, paths)):
        for model, path in zip(rebuild(plan, progress)[1], paths, strict=True):
            model.save(path)
    return [load_model(path) for path in paths]


def fold_paths(plan: TrainingPlan) -> list[Path]:
    """A release that trains differently ships other weights, so its cache starts afresh."""
    recipe = repr([plan.seed, plan.effort, plan.folds, load_model().fingerprint])
    key = hashlib.sha256(recipe.encode()).hexdigest()[:12]
    return [cache_folder() / "models" / f"ecg-{key}-{n}.safetensors" for n in range(plan.folds)]

"""The GBF paper's experiments on sequences: temporal MNIST and Fashion-MNIST, and ECG 38 / 10."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from beliefscope.core.ecg.classes import MATCH_S
from beliefscope.core.ecg.io import datasets as ecg_datasets
from beliefscope.core.ecg.io.formats import open_file
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.images import datasets as image_datasets
from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.metrics import row_head
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings, for_comparison
from beliefscope.core.inference.tables import Observations
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.io.identity import fingerprint, sketch, sketch_of
from beliefscope.core.io.noise import Noise
from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels
from beliefscope.core.paths import cache_folder
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.domains import get_domain
from beliefscope.core.session.inputs import load_model
from beliefscope.core.session.pipeline import Pipeline

from .trials import Row, end_to_end, filtered, observe, over_seeds, scores

THRESHOLD = 0.75
# The experiment's own kind of noise, and the paper's levels.
NOISES = {
    "mnist": ("flip", [step / 20 for step in range(11)]),
    "fashion-mnist": ("white", [step / 10 for step in range(6)]),
    "mitdb-38-10": ("white", [0.0, 0.1, 0.2]),
}
Parts = list[tuple[Observations, Labels]]


@dataclass(frozen=True)
class Study:
    """Each seed trains a model, orders the pictures and draws the noise. Estimates are causal."""

    experiment: str
    methods: Sequence[str]
    noises: Sequence[Mapping[str, float]]
    seeds: Sequence[int]
    settings: FilterSettings
    effort: float = 1.0
    model: Path | None = None  # for every seed, in place of training
    progress: Progress = silent

    def run(self) -> list[Row]:
        rows = (row for seed in self.seeds for row in self._rows(seed))
        return over_seeds(rows, ("records", "method", "noise", "estimates"))

    def _rows(self, seed: int) -> Iterator[Row]:
        settings = replace(self.settings, seed=seed)
        prepare = self._ecg if self.experiment == "mitdb-38-10" else self._images
        model, observed, tolerance_s = prepare(settings)
        filters = [Filter(model, for_comparison(settings, method)) for method in self.methods]
        for level, noise in enumerate(self.noises):
            observations, labels = end_to_end(observed(noise))
            for index, running in enumerate(filters):
                done = (level + index / len(filters)) / len(self.noises)
                self.progress(f"Seed {seed}: {running.settings.method}", done)
                kind = NOISES[self.experiment][0]
                head = row_head(self.experiment, running.settings.method, noise, True, kind)
                yield head | scores(filtered(running, observations), labels, tolerance_s)

    def _images(
        self, settings: FilterSettings
    ) -> tuple[Model, Callable[[Mapping[str, float]], Parts], float]:
        source = image_datasets.stream(self.experiment, seed=settings.seed)
        length = image_datasets.LENGTH
        model = self._model("images", [source], settings)
        pipeline = Pipeline(model, source.info, settings)
        labels = source.labels
        assert labels
        starts = range(0, source.info.samples, length)
        rate_hz = source.info.rate_hz

        def observed(noise: Mapping[str, float]) -> Parts:
            return [
                (
                    observe(pipeline, source, noise, start, start + length),
                    labels.between(start / rate_hz, (start + length) / rate_hz),
                )
                for start in starts
            ]

        return model, observed, pipeline.profile.match_s

    def _ecg(
        self, settings: FilterSettings
    ) -> tuple[Model, Callable[[Mapping[str, float]], Parts], float]:
        """As in the paper, the beats' places come from the labels."""
        training, tested = (
            [open_file(path) for path in ecg_datasets.record_paths("mitdb", records)]
            for records in (ecg_datasets.PAPER_TRAINING, ecg_datasets.PAPER_TEST)
        )
        model = self._model("ecg", training, settings)
        tests = []
        for source in tested:
            labels = held_out_labels(source, model)
            pipeline = Pipeline(model, source.info, settings, known_times=labels.time_s)
            tests.append((pipeline, source, labels))

        def observed(noise: Mapping[str, float]) -> Parts:
            return [
                (observe(pipeline, source, noise, 0, source.info.samples), labels)
                for pipeline, source, labels in tests
            ]

        return model, observed, MATCH_S

    def _model(self, domain: str, sources: Sequence[Source], settings: FilterSettings) -> Model:
        """The shipped model if it is this very one, else the cached one, else a new one."""
        dataset = sources[0].info.dataset
        shipped = load_model(self.model, domain, dataset)
        for noise in self.noises:  # refused before the long wait, not after it
            Noise(get_domain(domain).profile(shipped, sources[0].info).noise_kinds, noise)
        recipe = {"dataset": dataset, "seed": settings.seed, "effort": self.effort}
        if self.model or recipe.items() <= shipped.training.items():
            return shipped
        # A release that trains differently ships other weights, so its cache starts afresh.
        key = repr([recipe, shipped.fingerprint, *map(fingerprint, sources)]).encode()
        name = f"{self.experiment}-{settings.seed}-{hashlib.sha256(key).hexdigest()[:12]}"
        if not (path := cache_folder() / "models" / f"{name}.safetensors").is_file():
            plan = TrainingPlan(self.effort, 2, settings.seed, settings.device)
            get_domain(domain).train(sources, None, plan, self.progress).save(path)
        return load_model(path, domain)


def held_out_labels(source: Source, model: Model) -> Labels:
    if source.labels is None:
        raise BeliefscopeError(f"{source.info.address} has no labels beside it. Fetch mitdb again.")
    if sketch(source) in map(sketch_of, model.training["fingerprints"]):
        raise BeliefscopeError(f"This model was trained on test record {source.info.name}.")
    return source.labels

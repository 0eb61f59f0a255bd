"""A whole recording through the pipeline, in bounded memory."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.device import cores_shared
from beliefscope.core.inference.matching import truth_at
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings
from beliefscope.core.inference.tables import MISSING, Estimates
from beliefscope.core.io.identity import Fingerprinter, fingerprint
from beliefscope.core.io.source import Source, position_at
from beliefscope.core.progress import Progress, silent

from .domains import get_domain
from .models import model_file
from .pipeline import Pipeline
from .run import Run


def analyze(
    source: Source,
    model: Model | None = None,
    settings: FilterSettings | None = None,
    *,
    causal: bool = False,
    noise: Mapping[str, float] | None = None,
    reference_times: bool = False,
    progress: Progress = silent,
    on_partial: Callable[[Run], None] | None = None,
) -> Run:
    """Filter a recording and, unless `causal`, smooth it.

    With `reference_times` the times of the labels, but never their states, replace detection.
    `on_partial` gets the causal run so far, each time that it has doubled in length.
    """
    info = source.info
    if info.live:
        raise BeliefscopeError("The capture is still running. Stop it first.")
    domain = get_domain(info.kind)
    model = model or domain.load_model(None, info.dataset)
    if model.domain != info.kind:
        raise BeliefscopeError(f"This is a model for {model.domain}, not for {info.kind}.")
    labels = domain.labels(source, model)
    if reference_times and labels is None:
        raise BeliefscopeError(f"{info.address} has no labels to take reference times from.")
    known_times = labels.time_s if labels and reference_times else None
    pipeline = Pipeline(model, info, settings, noise, known_times)
    profile = pipeline.profile
    hashed = Fingerprinter(source).take
    parts = []
    # A slow method gets short chunks, so that it reports progress and can be cancelled.
    stride = min(2**19, 2**12 * pipeline.filter.rows_at_once, info.samples_in(2**26))
    stops = [*range(stride, info.samples, stride), info.samples]
    # The next chunk is observed while this one is filtered. For video that is nearly all the work.
    with cores_shared(1 if len(info.frame_shape) == 2 else 2), ThreadPoolExecutor(1) as ahead:
        coming = ahead.submit(pipeline.observe, source, stops[0], hashed)
        for done, stop in enumerate(stops, 1):
            progress(f"Analysing {info.name}", (done - 1) / len(stops))
            observations = coming.result()
            if done < len(stops):
                coming = ahead.submit(pipeline.observe, source, stops[done], hashed)
            parts.append(pipeline.filter.step(observations))
            if done % 128 == 0:  # memory in many small pieces would never be given back
                parts[-128:] = [Estimates.join(parts[-128:])]
            if on_partial and done.bit_count() == 1 and done < len(stops):
                so_far = describe_run(source, pipeline, Estimates.join(parts))
                on_partial(replace(so_far, source=replace(info, samples=stop)))
    estimates = Estimates.join([*parts, pipeline.finish()])
    del parts
    if not any(map(len, [estimates, *pipeline.tracks.values()])):
        raise BeliefscopeError(
            f"{info.address} holds no {pipeline.domain.title} in {info.channel}. "
            f"No {profile.noun}s were found: it is flat, missing, noise, or another kind of signal."
        )
    fingerprint(source, progress)
    if not causal:
        estimates = pipeline.smooth(estimates, spend=True)
    return replace(
        describe_run(source, pipeline, estimates),
        labels=labels,
        reference_times=reference_times,
        truth=truth_at(estimates.time_s, labels, profile.match_s),
    )


def describe_run(source: Source, pipeline: Pipeline, estimates: Estimates) -> Run:
    model, conditions = pipeline.filter.model, pipeline.front_end.conditions
    return Run(
        source=source.info,
        source_fingerprint=source.identity,
        model_fingerprint=model.fingerprint,
        model_training={k: v for k, v in model.training.items() if k != "fingerprints"},
        front_end=model.front_end,
        chain=[part.tolist() for part in pipeline.filter.chain],
        settings=replace(pipeline.filter.settings, device=pipeline.filter.device.type),
        noise={name: level for name, level in pipeline.noise.levels.items() if level},
        reference_times=False,
        missing_s=float(np.diff(conditions.spans([MISSING], source.info.duration_s)).sum()),
        caveat=pipeline.profile.caveat,
        position=position_at(source, estimates.time_s),
        tracks={"estimates": estimates, "conditions": conditions, **pipeline.tracks},
        model_file=model_file(model),
        diary=list(source.diary),
        truth=np.full(len(estimates), -1),
    )

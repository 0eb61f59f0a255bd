"""A whole recording through the pipeline, in bounded memory."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .errors import BeliefscopeError
from .evaluation.matching import truth_at
from .filtering.settings import FilterSettings
from .filtering.tables import Estimates
from .inputs import load_model
from .models.model import Model
from .pipeline import Pipeline
from .progress import Progress, silent
from .streams.runfile import Run
from .streams.source import Source, chunks, fingerprint


def analyze(
    source: Source,
    model: Model | None = None,
    settings: FilterSettings | None = None,
    *,
    causal: bool = False,
    noise: Mapping[str, float] | None = None,
    reference_times: bool = False,
    progress: Progress = silent,
) -> Run:
    """Filter a recording and, unless `causal`, smooth it.

    With `reference_times` the times of the labels, but never their states, replace detection.
    """
    info, labels = source.info, source.labels
    model = model or load_model(domain=info.kind)
    if reference_times and labels is None:
        raise BeliefscopeError(f"{info.address} has no labels to take reference times from.")
    known_times = labels.time_s if labels and reference_times else None
    pipeline = Pipeline(model, info.rate_hz, settings, noise, known_times)
    domain, settings = pipeline.domain, pipeline.filter.settings

    parts, missing = [], 0
    # A slow method gets short chunks, so that it reports progress and can be cancelled.
    for chunk in chunks(source, min(2**20, 2**12 * pipeline.filter.rows_at_once)):
        progress(f"Analysing {info.name}", pipeline.fed / info.samples)
        missing += int(np.isnan(chunk).sum())
        parts.append(pipeline.feed(chunk))
    estimates = Estimates.join([*parts, pipeline.finish()])
    if not len(estimates):
        raise BeliefscopeError(
            f"No {domain.noun}s were found in {info.channel} of {info.address}: "
            "it is flat, missing, all noise, or another kind of signal."
        )
    return Run(
        source=info,
        source_fingerprint=fingerprint(source),
        model_fingerprint=model.fingerprint,
        settings=replace(settings, device=pipeline.filter.device.type),
        noise={name: level for name, level in (noise or {}).items() if level},
        reference_times=reference_times,
        missing_s=missing / info.rate_hz,
        estimates=estimates if causal else pipeline.smooth(estimates),
        truth=truth_at(estimates.time_s, labels, domain.match_s),
    )

"""Scores against rising noise, on a stretch of any recording."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.metrics import Tally, share
from beliefscope.core.inference.models.model import Model
from beliefscope.core.inference.settings import FilterSettings, for_comparison
from beliefscope.core.inference.tables import Estimates, Flag
from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.pipeline import Pipeline

from .trials import Row, filtered, observe

LEVELS = 6
OBSERVATIONS = 400


def sweep(
    source: Source,
    model: Model,
    settings: FilterSettings,
    methods: Sequence[str],
    kind: str,
    start_s: float = 0,
    progress: Progress = silent,
) -> Iterator[Row]:
    """One row for each method and level, from none of that kind of noise to its most.

    Where the stretch has no labels, what `gbf` makes of the untouched signal stands in for them.
    """
    info = source.info
    pipeline = Pipeline(model, source.info, replace(settings, method="gbf"))
    profile = pipeline.profile
    labels = pipeline.domain.labels(source, model)
    length = round(OBSERVATIONS * profile.cell_s * info.rate_hz)
    stop = min(max(round(start_s * info.rate_hz), 0) + length, info.samples)
    start = max(stop - length, 0)
    span = start / info.rate_hz, stop / info.rate_hz
    if not stop:
        raise BeliefscopeError("There is no signal to sweep yet.")
    labelled = bool(labels and len(labels.between(*span).state))
    if not (labels and labelled):
        clean = filtered(pipeline.filter, observe(pipeline, source, {}, start, stop))
        clean = clean[clean.flag == Flag.NONE]
        labels = Labels(clean.time_s, clean.state)
    filters = [Filter(model, for_comparison(settings, method)) for method in methods]
    most = next(each.maximum for each in profile.noise_kinds if each.name == kind)
    for done, level in enumerate(np.linspace(0, most, LEVELS).tolist()):
        observations = observe(pipeline, source, {kind: level}, start, stop)
        for running in filters:
            parts = [filtered(running, observations[:0])]
            stride = 16 * running.rows_at_once
            for at in range(0, len(observations), stride):
                progress("Sweeping the noise", done / LEVELS)
                parts.append(running.step(observations[at : at + stride]))
            tally = Tally.of(Estimates.join(parts), labels, profile.match_s, *span)
            yield tally.summary() | {
                "method": running.settings.method,
                "noise": level,
                "sure_and_wrong": share(tally.sure_and_wrong, tally.estimated),
                "labelled": labelled,
                "span_s": span,
            }

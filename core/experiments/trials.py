"""Several methods on the same noisy observations, with the GBF paper's metrics."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.matching import truth_at
from beliefscope.core.inference.metrics import Tally, ranking_scores, share
from beliefscope.core.inference.tables import Estimates, Observations
from beliefscope.core.io.source import Source
from beliefscope.core.labels import Labels
from beliefscope.core.session.pipeline import Pipeline

Row = dict[str, Any]


def observe(
    pipeline: Pipeline, source: Source, noise: Mapping[str, float], start: int, stop: int
) -> Observations:
    """Samples [start, stop), through a front end that has seen nothing before them."""
    pipeline.restart(start, pipeline.filter.settings, noise)
    stride = source.info.samples_in(2**22)
    parts = [pipeline.observe(source, min(at + stride, stop)) for at in range(start, stop, stride)]
    observations = Observations.join([*parts, pipeline.front_end.finish()])
    observations.restart[:1] = True
    return observations


def end_to_end(parts: Sequence[tuple[Observations, Labels]]) -> tuple[Observations, Labels]:
    """Recordings on one time axis, well apart."""
    pitch = max(labels.time_s[-1] for _, labels in parts) + 100
    moved = [labels.moved(-index * pitch, 1) for index, (_, labels) in enumerate(parts)]
    columns = ([getattr(each, name) for each in moved] for name in ("time_s", "state", "unscored"))
    time_s, state, unscored = map(np.concatenate, columns)
    seen = [replace(o, time_s=o.time_s + index * pitch) for index, (o, _) in enumerate(parts)]
    return Observations.join(seen), Labels(time_s, state, unscored)


def filtered(running: Filter, observations: Observations) -> Estimates:
    """From a fresh start."""
    running.reset(running.settings)
    return running.step(observations)


def scores(estimates: Estimates, labels: Labels, tolerance_s: float) -> Row:
    truth = truth_at(estimates.time_s, labels, tolerance_s)
    return summary(Tally.of(estimates, labels, tolerance_s), estimates, truth)


def summary(tally: Tally, estimates: Estimates, truth: np.ndarray) -> Row:
    """`auc` is the mean over the states that occur, each against the rest."""
    log_belief = estimates.log_belief[truth >= 0]
    truth = truth[truth >= 0]
    areas = [ranking_scores(log_belief[:, k], truth == k)["auc"] for k in np.unique(truth)]
    coverages = map(share, tally.covered, tally.labelled)
    return tally.summary() | {
        "auc": share(sum(areas), len(areas)),
        "coverage_per_class": dict(zip(estimates.states, coverages, strict=True)),
    }


def over_seeds(rows: Iterable[Row], keys: Sequence[str]) -> list[Row]:
    """One row for each value of the `keys`: every metric's mean, and as `_sd` its deviation."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(repr([row[key] for key in keys]), []).append(row)
    results = []
    for group in groups.values():
        result = {key: group[0][key] for key in keys} | {"seeds": len(group)}
        for name in (name for name in group[0] if name not in keys):
            result[name], result[f"{name}_sd"] = _mean_and_deviation([row[name] for row in group])
        results.append(result)
    return results


def _mean_and_deviation(values: list[Any]) -> tuple[Any, Any]:
    if isinstance(values[0], dict):
        pairs = {key: _mean_and_deviation([each[key] for each in values]) for key in values[0]}
        return {key: p[0] for key, p in pairs.items()}, {key: p[1] for key, p in pairs.items()}
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else np.nan

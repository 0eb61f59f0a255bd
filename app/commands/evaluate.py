"""beliefscope evaluate"""

import json
import math
from argparse import Namespace
from dataclasses import replace
from typing import Any

from beliefscope.app.cli import OF_STRUCTURES
from beliefscope.app.shell.system import offscreen_application
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.experiments import beats, meltpool, mitdb, paper, rhythms
from beliefscope.core.experiments.held_out import HeldOut, fold_models
from beliefscope.core.experiments.mixture import Curves, Mixture
from beliefscope.core.experiments.trials import Row
from beliefscope.core.files import check_replaceable, replacing
from beliefscope.core.inference.settings import OF_THE_PAPER, FilterSettings, for_comparison
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.progress import Progress
from beliefscope.core.session.inputs import load_model

from . import structures, tables
from .progress import progress_bar

HELD_OUT = {"ecg-beats": beats.evaluate, "ecg-rhythms": rhythms.evaluate}


def run(arguments: Namespace) -> None:
    name, folder = arguments.experiment, arguments.out
    if folder:  # before the long wait, not after it
        _application = offscreen_application()
        from beliefscope.app.picture_files import check_picture_path
        from beliefscope.app.shell.lab import figures

        check_replaceable(folder / f"{name}.json", b'[{"records"')
        check_picture_path(folder / f"{name}.png")
    with progress_bar() as progress:
        rows, curves = _evaluate(arguments, progress)
    text = json.dumps(_without_nan(rows))
    if arguments.json:
        print(text)
    else:
        tables.PRINTERS[name](rows)
    if folder:
        with replacing(folder / f"{name}.json") as draft:
            draft.write_text(text, encoding="utf-8")
        figures.save(folder / f"{name}.png", name, rows, curves)


def _evaluate(arguments: Namespace, progress: Progress) -> tuple[list[Row], Curves | None]:
    name, plan = arguments.experiment, TrainingPlan(arguments.effort, seed=arguments.seed)
    if name in OF_STRUCTURES:
        return structures.evaluate(arguments, plan, progress), None
    of_the_paper = name in ("gaussian-mixture", *paper.NOISES)
    methods = arguments.method or (OF_THE_PAPER if of_the_paper or name == "meltpool" else ["gbf"])
    methods = list(dict.fromkeys(methods))
    threshold = paper.THRESHOLD if of_the_paper else FilterSettings.threshold
    settings = FilterSettings(
        methods[0],
        arguments.prior_weight,
        threshold if arguments.threshold is None else arguments.threshold,
        arguments.particles,
        arguments.seed,
        arguments.device,
    )
    kind, levels = paper.NOISES.get(name, ("white", []))
    noises = [{term or kind: level for term, level in each.items()} for each in arguments.noise]
    if arguments.seeds < 1:
        raise BeliefscopeError("There must be at least one seed.")
    seeds = [replace(settings, seed=settings.seed + n).seed for n in range(arguments.seeds)]

    if name == "gaussian-mixture":
        if noises or arguments.model:
            raise BeliefscopeError("The Gaussian mixture takes neither --noise nor --model.")
        return Mixture(methods, seeds, settings, progress).run()
    if of_the_paper:
        noises = noises or [{kind: level} for level in levels]
        effort, model = arguments.effort, arguments.model
        study = paper.Study(name, methods, noises, seeds, settings, effort, model, progress)
        return study.run(), None
    if name in HELD_OUT:
        if noises or arguments.model:
            raise BeliefscopeError(f"{name} takes neither --noise nor --model.")
        return list(HELD_OUT[name](HeldOut(fold_models(plan, progress), settings, progress))), None
    if name == "meltpool":
        model = load_model(arguments.model, "meltpool")
        return meltpool.evaluate(model, settings, methods, noises, arguments.causal, progress), None
    model, reference, rows = load_model(arguments.model), arguments.beats == "reference", []
    for noise in noises or [{}]:
        for method in methods:
            own = for_comparison(settings, method)
            trial = mitdb.Trial(model, own, noise, arguments.causal, reference, progress)
            parts = {
                "mitdb": trial.beats,
                "mitdb-noise": trial.stress,
                "mitdb-review": trial.review,
            }
            rows += parts[name]()
    return rows, None


def _without_nan(value: Any) -> Any:
    """JSON has none."""
    if isinstance(value, list):
        return [_without_nan(each) for each in value]
    if isinstance(value, dict):
        return {key: _without_nan(each) for key, each in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value

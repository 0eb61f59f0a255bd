"""beliefscope evaluate"""

import json
import math
from argparse import Namespace
from typing import Any

from core.evaluation import meltpool, mitdb
from core.inputs import load_model

from ..cli import filter_settings
from ..formats import percent
from .progress import progress_bar


def run(arguments: Namespace) -> None:
    settings, noise, causal = filter_settings(arguments), arguments.noise, arguments.causal
    with progress_bar() as progress:
        if arguments.experiment != "meltpool":
            reference = arguments.beats == "reference"
            trial = mitdb.Trial(
                load_model(arguments.model), settings, noise, causal, reference, progress
            )
            parts = {
                "mitdb": trial.beats,
                "mitdb-noise": trial.stress,
                "mitdb-review": trial.review,
            }
            rows = parts[arguments.experiment]()
        else:
            rows = meltpool.evaluate(
                load_model(arguments.model, "meltpool"), settings, noise, causal, progress
            )
    if arguments.json:
        print(json.dumps([{key: _or_null(value) for key, value in row.items()} for row in rows]))
    else:
        printers = {"meltpool": _print_windows, "mitdb-review": _print_review}
        printers.get(arguments.experiment, _print_beats)(rows)


def _print_review(rows: list[dict[str, Any]]) -> None:
    print(f"{'Records':<16}{'Errors':>7}{'After 25 prompts':>18}{'After 25 at random':>20}")
    for row in rows:
        after = f"{row['errors_after_queue']:>18}{row['errors_after_random']:>20}"
        print(f"{row['records']:<16}{row['errors']:>7}{after}")
    v, s = (percent(rows[0][f"{state}_burden_coverage"], 0) for state in "vs")
    print(f"The burden's 90% interval holds the truth in {v} of records for V, and {s} for S.")


def _print_windows(rows: list[dict[str, Any]]) -> None:
    scores = ("average_precision", "auc", "f1", "brier", "ece", "flagged")
    print(
        f"{'Data':<15}{'Method':<14}{'Noise':>6}",
        *(f"{name:>7}" for name in ("AP", "AUC", "F1", "Brier", "ECE", "Flagged")),
    )
    for row in rows:
        print(
            f"{row['records']:<15}{row['method']:<14}{row['noise']!s:>6}",
            *(f"{row[name]:>7.3f}" for name in scores),
        )
    print("Scores on simulated video say nothing about real builds.")


def _print_beats(rows: list[dict[str, Any]]) -> None:
    print(
        f"{rows[0]['method']}, {rows[0]['estimates']}, noise {rows[0]['noise']}; pairs are Se / +P"
    )
    pairs = {"beat": "Found", "v": "V", "s": "S", "f": "F", "q": "Q"}
    pairs |= {"af": "AF"} if "af_se" in rows[0] else {}
    print(f"{'Records':<16}{'Beats':>7}{'Accuracy':>10}{'ECE':>7}{'Coverage':>10}", end="")
    print(f"{'Flagged':>9}{'Sure, wrong':>13}", end="")
    print(*(f"{title:^17}" for title in pairs.values()), sep="")
    for row in rows:
        accuracy, coverage = percent(row["accuracy"], 2), percent(row["coverage"])
        print(
            f"{row['records']:<16}{row['beats']:>7}{accuracy:>10}{row['ece']:>7.3f}{coverage:>10}",
            end="",
        )
        print(f"{percent(row['flagged'], 2):>9}{percent(row['sure_and_wrong'], 2):>13}", end="")
        for key in pairs:
            se, ppv = (percent(row[f"{key}_{of}"], 1 + (key == "beat")) for of in ("se", "ppv"))
            print(f"{se.rstrip('%'):>8}/{ppv.rstrip('%'):<8}", end="")
        print()


def _or_null(value: Any) -> Any:
    """JSON has no NaN."""
    return None if isinstance(value, float) and math.isnan(value) else value

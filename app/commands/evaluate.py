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
        if arguments.experiment == "mitdb":
            reference = arguments.beats == "reference"
            rows = mitdb.evaluate(
                load_model(arguments.model), settings, noise, causal, reference, progress
            )
        else:
            rows = meltpool.evaluate(
                load_model(arguments.model, "meltpool"), settings, noise, causal, progress
            )
    if arguments.json:
        print(json.dumps([{key: _or_null(value) for key, value in row.items()} for row in rows]))
    elif arguments.experiment == "mitdb":
        _print_beats(rows)
    else:
        _print_windows(rows)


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
    print(f"{'Records':<16}{'Beats':>7}{'Accuracy':>10}{'ECE':>7}{'Coverage':>10}", end="")
    print(*(f"{title:^17}" for title in pairs.values()), sep="")
    for row in rows:
        accuracy, coverage = percent(row["accuracy"], 2), percent(row["coverage"])
        print(
            f"{row['records']:<16}{row['beats']:>7}{accuracy:>10}{row['ece']:>7.3f}{coverage:>10}",
            end="",
        )
        for key in pairs:
            se, ppv = (percent(row[f"{key}_{of}"], 1 + (key == "beat")) for of in ("se", "ppv"))
            print(f"{se.rstrip('%'):>8}/{ppv.rstrip('%'):<8}", end="")
        print()


def _or_null(value: Any) -> Any:
    """JSON has no NaN."""
    return None if isinstance(value, float) and math.isnan(value) else value

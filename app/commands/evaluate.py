"""beliefscope evaluate"""

import json
import math
from argparse import Namespace
from typing import Any

from core.evaluation import mitdb
from core.inputs import load_model

from ..cli import filter_settings
from ..formats import percent
from .progress import progress_bar


def run(arguments: Namespace) -> None:
    with progress_bar() as progress:
        rows = mitdb.evaluate(
            load_model(arguments.model),
            filter_settings(arguments),
            arguments.noise,
            arguments.causal,
            arguments.beats == "reference",
            progress,
        )
    if arguments.json:
        print(json.dumps([{key: _or_null(value) for key, value in row.items()} for row in rows]))
        return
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

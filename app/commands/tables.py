"""The experiments' rows as tables for a terminal."""

import math
from collections.abc import Callable
from functools import partial
from itertools import groupby

from beliefscope.app.formats import percent
from beliefscope.core.experiments.trials import Row

METRICS = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "auc": "AUC",
    "coverage": "Coverage",
    "set_size": "Set size",
    "brier": "Brier",
    "ece": "ECE",
    "posterior_error": "Error in p",
}


def _print_study(rows: list[Row]) -> None:
    def cell(mean: float, deviation: float) -> str:
        spread = "" if math.isnan(deviation) else f" ±{deviation:.3f}".replace("±0.", "±.")
        return f"{mean:.3f}{spread}".rjust(12)

    metrics, seeds = [name for name in METRICS if name in rows[0]], rows[0]["seeds"]
    for noise, group in groupby(rows, lambda row: row["noise"]):
        print(f"{f'Noise {noise}':<13}", *(f"{METRICS[name]:>12}" for name in metrics), end="")
        print("  Coverage of", ", ".join(rows[0]["coverage_per_class"]))
        for row in group:
            print(
                f"{row['method']:<13}",
                *(cell(row[name], row[f"{name}_sd"]) for name in metrics),
                "",
                *(f"{share:.2f}" for share in row["coverage_per_class"].values()),
            )
        print()
    spread = f"the mean ± the deviation over {seeds} seeds" if seeds > 1 else "from one seed"
    print(f"Estimates are causal. Each figure is {spread}.")


def _each_trial(printer: Callable[[list[Row]], None], rows: list[Row]) -> None:
    for (method, noise), group in groupby(rows, lambda row: (row["method"], row["noise"])):
        print(f"{method}, {rows[0]['estimates']}, noise {noise}")
        printer(list(group))


def _print_review(rows: list[Row]) -> None:
    print(f"{'Records':<16}{'Errors':>7}{'After 25 prompts':>18}{'After 25 at random':>20}")
    for row in rows:
        after = f"{row['errors_after_queue']:>18}{row['errors_after_random']:>20}"
        print(f"{row['records']:<16}{row['errors']:>7}{after}")
    v, s = (percent(rows[0][f"{state}_burden_coverage"], 0) for state in "vs")
    print(f"The burden's 90% interval holds the truth in {v} of records for V, and {s} for S.")


def _print_windows(rows: list[Row]) -> None:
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


def _print_beats(rows: list[Row]) -> None:
    print("Pairs are Se / +P.")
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


def _print_by_method(note: str, rows: list[Row]) -> None:
    """One column for each method."""
    for (records, noise), group in groupby(rows, lambda row: (row["records"], row["noise"])):
        own = list(group)
        print(f"{f'{records}, noise {noise}':<32}", *(f"{row['method']:>11}" for row in own))
        for key in dict.fromkeys(k for row in own for k, v in row.items() if isinstance(v, float)):
            cells = (f"{row.get(key, math.nan):11.4f}".replace("nan", "  –") for row in own)
            if key != "noise":
                print(f"{key:<32}", *cells)
    print(note)


HELD_OUT = "Each patient is held out from all but the wave network, which the folds share."
NOT_THE_PAPERS = "Simulated. The paper's data cannot be rebuilt exactly, so these are not its own."
PRINTERS: dict[str, Callable[[list[Row]], None]] = {
    **dict.fromkeys(("gaussian-mixture", "mnist", "fashion-mnist", "mitdb-38-10"), _print_study),
    **dict.fromkeys(("mitdb", "mitdb-noise"), partial(_each_trial, _print_beats)),
    "mitdb-review": partial(_each_trial, _print_review),
    **dict.fromkeys(("ecg-beats", "ecg-rhythms"), partial(_print_by_method, HELD_OUT)),
    "meltpool": _print_windows,
    **dict.fromkeys(("frame", "frame-joint"), partial(_print_by_method, NOT_THE_PAPERS)),
    "silverbox": partial(_print_by_method, "Free runs, from the first 50 samples of each test."),
    "shake-table": partial(_print_by_method, "Each floor is estimated without its own sensor."),
}

"""An experiment's plots, as one picture."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from beliefscope.app.picture_files import save_picture
from beliefscope.app.plots.items import Bars
from beliefscope.app.plots.theme import apply_theme, theme
from beliefscope.core.experiments import mixture
from beliefscope.core.experiments.trials import Row
from beliefscope.core.inference.settings import METHODS

from .charts import Figure

METRICS = ("accuracy", "coverage", "set_size", "macro_f1", "brier", "ece")
ACROSS = {
    "mnist": "Flip rate",
    "fashion-mnist": "Gaussian noise (σ)",
    "mitdb-38-10": "White noise (mV)",
    "simulated": "Sensor noise (%), in simulated video",
}


def save(path: Path, experiment: str, rows: Sequence[Row], curves: mixture.Curves | None) -> None:
    """Scores against noise, for the experiments that vary its level."""
    rows = [
        row
        for row in rows
        if row["records"] in ACROSS and row["method"] in METHODS and isinstance(row["noise"], float)
    ]
    if curves:
        _save(_mixture(curves), path)
    elif rows:
        figure, seeds = _blank(len(METRICS), 3, 680), rows[0].get("seeds", 1)
        spread = f" Bars are one deviation over {seeds} seeds." * (seeds > 1)
        figure.against_noise(
            rows, METRICS, ACROSS[rows[0]["records"]], f"{experiment}, causal.{spread}"
        )
        _save(figure, path)


def _mixture(curves: mixture.Curves) -> Figure:
    """The paper's figures 4 and 5."""
    figure, grid = _blank(2, 2, 400), mixture.GRID
    (densities, posteriors), (truth, *methods) = figure.charts, curves.posteriors
    figure.legend.name(methods, "Simulated. Dashes are the truth; bars are the training draws.")
    densities.start("x", "Density of each class")
    for state, draws in enumerate(curves.censored):
        counts, edges = np.histogram(draws, 16)
        kept = (
            len(draws) / math.erf(mixture.KEPT_WITHIN / math.sqrt(2)) * np.diff(edges)
        )  # as if the tails had been drawn too
        densities.plot.add(Bars(state, 0.7)).set(edges[:-1], edges[1:], 0, counts / kept)
        densities.guide(
            grid, np.exp(-((grid - mixture.MEANS[state]) ** 2) / 2) / np.sqrt(2 * np.pi)
        )
    densities.frame(grid, [0, 0.55])
    posteriors.start("x", "P(class 0 | x)")
    for method in reversed(methods):
        posteriors.curve(method, grid, curves.posteriors[method], sizes=5)
    posteriors.guide(grid, curves.posteriors[truth])
    posteriors.frame([-2.5, 2.5], [0, 1])
    return figure


def _blank(count: int, columns: int, height: int) -> Figure:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    apply_theme(application, "light")
    figure = Figure(count, columns)
    figure.setStyleSheet(f"background: {theme().panel}")
    figure.resize(1200, height)
    return figure


def _save(figure: Figure, path: Path) -> None:
    figure.grab()  # the first painting settles the charts' ranges
    save_picture(figure.grab().toImage(), path)

"""Line charts with one curve for each method, for the window and for saved figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QVBoxLayout, QWidget

from beliefscope.app.plots.theme import theme
from beliefscope.core.inference.settings import METHODS

# Apart from the states' colours. Each method has a mark too, so that colour is never alone.
SHADES = ["", *"#8a7dff #8a96a6 #e5484d #d98a00 #00a5a5 #6fa82d #c052c9 #f0509a".split()]
SYMBOLS = zip("o d s t1 t x + star p".split(), "●◆■▲▼✕+★⬟", strict=True)  # plotted, and in text
MARKS = dict(zip(METHODS, SYMBOLS, strict=True))
TITLES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "auc": "AUC",
    "coverage": "Coverage",
    "set_size": "Mean set size",
    "brier": "Brier score",
    "ece": "Calibration error (ECE)",
    "sure_and_wrong": "Wrong at over 90%",
}


def shade_of(method: str) -> str:
    return SHADES[list(METHODS).index(method)] or theme().text


class Chart(pg.PlotWidget):
    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAntialiasing(True)
        self.showGrid(True, True, 0.15)
        for side in ("bottom", "left"):  # before it has a label, or the prefix's scale stays on
            self.getAxis(side).enableAutoSIPrefix(False)

    def start(self, across: str, up: str) -> None:
        """Empty, and in the present theme."""
        self.clear()
        self.setBackground(theme().panel)
        for side, title in (("bottom", across), ("left", up)):
            axis = self.getAxis(side)
            axis.setPen(theme().muted)
            axis.setTextPen(theme().muted)
            axis.setLabel(title, color=theme().muted)

    def curve(self, method: str, x: Any, y: Any, sizes: Any = 7, deviation: Any = None) -> None:
        shade, x, y = shade_of(method), np.array(x, float), np.array(y, float)
        pen = pg.mkPen(shade, width=2.2 if method == "gbf" else 1.4)
        marks = {"symbol": MARKS[method][0], "symbolSize": sizes, "symbolBrush": shade}
        self.plot(x, y, pen=pen, symbolPen=None, connect="finite", antialias=True, **marks)
        if deviation is not None and np.isfinite(deviation).all():
            self.addItem(pg.ErrorBarItem(x=x, y=y, height=2 * np.array(deviation), pen=shade))

    def guide(self, x: Any, y: Any) -> None:
        pen = pg.mkPen(theme().muted, width=1.4, style=Qt.PenStyle.DashLine)
        self.plot(x, y, pen=pen, antialias=True)


class Legend(QLabel):
    def name(self, methods: Sequence[str], note: str = "") -> None:
        names = (
            f'<span style="color: {shade_of(m)}">{MARKS[m][1]}&nbsp;{m}</span>' for m in methods
        )
        self.setText(
            " &nbsp; ".join([*names, f'<span style="color: {theme().muted}">{note}</span>'])
        )


class Figure(QWidget):
    """Charts in a grid, under one legend."""

    def __init__(self, count: int, columns: int) -> None:
        super().__init__()
        self.legend, self.charts = Legend(wordWrap=True), [Chart() for _ in range(count)]
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 4, 8, 4)
        column.addWidget(self.legend)
        column.addLayout(grid := QGridLayout(), stretch=1)
        for index, chart in enumerate(self.charts):
            grid.addWidget(chart, *divmod(index, columns))

    def against_noise(
        self, rows: Sequence[Mapping[str, Any]], metrics: Sequence[str], across: str, note: str
    ) -> None:
        methods = list(dict.fromkeys(row["method"] for row in rows))
        self.legend.name(methods, note)
        for chart, metric in zip(self.charts, metrics, strict=True):
            chart.start(across, TITLES[metric])
            for method in reversed(methods):  # the first goes on top
                own = [row for row in rows if row["method"] == method]
                x, y, sd = (
                    [r.get(k, np.nan) for r in own] for k in ("noise", metric, f"{metric}_sd")
                )
                chart.curve(method, x, y, deviation=sd)

"""Line charts with one curve for each method, for the window and for saved figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PySide6.QtWidgets import QGridLayout, QLabel, QVBoxLayout, QWidget

from beliefscope.app.plots.canvas import MARGIN, Axis, Canvas, Plot
from beliefscope.app.plots.items import Curve, Dots, joined
from beliefscope.app.plots.text import Caption
from beliefscope.core.inference.settings import METHODS

# Apart from the states' colours. Each method has a mark too, so that colour is never alone.
SHADES = ["text", *"#8a7dff #8a96a6 #e5484d #d98a00 #00a5a5 #6fa82d #c052c9 #f0509a".split()]
SYMBOLS = zip("o d s t1 t x + star p".split(), "●◆■▲▼✕+★⬟", strict=True)  # plotted, and in text
MARKS = dict(zip(METHODS, SYMBOLS, strict=True))
PADDING = 0.06  # around the data, as a share of its range
LINE = 16  # pixels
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
    return SHADES[list(METHODS).index(method)]


class Chart(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.ci.setContentsMargins(0, 0, MARGIN, LINE)
        self.plot = self.add_plot(Plot("", Axis("bottom"), gutter=44, ground=None, moves="xy"))
        self.plot.left.setStyle(tickAlpha=None, hideOverlappingLabels=True)
        self.plot.showGrid(x=True, y=True, alpha=0.2)
        self._across = Caption(self.ci, anchor=(0.5, 1))
        self.plot.view.sigResized.connect(self._place_label)
        self.setMinimumSize(120, 90)

    def start(self, across: str, up: str) -> None:
        self.plot.view.clear()
        self.plot.title.set(up)
        self._across.set(across)
        self.setAccessibleName(f"{up} against {across}")

    def frame(self, x: Any, y: Any) -> None:
        """Show at least these values."""
        self.plot.view.set_home(_padded(x), _padded(y))

    def curve(self, method: str, x: Any, y: Any, sizes: Any = 7, deviation: Any = None) -> None:
        ink = shade_of(method)
        self.plot.add(Curve(ink, width=2.2 if method == "gbf" else 1.4)).set(x, y)
        marks = self.plot.add(Dots(ink, symbol=MARKS[method][0]))
        marks.set(x, y)
        marks.setSize(sizes)
        if deviation is not None:
            ends = np.column_stack([np.subtract(y, deviation), np.add(y, deviation)])
            self.plot.add(Curve(ink)).set(np.repeat(x, 3), joined(ends))

    def guide(self, x: Any, y: Any) -> None:
        self.plot.add(Curve("muted", width=1.4, dashed=True)).set(x, y)

    def _place_label(self) -> None:
        self._across.place(self.plot.view.sceneBoundingRect().center().x(), self.height())


def _padded(values: Any) -> tuple[float, float]:
    known = [value for value in values if np.isfinite(value)] or [0]
    room = PADDING * (max(known) - min(known) or 1)
    return min(known) - room, max(known) + room


class Legend(QLabel):
    def name(self, methods: Sequence[str], note: str = "") -> None:
        names = []
        for method in methods:
            name = f"{MARKS[method][1]}&nbsp;{method}"
            shade = shade_of(method)
            names.append(name if shade == "text" else f'<font color="{shade}">{name}</font>')
        self.setText(f"<span>{' &nbsp; '.join([*names, note])}</span>")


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
            chart.frame([row["noise"] for row in rows], [row.get(metric, np.nan) for row in rows])

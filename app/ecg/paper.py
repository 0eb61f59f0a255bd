"""ECG paper and the traces on it, for the screen and for print."""

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter, QPen

from beliefscope.app.plots.theme import Theme, colour


def rule(
    painter: QPainter, box: QRectF, mm: float, shades: Theme, left: float, width: float = 0
) -> None:
    """A 1 mm and 5 mm grid, with a bold line at x = `left`."""
    painter.fillRect(box, colour(shades.paper))
    for pitch, shade in ((mm, shades.fine_grid), (5 * mm, shades.bold_grid)):
        painter.setPen(QPen(colour(shade), width))
        across = np.arange(box.left() + (left - box.left()) % pitch, box.right() + 0.01, pitch)
        down = np.arange(box.top(), box.bottom() + 0.01, pitch)
        painter.drawLines([QLineF(x, box.top(), x, box.bottom()) for x in across.tolist()])
        painter.drawLines([QLineF(box.left(), y, box.right(), y) for y in down.tolist()])


def level(lead: np.ndarray) -> float:
    """Its baseline."""
    finite = lead[np.isfinite(lead)]
    return float(np.median(finite)) if len(finite) else 0.0


def extremes(
    time_s: np.ndarray, samples: np.ndarray, first: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest of every `step` samples, in their order, if that saves much.

    Bins are fixed to the recording, so that the trace does not shimmer as it scrolls.
    """
    if step <= 4:
        return time_s, samples
    skipped = -first % step
    bins = samples[skipped : skipped + max(len(samples) - skipped, 0) // step * step].reshape(
        -1, step
    )
    within = np.sort([bins.argmin(axis=1), bins.argmax(axis=1)], axis=0)
    kept = (skipped + step * np.arange(len(bins)) + within).T.ravel()
    return time_s[kept], samples[kept]

"""A layer's windows as a picture of risk."""

from typing import NamedTuple

import numpy as np

from beliefscope.core.inference.tables import Flag

from .indications import BuildLog

CELLS = 160  # along each side
WIDEST_DOT = 12  # cells
UNSEEN = -2.0  # a cell where nothing was observed
UNTRUSTED = -1.0  # one with only flagged windows


class Plate(NamedTuple):
    """The square of the build plate that a map shows, in mm."""

    left: float
    bottom: float
    side: float

    @classmethod
    def around(cls, position: np.ndarray | None) -> "Plate | None":
        """None if no position is known."""
        xy = np.empty((0, 2)) if position is None else position[:, :2]
        xy = xy[np.isfinite(xy).all(axis=1)]
        if not len(xy):
            return None
        low = xy.min(axis=0)
        high = xy.max(axis=0)
        side = 1.15 * float((high - low).max()) or 1.0
        left, bottom = ((low + high - side) / 2).tolist()
        return cls(left, bottom, side)


def layer_map(log: BuildLog, plate: Plate) -> np.ndarray:
    """(CELLS, CELLS), with +y up. Each window is a dot, and where dots overlap the worst shows."""
    log = log[(log.flag != Flag.IDLE) & np.isfinite(log.position[:, :2]).all(axis=1)]
    cells = (log.position[:, :2] - plate[:2]) * (CELLS / plate.side)
    stride = np.median(np.hypot(*np.diff(cells, axis=0).T)) if len(cells) > 1 else WIDEST_DOT
    radius = int(np.clip(np.ceil(0.62 * stride), 1, WIDEST_DOT))
    column, row = cells.astype(int).clip(0, CELLS - 1).T
    centres = np.full(CELLS * CELLS, UNSEEN, np.float32)
    # An untrusted window must not hide beneath a sound one, so it ranks as an even risk.
    np.maximum.at(centres, (CELLS - 1 - row) * CELLS + column, np.nan_to_num(log.risk, nan=0.5))
    taken = np.flatnonzero(centres > UNSEEN)
    down, across = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    inside = np.hypot(down, across) <= radius
    rows = (taken[:, None] // CELLS + down[inside]).clip(0, CELLS - 1)
    columns = (taken[:, None] % CELLS + across[inside]).clip(0, CELLS - 1)
    picture = centres.copy()
    np.maximum.at(picture, (rows * CELLS + columns).ravel(), centres[taken].repeat(inside.sum()))
    return np.where(picture == 0.5, UNTRUSTED, picture).reshape(CELLS, CELLS)

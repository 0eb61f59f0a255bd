"""Each frame's label and position, from whichever of the ways they can be given."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.cells import MISSING
from beliefscope.core.io.journal import Entry
from beliefscope.core.labels import Labels
from beliefscope.core.session.export import is_estimates_table

from .tables import read_table

SOUND = "sound"
PORE = "pore"
MOST_STATES = 12
PORE_RADIUS_MM = 0.1  # for a CT pore whose size is not given
SYNONYMS = dict.fromkeys(("0", "0.0", "0,0", "false", "no", "no pore", "ok", "good"), SOUND)
SYNONYMS |= dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), PORE)
SYNONYMS |= dict.fromkeys(("-1", "-1.0", *MISSING), "")


class Annotations:
    """Later additions override earlier ones, frame by frame."""

    def __init__(self, frames: int, rate_hz: float) -> None:
        self._frames = frames
        self._rate_hz = rate_hz
        self._names: list[str] = []
        self._state: np.ndarray | None = None
        self.position: np.ndarray | None = None

    @property
    def labels(self) -> Labels | None:
        """The first state is the one that needs no attention: `sound`, or else the commonest."""
        if self._state is None or not len(frames := np.flatnonzero(self._state >= 0)):
            return None
        counts = np.bincount(self._state[frames], minlength=len(self._names))
        order = sorted(np.flatnonzero(counts), key=lambda s: (self._names[s] != SOUND, -counts[s]))
        rank = np.zeros(len(counts), np.int64)
        rank[order] = range(len(order))
        names = tuple(self._names[state] for state in order)
        return Labels(frames / self._rate_hz, rank[self._state[frames]], states=names)

    def label(self, frames: slice | np.ndarray, name: str) -> None:
        """An empty name takes the label away."""
        name = state_name(name)
        if name and name not in self._names:
            if len(self._names) == MOST_STATES:
                raise BeliefscopeError(f"The labels name more than {MOST_STATES} states.")
            self._names.append(name)
        if self._state is None:
            self._state = np.full(self._frames, -1, np.int8)
        self._state[frames] = self._names.index(name) if name else -1

    def add_stored(self, labels: np.ndarray, states: Sequence[str | bytes] | str) -> None:
        """Our HDF5 layout's `labels`, and their `states`."""
        if labels.shape != (self._frames,):
            raise BeliefscopeError(f"It has {labels.shape} labels for {self._frames} frames.")
        labels = labels[()]
        listed = re.split(r"[,|\s]+", states) if isinstance(states, str) else states
        names = dict(enumerate(s.decode() if isinstance(s, bytes) else str(s) for s in listed))
        for value in np.unique(labels).tolist():
            text = value.decode() if isinstance(value, bytes) else str(value)
            self.label(labels == value, names.get(value, text))

    def place(self, xyz: np.ndarray, layer: np.ndarray | None = None) -> None:
        """Without layer numbers, each height is a layer, counted from 1."""
        if xyz.shape != (self._frames, 3):
            raise BeliefscopeError(f"It has {xyz.shape} positions for {self._frames} frames.")
        xyz = xyz[()]  # a dataset is read only once its size is known to be right
        if layer is None:
            layer = 1 + np.unique(np.nan_to_num(xyz[:, 2]).round(3), return_inverse=True)[1]
        self.position = np.column_stack([xyz, layer]).astype(np.float32)

    def add_table(self, path: Path) -> None:
        """Spans of time, CT pores, or rows for frames: the columns tell which."""
        if not path.is_file():
            raise BeliefscopeError(f"{path} does not exist.")
        table = read_table(path)
        if table.keys() >= {"start", "stop", "label"}:
            edges = np.rint(np.column_stack([table["start"], table["stop"]]) * self._rate_hz)
            if np.isnan(edges).any():
                raise BeliefscopeError(f"{path} has a span without a start or a stop.")
            if not ((edges[:, 0] >= 0) & (edges[:, 0] < self._frames) & (edges[:, 1] > 0)).all():
                raise BeliefscopeError(f"{path} has a span outside the video. Give times in s.")
            for (start, stop), name in zip(edges.astype(int), table["label"], strict=True):
                self.label(slice(start, stop), name)
        elif {"x", "y", "z"} <= table.keys() <= {"x", "y", "z", "radius", "diameter"} and (
            len(table) > 3 or len(table["x"]) != self._frames
        ):
            self._add_pores(table, path)
        else:
            self._add_rows(table, path)

    def _add_rows(self, table: dict[str, np.ndarray], path: Path) -> None:
        count = len(next(iter(table.values())))
        if "trigger" in table and np.count_nonzero(table["trigger"]) == self._frames:
            table = {name: column[table["trigger"] != 0] for name, column in table.items()}
            count = self._frames
        if "frame" in table:
            numbers = table["frame"]
            first = numbers.min()
            last = numbers.max()
            if last - first != self._frames - 1 and first > 0 and last < self._frames:
                raise BeliefscopeError(
                    f"{path} may number its frames from 0 or from 1. "
                    "Add a row for the video's first or last frame."
                )
            frames = numbers - (first if last - first == self._frames - 1 else min(first, 1))
        elif count == self._frames:
            frames = np.arange(count)
        elif "time" in table:
            frames = np.rint(table["time"] * self._rate_hz)
        else:
            raise BeliefscopeError(
                f"{path} has {count} rows for {self._frames} frames. Add a frame or time column."
            )
        if not ((frames >= 0) & (frames < self._frames)).all():
            raise BeliefscopeError(f"{path} has a row outside the video's {self._frames} frames.")
        frames = frames.astype(int)
        for name in np.unique(table.get("label", [])):
            self.label(frames[table["label"] == name], name)
        if table.keys() & {"x", "y", "z", "layer"}:
            placed = np.full((self._frames, 4), np.nan)
            flat = table.keys() & {"x", "y"}
            for column, name in enumerate(("x", "y", "z", "layer")):
                placed[frames, column] = table.get(name, 0 if flat and column < 2 else np.nan)
            self.place(placed[:, :3], placed[:, 3] if "layer" in table else None)

    def _add_pores(self, table: dict[str, np.ndarray], path: Path) -> None:
        """Frames taken within a pore's radius of it are `pore`, and all others `sound`."""
        from scipy.spatial import KDTree

        if self.position is None or not np.isfinite(self.position).all(axis=1).any():
            raise BeliefscopeError(f"{path} lists pores, but the video has no positions.")
        known = np.flatnonzero(np.isfinite(self.position).all(axis=1))
        pores = np.column_stack([table[axis] for axis in "xyz"])
        radius = table.get("radius", table.get("diameter", np.full(len(pores), np.nan)) / 2)
        if not np.isfinite(pores).all():
            raise BeliefscopeError(f"A pore in {path} lacks its x, y or z.")
        radius = np.nan_to_num(radius, nan=PORE_RADIUS_MM)
        near = KDTree(self.position[known, :3]).query_ball_point(pores, radius)
        if not any(map(len, near)):
            raise BeliefscopeError(
                f"No pore of {path} is on the scan path. Check units and origin."
            )
        self.label(known, SOUND)
        self.label(known[np.concatenate(near).astype(int)], PORE)

    def add_labels(self, labels: Labels, window: int = 1) -> None:
        """Each is for the `window` frames around its time."""
        first = np.rint(labels.time_s * self._rate_hz - (window - 1) / 2).astype(int)
        for state, name in enumerate(labels.states):
            self.label(first[labels.state == state, None] + np.arange(window), name)


def mark_entry(start: int, stop: int, name: str) -> Entry:
    """The edit that labels frames [start, stop)."""
    return {"start": max(start, 0), "stop": max(stop, 0), "label": state_name(name)}


def state_name(text: str) -> str:
    """Names go into CSV files and are joined by |, so they are kept to plain words."""
    name = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")
    name = SYNONYMS.get(name, name)
    if name and not re.fullmatch(r"\w[\w .-]{0,39}", name):
        raise BeliefscopeError("A label cannot name a state. Use up to 40 letters and digits.")
    return name


def tables_beside(video: Path) -> list[Path]:
    """In order: `<stem>.positions.csv`; `<stem>.csv`, or else `labels.csv`; `<stem>.pores.csv`."""
    folder, stem = (video, video.name) if video.is_dir() else (video.parent, video.stem)
    own = [video.parent / f"{stem}.csv", folder / "labels.csv"]
    own = [path for path in own if path.is_file() and not is_estimates_table(path)]
    paths = [video.parent / f"{stem}.positions.csv", *own[:1], video.parent / f"{stem}.pores.csv"]
    return [path for path in paths if path.is_file()]

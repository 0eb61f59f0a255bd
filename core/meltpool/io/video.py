"""A video file as a source, and a source as a file in our HDF5 layout."""

import math
from pathlib import Path

import h5py
import numpy as np

from beliefscope.core.errors import BeliefscopeError, UnknownRateError, explained
from beliefscope.core.files import replacing
from beliefscope.core.io.hdf5 import new_hdf5
from beliefscope.core.io.source import Hints, Source, SourceInfo, chunks
from beliefscope.core.io.stamps import Stamps

from .annotations import Annotations, tables_beside
from .readers import open_frames

SMALLEST_SIDE = 16
LARGEST_SIDE = 4096
MOST_FRAMES = 10**8
FASTEST_HZ = 1e7


class VideoSource(Source):
    def __init__(self, path: Path, hints: Hints) -> None:
        if not path.exists():
            raise BeliefscopeError(f"{path} does not exist.")
        self._path = path
        self._problem = f"{path} is truncated, damaged, or in a form that cannot be decoded"
        self.stamps = Stamps.of([] if path.is_dir() else [path])
        with explained(self._problem):
            self._frames = frames = open_frames(path, hints.channel)
        self.stamps.update(Stamps.of(frames.files))
        self._files = list(self.stamps)
        if not 0 < frames.count <= MOST_FRAMES:
            raise BeliefscopeError(f"{path} has {frames.count} frames; the limit is 1 to 10^8.")
        check_sides(path, frames.sides)
        self._blank = self._decode(0, 1)[:0]
        shape = self._blank.shape[1:]
        dtype = self._blank.dtype
        if (rate_hz := frames.rate_hz if hints.rate_hz is None else hints.rate_hz) is None:
            raise UnknownRateError(f"{path} does not state its frame rate. Give it with --fps.")
        pixel_um = float(hints.pixel_um or frames.extras.get("pixel_um", 0))
        self.info = SourceInfo(
            kind="meltpool",
            name=path.resolve().name if path.is_dir() else path.stem,
            address=str(path.resolve()),
            rate_hz=float(rate_hz),
            samples=frames.count,
            unit="counts",
            channel=frames.channel,
            channels=frames.channels,
            simulated=frames.extras.get("simulated", False),
            frame_shape=shape,
            bit_depth=frames.bit_depth or 8 * dtype.itemsize,
            pixel_um=pixel_um,
        )
        check_video(self.info)
        notes = Annotations(frames.count, rate_hz)
        with explained(f"The labels or positions in {path} are damaged"):
            if "labels" in frames.extras:
                notes.add_stored(frames.extras["labels"], frames.extras["states"])
            if "position" in frames.extras:
                notes.place(frames.extras["position"])
        for table in tables_beside(path) + ([hints.labels] if hints.labels else []):
            notes.add_table(table)
        self.position = notes.position
        self.labels = notes.labels
        self.read(frames.count - 1, frames.count)  # so that truncation shows at once

    def read(self, start: int, stop: int) -> np.ndarray:
        stop = min(stop, self._frames.count)
        if stop <= start:
            return self._blank
        frames = self._decode(start, stop)
        if (frames.shape[1:], frames.dtype) != (self._blank.shape[1:], self._blank.dtype):
            raise BeliefscopeError(f"The frames of {self._path} differ in size or depth.")
        return frames

    def _decode(self, start: int, stop: int) -> np.ndarray:
        files = self._files[start:stop] if self._frames.file_each else self._files
        with self.stamps.unchanged(files), explained(self._problem):
            frames = self._frames.read(start, stop)
        if frames.ndim > 4 or (frames.ndim == 4 and frames.shape[-1] > 4):
            raise BeliefscopeError(
                f"{self._path} holds stacks, not single frames. Open one of them."
            )
        return monochrome(frames)


def monochrome(frames: np.ndarray) -> np.ndarray:
    """As uint8, uint16 or float32. Of a colour image, the brightest of the three colours."""
    if frames.ndim == 4:
        frames = np.maximum.reduce([frames[..., colour] for colour in range(frames.shape[-1])[:3]])
    narrow = frames.dtype.kind == "u" and frames.dtype.itemsize <= 2
    return frames.astype(frames.dtype.newbyteorder("=") if narrow else np.float32, copy=False)


def check_sides(where: object, sides: tuple[int, ...]) -> None:
    if not all(SMALLEST_SIDE <= side <= LARGEST_SIDE for side in sides):
        raise BeliefscopeError(f"{where} has frames of {sides}; a side must be 16 to 4096.")


def check_video(info: SourceInfo) -> None:
    where = info.address
    check_sides(where, info.frame_shape)
    if not (0 < info.rate_hz <= FASTEST_HZ and 0 <= info.pixel_um < math.inf):
        raise BeliefscopeError(
            f"{where} cannot be {info.rate_hz:g} frames/s and {info.pixel_um:g} um."
        )


def write_video(source: Source, path: Path) -> Path:
    """Save a simulated source, marked as simulated."""
    info = source.info
    labels = source.labels
    assert labels is not None
    assert source.position is not None
    if path.suffix.lower() not in (".h5", ".hdf5"):
        raise BeliefscopeError(f"A simulated build is an HDF5 file. Name it {path.stem}.h5")
    if path.exists() and not _is_simulated(path):
        raise BeliefscopeError(f"{path} exists and is not a simulation. Choose another name.")
    with replacing(path) as draft, new_hdf5(draft) as file:
        frames = file.create_dataset("frames", (info.samples, *info.frame_shape), np.uint8)
        frames.attrs.update(fps=info.rate_hz, pixel_um=info.pixel_um, simulated=True)
        for index, chunk in enumerate(chunks(source, 1024)):
            frames[1024 * index : 1024 * index + len(chunk)] = chunk
        states = np.full(info.samples, -1, np.int8)
        states[np.rint(labels.time_s * info.rate_hz).astype(int)] = labels.state
        file.create_dataset("labels", data=states).attrs["states"] = labels.states
        file["position"] = source.position[:, :3]
    return path


def _is_simulated(path: Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path, "r") as file:
        return "frames" in file and bool(file["frames"].attrs.get("simulated"))

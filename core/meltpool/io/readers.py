"""Video files as frames on demand, at their full bit depth."""

import math
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from beliefscope.core.errors import BeliefscopeError, ChoiceNeededError
from beliefscope.core.machine import cores

STILLS = (".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff")
INDIRECT = ("P", "CMYK")  # modes of a still whose values are not brightness
_UNPACKING = threading.Lock()  # Numba's fallback thread pool aborts if two threads enter it


@dataclass(frozen=True)
class Frames:
    count: int
    read: Callable[[int, int], np.ndarray]  # [start, stop) -> (frames, rows, columns[, colours])
    rate_hz: float | None = None  # only if the file states it
    bit_depth: int = 0  # 0 means that of the array's type
    sides: tuple[int, ...] = ()  # where a header claims them, so that no decoding is needed
    channel: str = "frames"
    channels: tuple[str, ...] = ("frames",)
    extras: dict[str, Any] = field(default_factory=dict)  # more of what our own HDF5 layout holds
    files: Sequence[Path] = ()  # that hold the frames, besides the one that was named
    file_each: bool = False  # whether those are one to a frame, in order


def _one_by_one(frame: Callable[[int], np.ndarray]) -> Callable[[int, int], np.ndarray]:
    return lambda start, stop: np.stack([frame(index) for index in range(start, stop)])


def hdf5(path: Path, dataset: str | None) -> Frames:
    import h5py

    file = h5py.File(path, "r", rdcc_nbytes=2**26)
    found = []

    def note(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.ndim == 3 and node.dtype.kind in "uif":
            found.append(name)

    file.visititems(note)
    only = "frames" if "frames" in found else found[0] if len(found) == 1 else None
    if (name := (dataset or only or "").strip("/")) not in found:
        if not found:
            raise BeliefscopeError(f"{path} holds no dataset of frames, rows and columns.")
        raise ChoiceNeededError(f"Which video of {path.name}?", "Name it with --dataset:", found)
    frames = file[name]
    facts = {**file.attrs, **frames.attrs}
    beside = frames.parent
    extras = {
        "pixel_um": float(facts.get("pixel_um", 0)),
        "simulated": bool(facts.get("simulated")),
    }
    extras |= {key: beside[key] for key in ("labels", "position") if key in beside}
    if "labels" in beside:
        extras["states"] = beside["labels"].attrs.get("states", facts.get("states", ()))
    rate_hz = float(facts["fps"]) if "fps" in facts else None
    bits = int(facts.get("bit_depth", 0))
    count = len(frames)
    sides = frames.shape[1:]
    linked = [each.file_name for each in frames.virtual_sources()] if frames.is_virtual else []
    linked += [each[0] for each in frames.external or ()]
    files = [path.parent / each for each in linked if each != "."]
    return Frames(
        count, lambda a, b: frames[a:b], rate_hz, bits, sides, name, tuple(found), extras, files
    )


def tiff(path: Path, dataset: str | None) -> Frames:
    import tifffile

    file = tifffile.TiffFile(path)
    file.pages.cache = False
    imagej = file.imagej_metadata or {}
    rate_hz = imagej.get("fps") or (1 / imagej["finterval"] if imagej.get("finterval") else None)
    first = file.pages.first
    bits = first.bitspersample
    sides = (first.imagelength, first.imagewidth)
    # Past 4 GB, ImageJ lists only the first page.
    if imagej.get("images", 0) > len(file.pages) or _is_one_block(file):
        stack = tifffile.memmap(path, mode="r").reshape(-1, *first.shape)
        return Frames(len(stack), lambda a, b: np.array(stack[a:b]), rate_hz, bits, sides)
    # tifffile only logs a broken chain of pages, and then shows those before the break.
    file.filehandle.seek(file.pages.next_page_offset or 0)
    if any(file.filehandle.read(file.tiff.offsetsize)):
        raise BeliefscopeError(f"{path} is truncated after frame {len(file.pages)}.")
    read = _one_by_one(lambda index: file.pages[index].asarray())
    return Frames(len(file.pages), read, rate_hz, bits, sides)


def _is_one_block(file: Any) -> bool:
    """Whether a TIFF says that all its frames lie end to end, uncompressed."""
    if not (file.is_imagej or file.is_shaped) or len(file.series) != 1:
        return False
    series = file.series[0]
    size = len(file.pages) * file.pages.first.size
    return series.dataoffset is not None and series.size == size


def natural_order(path: Path) -> list[tuple[int, str]]:
    """A key for sorting by the numbers in names: 2 before 10."""
    parts = re.split(r"(\d+)", path.stem)
    return [(int(part), "") if part.isdecimal() else (0, part.casefold()) for part in parts]


def stills(paths: Sequence[Path]) -> Frames:
    import PIL.Image
    import tifffile

    def still(path: Path) -> np.ndarray:
        if path.suffix.lower() in (".tif", ".tiff"):
            return tifffile.imread(path)
        with PIL.Image.open(path) as image:
            return np.asarray(image.convert("RGB") if image.mode in INDIRECT else image)

    def read(start: int, stop: int) -> np.ndarray:
        with ThreadPoolExecutor(cores()) as pool:
            return np.stack(list(pool.map(still, ordered[start:stop])))

    ordered = sorted(paths, key=natural_order)
    return Frames(len(ordered), read, files=ordered, file_each=True)


def photron(path: Path, dataset: str | None) -> Frames:
    import pyMRAW

    headers = (path.with_suffix(suffix) for suffix in (".cihx", ".cih"))
    if not (header := next((each for each in headers if each.is_file()), None)):
        raise BeliefscopeError(f"{path} needs its .cihx or .cih header beside it.")
    facts = pyMRAW.get_cih(str(header))
    shape = (facts["Image Height"], facts["Image Width"])
    stored = facts["Color Bit"]
    if stored not in (8, 12, 16):
        raise BeliefscopeError(f"{path} is in colour. Save it as monochrome.")
    size = math.prod(shape) * stored // 8
    raw = path.with_suffix(".mraw")
    bits = facts["EffectiveBit Depth"]
    spare = stored - bits if facts["EffectiveBit Side"].lower() == "higher" else 0

    def read(start: int, stop: int) -> np.ndarray:
        # pyMRAW's own loader would unpack the whole file at once.
        data = np.fromfile(raw, np.uint8, (stop - start) * size, offset=start * size)
        data.flags.writeable = False
        with _UNPACKING:
            pixels = pyMRAW.nb_read_uint12(data) if stored == 12 else data.view(f"<u{stored // 8}")
        return pixels.reshape(stop - start, *shape) >> max(spare, 0)

    return Frames(
        facts["Total Frame"], read, facts["Record Rate(fps)"], bits, shape, files=(header, raw)
    )


def phantom(path: Path, dataset: str | None) -> Frames:
    from pims.cine import Cine

    cine = Cine(str(path))
    bits = cine.setup_fields_dict.get("real_bpp", 0)
    read = _one_by_one(lambda index: np.asarray(cine[index]))
    return Frames(len(cine), read, cine.frame_rate, bits, tuple(cine.frame_shape[:2]))


def container(path: Path, dataset: str | None) -> Frames:
    from .containers import Container

    video = Container(path)
    return Frames(video.count, _one_by_one(video.frame), video.rate_hz, video.bit_depth)


READERS = {
    **dict.fromkeys((".h5", ".hdf5"), hdf5),
    **dict.fromkeys((".tif", ".tiff"), tiff),
    **dict.fromkeys((".cihx", ".cih", ".mraw"), photron),
    **dict.fromkeys((".avi", ".mp4", ".mov", ".mkv"), container),
    ".cine": phantom,
}


def stills_in(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return [path for path in visible if path.suffix.lower() in STILLS]


def open_frames(path: Path, dataset: str | None) -> Frames:
    if path.is_dir():
        return stills(stills_in(path))
    reader = READERS.get(path.suffix.lower())
    return reader(path, dataset) if reader else stills([path])

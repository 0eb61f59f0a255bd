"""MNIST and Fashion-MNIST, and the GBF paper's sequences of them."""

import gzip
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from beliefscope.core.errors import MissingDataError, explained
from beliefscope.core.io.source import ArraySource, SourceInfo
from beliefscope.core.labels import Labels
from beliefscope.core.paths import data_folder
from beliefscope.core.progress import Progress

SIDE = 28
RATE_HZ = 4.0
STAY = 0.8  # the chance that the class stays as it is
LENGTH = 500  # pictures in a sequence
FILES = [f"{s}-{p}-ubyte.gz" for s in ("train", "t10k") for p in ("images-idx3", "labels-idx1")]
PACKAGED = Path("/usr/share/datasets")  # where Debian's dataset-fashion-mnist installs


class Dataset(NamedTuple):
    title: str
    classes: dict[int, str]  # those in use, and their states' names
    sequences: dict[str, int]  # in each split
    binary: bool
    megabytes: int
    url: str
    checksums: str  # MD5, in the order of FILES


DATASETS = {
    "mnist": Dataset(
        "MNIST digits",
        {1: "1", 2: "2", 3: "3", 4: "4"},
        {"train": 50, "t10k": 8},
        True,
        12,
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        "f68b3c2dcbeaaa9fbdd348bbdeb94873 d53e105ee54ea40749a09fcbcd1e9432 "
        "9fb629c4189551a2d022fa330f9573f3 ec29112dd5afa0611ce80d1b7f02629c",
    ),
    "fashion-mnist": Dataset(
        "Fashion-MNIST clothes",
        {0: "t-shirt", 1: "trouser", 3: "dress", 7: "sneaker", 8: "bag"},
        {"train": 60, "t10k": 10},
        False,
        31,
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d 25c81989df183df01b3e8a0aad5dffbe "
        "bef4ecab320f06d8554ea6380940ec79 bb300cfdad3c16e7a12a480ee83cd310",
    ),
}


def fetch(name: str, progress: Progress) -> Path:
    """Download what the data folder lacks."""
    import pooch

    dataset = DATASETS[name]
    folder = data_folder() / name
    pooch.get_logger().setLevel("WARNING")
    for done, (file, checksum) in enumerate(zip(FILES, dataset.checksums.split(), strict=True)):
        progress(f"Fetching {name}", done / len(FILES))
        if not (folder / file).is_file():
            with explained(f"Cannot fetch {name}"):
                downloader = pooch.HTTPDownloader(timeout=30)
                url = f"{dataset.url}/{file}"
                pooch.retrieve(url, f"md5:{checksum}", file, folder, None, downloader)
    return folder


def stream(name: str, split: str = "t10k", seed: int = 0) -> ArraySource:
    """All the split's sequences, end to end. Each class's pictures come in shuffled order."""
    dataset = DATASETS[name]
    rng = np.random.default_rng([seed, split == "train"])
    pictures = _read(name, f"{split}-images-idx3-ubyte.gz").reshape(-1, SIDE, SIDE)
    classes = _read(name, f"{split}-labels-idx1-ubyte.gz")
    count = LENGTH * dataset.sequences[split]
    states = tuple(dataset.classes.values())
    moves = np.where(rng.random(count) < STAY, 0, rng.integers(1, len(states), count))
    state = (rng.integers(len(states)) + moves.cumsum()) % len(states)
    chosen = np.empty(count, int)
    for index, number in enumerate(dataset.classes):
        shuffled = rng.permutation(np.flatnonzero(classes == number))
        chosen[state == index] = np.resize(shuffled, np.sum(state == index))
    samples = pictures[chosen] / np.float32(255)
    info = SourceInfo(
        *("images", f"demo-{name}", f"demo:{name}", RATE_HZ, count, "RMS", name, (name,)),
        note=f"Real {dataset.title}, in a simulated order that stays with probability {STAY}",
        frame_shape=(SIDE, SIDE),
        dataset=name,
    )
    labels = Labels((np.arange(count) + 0.5) / RATE_HZ, state, states=states)
    return ArraySource(info, samples.round() if dataset.binary else samples, labels)


def _read(name: str, file: str) -> np.ndarray:
    """An IDX file of bytes: two zeros, 8, the number of axes, their lengths, and the values."""
    found = [path for root in (data_folder(), PACKAGED) if (path := root / name / file).is_file()]
    if not found:
        raise MissingDataError(data_folder() / name / file, name, DATASETS[name].megabytes)
    with explained(f"{found[0]} is damaged. Delete it, and run: beliefscope fetch {name}"):
        content = gzip.decompress(found[0].read_bytes())
        shape = np.frombuffer(content, ">u4", content[3], offset=4).tolist()
        return np.frombuffer(content, np.uint8, math.prod(shape), offset=4 + 4 * len(shape))

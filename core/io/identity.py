"""Knowing a recording again, whatever it is called.

A fingerprint is `<sketch>-<digest>`. The digest is of every sample, and is what tells recordings
apart. The sketch is of 16 stretches, so it costs the same at any length: it says at once which
journals and runs could be a recording's. Both survive renaming, lossless conversion and a choice of
leads. Format 1 stored the sketch alone.
"""

import hashlib
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.files import replacing
from beliefscope.core.paths import cache_folder
from beliefscope.core.progress import Progress, silent

from .source import Source

VALUES_AT_ONCE = 2**21
WORTH_REMEMBERING = 2**23  # values; fewer are quickly read again
CLOCK_TICK_S = 2.0  # the coarsest of any file system. A file this new could change unseen.
FEWEST_LEVELS = 8  # in a stretch that is more than a flat line or a calibration pulse
TASK = "Reading the whole recording, to know it again"


def fingerprint(source: Source, progress: Progress = silent) -> str:
    for share in Fingerprinter(source).shares():
        progress(TASK, share)
    return source.identity


def sketch(source: Source) -> str:
    source = source.whole or source
    if source.identity:
        return sketch_of(source.identity)
    digest = hashlib.sha256(_size(source))
    for stretch in _stretches(source):
        digest.update(stretch.tobytes())
    return digest.hexdigest()[:16]


def sketch_of(stored: str) -> str:
    """Of a fingerprint of any format."""
    return stored.partition("-")[0]


def has_telling_sketch(source: Source) -> bool:
    """Whether its sketch holds real signal, so that no other recording is likely to share it.

    The first stretch does not count, since a recorder may start every recording in one way.
    """
    stretches = _stretches(source.whole or source)[1:]
    return any(len(np.unique(stretch)) > FEWEST_LEVELS for stretch in stretches)


class Fingerprinter:
    """Works a fingerprint out a piece at a time, and sets the source's `identity` when it has.

    That of a large file is remembered for as long as the file's stamps stay the same.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._read = _everything(source)
        self._done = 0
        self._hash = xxhash.xxh3_64(_size(self._read))
        source.identity = source.identity or self._read.identity
        if source.identity:
            return
        self._sketch = sketch(source)
        self._note = self._note_path()
        if generated_from := self._read.generated_from:
            source.identity = f"{self._sketch}-{xxhash.xxh3_64_hexdigest(generated_from.encode())}"
        elif self._note and self._note.is_file():
            source.identity = self._note.read_text(encoding="ascii")

    def take(self, start: int, samples: np.ndarray) -> None:
        """Samples that were read from the source for another purpose, to spare reading them."""
        if self._read is self._source and start == self._done:
            self._add(samples)

    def shares(self) -> Iterator[float]:
        """Read the rest, and yield the share that is done before each piece."""
        info = self._read.info
        while not self._source.identity:
            yield self._done / max(info.samples, 1)
            stop = min(self._done + info.samples_in(VALUES_AT_ONCE), info.samples)
            self._add(self._read.read(self._done, stop))

    def _add(self, samples: np.ndarray) -> None:
        if self._source.identity:
            return
        self._hash.update(_canonical(samples, self._read.info.unit))
        self._done += len(samples)
        if self._done >= self._read.info.samples:
            self._source.identity = f"{self._sketch}-{self._hash.hexdigest()}"
            self._remember()

    def _note_path(self) -> Path | None:
        info, stamps = self._read.info, self._read.stamps
        if not stamps or info.samples * math.prod(info.frame_shape) < WORTH_REMEMBERING:
            return None
        key = repr([self._sketch, info.channel, info.given_unit, *stamps.values()])
        return cache_folder() / "fingerprints" / xxhash.xxh3_128_hexdigest(key.encode())

    def _remember(self) -> None:
        if not self._note:
            return
        changed_s = max(stamp.changed_ns for stamp in self._read.stamps.values()) / 1e9
        if time.time() - changed_s > CLOCK_TICK_S:
            with suppress(BeliefscopeError), replacing(self._note) as draft:
                draft.write_text(self._source.identity, encoding="ascii")


def _everything(source: Source) -> Source:
    """The recording with all its leads, unless the user has chosen a signal outside them."""
    whole = source.whole
    if whole and set(source.info.channel.split(", ")) <= set(whole.info.channels):
        return whole
    return source


def _size(source: Source) -> bytes:
    info = source.info
    is_video = len(info.frame_shape) == 2  # whose rate may be typed differently
    size = info.frame_shape if is_video else f"{info.rate_hz:.4f}"
    return f"{size} {info.samples}".encode()


def _stretches(source: Source) -> list[np.ndarray]:
    info = source.info
    count = info.samples_in(1024)
    starts = np.linspace(0, max(info.samples - count, 0), 16, dtype=int).tolist()
    stretches = (source.read(start, min(start + count, info.samples)) for start in starts)
    return [np.rint(np.nan_to_num(each) * np.float32(1000)).astype("<i8") for each in stretches]


def _canonical(samples: np.ndarray, unit: str) -> memoryview:
    """Voltages count to the microvolt, so that the rounding of a conversion changes nothing."""
    if samples.dtype.kind == "f":
        samples = samples.astype("<f4")
        if unit == "mV":
            samples *= 1000
            samples += 0.6  # a recorder's own steps seldom fall on this boundary
            np.floor(samples, out=samples)
        samples[np.isnan(samples)] = np.nan  # it has many bit patterns
    return np.ascontiguousarray(samples).data

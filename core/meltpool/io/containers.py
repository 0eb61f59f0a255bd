"""AVI, MP4 and their kin, by frame number. Reading on is cheap, and anything else is a seek."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from beliefscope.core.errors import BeliefscopeError

DECODE_AHEAD = 64  # frames that are quicker to decode and discard than to seek past


def grey_format(pixels: av.VideoFormat | None) -> tuple[str, int]:
    """The format to decode to, which keeps every bit, and how many those are."""
    bits = pixels.components[0].bits if pixels and not pixels.has_palette else 8
    return "gray" if bits <= 8 else f"gray{bits}le", bits


class Container:
    def __init__(self, path: Path) -> None:
        self._file = av.open(str(path.resolve()))
        self._stream = stream = self._file.streams.video[0]
        if not (rate := stream.average_rate) or not stream.time_base:
            raise BeliefscopeError(f"{path} has no steady frame rate.")
        self.rate_hz = float(rate)
        self._ticks = 1 / (rate * stream.time_base)
        self.count = stream.frames or sum(packet.size > 0 for packet in self._file.demux(stream))
        self._format, self.bit_depth = grey_format(stream.codec_context.format)
        self._origin = stream.start_time or 0
        self._decoded: Iterator[av.VideoFrame] = iter(())
        self._index = self.count
        self._latest: np.ndarray = np.empty(0)

    def frame(self, index: int) -> np.ndarray:
        if not self._index <= index <= self._index + DECODE_AHEAD:
            self._seek(index)
        while self._index < index:
            if (frame := next(self._decoded, None)) is None:
                raise ValueError(f"it ends before frame {index}")
            self._index += 1
            if self._index == index:
                self._latest = frame.to_ndarray(format=self._format)
        return self._latest

    def _seek(self, index: int) -> None:
        """To the key frame at or before `index`, whose number its packet's time tells."""
        self._file.seek(self._origin + int(index * self._ticks), stream=self._stream)
        packets = self._file.demux(self._stream)
        key = next(packets)
        stamp = key.pts if key.pts is not None else key.dts or 0
        self._index = max(round((stamp - self._origin) / self._ticks), 0) - 1
        if self._index >= index > 0:  # reordered frames can make a seek land late
            self._seek(max(index - DECODE_AHEAD, 0))
            return

        def decoded() -> Iterator[av.VideoFrame]:
            yield from key.decode()
            for packet in packets:
                yield from packet.decode()

        self._decoded = decoded()

"""What a driver offers, and how one is reached."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from beliefscope.core.io.source import SourceInfo
from beliefscope.core.progress import Progress
from beliefscope.core.session.addresses import domain_of, driver, redacted, scheme_of

ARRIVAL_SLACK_S = 0.3  # samples without stamps are placed by when they come, through buffers
WAIT_S = 0.1  # about the longest that a driver waits for samples before it returns


@dataclass(frozen=True)
class Packet:
    samples: np.ndarray  # (count, ...) with at least one
    stamps: np.ndarray | None = None  # (count,) seconds on the device's own clock, if it has one
    file: tuple[str, int] | None = None  # a file that holds them, and their first frame in it


class Device:
    """Belongs to one thread at a time."""

    info: SourceInfo  # with no samples yet
    dtype: np.dtype = np.dtype(np.float32)
    slack_s = 0.0  # how late its stamps can be with nothing lost
    waits = False  # whether it holds its samples back for as long as need be
    folder: Path | None = None  # of the files that its packets name
    identity = ""  # which must be the same after reconnecting

    def prepare(self, progress: Progress) -> None:
        """Wait, for as long as it takes, until `info` is known."""

    def read(self) -> Packet | None:
        """Raises EOFError at the end of a recording, and anything else if it has been lost."""
        raise NotImplementedError

    def close(self) -> None:
        """Let go of the hardware."""


class Found(NamedTuple):
    address: str
    title: str


def discover(scheme: str) -> list[Found]:
    """`lsl` and `genicam` search the network, so they are for when the user has asked."""
    found: list[Found] = driver(scheme).discover()
    return found


def live_info(address: str, rate_hz: float, shape: tuple[int, ...], **facts: object) -> SourceInfo:
    """Its name is the scheme's, since a stream's own name can be a patient's."""
    scheme, now = scheme_of(address), datetime.now().replace(microsecond=0)
    video = {"unit": "counts", "channel": "frames", "channels": ("frames",)}
    return SourceInfo(
        domain_of(address),
        scheme,
        redacted(address),
        float(rate_hz),
        0,
        frame_shape=shape,
        start=now.isoformat(),
        **(video | facts),  # type: ignore[arg-type]
    )

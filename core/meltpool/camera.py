"""What a model records of the video that it was trained on, and whether other video matches."""

import math
from dataclasses import dataclass

import numpy as np

from beliefscope.core.io.source import SourceInfo

TOLERANCE = 0.02  # of the frame rate and the pixel size
CROP_ROWS = 12
CROP_COLUMNS = 20
HEAD_AT = 0.7  # of the way along the crop, which leaves the room behind it for the tail
# What is measured of the pool in each window. It is all NaN where there is no pool.
DETAILS = np.dtype(
    [
        ("head_x", "f4"),  # in pixels, as all lengths are
        ("head_y", "f4"),
        ("heading", "f4"),  # in radians
        ("crop_length", "f4"),
        ("area", "f4"),
        ("length", "f4"),
        ("intensity", "f4"),  # in counts
    ]
)


@dataclass(frozen=True)
class Camera:
    """A melt-pool model's front-end settings."""

    rate_hz: float
    rows: int
    columns: int
    bit_depth: int
    pixel_um: float  # 0 if it was not known
    window: int  # frames in one observation
    crop: float = 0.6  # the crop's length, as a share of the frame's longer side
    level: float = 1.0  # a typical pool's brightness above the background, in counts
    version: int = 1

    @classmethod
    def of(cls, info: SourceInfo, window: int) -> "Camera":
        rows, columns = info.frame_shape
        return cls(info.rate_hz, rows, columns, info.bit_depth, info.pixel_um, window)

    def level_at(self, bit_depth: int) -> float:
        """At another bit depth the pool is still found and shown, though never classified."""
        return self.level * 2.0 ** (min(bit_depth, 16) - min(self.bit_depth, 16))

    def mismatch(self, info: SourceInfo) -> str:
        """How a video differs from this camera's, in words. What is not stated cannot differ."""

        def near(found: float, trained: float) -> bool:
            return not found or not trained or math.isclose(found, trained, rel_tol=TOLERANCE)

        causes = []
        if not near(info.rate_hz, self.rate_hz):
            causes.append(f"its frame rate is {info.rate_hz:g} Hz, not {self.rate_hz:g}")
        if not near(info.pixel_um, self.pixel_um):
            causes.append(f"its pixels are {info.pixel_um:g} um, not {self.pixel_um:g}")
        if info.bit_depth not in (0, self.bit_depth):
            causes.append(f"its bit depth is {info.bit_depth}, not {self.bit_depth}")
        if info.frame_shape not in ((), (self.rows, self.columns)):
            size = " x ".join(map(str, info.frame_shape))
            causes.append(f"its frames are {size}, not {self.rows} x {self.columns}")
        return "; ".join(causes)

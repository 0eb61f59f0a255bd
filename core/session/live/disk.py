"""How much of a disk a recording may use."""

import math
import shutil
from pathlib import Path

# What is left free, or that share of the disk if it is less. Video leaves far more, so that an
# ECG beside it goes on for weeks.
RESERVES = {False: (2**26, 0.05), True: (2**31, 0.25)}
FRAMES_SHARE = 0.5  # of the room: the rest is for estimates, and for the frames around alarms
WORTHWHILE_S, AMPLE_S = 600, 8 * 3600


class Disk:
    def __init__(self, folder: Path, is_video: bool) -> None:
        self._folder = folder
        most, share = RESERVES[is_video]
        self._reserve = min(most, share * shutil.disk_usage(folder).total)
        self._after_frames = (1 - FRAMES_SHARE) * self.room() if is_video else 0

    def room(self) -> float:
        """Bytes."""
        return shutil.disk_usage(self._folder).free - self._reserve

    def raw_room(self) -> float:
        """For keeping every sample."""
        return self.room() - self._after_frames


def spell(seconds: float) -> str:
    """A length of time, roughly, and never more than it is."""
    if seconds > 365 * 86400:
        return "over a year"
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{math.floor(seconds / length):,} {unit}"
    return f"{max(math.floor(seconds), 0)} s"

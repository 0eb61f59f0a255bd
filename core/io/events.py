"""What happened during a live capture, beside its samples."""

from typing import NamedTuple


class Event(NamedTuple):
    time_s: float
    stop_s: float
    kind: str  # alarm, mark, gap or skipped
    text: str

    @property
    def wording(self) -> str:
        length_s = float(f"{self.stop_s - self.time_s:.3g}")
        return self.text + f" for {length_s:,g} s" * (length_s > 0)

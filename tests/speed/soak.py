"""A day of ECG beside ten million small frames, flat out: python -m tests.speed.soak

It needs 4 GB of disk, and Linux for the memory readings.
"""

import math
import tempfile
import time
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from beliefscope.core import Capture, analyze, load_model, open_source, read_run
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.io.source import Source, chunks
from beliefscope.core.session.live.playback import Playback

FRAMES = 10**7


class SmallVideo(Source):
    """The demo's frames at 16 x 16, over and over. Each carries its own number."""

    def __init__(self):
        demo = open_source("demo:meltpool")
        self._frames = demo.read(0, 4096)[:, 4::8, 4::8].copy()
        self.info = replace(demo.info, samples=FRAMES, frame_shape=(16, 16), rate_hz=1000)

    def read(self, start, stop):
        frames = self._frames[(numbers := np.arange(start, stop)) % 4096]
        frames[:, 0, :4] = numbers.astype("<u4")[:, None].view(np.uint8)
        return frames


def checksum(source):
    total = 0
    for chunk in chunks(source, 2**18):
        total = zlib.crc32(chunk.tobytes(), total)
    return total


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def main():
    torch.set_num_threads(1)
    sources = {"ecg": SimulatedEcg(1, 86400), "meltpool": SmallVideo()}
    with tempfile.TemporaryDirectory() as folder:
        began, memory = time.monotonic(), []
        paths = {kind: Path(folder, f"{kind}.h5") for kind in sources}
        speeds = {"ecg": 500, "meltpool": math.inf}  # so that the two last about as long
        captures = [
            Capture(Playback(source, speeds[kind]), load_model(domain=kind), out=paths[kind])
            for kind, source in sources.items()
        ]
        while not all(capture.wait(0.5) for capture in captures):
            memory.append(megabytes())
        for capture in captures:
            capture.close()
        fifths = [f"{max(part):.0f}" for part in np.array_split(memory, 5)]
        print(f"{time.monotonic() - began:.0f} s; peak MB in each fifth: {', '.join(fifths)}")
        for kind, source in sources.items():
            stored, run = open_source(paths[kind]), read_run(paths[kind])
            due = FRAMES // 16 if kind == "meltpool" else len(analyze(source).estimates)
            same = checksum(stored) == checksum(source)
            print(f"{kind}: {stored.info.samples:,} samples, identical: {same};", end=" ")
            print(f"{len(run.estimates):,} estimates of {due:,}")


if __name__ == "__main__":
    main()

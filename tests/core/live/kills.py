"""Starts captures and kills each at a random moment: python -m tests.core.live.kills FOLDER N

Each is a fork of this process, which has loaded everything. It prints how long each had run.
"""

import json
import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from beliefscope.core import Capture, load_model
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.io.source import ArraySource, SourceInfo
from beliefscope.core.session.live.playback import Playback

AT_ONCE = 10


def source_for(number):
    if number % 5:
        return SimulatedEcg(3, 60)
    frames = np.random.default_rng(0).integers(0, 256, (6000, 32, 32), np.uint8)
    info = SourceInfo("meltpool", "a", "a", 1000, 6000, "", "frames", ("frames",), simulated=True)
    return ArraySource(replace(info, frame_shape=(32, 32), bit_depth=8), frames)


def main(folder, count):
    torch.set_num_threads(1)
    sources = [source_for(0), source_for(1)]
    models = [load_model(domain=source.info.kind) for source in sources]
    for source, model in zip(sources, models, strict=True):
        with Capture(Playback(source, np.inf), model, duration_s=3) as capture:
            capture.wait()
    rng, running, ran = np.random.default_rng(0), {}, {}
    waiting = list(range(count))
    while waiting or running:
        if waiting and len(running) < AT_ONCE and all(began for _, began, _ in running.values()):
            number = waiting.pop()
            if not (pid := os.fork()):
                which = int(number % 5 > 0)
                Capture(Playback(sources[which]), models[which], out=folder / f"{number}.h5").wait(
                    30
                )
                os._exit(1)
            running[number] = [pid, None, rng.uniform(0, 3) * (number % 10 != 1)]
        for number, (pid, began, life_s) in list(running.items()):
            if not began and (folder / f"{number}.h5").exists():
                running[number][1] = time.monotonic()
            elif began and time.monotonic() - began > life_s:
                os.kill(pid, signal.SIGKILL)
                ran[number] = time.monotonic() - began
                os.waitpid(running.pop(number)[0], 0)
        time.sleep(0.001)
    print(json.dumps(ran))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))

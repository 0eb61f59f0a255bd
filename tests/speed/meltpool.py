"""Frames in memory to estimates, on each device that there is."""

import numpy as np
import torch

from beliefscope.core import FilterSettings, Pipeline, load_model
from beliefscope.core.inference.gpu import device_title
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from tests.speed import median_seconds


def main():
    model, build = load_model(domain="meltpool"), SimulatedBuild(seed=21, duration_s=0.16)
    frames = np.tile(build.read(0, build.info.samples), (4, 1, 1))  # 1 GB: far beyond any cache
    copy = np.zeros_like(frames)
    floor = median_seconds(lambda: np.copyto(copy, frames), 3) / len(frames)
    print(f"copying the frames once, for scale: {1 / floor:,.0f} frames/s")
    for device in ["cpu"] + ["cuda"] * torch.cuda.is_available():
        pipeline = Pipeline(model, build.info, FilterSettings(device=device))
        print(f"{device_title(pipeline.filter.device)}, {torch.get_num_threads()} threads")
        for size, count in ((16, 4000), (400, 32_000), (16_000, len(frames))):
            chunks = np.split(frames[:count], count // size)
            seconds = median_seconds(lambda p=pipeline, c=chunks: [p.feed(each) for each in c], 3)
            print(f"  {size:>6} frames at a time: {count / seconds:>9,.0f} frames/s")


if __name__ == "__main__":
    main()

"""The measurement updates against plain Algorithm 1, on the devices named, or on all there are."""

import copy
import sys

import torch

from beliefscope.core import FilterSettings, load_model
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.gpu import choose_device, device_title
from tests.reference import PlainAlgorithm1
from tests.speed import median_seconds
from tests.support import observe, whole


def measure(model, device, observations):
    def per_row(method, rows, at_once, repeats):
        gbf = Filter(model, FilterSettings(method, device=device))
        parts = [observations[start : start + at_once] for start in range(0, rows, at_once)]
        return median_seconds(lambda: [gbf.step(part) for part in parts], repeats) / rows

    plain = PlainAlgorithm1(copy.deepcopy(model.cvae).to(device), model.chain)
    baseline = median_seconds(lambda: plain.run(observations[10:20]), 7) / 10
    settings, count = FilterSettings(device=device), len(observations)
    times = {
        "plain Algorithm 1": baseline,
        "gbf-langevin": per_row("gbf-langevin", 20, 1, 7),
        "gbf, one observation": per_row("gbf", 300, 1, 7),
        "gbf, half an hour at once": per_row("gbf", 2250, 2250, 7),
        "gbf, a day at once": per_row("gbf", count, count, 3),
    }
    print(f"\n{device_title(choose_device(settings.device))}, {torch.get_num_threads()} threads")
    for name, seconds in times.items():
        print(f"{name:<28}{seconds * 1e6:>12,.2f} us per beat{baseline / seconds:>12,.1f}x")


def main():
    model, day = load_model(), SimulatedEcg(seed=11, duration_s=86400)
    observations = observe(model, whole(day))
    for device in sys.argv[1:] or ["cpu"] + ["cuda"] * torch.cuda.is_available():
        measure(model, device, observations)


if __name__ == "__main__":
    main()

"""Every method on every domain, in microseconds an observation: singly, and 1,000 at once."""

from beliefscope.core import FilterSettings, Pipeline, load_model
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.experiments.trials import observe
from beliefscope.core.images.datasets import stream
from beliefscope.core.inference.filter import Filter
from beliefscope.core.inference.settings import METHODS
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from tests.speed import median_seconds


def per_row(running, parts):
    seconds = median_seconds(lambda: [running.step(part) for part in parts], 3)
    return 1e6 * seconds / sum(map(len, parts))


def main():
    for source in (SimulatedEcg(11, 1000), SimulatedBuild(11, 0.16), stream("mnist", seed=11)):
        info = source.info
        model = load_model(None, info.kind, info.dataset)
        rows = observe(Pipeline(model, info), source, {}, 0, info.samples)[:1000]
        rows.restart[::50] = True  # gbf-langevin takes separate sequences side by side
        for method in METHODS:
            running = Filter(model, FilterSettings(method, guarded=False))
            singly = per_row(running, [rows[row : row + 1] for row in range(10, 40)])
            print(f"{info.kind:<10}{method:<14}{singly:>9,.0f}{per_row(running, [rows]):>9,.1f}")


if __name__ == "__main__":
    main()

"""Benchmarks. Each runs with `python -m tests.speed.NAME`, prints its figures and asserts none."""

import statistics
import time


def median_seconds(work, repeats=5):
    """After one run to warm up."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)

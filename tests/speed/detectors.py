"""Our beat detector beside the libraries', on DS2: what each finds, and how long it takes."""

import time
from collections import Counter

import numpy as np
import sleepecg
from wfdb.processing import xqrs_detect

from beliefscope.core import load_model, open_source
from beliefscope.core.ecg.beats.cutter import BeatCutter
from beliefscope.core.ecg.classes import MATCH_S, V
from beliefscope.core.ecg.io.datasets import DS2, record_paths
from beliefscope.core.ecg.networks import Networks
from beliefscope.core.ecg.resampling import RATE_HZ
from beliefscope.core.ecg.scoring import LEARNING_S
from beliefscope.core.inference.matching import match
from tests.support import whole

NETWORK = Networks.of(load_model()).waves


def ours(samples):
    """It also cuts each beat out and describes it."""
    cutter = BeatCutter(360, NETWORK)
    cuts = cutter.feed(samples), cutter.finish()
    return np.concatenate([cut.beats.fits["sample"] for cut in cuts]) / RATE_HZ


DETECTORS = {
    "Beliefscope": ours,
    "on one lead": lambda samples: ours(samples[:, :1]),
    "wfdb xqrs": lambda samples: xqrs_detect(samples[:, 0].astype(float), 360, verbose=False) / 360,
    "sleepecg": lambda samples: sleepecg.detect_heartbeats(samples[:, 0].astype(float), 360) / 360,
}


def main():
    sources = [open_source(path) for path in record_paths("mitdb", DS2)]
    noise = whole(open_source(record_paths("nstdb", ["em"])[0]))[325_000:]  # the test half
    for title, level_mv in (("clean", 0), ("with 0.3 mV of real electrode motion", 0.3)):
        print(title)
        added = np.tile(noise - noise.mean(0), (2, 1)) * level_mv / noise.std(0)
        for name, detect in DETECTORS.items():
            detect(whole(sources[0]))
            total = Counter()
            for source in sources:
                samples, start = whole(source) + added, time.perf_counter()
                found_s = detect(samples)
                total["seconds"] += time.perf_counter() - start
                labels = source.labels.between(LEARNING_S, np.inf)
                hit = match(labels.time_s, found_s, MATCH_S) >= 0
                total.update(hit=hit.sum(), beats=len(hit), found=np.sum(found_s >= LEARNING_S))
                total.update(v_hit=hit[labels.state == V].sum(), v=np.sum(labels.state == V))
            per_day = total["seconds"] * 86400 / sum(source.info.duration_s for source in sources)
            print(
                f"  {name:<12} Se {total['hit'] / total['beats']:.2%}"
                f"  +P {total['hit'] / total['found']:.2%}"
                f"  V found {total['v_hit'] / total['v']:.1%}  {per_day:.2f} s per 24 h"
            )


if __name__ == "__main__":
    main()

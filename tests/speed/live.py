"""From a sample's arrival to its estimate's pixels, in the real window: python -m tests.speed.live

The ECG comes from an LSL outlet in another process. The video is played at 2,000 frames a second.
"""

import bisect
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from beliefscope.app.shell.application import prepare
from beliefscope.app.shell.main_window import MainWindow
from beliefscope.core import open_source
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.io.source import ArraySource
from beliefscope.core.session.controls import Controls
from beliefscope.core.session.live.capture import Capture
from beliefscope.core.session.live.playback import Playback
from beliefscope.core.session.live.ring import Ring
from tests.live_support import outlet
from tests.support import whole

SECONDS = 100


def measure(address, folder):
    """Each estimate is timed from the oldest sample of the batch that completed it."""
    arrivals, made, drawn, put, publish = [], [], [], Ring.put, Capture._publish

    def timed_put(ring, samples):
        arrivals.append((ring.head, time.monotonic()))
        put(ring, samples)

    def timed_publish(capture, observations):
        first = round(capture.shown[0] * capture.source.info.rate_hz)
        publish(capture, observations)
        if len(observations):
            made.append((first, observations.time_s[-1]))

    def painted():
        if (snapshot := window.view.snapshot) and len(snapshot.estimates):
            drawn.append((snapshot.estimates.time_s[-1], time.monotonic()))

    with patch.object(Ring, "put", timed_put), patch.object(Capture, "_publish", timed_publish):
        window = MainWindow(Controls("", record_to=folder))
        window.show()
        window.open([address], as_launched=True)
        window.view._painted.timeout.connect(painted)
        loop = QEventLoop()
        window.view.opened.connect(lambda: QTimer.singleShot(1000 * SECONDS, loop.quit))
        loop.exec()
        window.close()
    delays = [
        drawn[at][1] - arrivals[bisect.bisect(arrivals, (first, np.inf)) - 1][1]
        for first, time_s in made[len(made) // 20 :]
        if (at := bisect.bisect(drawn, (time_s, 0))) < len(drawn)
    ]
    median, late = 1000 * np.quantile(delays, [0.5, 0.99])
    return f"median {median:.0f} ms, 99th percentile {late:.0f} ms, of {len(delays)}"


def main():
    application = QApplication([])
    _collector = prepare(application, "dark")
    with tempfile.TemporaryDirectory() as folder:
        ecg = 1000 * whole(SimulatedEcg(3, 2 * SECONDS, [("svt", 2 * SECONDS)]))
        with outlet(Path(folder), ecg) as (address, _):
            print("ECG  ", measure(address, Path(folder)))
        demo = open_source("demo:meltpool")
        frames = demo.read(0, 4000)
        video = ArraySource(demo.info, frames)
        video.info = type(demo.info)(**vars(demo.info) | {"samples": 10**6})
        video.read = lambda start, stop: frames.take(range(start, stop), 0, mode="wrap")
        with patch(
            "beliefscope.core.session.live.capture.connect",
            lambda *_: Playback(video, 2000 / demo.info.rate_hz),
        ):
            print("video", measure("camera://0", Path(folder)))


if __name__ == "__main__":
    main()

"""The real window: time to appear, frame times while the filter runs flat out, and sliders.

It needs a display; without a screen, run it under xvfb-run.
"""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from beliefscope.app.shell.application import prepare
from beliefscope.app.shell.main_window import MainWindow
from beliefscope.core.session.controls import Controls

# Runs the product's own entry point, and says when each stage first shows.
START = """
import os, main
from beliefscope.app.shell.main_window import MainWindow
from beliefscope.app.plots.now import NowPanel
MainWindow.paintEvent = lambda *_: print("window", flush=True)
NowPanel.draw = lambda *_: (print("estimates", flush=True), os._exit(0))
main.main()
"""


def start_up():
    start, seen = time.perf_counter(), {}
    with subprocess.Popen(
        [sys.executable, "-c", START], stdout=subprocess.PIPE, text=True
    ) as child:
        for line in child.stdout:
            seen.setdefault(line.strip(), time.perf_counter() - start)
    return seen["window"], seen["estimates"]


def spin(seconds):
    QTimer.singleShot(int(seconds * 1000), (loop := QEventLoop()).quit)
    loop.exec()


def settle(monitor):
    while not monitor.settled:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()


def frames(monitor, seconds):
    """Each frame is timed from taking the snapshot until every panel has painted."""
    times = []

    def frame():
        shown, start = monitor.tab.shown, time.perf_counter()
        monitor.tab.refresh()
        QApplication.sendPostedEvents()
        if monitor.tab.shown is not shown:
            times.append(time.perf_counter() - start)

    monitor.tab.timer.timeout.disconnect()
    monitor.tab.timer.timeout.connect(frame)
    start_s = monitor.tab.shown.snapshot.position_s
    spin(seconds)
    monitor.tab.timer.timeout.disconnect()
    monitor.tab.timer.timeout.connect(monitor.tab.refresh)
    rate = (monitor.tab.shown.snapshot.position_s - start_s) / seconds
    return f"{spread(times)}, {len(times) / seconds:.0f} frames/s, {rate:,.4g}x real time"


def sliders(monitor, name="muscle", scale=1):
    times = []
    for level in np.tile([0.1, 0.2, 0.05], 10):
        start = time.perf_counter()
        monitor.noise.sliders[name].set_level(level * scale)
        settle(monitor)
        times.append(time.perf_counter() - start)
    return spread(times)


def spread(seconds):
    median, worst = 1000 * np.percentile(seconds, [50, 99])
    return f"median {median:.1f} ms, 99th percentile {worst:.1f} ms"


def main():
    window_s, estimates_s = np.median([start_up() for _ in range(3)], axis=0)
    print(f"window visible in {window_s:.2f} s, first estimates in {estimates_s:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder) / "days.hea"
        command = ["main.py", "simulate", "ecg", "--duration", "172800", "--out", record]
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
        collector = prepare(QApplication([]), "dark")
        window = MainWindow(Controls("", review=False))
        window.show()
        window.open([str(record)], as_launched=True)
        settle(window.page)
        monitor = window.view
        print(f"real time: {frames(monitor, 5)}")
        for method in ("gbf-langevin", "gbf"):
            monitor.filter.method.setCurrentText(method)
            monitor.change(speed=math.inf)
            settle(monitor)
            print(f"{method} flat out: {frames(monitor, 10)}")
        monitor.transport.set_playing(False)
        print(f"one slider, paused: {sliders(monitor)}")
        for slider in monitor.noise.sliders.values():
            slider.setValue(10)
        print(f"all six sliders on: {sliders(monitor)}")
        window.open(["demo:meltpool"])
        settle(window.page)
        monitor = window.view
        print(f"melt pool: {frames(monitor, 5)}")
        monitor.change(speed=math.inf)
        print(f"melt pool flat out: {frames(monitor, 4)}")
        monitor.transport.set_playing(False)
        print(f"melt pool, one slider: {sliders(monitor, 'white', 100)}")
        for address, kind in (("demo:ecg", "muscle"), ("demo:mnist", "flip")):
            window.open([address])
            settle(window.page)
            monitor = window.view
            monitor.lab.actions["compare"].trigger()
            monitor.worker.seek(300)
            settle(monitor)
            print(f"{address}, three methods: {frames(monitor, 5)}")
            monitor.transport.set_playing(False)
            print(f"{address}, three methods, one slider: {sliders(monitor, kind)}")
        window.open(["demo:frame"])
        settle(window.page)
        print(f"frame: {frames(window.view, 5)}")
        window.close()
        collector.timer.stop()


if __name__ == "__main__":
    main()

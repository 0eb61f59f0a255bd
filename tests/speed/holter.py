"""A long two-lead Holter through the command and the window: python -m tests.speed.holter [DAYS]

The recording is mitdb's test records end to end, again and again, in WFDB's format 212.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import wfdb
import wfdb.processing
from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

from beliefscope.app.shell.application import prepare
from beliefscope.app.shell.main_window import MainWindow
from beliefscope.core import open_source
from beliefscope.core.ecg.io.datasets import DS2, record_paths
from beliefscope.core.ecg.review.edits import labelling
from beliefscope.core.session.controls import Controls

DAY = 86400 * 360


def write_days(folder, days):
    records = (open_source(path).read(0, 648_000) for path in record_paths("mitdb", DS2))
    counts = np.rint(200 * np.concatenate(list(records))).astype(np.int16) & 0xFFF
    first, second = counts.T
    packed = np.column_stack([first, first >> 8 | second >> 8 << 4, second]).astype(np.uint8)
    with (folder / "day.dat").open("wb") as file:
        for start in range(0, days * DAY, len(packed)):
            file.write(packed[: days * DAY - start].tobytes())
    leads = "".join(f"day.dat 212 200/mV 12 0 0 0 0 {name}\n" for name in ("MLII", "V1"))
    (folder / "day.hea").write_text(f"day 2 360 {days * DAY} 08:30:00\n{leads}")
    return folder / "day.hea"


def time_command(path, days):
    lead, began = open_source(path, "MLII").read(0, DAY)[:, 0].astype(float), time.perf_counter()
    wfdb.processing.xqrs_detect(lead, 360, verbose=False)
    peer_s, began = days * (time.perf_counter() - began), time.perf_counter()
    del lead
    peak = "import main; main.main(); print(open('/proc/self/status').read())"
    command = [sys.executable, "-c", peak, "analyze", path, "--out", path.parent / "out"]
    status = subprocess.check_output(command, text=True)
    ours_s, kilobytes = time.perf_counter() - began, status.split("VmHWM:")[1].split()[0]
    print(f"analyze: {ours_s:.1f} s and {int(kilobytes) / 1e6:.2f} GB;", end=" ")
    print(f"xqrs on one lead: {peer_s:.1f} s; ratio {ours_s / peer_s:.1f}")


def time_window(path):
    application = QApplication([])
    _collector, window = prepare(application, "dark"), MainWindow(Controls(""))

    def seconds_until(condition):
        began = time.perf_counter()
        while not condition():
            application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        return time.perf_counter() - began

    def frames(move):
        """The processor's time leaves out any wait for a core that others are using."""
        wall, processor = [], []
        for step in range(200):
            began = time.perf_counter(), time.thread_time()
            move(step)
            application.processEvents()
            wall.append(1000 * (time.perf_counter() - began[0]))
            processor.append(1000 * (time.thread_time() - began[1]))
            time.sleep(0.01)
        return (
            f"{np.median(wall):.0f} ms, 99th percentile {np.quantile(wall, 0.99):.0f} ms "
            f"({np.quantile(processor, 0.99):.0f} ms on the processor)"
        )

    window.show()
    window.open([str(path.parent / "out" / "day.h5")])
    shown_s = seconds_until(
        lambda: hasattr(window.view, "panels") and not window.view.panels.strip.signal.notes
    )
    ready_s = shown_s + seconds_until(lambda: window.view.settled)
    tab = window.view
    print(f"signal on show: {shown_s:.1f} s; review ready: {ready_s:.1f} s")
    middle_s = tab.focus.info.duration_s / 2
    print("scrolling:", frames(lambda step: tab.focus.scroll(middle_s + 0.3 * step)))
    print("zooming:", frames(lambda _: tab.panels.overview.zoom(0.1)))
    waits = []
    for _ in range(25):
        tab.edit(labelling("V", tab.focus.findings.queue_s[:1]))
        waits.append(seconds_until(lambda: tab.focus.current))
    print(f"from a label to new totals: {np.median(waits):.2f} s, at most {max(waits):.2f} s")
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = folder  # for the edits
        days = int(sys.argv[1]) if len(sys.argv) > 1 else 1
        time_command(path := write_days(Path(folder), days), days)
        time_window(path)

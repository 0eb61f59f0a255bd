"""Stand-ins for hardware, and a way to wait for threads."""

import os
import queue
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from beliefscope.core.session.live.device import Device, Packet

OUTLET = """
import sys, time, numpy as np, pylsl
name, source_id, path, unit, speed = sys.argv[1:]
samples = np.load(path)
info = pylsl.StreamInfo(name, "ECG", samples.shape[1], 360, "double64", source_id)
if unit:
    channels = info.desc().append_child("channels")
    for label in ("MLII", "V1", "Resp")[: samples.shape[1]]:
        channel = channels.append_child("channel")
        channel.append_child_value("label", label)
        channel.append_child_value("unit", unit)
outlet = pylsl.StreamOutlet(info)
print(flush=True)
outlet.wait_for_consumers(120)
began = pylsl.local_clock()
for start in range(0, len(samples), 12):
    last = began + (start + 11) / 360
    time.sleep(max(began + (last - began) / float(speed) - pylsl.local_clock(), 0))
    if np.isfinite(samples[start, 0]):  # NaN stands for a packet lost on the way
        outlet.push_chunk(samples[start : start + 12], last)
time.sleep(120)
"""


@contextmanager
def outlet(tmp_path, samples, name=None, unit="microvolts", speed=1, source_id="strap"):
    """A real LSL outlet in another process. Yields (its address, the process)."""
    name = name or f"test-{os.getpid()}-{time.monotonic_ns()}"
    np.save(path := tmp_path / f"{time.monotonic_ns()}.npy", samples.astype(float))
    command = [sys.executable, "-c", OUTLET, name, source_id, path, unit, str(speed)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            process.stdout.readline()
            yield f"lsl://{name}", process
        finally:
            process.kill()


class Handheld(Device):
    """A device that sends what a test hands it, stamped with its place in the recording."""

    def __init__(self, source):
        self.source, self._packets = source, queue.SimpleQueue()
        self.info, self.dtype = replace(source.info, samples=0), source.read(0, 1).dtype

    def send(self, start, stop):
        stamps = np.arange(start, stop) / self.info.rate_hz
        self._packets.put(Packet(self.source.read(start, stop), stamps))

    def read(self):
        try:
            return self._packets.get(timeout=0.05)
        except queue.Empty:
            return None


def until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def filtered(capture, samples):
    until(
        lambda: (
            capture.pipeline.fed >= samples
            and capture.shown[0] * capture.source.info.rate_hz > samples - 1
        )
    )


def texts(events, kind="alarm"):
    return [event.text for event in events if event.kind == kind]

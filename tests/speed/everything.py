"""Each reader, domain and report, on ten seconds and on ten times the usual size, by floor.

python -m tests.speed.everything [readers] [filters] [reports] [training]

Without a screen, run it under xvfb-run. It writes 5 GB of temporary files.
"""

import os
import struct
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import chain
from pathlib import Path

import av
import edfio
import h5py
import imageio.v3
import numpy as np
import pandas as pd
import tifffile
import torch
from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication
from torch.utils.flop_counter import FlopCounterMode

from beliefscope.app.shell.application import prepare
from beliefscope.app.shell.main_window import MainWindow
from beliefscope.core import analyze, estimate_structure, open_source
from beliefscope.core.ecg.io.wfdb_records import write_record
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.io.source import chunks
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from beliefscope.core.session.controls import Controls
from beliefscope.core.structures.model import StructureModel
from beliefscope.core.structures.simulate import shaking
from beliefscope.core.structures.simulate.rig import shake
from tests.speed import median_seconds
from tests.support import whole, write_h5, write_wfdb

# Samples. The usual are half an hour of ECG, 10,000 frames and a minute of shaking.
SIZES = {"small": (3600, 1000, 1000), "large": (6_480_000, 100_000, 60_000)}
IN_EVERY_FORMAT = 10_000  # frames at most
MAIN = Path(__file__).parents[2] / "main.py"


def once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(*words):
    return once(
        lambda: subprocess.run(
            [sys.executable, MAIN, *words], check=True, stdout=subprocess.DEVNULL
        )
    )


def write_ecg(folder, count):
    leads = np.resize(whole(SimulatedEcg(901, 600)), (count, 2)).astype(float).round(3)
    named = {"II": leads[:, 0], "V1": leads[:, 1]}
    signals = [edfio.EdfSignal(x, 360, label=n, physical_dimension="mV") for n, x in named.items()]
    edfio.Edf(signals).write(folder / "ecg.edf")
    head = bytearray(b"ISHNE1.0".ljust(522, b"\0"))
    struct.pack_into("<3i", head, 14, count, 522, 522)
    for at, value in {156: 2, 158: 6, 160: 11, 206: 1000, 208: 1000, 272: 360}.items():
        struct.pack_into("<h", head, at, value)
    (folder / "ecg.ecg").write_bytes(head + (1000 * leads).astype("<i2").tobytes())
    table = {"time_s": (np.arange(count) / 360).round(6)} | {
        f"{n} (mV)": x for n, x in named.items()
    }
    pd.DataFrame(table).to_csv(folder / "ecg.csv", index=False)
    return [
        write_wfdb(folder / "ecg", named),
        *(folder / f"ecg.{s}" for s in ("edf", "ecg", "csv")),
    ]


def write_video(folder, count):
    frames = whole(SimulatedBuild(902, 0.02))
    frames = np.resize(frames, (count, *frames.shape[1:]))
    write_h5(folder / "video.h5", frames, fps=1e5, pixel_um=12)
    tifffile.imwrite(folder / "video.tif", frames := frames[:IN_EVERY_FORMAT])
    (folder / "stills").mkdir()
    with av.open(folder / "video.avi", "w") as file:
        stream = file.add_stream("ffv1", 100, width=128, height=128, pix_fmt="gray")
        for number, frame in enumerate(frames):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
            imageio.v3.imwrite(folder / "stills" / f"{number}.png", frame, compress_level=1)
        file.mux(stream.encode())
    return [folder / name for name in ("video.h5", "video.tif", "video.avi", "stills")]


def write_structure(folder, count):
    record = shake(shaking.synthetic(903, 10), np.random.default_rng(0))
    samples = np.resize(record.samples, (count, record.samples.shape[1]))
    names = [f"{name} (g)" for name in record.info.channels]
    columns = {"time": np.arange(count) / 100} | dict(zip(names, samples.T / 9.80665, strict=True))
    pd.DataFrame(columns).to_csv(folder / "frame.csv", index=False, float_format="%.6g")
    with h5py.File(folder / "frame.h5", "w") as file:
        file.update(columns)
    return [folder / "frame.h5", folder / "frame.csv"]


def read_whole(path):
    source = open_source(path, rate_hz=100 if path.suffix in ("", ".tif") else None)
    return sum(len(part) for part in chunks(source, source.info.samples_in(2**22)))


def read_bytes(path):
    data = path.with_suffix(".dat") if path.suffix == ".hea" else path
    for each in path.iterdir() if path.is_dir() else [data]:
        with each.open("rb", buffering=0) as file:
            while file.read(2**22):
                pass


def readers(files):
    for path in chain(*files):
        own_s, floor_s = (median_seconds(partial(f, path), 1) for f in (read_whole, read_bytes))
        print(f"  read {path.name}: {own_s:.3f} s; its bytes alone {floor_s:.4f} s")


def arithmetic_floor(work, source):
    """The networks' multiplications, at the rate of one large matrix product."""
    if source.info.kind == "structure":
        size = (model := StructureModel.load()).filters["neural-ekf"].size
        n, outputs = size.states + size.parameters, len(model.outputs("neural-ekf"))
        step = 2 * n**3 + outputs * n * n + size.modes * size.units * (size.units + n)
        operations, dtype = 2 * 3 * step * source.info.samples, torch.float64  # on, on and back
    else:
        with FlopCounterMode(display=False) as counter:
            work()
        operations, dtype = counter.get_total_flops(), torch.float32
    square = torch.ones(1024, 1024, dtype=dtype)
    return operations / (2 * 1024**3) * median_seconds(lambda: square @ square)


def in_window(window, path):
    """Until its first estimates are drawn, or its review is whole."""
    window.open([str(path)])
    while not window.page.settled:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    window.repaint()


def filters(files):
    threads = torch.get_num_threads()
    (window := MainWindow(Controls(""))).show()
    for path in (each[0] for each in files):
        source = open_source(path)
        work = partial(estimate_structure if source.info.kind == "structure" else analyze, source)
        torch.set_num_threads(threads)  # the window halves them
        floor_s, library_s = arithmetic_floor(work, source), median_seconds(work, 1)
        command_s = command("analyze", path, "--out", path.parent / "out")
        window_s = once(partial(in_window, window, path))
        window.close_tab(0)
        print(
            f"  analyze {path.name}: library {library_s:.2f} s; command {command_s:.1f} s; "
            f"window {window_s:.1f} s; arithmetic alone {floor_s:.3f} s"
        )
    window.close()


def reports(files):
    for path in (each[0] for each in files[:2]):
        if not (run := path.parent / "out" / f"{path.stem}.h5").exists():
            command("analyze", path, "--out", run.parent)
        seconds = command("report", run, "--out", run.with_suffix(".pdf"))
        print(f"  report {path.name}: {seconds:.1f} s")


def training(files):
    ecg, video, structure = (each[0] for each in files)
    large, folder = open_source(ecg).info.duration_s > 10, ecg.parent
    patients = (SimulatedEcg(910 + n, 1800 if large else 60) for n in range(10))
    records = [write_record(each, folder / f"patient{n}") for n, each in enumerate(patients)]
    inputs = {
        "ecg": [*records, "--effort", "0.1"],
        "meltpool": [video],
        "structure": [structure] * large,  # ten seconds are too few
    }
    for domain in filter(inputs.get, inputs):
        seconds = command(
            "train", domain, *inputs[domain], "--out", folder / f"{domain}.safetensors"
        )
        print(f"  train {domain}: {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    application = QApplication([])
    collector, parts = prepare(application, "dark"), (readers, filters, reports, training)
    print(f"--help: {min(command('--help') for _ in range(3)):.2f} s")
    loading = partial(subprocess.run, [sys.executable, "-c", "import torch, numba, h5py"])
    print(f"starting Python with torch, Numba and h5py: {median_seconds(loading, 1):.1f} s")
    for size, counts in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_DATA_HOME"] = folder
            writers = zip((write_ecg, write_video, write_structure), counts, strict=True)
            files = [write(Path(folder), count) for write, count in writers]
            print(size, flush=True)
            for part in parts:
                if part.__name__ in sys.argv or len(sys.argv) == 1:
                    part(files)

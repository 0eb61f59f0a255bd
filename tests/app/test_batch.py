"""Many recordings: in real processes, and on a real Dask cluster on loopback."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import distributed
import pandas as pd
import psutil
import pytest

from beliefscope.core import read_run
from beliefscope.core.ecg.io.wfdb_records import write_record
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.meltpool.io.video import write_video
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from tests.support import assert_same_rows

MAIN = Path(__file__).parents[2] / "main.py"
GOOD = ["=1+1", "build", *(f"ward{n}/bed" for n in range(6))]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Recordings of two domains, with equal names and a bad file, and one local run's results."""
    folder = tmp_path_factory.mktemp("archive")
    for seed in range(6):
        write_record(SimulatedEcg(seed, 1200), folder / f"in/ward{seed}/bed")
    write_video(SimulatedBuild(0, 0.005), folder / "in/build.h5")
    shutil.copy(folder / "in/build.h5", folder / "in/=1+1.h5")
    (folder / "in/broken.edf").write_bytes(b"0" * 999)
    assert analyze(folder, "local").wait() == 1
    return folder


def analyze(folder, out):
    line = [sys.executable, MAIN, "analyze", "in", "--out", out]
    return subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def assert_same_results(folder, expected):
    def tables(root):
        return {path.relative_to(root): path.read_bytes() for path in root.rglob("*.csv")}

    assert tables(folder) == tables(expected)
    assert not list(folder.rglob(".*"))
    for name in GOOD:
        found, wanted = (read_run(root / f"{name}.h5").estimates for root in (folder, expected))
        assert_same_rows(found, wanted)


def test_the_summary_has_a_row_for_each_and_says_what_failed(archive):
    summary = pd.read_csv(archive / "local/summary.csv", index_col="result")

    assert [*summary.index[summary["status"] == "done"]] == ["'=1+1", *GOOD[1:]]
    assert "not an EDF" in summary["problem"]["broken"]
    for name in GOOD[2:]:
        states = pd.read_csv(archive / f"local/{name}.csv")["state"]
        assert summary["n_V"][name] == (states == "V").sum() > 0
    assert summary["n_V"][GOOD[2:]].nunique() > 1


def test_it_resumes_after_a_kill_and_redoes_only_what_has_changed(archive, cli, capsys):
    running = analyze(archive, "resumed")
    wait_for(lambda: len([*archive.glob("resumed/**/*.csv")]) >= 3)
    children = psutil.Process(running.pid).children()
    running.kill()
    running.wait()
    wait_for(lambda: not any(c.is_running() and c.status() != "zombie" for c in children))
    finished = {path: path.stat().st_mtime_ns for path in archive.glob("resumed/**/*.csv")}

    cli(f"analyze {archive}/in --out {archive}/resumed", fails=True)

    assert 3 <= len(finished) < len(GOOD)
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert_same_results(archive / "resumed", archive / "local")
    line = f"analyze {archive}/in/build.h5 --out {archive}/resumed"
    assert "kept" in cli(line) and "wrote" in cli(f"{line} --threshold 0.5")


def test_a_process_that_dies_takes_only_its_own_recording(archive):
    running = analyze(archive, "crashed")
    wait_for(lambda: any(archive.glob("crashed/**/*.csv")))

    workers = [
        c for c in psutil.Process(running.pid).children() if "spawn_main" in str(c.cmdline())
    ]
    workers[0].kill()
    running.wait()

    problems = pd.read_csv(archive / "crashed/summary.csv")["problem"].dropna()
    assert problems.str.contains("ended the process").sum() == 1 and len(problems) <= 2


def test_a_cluster_that_loses_a_worker_gives_the_local_results(archive, cli):
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(2, threads_per_worker=1, **options) as cluster:
        victim, busy = cluster.workers[0], []
        victim_pid = victim.pid

        def kill_midway():
            wait_for(lambda: any(archive.glob("remote/**/*.csv")))
            busy.append(len(cluster.scheduler.workers[victim.worker_address].processing))
            os.kill(victim_pid, signal.SIGKILL if os.name == "posix" else signal.SIGTERM)

        (killer := threading.Thread(target=kill_midway)).start()
        cli(
            f"analyze {archive}/in --out {archive}/remote --scheduler {cluster.scheduler_address}",
            fails=True,
        )
        killer.join()

    assert busy[0] > 0
    assert_same_results(archive / "remote", archive / "local")


def test_a_missing_scheduler_and_a_foreign_summary_are_refused(archive, cli, monkeypatch):
    monkeypatch.setattr("beliefscope.core.session.jobs.pools.CONNECT_S", 0.2)
    line = f"analyze {archive}/in --out ."
    assert "No Dask scheduler answers" in cli(f"{line} --scheduler tcp://127.0.0.1:1", fails=True)
    Path("summary.csv").write_text("my own notes")
    assert "not an earlier result" in cli(line, fails=True)

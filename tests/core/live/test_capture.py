import math
import shutil
import time
from types import SimpleNamespace

import numpy as np
import pytest

from beliefscope.core import BeliefscopeError, Capture, analyze, open_source, read_run
from beliefscope.core.ecg.simulate.simulator import SimulatedEcg
from beliefscope.core.io.source import ArraySource
from beliefscope.core.meltpool.build.indications import AlarmRule, BuildLog, find_indications
from beliefscope.core.meltpool.simulate.process import Setting
from beliefscope.core.meltpool.simulate.simulator import SimulatedBuild
from beliefscope.core.session.addresses import redacted
from beliefscope.core.session.export import claim_outputs
from beliefscope.core.session.live.playback import Playback
from tests.live_support import Handheld, filtered, texts, until
from tests.support import whole

ECG = SimulatedEcg(3, 120)


@pytest.fixture(scope="module")
def build():
    source = SimulatedBuild(
        5, 0.2, [Setting(0, 250, 1.2), Setting(0.09, 550, 0.45), Setting(0.11, 250, 1.2)]
    )
    return ArraySource(source.info, whole(source))


@pytest.fixture
def disk(monkeypatch, tmp_path):
    """A disk of a chosen size, that holds only what is in tmp_path."""
    size = SimpleNamespace(total=0)

    def usage(path):
        used = sum(file.stat().st_size for file in tmp_path.rglob("*.h5"))
        return SimpleNamespace(total=size.total, free=size.total - used)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    return size


def record(source, model, path, **options):
    with Capture(Playback(source, math.inf), model, out=path, **options) as capture:
        assert capture.wait(100)
    return capture


def assert_same(found, expected):
    np.testing.assert_array_equal(found.time_s, expected.time_s)
    np.testing.assert_array_equal(found.flag, expected.flag)
    np.testing.assert_allclose(found.belief, expected.belief, atol=1e-3)


@pytest.mark.parametrize("kind", ["ecg", "video"])
def test_the_recording_replays_to_the_same_estimates_gaps_and_all(
    model, pool_model, build, tmp_path, kind
):
    source, model = (ECG, model) if kind == "ecg" else (build, pool_model)
    count, rate_hz, device = source.info.samples, source.info.rate_hz, Handheld(source)
    lost = slice(count // 2 + 3, count // 2 + count // 20)
    with Capture(device, model, out=tmp_path / "a.h5", duration_s=count / rate_hz) as capture:
        for piece in (range(lost.start), range(lost.stop, count)):
            for start in piece[:: count // 37]:
                device.send(start, stop := min(start + count // 37, piece.stop))
                filtered(capture, stop)

    stored, reopened = read_run(tmp_path / "a.h5"), open_source(tmp_path / "a.h5")

    expected = whole(source)
    expected[lost] = np.nan if kind == "ecg" else 0
    np.testing.assert_array_equal(whole(reopened), expected)
    assert_same(stored.estimates, analyze(reopened, model, causal=True).estimates)
    assert stored.missing_s == pytest.approx((lost.stop - lost.start) / rate_hz)
    assert not len(
        stored.estimates.between(
            lost.start / rate_hz + 0.1 * (kind == "ecg"),
            lost.stop / rate_hz - 0.1 * (kind == "ecg"),
        )
    )
    assert stored.estimates.between(lost.stop / rate_hz, np.inf).restart[0]


def test_marks_are_stored_as_typed(model, tmp_path):
    with Capture(device := Handheld(ECG), model, out=tmp_path / "a.h5") as capture:
        device.send(0, 720)
        capture.mark(1.5, "Dizzy, naïve <b>")
        filtered(capture, 720)
    assert open_source(tmp_path / "a.h5").diary == [(1.5, "Dizzy, naïve <b>")]


def test_a_recording_is_never_overwritten(model, tmp_path):
    record(SimulatedEcg(3, 10), model, path := tmp_path / "a.h5")
    before = path.read_bytes()

    with pytest.raises(BeliefscopeError, match="never overwritten"):
        Capture(Playback(ECG), model, out=path)
    with pytest.raises(BeliefscopeError, match="not an earlier result"):
        claim_outputs(open_source(path), tmp_path, "a", "")
    assert path.read_bytes() == before


def test_a_stall_shows_within_a_second_and_what_comes_late_is_no_gap(model):
    with Capture(device := Handheld(ECG), model) as capture:
        device.send(0, 3600)
        filtered(capture, 3600)
        time.sleep(0.95)
        assert capture.status().stale.startswith("No signal")
        until(lambda: "Signal lost." in capture.status().alarms)
        device.send(3600, 7200)
        filtered(capture, 7200)
        until(lambda: "Signal lost." not in capture.status().alarms)
        assert not texts(capture.status().events, "gap")


def test_a_filter_that_cannot_keep_up_skips_and_says_so_and_the_recording_is_whole(
    model, tmp_path, monkeypatch
):
    monkeypatch.setattr("beliefscope.core.session.live.capture.LONGEST_LAG_S", 0.3)
    monkeypatch.setattr("beliefscope.core.session.live.capture.STRIDE_SAMPLES", 360)
    device, path = Handheld(ECG), tmp_path / "a.h5"
    with Capture(
        device, model, out=path, duration_s=120, on_estimates=lambda _: time.sleep(0.1)
    ) as capture:
        device.send(0, 100 * 360)
        until(lambda: capture.status().behind_s > 50)
        filtered(capture, 100 * 360)
        assert "The filter cannot keep up" in capture.status().alarms
        device.send(100 * 360, 120 * 360)
        capture.wait(60)

    stored = read_run(path)
    skipped = next(event for event in stored.events if event.kind == "skipped")
    np.testing.assert_array_equal(whole(open_source(path)), whole(ECG))
    assert skipped.stop_s == 100
    assert not len(stored.estimates.between(skipped.time_s, 99.8))
    assert len(stored.estimates.between(100, 120))


def test_the_recording_and_the_filter_outlive_a_failure_of_the_filter(model, tmp_path, monkeypatch):
    with Capture(device := Handheld(ECG), model, out=tmp_path / "a.h5", duration_s=40) as capture:
        with monkeypatch.context() as patch:
            patch.setattr(capture.pipeline.filter, "step", lambda _: 1 / 0)
            device.send(0, 7200)
            until(lambda: "The filter failed (ZeroDivisionError)" in capture.status().alarms)
        filtered(capture, 7200)
        device.send(7200, 14400)
        capture.wait(60)

    assert len(read_run(tmp_path / "a.h5").estimates.between(20, 40)) > 15
    assert not any(text.startswith(("Pause", "Asystole")) for text in texts(capture.log.recent))
    np.testing.assert_array_equal(whole(open_source(tmp_path / "a.h5")), ECG.read(0, 14400))


def test_recording_stops_before_the_disk_fills_and_stays_readable(model, tmp_path, disk):
    disk.total, source = 8 * 2**20, SimulatedEcg(3, 3600)

    capture = record(source, model, tmp_path / "a.h5")

    kept = whole(open_source(tmp_path / "a.h5"))
    assert "disk is nearly full" in capture.failure
    assert capture.failure in texts(read_run(tmp_path / "a.h5").events)
    assert 0 < shutil.disk_usage(tmp_path).free < disk.total / 2
    np.testing.assert_array_equal(kept, source.read(0, len(kept)))
    assert capture.pipeline.fed == source.info.samples  # it went on watching


def test_video_that_would_not_fit_keeps_all_estimates_and_the_frames_around_alarms(
    pool_model, build, tmp_path, disk
):
    disk.total = 2**30

    capture = record(build, pool_model, tmp_path / "a.h5")

    stored, kept = read_run(tmp_path / "a.h5"), whole(open_source(tmp_path / "a.h5"))
    assert "only the frames around alarms" in capture.warning
    assert_same(stored.estimates, analyze(build, pool_model, causal=True).estimates)
    log = BuildLog.of(stored.estimates, stored.position)
    found = find_indications(log, AlarmRule(), capture.profile.cell_s)
    alarms = [event.time_s for event in stored.events if event.kind == "alarm"]
    assert len(found) and alarms == found.time_s.tolist()
    held = kept.any(axis=(1, 2))
    np.testing.assert_array_equal(kept[held], whole(build)[held])
    assert held[
        np.rint(np.add.outer(np.multiply(alarms, build.info.rate_hz), [-500, 0, 500]))
        .astype(int)
        .clip(0, len(held) - 1)
    ].all()
    assert held.mean() < 0.8


def test_video_stops_while_there_is_still_room_for_an_ecg(model, pool_model, build, tmp_path, disk):
    disk.total = 2**25

    video = record(build, pool_model, tmp_path / "video.h5", limits={"risk": 0.05})

    assert "disk is nearly full" in video.failure
    assert shutil.disk_usage(tmp_path).free > disk.total / 4
    assert not record(ECG, model, tmp_path / "ecg.h5").failure


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:hunter2@10.0.0.5:554/main", "rtsp://10.0.0.5:554"),
        ("rtsp://admin:hun/t@r 2#@cam/main", "rtsp://cam"),
        ("http://cam/video?user=a&password=hunter2", "http://cam"),
        ("srt://cam:9000?passphrase=a@hunter2", "srt://"),
        ("rtsp://cam/user=admin_password=hunter2", "rtsp://cam"),
        ("rstp://admin:hunter2@cam", "rstp://cam"),
        ("serial:///dev/ttyUSB0?baud=9600", "serial:///dev/ttyUSB0?baud=9600"),
    ],
)
def test_an_address_is_shown_without_its_secrets(address, shown):
    assert redacted(f"Cannot open {address} today") == f"Cannot open {shown} today"

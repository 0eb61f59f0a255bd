import os
import sys
import time

import numpy as np
import pytest

from beliefscope.core import BeliefscopeError, Capture, analyze, open_source, read_run
from beliefscope.core.errors import UnknownRateError, UnknownUnitError
from beliefscope.core.io.source import Hints
from beliefscope.core.session.live.connection import connect
from beliefscope.core.session.live.device import discover
from tests.live_support import filtered, outlet, texts, until
from tests.support import simulated, whole

LEAD = simulated(60)[0]


def test_lsl_carries_a_real_record_whole_with_its_lost_packets_as_gaps(model, data, tmp_path):
    record = open_source(data / "mitdb" / "119").read(0, 60 * 360)
    record[10_800:10_824] = np.nan
    sent = 1000 * np.column_stack([record, record[:, 0]])  # the third channel is named Resp
    with outlet(tmp_path, sent, speed=30) as (address, _):
        assert address in [found.address for found in discover("lsl")]
        with Capture(address, model, out=tmp_path / "a.h5", duration_s=60) as capture:
            assert capture.wait(60)

    source, run = open_source(tmp_path / "a.h5"), read_run(tmp_path / "a.h5")
    assert source.info.channels == ("MLII", "V1")
    np.testing.assert_allclose(whole(source), record, atol=1e-6)
    np.testing.assert_allclose(
        run.estimates.belief, analyze(source, causal=True).estimates.belief, atol=1e-3
    )
    assert any(text.startswith("The device sends about") for text in texts(run.events))


def test_lsl_reconnects_to_the_same_sender_only_and_the_time_between_is_a_gap(model, tmp_path):
    sent = 1000 * LEAD[:, None]
    with outlet(tmp_path, sent) as (address, first), Capture(address, model) as capture:
        began, name = time.monotonic(), address.removeprefix("lsl://")
        filtered(capture, 360)
        first.kill()
        with outlet(tmp_path, sent, name, source_id="another patient"):
            until(lambda: any("Another device" in text for text in capture.status().alarms))
        before = capture.source.info.samples
        with outlet(tmp_path, sent, name):
            until(lambda: capture.source.info.samples > before and not capture.status().alarms)
            status, elapsed_s = capture.status(), time.monotonic() - began

    assert len(texts(status.events, "gap")) == 1
    assert status.duration_s == pytest.approx(elapsed_s, abs=0.6)
    assert not any(text.startswith(("Pause", "Asystole")) for text in texts(status.events))


def test_lsl_asks_for_a_unit_that_the_stream_does_not_state(tmp_path):
    with outlet(tmp_path, LEAD[:, None], unit="") as (address, _):
        with pytest.raises(UnknownUnitError):
            connect(address, Hints())
        device = connect(address, Hints(unit="mV"))
        until(lambda: device.read())
        device.close()


@pytest.mark.parametrize(
    ("address", "module"),
    [("lsl://a", "pylsl"), ("serial://a", "serial"), ("genicam://a", "harvesters.core")],
)
def test_a_missing_driver_gives_the_command_that_installs_it(address, module, monkeypatch):
    from beliefscope.core.ecg.io import lsl

    lsl._library.cache_clear()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(BeliefscopeError, match=r'-m pip install "(pylsl|pyserial|harvesters)"$'):
        connect(address, Hints())


class Board:
    """A pseudo-terminal, behind a name that outlasts unplugging."""

    def __init__(self, tmp_path):
        self.link, self.address = tmp_path / "port", f"serial://{tmp_path / 'port'}"
        self.plug()

    def plug(self):
        self.master, self.slave = os.openpty()
        pytest.importorskip("tty").setraw(self.slave)
        self.link.symlink_to(os.ttyname(self.slave))

    def unplug(self):
        self.link.unlink()
        os.close(self.master)
        os.close(self.slave)

    def send(self, lines):
        for start in range(0, len(lines), 30):
            os.write(self.master, b"".join(line + b"\r\n" for line in lines[start : start + 30]))
            time.sleep(0.002)


@pytest.fixture
def board(tmp_path, monkeypatch):
    """It sends `opening` as soon as its port is opened, as an Arduino does."""
    import serial

    board, opened = Board(tmp_path), serial.Serial.open
    monkeypatch.setattr(
        serial.Serial, "open", lambda port: (opened(port), board.send(board.opening))
    )
    yield board
    board.unplug()


COUNTS = np.rint(512 + LEAD / 0.00444).astype(int)


def test_serial_garbage_and_loose_leads_are_gaps_in_their_place(model, board, tmp_path):
    lines, expected = [b"%d" % count for count in COUNTS[:3600]], COUNTS[:3600] * 0.00444
    for index, line in {
        900: b"\xff\x00\x9c1",
        1200: b"512511",
        **dict.fromkeys(range(2000, 2400), b"!"),
    }.items():
        lines[index], expected[index] = line, np.nan
    board.opening, hints = [b"2", *lines[:60]], Hints(rate_hz=360, unit="4.44 uV")

    with Capture(
        board.address, model, hints=hints, out=tmp_path / "a.h5", duration_s=10
    ) as capture:
        board.send(lines[60:])
        assert capture.wait(60)

    np.testing.assert_allclose(whole(open_source(tmp_path / "a.h5"))[:, 0], expected, atol=1e-5)


def test_serial_with_a_clock_column_shows_lost_lines_and_survives_unplugging(model, board):
    lines = [b"%d,%d,%d" % (4 * n, count, -count) for n, count in enumerate(COUNTS[:500])]
    board.opening = lines[:60]

    with Capture(f"{board.address}?rate=250&unit=uV", model) as capture:
        board.send(lines[60:300] + lines[303:])
        filtered(capture, 499)
        found = capture.source.read(0, 499)
        board.unplug()
        until(lambda: any(text.startswith("Signal lost") for text in capture.status().alarms))
        board.plug()
        until(lambda: len(texts(capture.status().events, "gap")) == 2)

    assert np.flatnonzero(np.isnan(found[:, 0])).tolist() == [299, 300, 301]
    np.testing.assert_allclose(found[-1], [COUNTS[499] / 1000, -COUNTS[499] / 1000], rtol=1e-6)


@pytest.mark.parametrize(
    ("line", "hints", "error", "message"),
    [
        (b"512", Hints(unit="mV"), UnknownRateError, "--rate"),
        (b"512", Hints(rate_hz=250), UnknownUnitError, "--unit"),
        (b"\xf8\x80\x00", Hints(rate_hz=250, unit="mV"), BeliefscopeError, "baud"),
    ],
)
def test_serial_asks_for_what_it_cannot_know(board, line, hints, error, message):
    board.opening = [line] * 40
    with pytest.raises(error, match=message):
        connect(board.address, hints)

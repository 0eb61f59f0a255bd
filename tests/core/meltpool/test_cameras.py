import io
import socket
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import imageio.v3
import numpy as np
import pytest
import tifffile

from beliefscope.core import BeliefscopeError, Capture, open_source, read_run
from beliefscope.core.io.source import Hints
from beliefscope.core.session.live.connection import connect
from beliefscope.core.session.live.device import discover
from tests.live_support import filtered, texts, until
from tests.support import whole, write_h5

RNG = np.random.default_rng(0)
FRAMES = RNG.integers(1, 255, (60, 32, 48), np.uint8)


def encoded(numbers):
    """MPEG-TS at 50 frames a second, each frame as bright as its number."""
    with av.open(buffer := io.BytesIO(), "w", "mpegts") as container:
        stream = container.add_stream("mpeg2video", 50, width=64, height=48, gop_size=1)
        for number in numbers:
            frame = av.VideoFrame.from_ndarray(np.full((48, 64), 20 + 2 * number, np.uint8), "gray")
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return buffer.getvalue()


@contextmanager
def serving(body):
    """HTTP on loopback, to each caller in turn. Yields the port."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with suppress(OSError):
                while True:
                    with server.accept()[0] as caller:
                        caller.recv(4096)
                        caller.sendall(body)

        (thread := threading.Thread(target=serve)).start()
        yield server.getsockname()[1]
        server.shutdown(socket.SHUT_RDWR)
        thread.join()


def test_a_stream_keeps_its_frames_in_place_reconnects_and_stores_no_password(
    pool_model, tmp_path, caplog
):
    sent = [number for number in range(100) if not 60 <= number < 70]
    with serving(b"HTTP/1.0 200 OK\r\n\r\n" + encoded(sent)) as port:
        address = f"http://admin:hunter2@127.0.0.1:{port}/video?token=hunter2"
        with Capture(address, pool_model, out=tmp_path / "a.h5") as capture:
            filtered(capture, 200)

    source = open_source(tmp_path / "a.h5")
    expected = [20 + 2 * number if number in sent else 0 for number in range(99)]
    np.testing.assert_allclose(source.read(0, 99).mean(axis=(1, 2)), expected, atol=1.5)
    assert source.info.rate_hz == 50
    assert len(texts(read_run(tmp_path / "a.h5").events, "gap")) >= 2
    assert b"hunter2" not in (tmp_path / "a.h5").read_bytes() + caplog.text.encode()


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_refusal_does_not_quote_the_password(scheme):
    with (
        serving(b"HTTP/1.0 403 Forbidden\r\n\r\n") as port,
        pytest.raises(BeliefscopeError) as refusal,
    ):
        connect(f"{scheme}://admin:hunter2@127.0.0.1:{port}/video", Hints())
    assert f"127.0.0.1:{port}" in str(refusal.value)
    assert "hunter2" not in str(refusal.value) and refusal.value.__suppress_context__


def test_the_virtual_genicam_camera_is_found_recorded_and_let_go_of(
    pool_model, tmp_path, monkeypatch
):
    monkeypatch.setenv(
        "GENICAM_GENTL64_PATH", str(Path(pytest.importorskip("genicam").__file__).parent)
    )
    red, green, _ = discover("genicam")

    with Capture(red.address, pool_model, out=tmp_path / "a.h5", duration_s=1) as capture:
        connect(green.address, Hints()).close()  # a second camera does not disturb the first
        assert capture.wait(30)

    source = open_source(tmp_path / "a.h5")
    assert (source.info.frame_shape, source.info.rate_hz, source.info.samples) == (
        (400, 400),
        20,
        20,
    )
    assert whole(source).any(axis=(1, 2)).all()
    connect(red.address, Hints()).close()
    with pytest.raises(BeliefscopeError, match="The cameras are: VikyTL_DEV_red"):
        connect("genicam://blue", Hints())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("beliefscope.core.meltpool.io.watch.GIVE_UP_S", 1.0)
    (tmp_path / "camera").mkdir()
    return tmp_path / "camera"


def test_watch_waits_for_half_written_stills_and_marks_those_that_never_come(
    pool_model, folder, tmp_path
):
    def camera():
        for number, frame in enumerate(FRAMES[:20]):
            data, path = (
                imageio.v3.imwrite("<bytes>", frame, extension=".png"),
                folder / f"f{number}.png",
            )
            if number != 8:
                path.write_bytes(data[:700])
                time.sleep(0.6 * (number in (0, 5)))
            if number not in (8, 14):
                path.write_bytes(data)

    (writer := threading.Thread(target=camera)).start()
    with Capture(
        f"watch://{folder}", pool_model, hints=Hints(rate_hz=100), out=tmp_path / "a.h5"
    ) as capture:
        filtered(capture, 20)
    writer.join()

    expected = FRAMES[:20].copy()
    expected[[8, 14]] = 0
    np.testing.assert_array_equal(whole(open_source(tmp_path / "a.h5")), expected)
    assert FRAMES[3].tobytes() not in (tmp_path / "a.h5").read_bytes()
    (folder / "f3.png").unlink()
    with pytest.raises(BeliefscopeError, match="files that it refers to are missing"):
        whole(open_source(tmp_path / "a.h5"))


def test_watch_follows_clips_and_one_that_grows(pool_model, folder, tmp_path):
    write_h5(folder / "layer1.h5", FRAMES[:20], fps=500)

    with Capture(f"watch://{folder}", pool_model, out=tmp_path / "a.h5") as capture:
        for stop in (30, 45):
            for frame in FRAMES[capture.source.info.samples if stop > 30 else 20 : stop]:
                tifffile.imwrite(folder / "layer2.tif", frame, append=True)
            filtered(capture, stop)
        write_h5(folder / "layer10.h5", FRAMES[45:], fps=500)
        filtered(capture, 60)
        until(lambda: capture.status().stale.startswith("No new data"))

    np.testing.assert_array_equal(whole(open_source(tmp_path / "a.h5")), FRAMES)

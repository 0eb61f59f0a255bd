"""Webcams, as `camera://0`, and network cameras, as `rtsp://...` and other stream URLs."""

import sys
from collections.abc import Iterator

import av
import numpy as np

from beliefscope.core.errors import BeliefscopeError, UnknownRateError
from beliefscope.core.io.source import Hints
from beliefscope.core.session.addresses import redacted, scheme_of
from beliefscope.core.session.live.device import ARRIVAL_SLACK_S, Device, Found, Packet, live_info

from .containers import grey_format
from .video import check_video

CAMERAS = {"win32": "dshow", "darwin": "avfoundation"}.get(sys.platform, "v4l2")
PATIENCE_S = 8.0, 3.0  # to connect, and for each read
OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "500000", "overrun_nonfatal": "1"}
UNTIMED = ("mjpeg", "mpjpeg")  # these are said to run at 25 frames a second, whatever they do


class Stream(Device):
    """FFmpeg's errors quote the address, password and all, so only their bare reason is kept."""

    def __init__(self, address: str, hints: Hints) -> None:
        self._where = redacted(address)
        try:
            self._container = _open(address, hints)
        except av.FFmpegError as error:
            raise BeliefscopeError(f"Cannot open {self._where} ({error.strerror}).") from None
        try:
            self._begin(address, hints)
        except BaseException:
            self.close()
            raise

    def _begin(self, address: str, hints: Hints) -> None:
        if not self._container.streams.video:
            raise BeliefscopeError(f"{self._where} sends no video.")
        self._stream = stream = self._container.streams.video[0]
        self._timed = self._container.format.name not in UNTIMED
        rate_hz = hints.rate_hz or (self._timed and (stream.guessed_rate or stream.average_rate))
        if not rate_hz:
            raise UnknownRateError(f"{self._where} does not state its rate. Give it with --fps.")
        # Told another rate than its own, its stamps mean nothing.
        self._timed &= abs(float(stream.guessed_rate or 0) / rate_hz - 1) < 0.02
        self.slack_s = 0 if self._timed else ARRIVAL_SLACK_S
        self._frames = self._whole_frames()
        first = self._next()
        self._format, bits = grey_format(first.format)
        self._waiting: av.VideoFrame | None = first
        self.dtype = np.dtype(np.uint8 if bits <= 8 else np.uint16)
        shape = (first.height, first.width)
        pixel_um = hints.pixel_um or 0.0
        self.info = live_info(address, float(rate_hz), shape, bit_depth=bits, pixel_um=pixel_um)
        check_video(self.info)

    def read(self) -> Packet | None:
        frame = self._waiting or self._next()
        self._waiting = None
        if (frame.height, frame.width) != self.info.frame_shape:
            raise BeliefscopeError("Its frames have changed in size.")
        stamps = np.array([frame.time]) if self._timed and frame.pts is not None else None
        return Packet(frame.to_ndarray(format=self._format)[None], stamps)

    def close(self) -> None:
        self._container.close()

    def _next(self) -> av.VideoFrame:
        try:
            return next(self._frames)
        except (av.FFmpegError, StopIteration) as error:
            reason = getattr(error, "strerror", "it has ended")
            raise BeliefscopeError(f"{self._where} sends no frames ({reason}).") from None

    def _whole_frames(self) -> Iterator[av.VideoFrame]:
        """After damage, frames are the decoder's guesses until the next key frame."""
        damaged = False
        for packet in self._container.demux(self._stream):
            try:
                frames = [] if packet.is_corrupt else packet.decode()
                damaged |= packet.is_corrupt
            except av.InvalidDataError:
                frames = []
                damaged = True
            for frame in frames:
                damaged = frame.is_corrupt or (damaged and not frame.key_frame)
                if not damaged:
                    yield frame


def connect(address: str, hints: Hints) -> Device:
    return Stream(address, hints)


def discover() -> list[Found]:
    return [
        Found(f"camera://{number}", f"Camera {number}: {camera.description}")
        for number, camera in _cameras().items()
    ]


def _cameras() -> dict[str, av.DeviceInfo]:
    try:
        found = av.enumerate_input_devices(CAMERAS)
    except (av.FFmpegError, ValueError):
        return {}
    video = [camera for camera in found if "audio" not in camera.media_types]
    return {
        camera.name.removeprefix("/dev/video") if CAMERAS == "v4l2" else str(index): camera
        for index, camera in enumerate(video)
    }


def _open(address: str, hints: Hints) -> av.container.InputContainer:
    scheme = scheme_of(address)
    name = address.partition("://")[2]
    if scheme != "camera":
        return av.open(f"{scheme}://{name}", "r", options=OPTIONS, timeout=PATIENCE_S)
    if not (camera := _cameras().get(name)):
        raise BeliefscopeError(
            f"There is no {address}. Cameras: {', '.join(_cameras()) or 'none'}."
        )
    options = {"framerate": f"{hints.rate_hz:g}"} if hints.rate_hz else {}
    name = f"video={camera.name}" if CAMERAS == "dshow" else camera.name
    return av.open(name, "r", format=CAMERAS, options=options, timeout=PATIENCE_S)

"""Industrial cameras, through their maker's GenTL driver: `genicam://ID`."""

import os
import re
import threading
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from beliefscope.core.errors import BeliefscopeError, UnknownRateError, explained, require
from beliefscope.core.io.source import Hints
from beliefscope.core.session.live.device import WAIT_S, Device, Found, Packet, live_info

from .video import check_video, monochrome

DRIVERS = "GENICAM_GENTL64_PATH"  # the standard's own variable, which makers' installers set
RATES = ("AcquisitionResultingFrameRate", "ResultingFrameRate", "AcquisitionFrameRate")
NAMES = ("id_", "serial_number", "user_defined_name")
BUFFERED_S = 1.0
BUFFERED_BYTES = 2**27
_lock = threading.Lock()
_shared: dict[str, Any] = {}  # a driver loads once in a process, so its cameras share a harvester
_open: set["Camera"] = set()


class Camera(Device):
    """The camera keeps the settings that it has. Frame numbers tell which frames were lost."""

    def __init__(self, address: str, hints: Hints) -> None:
        name, _, query = address.partition("://")[2].partition("?")
        with _lock, explained(f"Cannot open {address}"):
            harvester = _harvester(dict(parse_qsl(query)).get("cti"))
            cameras = harvester.device_info_list
            keys = [[camera.property_dict.get(key) for key in NAMES] for camera in cameras]
            found = [index for index, key in enumerate(keys) if not name or name in key]
            if not found:
                known = ", ".join(key[0] for key in keys) or "none"
                raise BeliefscopeError(f"There is no {address}. The cameras are: {known}.")
            self._camera = harvester.create(found[0])
            self.identity = keys[found[0]][0]
            _open.add(self)
        try:
            with explained(f"{address} sends no frames"):
                self._begin(address, hints)
        except BaseException:
            self.close()
            raise

    def _begin(self, address: str, hints: Hints) -> None:
        nodes = self._camera.remote_device.node_map
        stated = (getattr(nodes, name).value for name in RATES if name in dir(nodes))
        if not (rate_hz := hints.rate_hz or next(stated, 0)):
            raise UnknownRateError(f"{address} does not state its rate. Give it with --fps.")
        fitting = BUFFERED_BYTES // (4 * nodes.Width.value * nodes.Height.value)
        self._camera.num_buffers = int(max(min(BUFFERED_S * rate_hz, fitting), 8))
        self._rate_hz = rate_hz
        self._waiting = None
        self._camera.start()
        if not (first := self._fetch(5 + 2 / rate_hz)):
            raise BeliefscopeError(f"{address} sends no frames. Is it waiting for a trigger?")
        self._waiting = first
        self.dtype = first.samples.dtype
        bits = re.search(r"\d+", nodes.PixelFormat.value)
        self.info = live_info(
            address,
            rate_hz,
            first.samples.shape[1:],
            bit_depth=int(bits[0]) if bits else 8 * self.dtype.itemsize,
            pixel_um=hints.pixel_um or 0.0,
        )
        check_video(self.info)

    def read(self) -> Packet | None:
        packet = self._waiting or self._fetch(WAIT_S)
        self._waiting = None
        return packet

    def close(self) -> None:
        with _lock:
            _open.discard(self)
            self._camera.destroy()

    def _fetch(self, timeout_s: float) -> Packet | None:
        if not (buffer := self._camera.try_fetch(timeout=timeout_s)):
            return None
        with buffer:  # it goes back to the camera afterwards, so the frame is a copy
            image = buffer.payload.components[0]
            width = image.width
            colours = max(int(image.num_components_per_pixel), 1)
            rows = image.data.reshape(image.height, -1)[:, : width * colours]
            frames = monochrome(rows.reshape(1, image.height, width, colours))
            return Packet(frames, np.array([buffer.module.frame_id / self._rate_hz]))


def connect(address: str, hints: Hints) -> Device:
    return Camera(address, hints)


def discover() -> list[Found]:
    with _lock, explained("The GenICam driver failed"):
        cameras = _harvester(None).device_info_list
        return [Found(f"genicam://{camera.id_}", camera.display_name) for camera in cameras]


def _harvester(driver: str | None) -> Any:
    library = require("harvesters.core", "harvesters")
    folders = [Path(folder) for folder in os.environ.get(DRIVERS, "").split(os.pathsep) if folder]
    drivers = (
        [driver] if driver else [str(cti) for folder in folders for cti in folder.glob("*.cti")]
    )
    if not drivers:
        raise BeliefscopeError(
            f"No GenTL driver was found. Install the camera maker's, which sets {DRIVERS}, "
            "or add ?cti=FILE to the address."
        )
    if "harvester" not in _shared:
        _shared["harvester"] = library.Harvester()
    harvester = _shared["harvester"]
    if not _open:  # searching again would end every acquisition
        for each in drivers:
            harvester.add_file(each, check_existence=True)
        harvester.update()
    return harvester

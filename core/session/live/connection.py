"""Reaching the device at an address."""

from beliefscope.core.io.source import Hints
from beliefscope.core.progress import Progress, silent
from beliefscope.core.session.addresses import driver, scheme_of
from beliefscope.core.session.inputs import open_hinted

from .device import Device
from .playback import Playback


def connect(address: str, hints: Hints, progress: Progress = silent) -> Device:
    """A recording that is not live is played, at its own pace."""
    if not (scheme := scheme_of(address)):
        return Playback(open_hinted(address, hints))
    device: Device = driver(scheme).connect(address, hints)
    device.prepare(progress)
    return device

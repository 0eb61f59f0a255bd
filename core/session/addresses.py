"""Live addresses: which driver serves each, and how much of one may be shown."""

import importlib
import re
from types import ModuleType

STREAMS = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp", "rtp", "srt")
# For each scheme: its module in `core`, and the domain of its signal.
DRIVERS = {
    "lsl": ("ecg.io.lsl", "ecg"),
    "serial": ("ecg.io.serial_port", "ecg"),
    **dict.fromkeys(("camera", *STREAMS), ("meltpool.io.stream", "meltpool")),
    "genicam": ("meltpool.io.genicam", "meltpool"),
    "watch": ("meltpool.io.watch", "meltpool"),
}


def driver(scheme: str) -> ModuleType:
    return importlib.import_module(f"beliefscope.core.{DRIVERS[scheme][0]}")


def scheme_of(address: str) -> str:
    """The scheme of a live address, or "" for any other."""
    scheme, mark, _ = address.partition("://")
    return scheme.lower() if mark and scheme.lower() in DRIVERS else ""


def domain_of(address: str) -> str:
    """The kind of signal at a live address, or "" for any other address."""
    return DRIVERS.get(scheme_of(address), ("", ""))[1]


def redacted(text: str) -> str:
    """With every URL in it cut down to its host: cameras take secrets in any other part."""

    def host(url: re.Match[str]) -> str:
        before, _, after = url[2].rpartition("@")
        if url[1].lower() in DRIVERS.keys() - {*STREAMS} or url[1] == "physionet":
            return url[0]
        # After a "?" or "=", that "@" may be inside a secret, and so may what follows it.
        name = re.match(r"[\w.\-\[\]:]*", "" if re.search("[?=]", before) else after)
        return f"{url[1]}://{name[0] if name else ''}"

    return re.sub(r"(\w+)://((?:.*@)?\S*)", host, text)

"""ECG amplifiers and chest straps, through Lab Streaming Layer: `lsl://NAME`."""

import os
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from beliefscope.core.ecg.limits import check_rate
from beliefscope.core.errors import BeliefscopeError, UnknownRateError, UnknownUnitError, require
from beliefscope.core.io.source import Hints
from beliefscope.core.session.live.device import WAIT_S, Device, Found, Packet, live_info

from .recording import ECG_NAME, NOT_ECG, choose_leads, lead_names
from .units import millivolts

SETTINGS = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")  # liblsl's order
SEARCH_S = 0.6
PATIENCE_S = 4.0


class Inlet(Device):
    slack_s = 0.1  # many senders stamp a sample when they pass it on

    def __init__(self, address: str, hints: Hints) -> None:
        stream = _find(address.partition("://")[2])
        # Its own recovery would hide a break, and could attach to another sender.
        self._inlet = _library().StreamInlet(stream, recover=False)
        described = _channels(self._inlet.info(PATIENCE_S))
        names = lead_names([label for label, _, _ in described])
        leads = [
            index
            for index, (label, _, kind) in enumerate(described)
            if not NOT_ECG.search(f"{label} {kind}") and ECG_NAME.fullmatch(kind or label)
        ]
        if not leads and ECG_NAME.fullmatch(stream.type() or "ecg"):
            leads = [i for i, (label, _, _) in enumerate(described) if not NOT_ECG.search(label)]
        self._leads = choose_leads(names, hints.channel, address) if hints.channel else leads
        if not self._leads:
            raise BeliefscopeError(
                f"{address} names no ECG lead. Choose from {', '.join(names)} with --lead."
            )
        if not (rate_hz := hints.rate_hz or stream.nominal_srate()):
            raise UnknownRateError(f"{address} does not state its rate. Give it with --rate.")
        check_rate(rate_hz)
        gains = [millivolts(hints.unit or described[lead][1]) for lead in self._leads]
        if not all(gains):
            raise UnknownUnitError(f"{address} does not state its unit. Give it with --unit.")
        self._gains = np.array(gains)
        self.identity = stream.source_id() or stream.hostname()
        chosen = tuple(names[lead] for lead in self._leads)
        self.info = live_info(
            address, rate_hz, (len(chosen),), unit="mV", channel=", ".join(chosen), channels=chosen
        )
        self._inlet.open_stream(PATIENCE_S)

    def read(self) -> Packet | None:
        samples, stamps = self._inlet.pull_chunk(WAIT_S, 4096, min_samples=1, as_numpy=True)
        if not len(stamps):
            return None
        return Packet((samples[:, self._leads] * self._gains).astype(np.float32), stamps)

    def close(self) -> None:
        self._inlet.close_stream()


def connect(address: str, hints: Hints) -> Device:
    try:
        return Inlet(address, hints)
    except RuntimeError as error:
        raise BeliefscopeError(f"{address} was found, but does not answer ({error}).") from error


def discover() -> list[Found]:
    return [
        Found(
            f"lsl://{s.name()}",
            f"{s.name()}: {s.type()}, {s.nominal_srate():g} Hz, on {s.hostname()}",
        )
        for s in _streams()
    ]


@cache
def _library() -> Any:
    """liblsl chatters on stderr unless its settings say otherwise, so that is added to them."""
    lsl = require("pylsl", "pylsl")
    places = (Path(place).expanduser() for place in (os.environ.get("LSLAPICFG", ""), *SETTINGS))
    text = next((path.read_text(encoding="utf-8") for path in places if path.is_file()), "")
    if "[log]" not in text:
        lsl.set_config_content(f"{text}\n[log]\nlevel = -3\n")
    return lsl


def _streams() -> list[Any]:
    lsl = _library()
    return [s for s in lsl.resolve_streams(SEARCH_S) if s.channel_format() != lsl.cf_string]


def _find(name: str) -> Any:
    deadline = time.monotonic() + PATIENCE_S
    while not (found := [s for s in _streams() if name in (s.name(), s.source_id())]):
        if time.monotonic() > deadline:
            raise BeliefscopeError(f"No LSL stream is named {name}. Is its program running?")
    if len(found) > 1:  # they may be two patients
        choices = ", ".join(f"lsl://{stream.source_id()}" for stream in found)
        raise BeliefscopeError(f"Several LSL streams are named {name}. Choose one of {choices}.")
    return found[0]


def _channels(stream: Any) -> list[tuple[str, str, str]]:
    """Each one's label, unit and type. All are empty for a stream that does not describe itself."""
    channel = stream.desc().child("channels").child("channel")
    described = []
    for _ in range(stream.channel_count()):
        label, unit, kind = (channel.child_value(key) for key in ("label", "unit", "type"))
        described.append((label, unit, kind))
        channel = channel.next_sibling()
    return described

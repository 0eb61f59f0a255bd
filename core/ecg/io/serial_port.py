"""Boards that print one line of numbers for each sample: `serial://PORT?baud=115200`."""

import re
import time
from collections import deque
from urllib.parse import parse_qsl

import numpy as np

from beliefscope.core.ecg.limits import MOST_LEADS, check_rate
from beliefscope.core.errors import BeliefscopeError, UnknownRateError, UnknownUnitError, require
from beliefscope.core.io.source import Hints
from beliefscope.core.session.live.device import (
    ARRIVAL_SLACK_S,
    WAIT_S,
    Device,
    Found,
    Packet,
    live_info,
)

from .recording import LARGEST_SWING_MV, choose_leads
from .units import millivolts

BAUD = 115200
PATIENCE_S = 4.0  # an Arduino restarts when its port is opened
FIRST_LINES = 24
LONGEST_LINE = 4096
_NUMBER = rb"(?:[A-Za-z]\w*:)?([-+]?\d{1,12}(?:\.\d+)?)"  # the Arduino plotter allows a label
_LINE = re.compile(rb"\s*" + _NUMBER + rb"(?:[,;\s]+" + _NUMBER + rb")*[,;\s]*")


class Board(Device):
    """A first column that only ever rises is the board's clock, or its counter."""

    def __init__(self, address: str, hints: Hints) -> None:
        port, _, query = address.partition("://")[2].partition("?")
        options = dict(parse_qsl(query))
        try:
            baud = int(options.get("baud", BAUD))
            rate_hz = hints.rate_hz or float(options.get("rate", 0))
            self._port = require("serial", "pyserial").Serial(
                port, baud, timeout=WAIT_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise BeliefscopeError(f"Cannot open {address} ({error}).") from error
        try:
            self._begin(address, hints, rate_hz, hints.unit or options.get("unit", ""), baud)
        except BaseException:
            self.close()
            raise

    def _begin(self, address: str, hints: Hints, rate_hz: float, unit: str, baud: int) -> None:
        self._lines: list[bytes] = []
        self._partial = b""
        deadline = time.monotonic() + PATIENCE_S
        while len(self._lines) <= FIRST_LINES and time.monotonic() < deadline:
            self._lines += self._read_lines()
        del self._lines[:1]  # it may have lost its beginning
        rows = [row for row in map(_numbers, self._lines) if row]
        off = sum(line.strip() == b"!" for line in self._lines)
        if len(rows) + off < FIRST_LINES // 2:
            raise BeliefscopeError(
                f"{address} sends no lines of numbers at {baud} baud. Add ?baud=9600, or its own."
            )
        self._width = int(np.median([len(row) for row in rows] or [1]))
        steps = np.diff([row[0] for row in rows if len(row) == self._width])
        self._timed = self._width > 1 and bool(
            len(steps) and (steps > 0).all() and steps.std() < steps.mean() / 2
        )
        names = [f"lead {n + 1}" for n in range(min(self._width - self._timed, MOST_LEADS))]
        leads = choose_leads(names, hints.channel, address) if hints.channel else range(len(names))
        self._columns = [lead + self._timed for lead in leads]
        if not rate_hz:
            raise UnknownRateError(f"{address} does not state its rate. Give it with --rate.")
        check_rate(rate_hz)
        if not (gain := millivolts(unit)):
            raise UnknownUnitError(
                f"{address} does not state its unit. Give it with --unit, such as mV, or 4.44uV "
                "for one count of an AD8232 on a 5 V, 10-bit Arduino."
            )
        self._gain = gain
        self.slack_s = 0 if self._timed else ARRIVAL_SLACK_S
        self._latest: deque[np.ndarray] = deque(maxlen=15)
        if self._timed:  # it counts samples, milliseconds or microseconds: whichever is nearest
            ticks_s = np.array([1 / rate_hz, 1e-3, 1e-6, 1.0])
            self._tick_s = ticks_s[np.abs(np.log(steps.mean() * ticks_s * rate_hz)).argmin()]
        chosen = tuple(names[lead] for lead in leads)
        self.info = live_info(
            address, rate_hz, (len(chosen),), unit="mV", channel=", ".join(chosen), channels=chosen
        )

    def read(self) -> Packet | None:
        """A line that is not numbers, such as the "!" of a loose lead, is a missing sample."""
        lines = self._lines + self._read_lines()
        self._lines = []
        lost = [] if self._timed else [[np.nan] * self._width]  # times would show the gap
        parsed = (_numbers(line) for line in lines if line.strip())
        rows = [each for row in parsed for each in ([row] if len(row) == self._width else lost)]
        if not rows:
            return None
        table = np.array(rows)
        samples = (table[:, self._columns] * self._gain).astype(np.float32)
        self._latest.extend(samples[np.isfinite(samples[:, 0])])
        if self._latest:  # two lines that have run together read as one huge number
            samples[np.abs(samples - np.median(self._latest, axis=0)) > LARGEST_SWING_MV] = np.nan
        return Packet(samples, table[:, 0] * self._tick_s if self._timed else None)

    def close(self) -> None:
        self._port.close()

    def _read_lines(self) -> list[bytes]:
        data = self._port.read(1)
        while (waiting := self._port.in_waiting) and len(data) < 2**16:
            data += self._port.read(waiting)
        *lines, partial = (self._partial + data).split(b"\n")
        self._partial = partial if len(partial) < LONGEST_LINE else b"?"
        return lines


def connect(address: str, hints: Hints) -> Device:
    return Board(address, hints)


def discover() -> list[Found]:
    ports = require("serial.tools.list_ports", "pyserial").comports()
    return [
        Found(f"serial://{p.device}", f"{p.device}: {p.description}")
        for p in ports
        if p.hwid != "n/a"
    ]


def _numbers(line: bytes) -> list[float]:
    return [float(number) for number in re.findall(_NUMBER, line)] if _LINE.fullmatch(line) else []

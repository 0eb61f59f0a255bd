"""beliefscope record"""

import math
import signal
import sys
import threading
from argparse import Namespace

from tqdm import tqdm

from beliefscope.app.cli import filter_settings, hints
from beliefscope.app.formats import clock, counted
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.events import Event
from beliefscope.core.session.addresses import domain_of
from beliefscope.core.session.inputs import load_model, open_hinted
from beliefscope.core.session.live.capture import Capture, Status
from beliefscope.core.session.live.capture_file import check_free

POLL_S = 0.1


def run(arguments: Namespace) -> None:
    check_free(arguments.out)
    if not (duration_s := math.inf if arguments.duration is None else arguments.duration) > 0:
        raise BeliefscopeError("The duration must be above 0 s.")
    stopping, said = threading.Event(), set()

    def progress(task: str, done: float, loss: float | None = None) -> None:
        if task not in said:
            said.add(task)
            print(f"{task}…", flush=True)

    address = arguments.input
    kind, dataset = domain_of(address), ""
    if not kind:
        info = open_hinted(address, hints(arguments)).info
        kind, dataset = info.kind, info.dataset
    with Capture(
        address,
        load_model(arguments.model, kind, dataset),
        filter_settings(arguments),
        hints=hints(arguments),
        out=arguments.out,
        limits=arguments.limits,
        duration_s=duration_s,
        progress=progress,
    ) as capture:
        for name in {"SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"} & {*dir(signal)}:
            signal.signal(getattr(signal, name), lambda *_: stopping.set())
        info, status = capture.source.info, capture.status()
        print(
            f"Recording {info.channel} at {info.rate_hz:,g} Hz to {arguments.out}"
            f"{' (SIMULATED)' * info.simulated}. Press Ctrl+C to stop.",
            *filter(None, (capture.warning or status.room, capture.profile.caveat)),
            sep="\n",
            flush=True,
        )
        with tqdm(bar_format="{desc}", disable=None, leave=False) as line:
            while not (stopping.is_set() or capture.failure or capture.wait(POLL_S)):
                line.set_description_str(_line(capture.status()))
                _tell(capture, arguments.sound)
    _tell(capture, arguments.sound)
    status = capture.status()
    if capture.failure:
        raise BeliefscopeError(capture.failure)
    print(f"Wrote {clock(status.duration_s)} to {arguments.out}; {counted(status.raised, 'alarm')}")


def _line(status: Status) -> str:
    parts = (clock(status.duration_s), status.room, status.stale, *status.alarms)
    return "  ·  ".join(filter(None, parts))


def _tell(capture: Capture, sound: bool) -> None:
    events = capture.log.subscribe("terminal")
    while events:
        tqdm.write(_described(event := events.popleft()) + "\a" * (sound and event.kind == "alarm"))
    sys.stdout.flush()


def _described(event: Event) -> str:
    return f"{clock(event.time_s, 1)}  {event.kind.upper()}  {event.wording}"

"""beliefscope info"""

import json
from argparse import Namespace
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

from beliefscope.app.cli import hints
from beliefscope.core.io.runfile import read_head
from beliefscope.core.session.addresses import scheme_of
from beliefscope.core.session.inputs import open_hinted
from beliefscope.core.session.live.connection import connect

OF_A_RUN = (
    "estimates",
    "smoothed",
    "method",
    "settings",
    "noise",
    "model_fingerprint",
    "missing_s",
)


def run(arguments: Namespace) -> None:
    extra: dict[str, Any]
    if head := read_head(arguments.input):  # it describes itself, even if its source is gone
        info = head.source
        extra, events = (
            {k: head.facts[k] for k in OF_A_RUN if k in head.facts},
            head.facts["events"],
        )
        extra["events"] = [event._asdict() for event in events] if arguments.json else len(events)
    elif scheme_of(arguments.input):
        with closing(connect(arguments.input, hints(arguments))) as device:
            info, extra = replace(device.info, live=True), {}
    else:
        source = open_hinted(arguments.input, hints(arguments))
        info, extra = source.info, {"labels": len(source.labels.state) if source.labels else 0}
    facts = asdict(info) | {"duration_s": info.duration_s} | extra
    if arguments.json:
        print(json.dumps(facts, default=asdict))
        return
    for name, value in facts.items():
        if value not in ("", ()):
            print(f"{name:<18}", ", ".join(map(str, value)) if isinstance(value, tuple) else value)

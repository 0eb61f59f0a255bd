"""beliefscope info"""

import json
from argparse import Namespace
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

from beliefscope.app.cli import hints
from beliefscope.core.io.runfile import RunFile, is_run_file, opened
from beliefscope.core.session.addresses import scheme_of
from beliefscope.core.session.inputs import open_hinted
from beliefscope.core.session.live.connection import connect
from beliefscope.core.session.runfiles import read_description


def run(arguments: Namespace) -> None:
    extra: dict[str, Any]
    if is_run_file(arguments.input):  # it describes itself, even if its source is gone
        with opened(arguments.input) as stored:
            info = stored.source
            extra = _of_a_run(stored, arguments.json)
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


def _of_a_run(stored: RunFile, list_events: bool) -> dict[str, Any]:
    description, events = read_description(stored), stored.events()
    return {
        "estimates": stored.counts.get("estimates", len(stored.dataset("estimates/time_s"))),
        "smoothed": stored.facts("estimates")["smoothed"],
        "method": description["settings"].method,
        **{name: description[name] for name in ("settings", "noise", "model_fingerprint")},
        "missing_s": description.get("missing_s", 0.0),
        "events": [event._asdict() for event in events] if list_events else len(events),
    }

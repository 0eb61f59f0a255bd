"""beliefscope info"""

import json
from argparse import Namespace
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from core.inputs import open_hinted
from core.live.addresses import scheme_of
from core.live.device import connect
from core.streams.runfile import is_run_file, read_run

from ..cli import hints


def run(arguments: Namespace) -> None:
    extra: dict[str, Any]
    if is_run_file(Path(arguments.input)):  # it describes itself, even if its source is gone
        stored = read_run(arguments.input)
        info = stored.source
        extra = {
            "estimates": len(stored.estimates),
            "smoothed": stored.estimates.smoothed,
            "settings": asdict(stored.settings),
            "noise": stored.noise,
            "model_fingerprint": stored.model_fingerprint,
            "missing_s": stored.missing_s,
            "events": [event._asdict() for event in stored.events]
            if arguments.json
            else len(stored.events),
        }
    elif scheme_of(arguments.input):
        with closing(connect(arguments.input, hints(arguments))) as device:
            info, extra = replace(device.info, live=True), {}
    else:
        source = open_hinted(arguments.input, hints(arguments))
        info, extra = source.info, {"labels": len(source.labels.state) if source.labels else 0}
    facts = asdict(info) | {"duration_s": info.duration_s} | extra
    if arguments.json:
        print(json.dumps(facts))
        return
    for name, value in facts.items():
        if value not in ("", ()):
            print(f"{name:<18}", ", ".join(map(str, value)) if isinstance(value, tuple) else value)

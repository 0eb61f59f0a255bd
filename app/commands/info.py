"""beliefscope info"""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from core.inputs import open_hinted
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
        }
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

"""Which reader opens which file. Each is imported when it is first needed."""

import importlib
from pathlib import Path

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Hints
from beliefscope.core.io.stamps import Stamps
from beliefscope.core.io.text import SUFFIXES as TEXT

from .recording import EcgSource

READERS = {
    ".hea": "wfdb_records.read_wfdb",
    **dict.fromkeys((".edf", ".bdf"), "edf.read_edf"),
    **dict.fromkeys((".ecg", ".ishne"), "ishne.read_ishne"),
    **dict.fromkeys(TEXT, "text.read_text"),
}


def open_file(path: Path, hints: Hints | None = None) -> EcgSource:
    hints = hints or Hints()
    suffix = path.suffix.lower()
    if suffix != ".hea" and not path.is_file():
        raise BeliefscopeError(f"{path} does not exist.")
    module, reader = READERS[suffix].split(".")
    read = getattr(importlib.import_module(f".{module}", __package__), reader)
    stamps = Stamps.of([path])
    signals = read(path, hints)
    stamps.update(Stamps.of(signals.files))
    return EcgSource(path, signals, hints, stamps)

"""Findings as a WFDB annotation file."""

import re
import tempfile
from pathlib import Path

import numpy as np
import wfdb

from beliefscope.core.ecg.io.wfdb_records import annotation
from beliefscope.core.errors import BeliefscopeError, explained
from beliefscope.core.files import replacing
from beliefscope.core.inference.matching import match

from .review import Findings

SUFFIX = ".bsc"  # Beliefscope's own annotator name, so that no reference file is ever replaced


def write_annotations(findings: Findings, path: Path) -> None:
    """Beats, with artefact as |, atrial fibrillation as rhythm changes, and flutter as [ and ]."""
    if path.exists() and path.suffix.lower() != SUFFIX:
        raise BeliefscopeError(f"{path} exists. Choose another name, or end it in {SUFFIX}")
    if not re.fullmatch(r"\.[a-zA-Z]+", path.suffix):
        raise BeliefscopeError(f"WFDB needs an annotator's name after the dot, as in a{SUFFIX}")
    if not len(findings.beats):
        raise BeliefscopeError("There are no beats to export.")
    if path.exists() and not _marks_same_beats(path, findings):
        raise BeliefscopeError(f"{path} exists and is for another recording. Choose another name.")
    marks = annotation("record", findings.labels, findings.info.rate_hz)
    # wfdb accepts only plain record names, and the file does not hold its own.
    with tempfile.TemporaryDirectory() as folder, replacing(path) as draft:
        with explained(f"{path} cannot be written"):
            wfdb.write_annotations(Path(folder, "record.atr"), marks)
        draft.write_bytes(Path(folder, "record.atr").read_bytes())


def _marks_same_beats(path: Path, findings: Findings) -> bool:
    with explained(f"{path} exists and is not an annotation file. Choose another name", False):
        time_s = np.sort(wfdb.read_annotations(path).sample) / findings.info.rate_hz
    same = match(time_s, findings.beats.time_s, 2 / findings.info.rate_hz) >= 0
    return 2 * same.sum() >= len(time_s)

"""The cells of text tables, as people and their programs write them."""

import re

SECONDS = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
MISSING = ("", "nan", "na", "n/a")


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*", cell))


def split_title(title: str, units: set[str]) -> tuple[str, str]:
    """`Time [ms]`, `time_ms` and `time / ms` are all (time, ms). Brackets may hold any unit."""
    title = " ".join(title.replace("_", " ").strip(" #\"'").split())
    bare = "|".join(re.escape(unit) for unit in units if unit)
    pattern = rf"(.*?)(?:\s*[(\[](.*)[)\]]|(?: in | ?/ ?| )({bare}))?"
    parts = re.fullmatch(pattern, title, re.DOTALL | re.IGNORECASE)
    assert parts
    return parts[1], (parts[2] or parts[3] or "").strip().casefold()

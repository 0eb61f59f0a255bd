"""Units of voltage."""

import re

MILLIVOLTS = {"mv": 1.0, "uv": 1e-3, "μv": 1e-3, "nv": 1e-6, "v": 1e3}
MILLIVOLTS |= {"millivolts": 1.0, "microvolts": 1e-3, "volts": 1e3}


def millivolts(unit: str) -> float:
    """The size of a unit such as `uV`, or of a count such as `4.44uV`. It is 0 for any other."""
    parts = re.fullmatch(r"(\d*\.?\d+)? *(\w+)", unit.strip().casefold())
    size = MILLIVOLTS.get(parts[2], MILLIVOLTS.get(f"{parts[2]}s", 0)) if parts else 0
    return size * float(parts[1] or 1) if parts else 0


def unit_by_size(swing: float) -> str:
    """An ECG swings by 0.1 to 10 mV, and the units are a thousand times apart."""
    fitting = (unit for unit in ("V", "mV", "uV", "nV") if 0.1 <= swing * millivolts(unit) <= 10)
    return next(fitting, "" if swing else "mV")

"""The sizes and rates of ECG that are accepted."""

from beliefscope.core.errors import BeliefscopeError

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 100, 8192
LONGEST_DAYS = 31
MOST_LEADS = 16


def check_rate(rate_hz: float) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise BeliefscopeError(
            f"The ECG is sampled at {rate_hz:g} Hz. "
            f"Resample it to between {LOWEST_RATE_HZ} and {HIGHEST_RATE_HZ} Hz."
        )

"""Numbers as people read them."""

import math


def clock(seconds: float, decimals: int = 0) -> str:
    """0:07, 12:34.5 or 1:02:03."""
    minutes, seconds = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{seconds:0{2 + bool(decimals) + decimals}.{decimals}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


def moment(seconds: float, step_s: float) -> str:
    """A time to the precision of `step_s`: in milliseconds if that is fine, else as on a clock."""
    decimals = max(-math.floor(math.log10(step_s) + 1e-9), 0)
    if step_s < 0.05 and seconds < 100:
        return f"{1000 * seconds:,.{max(decimals - 3, 0)}f} ms"
    return clock(seconds, decimals)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float, decimals: int = 1) -> str:
    return "–" if math.isnan(share) else f"{share:.{decimals}%}"


def probability(share: float) -> str:
    """Never rounded to a certainty."""
    return "<1%" if share < 0.005 else ">99%" if share > 0.995 else f"{share:.0%}"

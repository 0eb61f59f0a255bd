"""Numbers as people read them."""

import math


def clock(seconds: float, decimals: int = 0) -> str:
    """0:07, 12:34.5 or 1:02:03."""
    minutes, seconds = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{seconds:0{2 + bool(decimals) + decimals}.{decimals}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


def percent(share: float, decimals: int = 1) -> str:
    return "–" if math.isnan(share) else f"{share:.{decimals}%}"


def probability(share: float) -> str:
    """Never rounded to a certainty."""
    return "<1%" if share < 0.005 else ">99%" if share > 0.995 else f"{share:.0%}"

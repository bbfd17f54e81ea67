"""Numbers as reasons give them."""

import math
from functools import lru_cache


@lru_cache(64)
def threshold(value: float) -> str:
    return f"{value:.2f}" if round(value, 2) == value else f"{value:g}"


def against(value: float, limit: float) -> str:
    """Two decimals, or more where two would hide that the value falls short of the limit."""
    if value < limit <= round(value, 2):
        return f"{math.floor(value * 1000) / 1000:.3f}"
    return f"{value:.2f}"

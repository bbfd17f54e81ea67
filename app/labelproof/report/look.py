"""How an overlay looks, wherever it is drawn. Ground truth is solid, and predictions are dashed."""

import colorsys
from functools import cache

from labelproof.metrics.outcomes import FIRST_ERROR, Kind
from labelproof.metrics.pairing import TRUTH

# Blue, pink and yellow stay apart under every common kind of colour blindness.
MATCH, FALSE_POSITIVE, MISS, IGNORED = "#38b6ff", "#ff4d8d", "#ffc933", "#b4bcc8"
INK = "#10131a"
"""For text on those colours, and for the dark edge that keeps lines visible on any photo."""
GROUND = "#1b1f29"
"""Behind a crop, where there is no photo."""

LINE_WIDTH = 2.0
DASHES = 3.0, 2.0
"""Dash and gap, in line widths."""
MASK_FILL = 0.18
MAP_FILL = 0.55


def outcome_colour(side: int, kind: int) -> str:
    if kind >= FIRST_ERROR:
        return MISS if side == TRUTH else FALSE_POSITIVE
    return MATCH if kind == Kind.MATCH else IGNORED


def set_colour(number: int) -> str:
    """For sets shown all at once. The first three stay apart under colour blindness."""
    first = MATCH, MISS, FALSE_POSITIVE, "#2fd08c", "#b48cff", "#ff7a2e"
    return first[number] if number < len(first) else class_colour(number)


@cache
def class_colour(label: int) -> str:
    """Hues a golden angle apart, so that neighbouring classes differ most."""
    channels = colorsys.hsv_to_rgb((0.55 + label * 0.381966) % 1, 0.75 - label % 3 * 0.12, 1)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()

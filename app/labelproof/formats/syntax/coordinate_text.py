"""Coordinates as text that reads back as the same pixels."""

from collections.abc import Callable

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints
from labelproof.formats.geometry import rounded

_SCALE = 10**boxes.DECIMALS
_USUAL_DECIMALS = 6
_EXACT_DECIMALS = 15  # to so many, a rounded fraction is the very number that its text reads as


def pixel_text(coordinate: float) -> str:
    """Rounded as `np.round` does it, which is slow for one number."""
    return f"{round(coordinate * _SCALE) / _SCALE:f}".rstrip("0").removesuffix(".")


def corner_texts(xywh: Floats) -> list[str]:
    x, y, width, height = xywh.tolist()
    return list(map(pixel_text, (x, y, x + width, y + height)))


def shortest(fractions: Floats, read: Callable[[Floats], Floats], pixels: Floats) -> list[str]:
    """A line for each row, with as few decimals as give the same pixels, but at least six."""
    written, decimals = fractions.copy(), np.full(len(fractions), _EXACT_DECIMALS + 2)
    unsettled = np.ones(len(fractions), np.bool_)
    for count in range(_USUAL_DECIMALS, _EXACT_DECIMALS + 1):
        tried = fractions.round(count)
        fits = unsettled & (read(tried) == pixels).all(axis=1)
        written[fits], decimals[fits], unsettled[fits] = tried[fits], count, False
        if not unsettled.any():
            break
    counts = decimals.tolist()
    patterns = {count: " ".join([f"%.{count}f"] * written.shape[1]) for count in set(counts)}
    return [patterns[n] % tuple(row) for n, row in zip(counts, written.tolist(), strict=True)]


def fraction_lines(pixels: Floats, scale: Ints | int) -> list[str]:
    """A line for each row, as fractions of `scale`."""
    return shortest(pixels / scale, lambda fractions: rounded(fractions * scale), rounded(pixels))

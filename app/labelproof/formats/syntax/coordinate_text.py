"""Coordinates as text that reads back as the same pixels."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints
from labelproof.formats.geometry import rounded

_SCALE = 10**boxes.DECIMALS
_USUAL_DECIMALS = 6
_EXACT_DECIMALS = 15  # to so many, a rounded fraction is the very number that its text reads as


def pixel_text(coordinate: float) -> str:
    """Rounded as `np.round` does it, which is slow for one number."""
    if coordinate == (whole := int(coordinate)):
        return str(whole)
    return f"{round(coordinate * _SCALE) / _SCALE:f}".rstrip("0").removesuffix(".")


def corner_texts(xywh: Floats) -> list[str]:
    x, y, width, height = xywh.tolist()
    return list(map(pixel_text, (x, y, x + width, y + height)))


def shortest(
    fractions: Floats, counts: Ints, read: Callable[[Floats], Floats], pixels: Floats
) -> list[str]:
    """A line for each of `counts` numbers, with the fewest decimals that `read` as the pixels."""
    decimals = np.full(len(counts), _EXACT_DECIMALS + 2)
    written, starts = fractions.copy(), counts.cumsum() - counts
    for tried in range(_USUAL_DECIMALS, _EXACT_DECIMALS + 1):
        if not (unsettled := decimals > tried).any():
            break
        short = fractions.round(tried)
        fits = unsettled & np.logical_and.reduceat(read(short) == pixels, starts)
        decimals[fits] = tried
        np.copyto(written, short, where=fits.repeat(counts))
    numbers, lines = iter(written.tolist()), zip(decimals.tolist(), counts.tolist(), strict=True)
    return [
        (f" %.{places}f" * count)[1:] % tuple(islice(numbers, count)) for places, count in lines
    ]


def fraction_lines(points: Floats, counts: Ints, sizes: Ints) -> list[str]:
    """A line for each of `counts` points, as fractions of an image of that size."""
    pixels, scale = points.ravel(), sizes.repeat(counts, axis=0).ravel()
    return shortest(pixels / scale, 2 * counts, lambda at: rounded(at * scale), rounded(pixels))

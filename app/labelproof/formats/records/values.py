"""One record's values, as readers check them."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.masks import Mask, Size
from labelproof.data.objects import Flag
from labelproof.formats.sizes import plausible_size
from labelproof.formats.source import Key
from labelproof.formats.syntax.text_rows import is_on, number

SWITCHES = {"iscrowd": Flag.CROWD, "difficult": Flag.DIFFICULT}


class Invalid(Exception):
    """A record cannot be read. The message is the cause."""


class Unscored(Exception):
    """A record is sound, but not a box or a mask. The message names such records."""


class Shape(Struct, frozen=True, gc=False):
    """One object as read. It has corners or a mask."""

    label: Key
    corners: Sequence[float] = (0, 0, 0, 0)
    mask: Mask | None = None
    score: float | None = None
    flags: int = 0


def coordinates(values: Iterable[object], limit: float = boxes.MAX_COORDINATE) -> list[float]:
    numbers = list(map(number, values))
    for value in numbers:
        if not -limit <= value <= limit:
            raise Invalid("A coordinate is missing, not a finite number, or far outside the image")
    return numbers


def points_of(pairs: object, least: int, limit: float = boxes.MAX_COORDINATE) -> Floats:
    """Rows of x and y."""
    if not isinstance(pairs, list) or not all(type(p) is list and len(p) == 2 for p in pairs):
        raise Invalid("A shape's points are not pairs of numbers")
    if len(pairs) < least:
        raise Invalid("A shape has too few points")
    return np.reshape(coordinates((value for pair in pairs for value in pair), limit), (-1, 2))


def score_of(value: object) -> float | None:
    if value is None or str(value).strip() == "":
        return None
    if not math.isfinite(score := number(value)):
        raise Invalid("An object's confidence is not a finite number")
    return score


def label_of(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int) else ""


def flags_of(fields: Mapping[str, object]) -> int:
    """From the `SWITCHES` among a record's fields."""
    return sum(flag for name, flag in SWITCHES.items() if name in fields and is_on(fields[name]))


def size_of(width: object, height: object) -> Size | None:
    return plausible_size(number(width), number(height))

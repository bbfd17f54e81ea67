"""One record's values, as readers check them and as writers spell them."""

import math
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.declarations import AttributeValue
from labelproof.data.masks import Mask, Size
from labelproof.data.objects import Flag
from labelproof.data.words import tr
from labelproof.formats import geometry
from labelproof.formats.changes import Key, Row
from labelproof.formats.sizes import plausible_size
from labelproof.formats.syntax.text_rows import is_number, is_on, number

Values = dict[str, AttributeValue]
"""A record's named values."""
NamedPoints = dict[str, list[float]]
"""The labelled keypoints of an object: x, y and visibility."""

SWITCHES = {"iscrowd": Flag.CROWD, "is_crowd": Flag.CROWD, "difficult": Flag.DIFFICULT}
FLAGS = Flag.CROWD | Flag.DIFFICULT
TRACK_FIELD, LAYER_FIELD = "track_id", "z_order"
UNNAMED = "object"
"""The class of objects whose files give them none."""
_ROTATED_DECIMALS = 5  # one fewer than corners have, which hides their rounding


class Invalid(Exception):
    """A record cannot be read. The message is the cause."""


class Unscored(Exception):
    """A record is sound, but not a box or a mask. The message names such records."""


class Shape(Struct, gc=False):
    """One object as read. It has a box, a mask or corners, or else only points."""

    label: Key
    box: Sequence[float] = ()
    """Left, top, right and bottom."""
    mask: Mask | None = None
    score: float | None = None
    flags: int = 0
    fields: Values | None = None
    """Attributes, bookkeeping, and any track and layer."""
    corners: Floats | None = None
    points: NamedPoints | None = None
    id: Key | None = None

    @classmethod
    def described(cls, label: Key, values: Values) -> "Shape":
        """Its confidence and flags are taken out of `values`, and the rest are its fields.

        A "score" in words, such as "good", is an attribute.
        """
        flags = 0
        for name in SWITCHES.keys() & values.keys():
            flags |= SWITCHES[name] * is_on(values.pop(name))
        in_words = isinstance(text := values.get("score"), str) and text and not is_number(text)
        score = None if in_words else score_of(values.pop("score", None))
        return cls(label, (), None, score, flags, values)

    @property
    def has_outline(self) -> bool:
        return bool(self.box or self.mask) or self.corners is not None

    def turn(self, degrees: object) -> None:
        """Rotate the box clockwise about its centre."""
        if degrees and (angle := coordinates([degrees])[0] % 360):
            self.corners = geometry.rotated_corners(boxes.from_corners(self.box), angle, 0.5)


# Reading


def coordinates(values: Iterable[object], limit: float = boxes.MAX_COORDINATE) -> list[float]:
    listed: list[Any] = list(values)
    try:
        numbers = list(map(float, listed))
    except (TypeError, ValueError, OverflowError):  # a decimal comma, or no number
        numbers = list(map(number, listed))
    for value in numbers:
        if not -limit <= value <= limit:
            raise Invalid(
                tr("A coordinate is missing, not a finite number, or far outside the image")
            )
    return numbers


def points_of(pairs: object, least: int, limit: float = boxes.MAX_COORDINATE) -> Floats:
    """Rows of x and y."""
    if not isinstance(pairs, list) or set(map(type, pairs)) - {list} or set(map(len, pairs)) - {2}:
        raise Invalid(tr("A shape's points are not pairs of numbers"))
    if len(pairs) < least:
        raise Invalid(tr("A shape has too few points"))
    return np.array(coordinates(chain.from_iterable(pairs), limit)).reshape(-1, 2)


def score_of(value: object) -> float | None:
    if value is None or str(value).strip() == "":
        return None
    if not math.isfinite(score := number(value)):
        raise Invalid(tr("An object's confidence is not a finite number"))
    return score


def label_of(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int) else ""


def size_of(width: object, height: object) -> Size | None:
    return plausible_size(number(width), number(height))


@lru_cache(4096)
def typed(text: str) -> AttributeValue:
    """What text means where no type is declared. A code such as 007 stays text."""
    if text.lower() in ("true", "false"):
        return is_on(text)
    if found := re.fullmatch(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]+)?", text):
        return float(text) if found[1] else int(text)
    return text


def plain_values(members: Mapping[str, object]) -> Values:
    """The members of a JSON object that an attribute could hold."""
    return {n: v for n, v in members.items() if isinstance(v, AttributeValue) and v != ""}


# Writing


def value_text(value: AttributeValue | None, like: str = "") -> str:
    """The inverse of `typed`. A switch is spelled as in an example."""
    if not isinstance(value, bool):
        return "" if value is None else str(value)
    if like[-1:].isdecimal():
        return str(int(value))
    return str(value) if like.istitle() else str(value).lower()


def values_of(row: Row, crowd: str = "iscrowd") -> Values:
    """The inverse of `Shape.described`."""
    values: dict[str, AttributeValue | None] = {
        TRACK_FIELD: row.track,
        LAYER_FIELD: row.layer,
        crowd: row.has(Flag.CROWD) or None,
        "difficult": row.has(Flag.DIFFICULT) or None,
        "score": row.score,
    }
    return (row.attributes or {}) | {name: v for name, v in values.items() if v is not None}


def changed_values(
    before: Row | None, after: Row, present: Container[str] = (), crowd: str = "iscrowd"
) -> dict[str, AttributeValue | None]:
    """Those of `values_of` that an edit sets, or removes (None), in a record with `present`."""
    crowd = next((name for name in ("iscrowd", "is_crowd") if name in present), crowd)
    was, now = values_of(before, crowd) if before else {}, values_of(after, crowd)
    return {
        name: now.get(name, False if name in SWITCHES else None)
        for name in was | now
        if repr(was.get(name)) != repr(now.get(name))
    }


def is_reshaped(before: Row | None, after: Row) -> bool:
    if before and before.mask and after.mask:
        return before.mask != after.mask
    return not (before and after.has_shape_of(before))


def box_and_angle(row: Row, pivot: float = 0.5) -> tuple[Floats, float]:
    """A box, and the degrees by which it is turned. See `geometry.rotated_corners`."""
    if row.corners and (found := geometry.as_rotated_box(row.corners, pivot)):
        return found[0].round(_ROTATED_DECIMALS), round(found[1], _ROTATED_DECIMALS) % 360
    return row.xywh, 0

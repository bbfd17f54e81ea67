"""What a format can hold. Saving in place refuses the rest; exporting writes what comes nearest."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, Self

import numpy as np
from msgspec import Struct

from labelproof.data.arrays import Ints
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS, LAYER, TRACK
from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats import geometry
from labelproof.formats.changes import Row

_FLAG_CODES = {Flag.CROWD: "crowd", Flag.DIFFICULT: "difficult", Flag.IGNORED: "ignore"}
ALL_FLAGS = sum(_FLAG_CODES)
NOT_TEXT = "[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
"""Unlike `str.isprintable`, this leaves the joiners and spaces that some scripts need."""

_ORDINARY = tr_later("Such objects become ordinary objects ({objects}).")
_ONLY_BOX = tr_later("Such objects keep only their box ({objects}).")
_WITHOUT = tr_later("Such objects are written without ({objects}).")
_SENTENCES = {
    "crowd": (tr_later("{format} has no crowd flag"), _ORDINARY),
    "difficult": (tr_later("{format} has no difficult flag"), _ORDINARY),
    "ignore": (tr_later("{format} has no ignore flag"), _ORDINARY),
    "score": (tr_later("{format} has no confidences"), _WITHOUT),
    "mask": (tr_later("{format} cannot hold masks"), _ONLY_BOX),
    "empty-mask": (tr_later("{format} cannot hold empty masks"), _ONLY_BOX),
    "mask-to-corners": (
        tr_later("{format} cannot hold masks other than four corners"),
        tr_later("Such objects become the rotated box around the mask ({objects})."),
    ),
    "run-lengths": (
        tr_later("{format} cannot hold run-length masks"),
        tr_later("Such objects become an outline, with seams to its parts and holes ({objects})."),
    ),
    "mask-parts": (
        tr_later("{format} cannot hold a mask of several polygons"),
        tr_later("Such masks become one polygon, with seams between its parts ({objects})."),
    ),
    "box-beside-mask": (
        tr_later("{format} cannot hold a box that differs from the bounds of its mask"),
        tr_later("Such objects get those bounds ({objects})."),
    ),
    "mask-beside-corners": (
        tr_later("{format} cannot hold a mask beside a rotated box"),
        tr_later("Such objects keep only their rotated box ({objects})."),
    ),
    "corners-beside-mask": (
        tr_later("{format} cannot hold a rotated box beside a mask"),
        tr_later("Such objects keep only their mask ({objects})."),
    ),
    "rotation": (
        tr_later("{format} cannot hold rotated boxes"),
        tr_later("Such objects become the upright box around them ({objects})."),
    ),
    "rotation-to-polygon": (
        tr_later("{format} cannot hold rotated boxes"),
        tr_later("Such objects become polygons of four corners ({objects})."),
    ),
    "quadrilateral": (
        tr_later("{format} cannot hold a rotated box that is not a rectangle"),
        tr_later("Such objects become polygons of four corners ({objects})."),
    ),
    "keypoints": (tr_later("{format} cannot hold keypoints"), _WITHOUT),
    "attribute": (tr_later('{format} cannot hold the attribute "{name}"'), _WITHOUT),
    "track": (tr_later("{format} cannot hold track ids"), _WITHOUT),
    "layer": (tr_later("{format} cannot hold the layers of objects"), _WITHOUT),
    "class-name": (
        tr_later('{format} cannot hold the class name "{name}"'),
        tr_later('Such objects are called "{spelled}" ({objects}).'),
    ),
}
"""By code: why a save is refused, and what an export does instead."""


class Loss(str):
    """A sentence about what an export loses or changes."""

    code: str
    """The same for each loss of its kind, whatever the language and the counts."""

    def __new__(cls, code: str, sentence: str) -> Self:
        loss = super().__new__(cls, sentence)
        loss.code = code
        return loss

    def __reduce__(self) -> tuple[object, ...]:
        return Loss, (self.code, str(self))


class Lack(NamedTuple):
    """Something of an object that a format cannot hold."""

    code: str
    name: str = ""
    """Of the class or the attribute."""


def object_count(count: int) -> str:
    return tr_count("{count:,} object", "{count:,} objects", count)


@lru_cache(4096)
def one_line(name: str) -> str:
    """A class name without control characters or outer spaces."""
    return re.sub(NOT_TEXT, " ", name).strip() or "unnamed"


class Capacity(Struct, frozen=True):
    title: str
    flags: int = 0
    scores: bool = True
    masks: Literal["none", "four corners", "one polygon", "any"] = "none"
    box_beside_mask: bool = False
    """Whether an object with a mask has a box and an area of its own."""
    spelling: Callable[[str], str] = one_line
    """The nearest class name that the format can write."""
    corners: bool = False
    """Whether it has rotated rectangles. Any four points will do with masks of "four corners",
    or with `box_beside_mask`."""
    keypoints: bool = False
    attributes: bool | tuple[str, ...] = False
    """Whether it holds them, or the only ones that it holds."""
    tracks: bool = False
    layers: bool = False

    def obstacles(self, row: Row) -> Iterator[str]:
        return map(self._reason, self.lacks(row))

    def loss(self, lack: Lack, count: int) -> Loss:
        """What an export does about so many objects."""
        spelled, objects = self.spelling(lack.name), object_count(count)
        outcome = tr(_SENTENCES[lack.code][1], spelled=spelled, objects=objects)
        sentences = tr("{reason}. {outcome}", reason=self._reason(lack), outcome=outcome)
        return Loss(":".join(filter(None, lack)), sentences)

    def lacks(self, row: Row) -> Iterator[Lack]:
        yield from (Lack(code) for flag, code in _FLAG_CODES.items() if row.has(flag & ~self.flags))
        for code, is_lost in (
            ("score", row.score is not None and not self.scores),
            ("keypoints", not self.keypoints and any(map(any, row.keypoints or ()))),
            ("track", row.track is not None and not self.tracks),
            ("layer", row.layer and not self.layers),
        ):
            if is_lost:
                yield Lack(code)
        yield from map(Lack, self._shape_lacks(row))
        yield from (Lack("attribute", n) for n in row.attributes or () if not self._holds(n))
        if self.spelling(row.name) != row.name:
            yield Lack("class-name", row.name)

    def fit_shape(self, objects: Objects, row: Row) -> None:
        """Give an object the nearest to the mask or the corners of `row` that the format holds."""
        mask, corners = row.mask, row.corners
        if mask and not self.box_beside_mask and (self.masks == "none" or _is_empty(mask)):
            mask = None
        if self.masks == "four corners":
            if mask and not corners:
                outline = mask if _has_four_corners(mask) else geometry.rotated_bounds(mask)
                corners = outline.outlines()[0].tolist()
            mask = None
        elif corners and (not self._holds_corners(corners) or (mask and not self.box_beside_mask)):
            if not mask and self.masks != "none":
                mask = Polygons([np.ravel(corners).tolist()])
            corners = None
        if mask and self.masks == "one polygon":
            mask = geometry.single_outline(mask)
        objects.mask[row.id] = mask
        if corners != row.corners:
            objects.put(CORNERS, CORNERS.of([corners]), slice(row.id, row.id + 1))

    def fit_columns(self, objects: Objects, rows: Ints) -> None:
        """After `fit_shape`: all else of the objects, as near as the format can hold it."""
        objects.set_flag((ALL_FLAGS & ~self.flags) | Flag.SCORED * (not self.scores), False)
        objects.set_flag(Flag.MASKED, objects.mask.astype(np.bool_))
        if not self.box_beside_mask:
            masked = rows[objects.has(Flag.MASKED, rows)]
            objects.xywh[masked] = geometry.measured(objects, masked)[0]
        if self.masks == "four corners":
            upright = rows[~objects.have(CORNERS)[rows]]
            objects.put(CORNERS, geometry.corner_points(objects.xywh[upright, None]), upright)
        for column, held in (KEYPOINTS, self.keypoints), (TRACK, self.tracks), (LAYER, self.layers):
            if not held:
                objects.extra.pop(column, None)
        if self.attributes is not True and ATTRIBUTES in objects.extra:
            cells = objects.extra[ATTRIBUTES]
            kept = [{n: v for n, v in (own or {}).items() if self._holds(n)} for own in cells]
            objects.put(ATTRIBUTES, ATTRIBUTES.of([own or None for own in kept]))

    def _reason(self, lack: Lack) -> str:
        return tr(_SENTENCES[lack.code][0], format=self.title, name=lack.name)

    def _holds(self, attribute: str) -> bool:
        return self.attributes is True or attribute in (self.attributes or ())

    def _holds_corners(self, corners: list[list[float]]) -> bool:
        return self.corners and (self.box_beside_mask or bool(geometry.as_rotated_box(corners, 0)))

    def _shape_lacks(self, row: Row) -> Iterator[str]:
        if row.corners and self.masks == "four corners":
            if row.mask:
                yield "mask-beside-corners"
            return
        if row.corners and row.mask and self.masks != "none":
            if not (self.box_beside_mask and self._holds_corners(row.corners)):
                yield "corners-beside-mask"
        elif row.corners and not self._holds_corners(row.corners):
            as_polygon = "quadrilateral" if self.corners else "rotation-to-polygon"
            yield "rotation" if self.masks == "none" else as_polygon
        if row.mask and not self.box_beside_mask and (code := self._mask_lack(row, row.mask)):
            yield code

    def _mask_lack(self, row: Row, mask: Mask) -> str | None:
        if self.masks == "none":
            return "mask"
        if _is_empty(mask):
            return "empty-mask"
        if self.masks == "four corners" and not _has_four_corners(mask):
            return "mask-to-corners"
        if self.masks == "one polygon" and isinstance(mask, Runs):
            return "run-lengths"
        if self.masks == "one polygon" and isinstance(mask, Polygons) and len(mask.parts) > 1:
            return "mask-parts"
        return "box-beside-mask" if abs(row.xywh - mask.bounds()).max() > 1e-7 else None


def _is_empty(mask: Mask) -> bool:
    return isinstance(mask, Runs) and not mask.area


def _has_four_corners(mask: Mask) -> bool:
    return isinstance(mask, Polygons) and list(map(len, mask.parts)) == [8]

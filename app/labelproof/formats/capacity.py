"""What a format can hold. Saving in place refuses the rest; exporting writes what comes nearest."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from msgspec import Struct

from labelproof.data.arrays import Ints
from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.formats import geometry
from labelproof.formats.changes import Row
from labelproof.formats.geometry import measured

_FLAG_NAMES = {Flag.CROWD: "crowd", Flag.DIFFICULT: "difficult", Flag.IGNORED: "ignore"}
ALL_FLAGS = sum(_FLAG_NAMES)
NOT_TEXT = "[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
"""Unlike `str.isprintable`, this leaves the joiners and spaces that some scripts need."""


class Loss(NamedTuple):
    reason: str
    outcome: str
    """What an export does about it."""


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
    """Whether it has rotated rectangles. With masks of "four corners", any four points will do."""
    keypoints: bool = False
    attributes: bool | tuple[str, ...] = False
    """Whether it holds them, or the only ones that it holds."""
    tracks: bool = False
    layers: bool = False

    def obstacles(self, row: Row) -> Iterator[str]:
        return (loss.reason for loss in self.losses(row))

    def losses(self, row: Row) -> Iterator[Loss]:
        for flag, word in _FLAG_NAMES.items():
            if row.flags & flag & ~self.flags:
                yield Loss(f"{self.title} has no {word} flag", "become ordinary objects")
        if row.score is not None and not self.scores:
            yield Loss(f"{self.title} has no confidences", "lose theirs")
        if row.mask and (loss := self._mask_loss(row, row.mask)):
            yield Loss(f"{self.title} cannot hold {loss.reason}", loss.outcome)
        if (name := self.spelling(row.name)) != row.name:
            reason = f'{self.title} cannot hold the class name "{row.name}"'
            yield Loss(reason, f'are called "{name}"')

    def fit_mask(self, objects: Objects, row: int, mask: Mask) -> None:
        """Give an object the nearest to `mask` that the format can hold."""
        objects.mask[row] = self._nearest(mask)
        if not objects.mask[row]:
            objects.flags[row] &= 255 ^ Flag.MASKED

    def fit_columns(self, objects: Objects, rows: Ints) -> None:
        """After `fit_mask`: the nearest flags, confidences and boxes that the format can hold."""
        objects.set_flag((ALL_FLAGS & ~self.flags) | Flag.SCORED * (not self.scores), False)
        if not self.box_beside_mask:
            masked = rows[objects.has(Flag.MASKED, rows)]
            objects.xywh[masked] = measured(objects, masked)[0]

    def _mask_loss(self, row: Row, mask: Mask) -> Loss | None:
        if self.box_beside_mask:
            return None
        if self.masks == "none":
            return Loss("masks", "keep only their box")
        if _is_empty(mask):
            return Loss("empty masks", "keep only their box")
        if self.masks == "four corners" and not _has_four_corners(mask):
            return Loss("masks other than four corners", "become the rotated box around the mask")
        if self.masks == "one polygon" and isinstance(mask, Runs):
            return Loss("run-length masks", "become an outline, with seams to its parts and holes")
        if self.masks == "one polygon" and isinstance(mask, Polygons) and len(mask.parts) > 1:
            return Loss("a mask of several polygons", "become one, with seams between its parts")
        if abs(row.xywh - mask.bounds()).max() > 1e-7:
            return Loss("a box that differs from the bounds of its mask", "get those bounds")
        return None

    def _nearest(self, mask: Mask) -> Mask | None:
        if self.box_beside_mask:
            return mask
        if self.masks == "none" or _is_empty(mask):
            return None
        if self.masks == "four corners" and not _has_four_corners(mask):
            return geometry.rotated_bounds(mask)
        return geometry.single_outline(mask) if self.masks == "one polygon" else mask


def _is_empty(mask: Mask) -> bool:
    return isinstance(mask, Runs) and not mask.area


def _has_four_corners(mask: Mask) -> bool:
    return isinstance(mask, Polygons) and list(map(len, mask.parts)) == [8]

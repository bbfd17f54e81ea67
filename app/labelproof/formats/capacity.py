"""What a format can hold. Saving in place refuses the rest; exporting writes what comes nearest."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag
from labelproof.formats import geometry
from labelproof.formats.changes import Row

_FLAG_NAMES = {Flag.CROWD: "crowd", Flag.DIFFICULT: "difficult", Flag.IGNORED: "ignore"}
ALL_FLAGS = sum(_FLAG_NAMES)


class Loss(NamedTuple):
    reason: str
    outcome: str
    """What an export does about it."""


@lru_cache(4096)
def one_line(name: str) -> str:
    """A class name without control characters or outer spaces."""
    return "".join(letter if letter.isprintable() else " " for letter in name).strip() or "unnamed"


class Capacity(Struct, frozen=True):
    title: str
    flags: int = 0
    scores: bool = True
    masks: Literal["none", "four corners", "one polygon", "any"] = "none"
    box_beside_mask: bool = False
    """Whether an object with a mask has a box and an area of its own."""
    spelling: Callable[[str], str] = one_line
    """The nearest class name that the format can write."""

    def obstacles(self, row: Row) -> Iterator[str]:
        return (loss.reason for loss in self._losses(row))

    def fit(self, row: Row) -> tuple[Row, list[Loss]]:
        """The nearest object that the format can hold, and what that costs."""
        losses = list(self._losses(row))
        mask = row.mask and self._nearest(row.mask)
        name, score = self.spelling(row.name), row.score if self.scores else None
        xywh = mask.bounds() if mask and not self.box_beside_mask else row.xywh
        flags = row.flags & ~(ALL_FLAGS ^ self.flags)
        return Row(row.image, name, xywh, score, row.area, flags, mask, row.signature), losses

    def _losses(self, row: Row) -> Iterator[Loss]:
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
        if not np.allclose(row.xywh, mask.bounds(), rtol=0, atol=1e-7):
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

"""The outcome of each object, and the other object that explains it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labelproof.data.arrays import Bytes, Floats, Ints, grown
from labelproof.metrics.kinds import Kind

NOBODY = -1


@dataclass(eq=False)
class Links:
    """For each object of a set, one related object and the IoU with it."""

    other: Ints
    iou: Floats

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0))

    def grow(self, length: int) -> None:
        self.other, self.iou = grown(self.other, length, NOBODY), grown(self.iou, length, 0)

    def clear(self, rows: Ints | slice) -> None:
        self.other[rows], self.iou[rows] = NOBODY, 0

    def set(self, rows: Ints, other: Ints, iou: Floats) -> None:
        self.other[rows], self.iou[rows] = other, iou

    def set_closest(self, rows: Ints, other: Ints, iou: Floats) -> None:
        """Link each row to the candidate it overlaps most, or of equals, to the latest."""
        self.clear(rows)
        np.maximum.at(self.iou, rows, iou)
        best = (iou == self.iou[rows]).nonzero()[0]
        np.maximum.at(self.other, rows[best], other[best])


class SideOutcomes:
    """Per object: its kind, and the object of the other side that it matches or is explained by."""

    def __init__(self) -> None:
        self.kind: Bytes = np.empty(0, np.uint8)
        self.links = Links.empty()

    def grow(self, length: int) -> None:
        self.kind = grown(self.kind, length, Kind.ABSENT)
        self.links.grow(length)

    def mark(self, kind: Kind, rows: Ints, other: Ints, iou: Floats) -> None:
        self.kind[rows] = kind
        self.links.set_closest(rows, other, iou)

"""What can become of an object in a comparison."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from labelproof.data.arrays import Floats, Ints, grown

NOBODY = -1


class Kind(IntEnum):
    """From DUPLICATE on, a prediction is a false positive and ground truth is a miss."""

    ABSENT = 0  # deleted, or under the confidence threshold
    MATCH = 1
    IGNORED = 2  # a crowd or a difficult object, or a prediction that one excuses
    DUPLICATE = 3
    WRONG_CLASS = 4
    LOCALISATION = 5
    BOTH = 6
    BACKGROUND = 7
    LOW_CONFIDENCE = 8
    NOT_FOUND = 9
    DUPLICATE_LABEL = 10  # only in lists: ground truth that nearly coincides with an earlier object

    @property
    def key(self) -> str:
        """The name in JSON and CSV."""
        return self.name.lower()

    @property
    def caption(self) -> str:
        return _CAPTIONS.get(self) or self.name.replace("_", " ").capitalize()


_CAPTIONS = {Kind.LOCALISATION: "Poor localisation", Kind.BOTH: "Class and location"}

FIRST_ERROR = Kind.DUPLICATE.value
FALSE_POSITIVE_KINDS = (
    Kind.DUPLICATE,
    Kind.WRONG_CLASS,
    Kind.LOCALISATION,
    Kind.BOTH,
    Kind.BACKGROUND,
)
MISS_KINDS = Kind.WRONG_CLASS, Kind.LOCALISATION, Kind.LOW_CONFIDENCE, Kind.NOT_FOUND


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

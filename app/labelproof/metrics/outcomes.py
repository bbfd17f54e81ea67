"""What became of each object, the other object that explains it, and lists of errors."""

from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bools, Bytes, Floats, Ints, grown, joined
from labelproof.data.words import tr, tr_later
from labelproof.metrics.protocols import size_classes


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
    MERGED = 9
    SPLIT = 10
    POOR_BOUNDARY = 11
    SPURIOUS = 12
    NOT_FOUND = 13
    DUPLICATE_LABEL = 14  # only in lists: ground truth that nearly coincides with an earlier object
    MISSING = 15  # between people: only the first set has it
    EXTRA = 16  # between people: only the second set has it
    LOOSE_FIT = 17  # only in lists: a match between people with an IoU under TIGHT_IOU
    ATTRIBUTES = 18  # only in lists: a match between people whose attributes differ

    @property
    def key(self) -> str:
        """The name in JSON and CSV."""
        return self.name.lower()

    @property
    def caption(self) -> str:
        return tr(_CAPTIONS[self])


_CAPTIONS = {
    Kind.ABSENT: tr_later("Absent"),
    Kind.MATCH: tr_later("Match"),
    Kind.IGNORED: tr_later("Ignored"),
    Kind.DUPLICATE: tr_later("Duplicate"),
    Kind.WRONG_CLASS: tr_later("Wrong class"),
    Kind.LOCALISATION: tr_later("Poor localisation"),
    Kind.BOTH: tr_later("Class and location"),
    Kind.BACKGROUND: tr_later("Background"),
    Kind.LOW_CONFIDENCE: tr_later("Low confidence"),
    Kind.MERGED: tr_later("Merged"),
    Kind.SPLIT: tr_later("Split"),
    Kind.POOR_BOUNDARY: tr_later("Poor boundary"),
    Kind.SPURIOUS: tr_later("Spurious"),
    Kind.NOT_FOUND: tr_later("Not found"),
    Kind.DUPLICATE_LABEL: tr_later("Duplicate label"),
    Kind.MISSING: tr_later("Missing"),
    Kind.EXTRA: tr_later("Extra"),
    Kind.LOOSE_FIT: tr_later("Loose fit"),
    Kind.ATTRIBUTES: tr_later("Differing attributes"),
}


class PointKind(IntEnum):
    """What became of a keypoint (Ronchi and Perona 2017)."""

    UNJUDGED = 0  # it is not labelled
    GOOD = 1
    JITTER = 2
    INVERSION = 3
    SWAP = 4
    MISS = 5

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def caption(self) -> str:
        return tr(_POINT_CAPTIONS[self])


_POINT_CAPTIONS = (
    tr_later("Not labelled"),
    tr_later("Good"),
    tr_later("Jitter"),
    tr_later("Left-right inversion"),
    tr_later("Swap with another"),
    tr_later("Miss"),
)

FIRST_ERROR = Kind.DUPLICATE.value
BACKGROUND_IOU = 0.1
"""Objects that overlap less than this have nothing to do with each other."""
TIGHT_IOU = 0.8
"""A match between people that overlaps less than this is a loose fit."""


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


Id = TypeVar("Id", int, Ints)


def error_key(side: Id, object_id: Id) -> Id:
    return object_id * 2 + side


def region_key(image: Id, seed: Id) -> Id:
    return image << 32 | seed


@dataclass(frozen=True, eq=False)
class Errors:
    side: Ints
    id: Ints
    image: Ints
    label: Ints
    kind: Bytes
    score: Floats
    """NaN for ground truth."""
    other: Ints
    """The object that explains the error."""
    iou: Floats
    area: Floats

    are_regions: ClassVar[bool] = False
    """Whether these are connected areas of wrong pixels, and not objects."""

    @property
    def seeds(self) -> Ints | None:
        """For regions, the first pixel of each, counted down the columns of its image."""
        return None

    @property
    def models(self) -> Ints | None:
        """In a list that mixes several models, the number of the set that each row is about."""
        return None

    def seed_of(self, index: int) -> int | None:
        return None if self.seeds is None else self.seeds.item(index)

    @property
    def columns(self) -> list[NDArray[Any]]:
        return [getattr(self, column.name) for column in fields(self)]

    @cached_property
    def subject_keys(self) -> Ints:
        """What each error is about, within one pair of sets."""
        return error_key(self.side, self.id)

    @property
    def keys(self) -> Ints:
        """What tells each error from the others, also after the list has changed."""
        return self.subject_keys

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return type(self)(*(column[rows] for column in self.columns))

    def matching(self, label: int | None, size: int | None) -> Ints:
        """The rows that fit a filter. None lets everything through."""
        fits = np.ones(len(self), bool)
        if label is not None:
            fits &= self.label == label
        if size is not None:
            fits &= size_classes(self.area) == size
        return fits.nonzero()[0]

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*joined([self.columns, other.columns]))

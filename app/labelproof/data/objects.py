"""Objects as parallel columns."""

from dataclasses import dataclass
from typing import Any, Final, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Bytes, Floats, Ints, grown, joined


class Flag:
    """The bits of `Objects.flags`."""

    CROWD: Final = 1
    DIFFICULT: Final = 2
    SCORED: Final = 4  # has a confidence of its own; `score` is 1 otherwise
    MASKED: Final = 8  # `mask` is not None
    BOX_FROM_MASK: Final = 16  # the file gives no box, so `xywh` is the mask's bounds
    DELETED: Final = 32  # the row stays, so that ids never shift and undo can bring it back
    IGNORED: Final = 64  # the file asks that it be left out of the scores
    STUFF: Final = 128  # all of a class's pixels on an image, rather than one countable thing


@dataclass(slots=True, eq=False)
class Objects:
    """One row per object. In a whole set, the row number is the object's id."""

    image: Ints
    label: Ints
    xywh: Floats
    score: Floats
    area: Floats
    """As the file states it; failing that the mask's area; failing that the box's."""
    flags: Bytes
    mask: NDArray[np.object_]

    @classmethod
    def of_boxes(cls, image: ArrayLike, label: ArrayLike, xywh: ArrayLike) -> Self:
        """Plain boxes, with no scores, flags or masks yet."""
        stored = np.array(xywh, np.float64).reshape(-1, 4)
        count = len(stored)
        return cls(
            image=np.array(image, np.int64),
            label=np.array(label, np.int64),
            xywh=stored,
            score=np.ones(count),
            area=boxes.areas(stored),
            flags=np.zeros(count, np.uint8),
            mask=np.empty(count, object),
        )

    @classmethod
    def joined(cls, *parts: "Objects") -> Self:
        return cls(*joined(part.columns for part in parts))

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        return self.image, self.label, self.xywh, self.score, self.area, self.flags, self.mask

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, rows: Ints) -> "Objects":
        """A copy of some rows."""
        return Objects(*(column.take(rows, axis=0) for column in self.columns))

    def view(self, rows: slice) -> "Objects":
        return Objects(*(column[rows] for column in self.columns))

    def __setitem__(self, rows: Ints, other: "Objects") -> None:
        for column, values in zip(self.columns, other.columns, strict=True):
            column[rows] = values

    def append(self, other: "Objects", spare: int = 0) -> None:
        length, pairs = len(self) + len(other), zip(self.columns, other.columns, strict=True)
        longer = [grown(column, length, added, spare) for column, added in pairs]
        self.image, self.label, self.xywh, self.score, self.area, self.flags, self.mask = longer

    def copy(self) -> "Objects":
        """It has room for added objects."""
        return Objects(*(grown(column[:0], len(column), column) for column in self.columns))

    def has(self, flag: int, rows: Ints | slice = slice(None)) -> Bools:
        """Which rows have any bit of `flag`."""
        return (self.flags[rows] & flag).astype(np.bool_)

    def set_flag(self, flag: int, on: bool | Bools) -> None:
        self.flags[:] = np.where(on, self.flags | flag, self.flags & (255 ^ flag))

    def differs(self, other: "Objects") -> Bools:
        """Which rows differ from the same row of `other`."""
        differs = np.zeros(len(self), np.bool_)
        for own, theirs in zip(self.columns, other.columns, strict=True):
            for a, b in zip(np.atleast_2d(own.T), np.atleast_2d(theirs.T), strict=True):
                differs |= a != b
        return differs

"""Lists of errors, as columns."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bools, Bytes, Floats, Ints, joined
from labelproof.metrics.protocols import size_classes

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

"""The records of a COCO file as columns, with what else reading them found."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.masks import Size
from labelproof.data.objects import Objects

_MARGIN = 1.1


class Codes:
    """Numbers values in the order in which they first appear."""

    def __init__(self) -> None:
        self._code: dict[Any, int] = defaultdict(count().__next__)

    def __call__(self, values: Iterable[Any]) -> Ints:
        return np.fromiter(map(self._code.__getitem__, values), np.int64)

    @property
    def values(self) -> list[Any]:
        return list(self._code)

    def find(self, value: object) -> list[int]:
        """Its code, if it has appeared."""
        return [self._code[value]] if value in self._code else []


class Table:
    """Records are numbered from 0, and each has a row of `objects` until `drop_rejected`."""

    def __init__(self) -> None:
        self.objects, self.count = Objects.of_boxes([], [], []), 0
        self.images, self.categories = Codes(), Codes()
        """The ids that `objects.image` and `objects.label` stand for."""
        self.has_fields = False
        """Whether any record has more than a box result needs."""
        self.ids: list[object] = []
        """Of all records; empty if all are box results, which have none."""
        self.rejected: dict[int, str] = {}
        self.with_short_part: list[int] = []
        self.with_keypoints: list[int] = []
        self.crowd_as_text: list[int] = []
        """Where `iscrowd` is "0"."""
        self.with_string: list[int] = []
        """Where the mask is a run-length string, which is yet to be checked."""
        self.strings: list[bytes] = []
        self.string_sizes: list[Size] = []

    def add(self, objects: Objects, records: Sequence[Any], done: float) -> None:
        """`done` is the share of the file read so far, which tells how much room to keep."""
        objects.image = self.images([record.image_id for record in records])
        objects.label = self.categories([record.category_id for record in records])
        self.count += len(records)
        self.objects.append(objects, spare=int(_MARGIN * self.count * (1 / done - 1)))
        if self.ids:
            self.ids += [None] * (self.count - len(self.ids))

    def reject(self, number: int, cause: str) -> None:
        """The first cause stays."""
        self.rejected.setdefault(number, cause)

    @property
    def valid(self) -> Ints:
        """The numbers of the records that were not rejected."""
        return np.delete(np.arange(self.count), [*self.rejected])

    def drop_rejected(self) -> None:
        """Ids that only those records have are forgotten too."""
        if self.rejected:
            self.objects = objects = self.objects[self.valid]
            objects.image, self.images = _renumbered(objects.image, self.images)
            objects.label, self.categories = _renumbered(objects.label, self.categories)


def _renumbered(codes: Ints, before: Codes) -> tuple[Ints, Codes]:
    in_use = Codes()
    return in_use(map(before.values.__getitem__, codes)), in_use

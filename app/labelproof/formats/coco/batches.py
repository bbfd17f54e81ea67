"""Consecutive COCO records as columns, with what else reading them found."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.masks import Size
from labelproof.data.objects import Objects
from labelproof.formats.source import Key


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


class Batch:
    """Records are numbered from 0, and each has a row of `objects` until `drop_rejected`."""

    def __init__(self, objects: Objects, records: Sequence[Any], has_fields: bool = True) -> None:
        images, categories = Codes(), Codes()
        objects.image = images([record.image_id for record in records])
        objects.label = categories([record.category_id for record in records])
        self.objects, self.count = objects, len(objects)
        self.image_ids: list[Key] = images.values
        """What `objects.image` indexes."""
        self.category_ids: list[Key] = categories.values
        self.has_fields = has_fields
        """False if no record has more than a box result needs."""
        self.ids: list[object] = []
        """Of all records; empty for box results, which have none."""
        self.rejected: dict[int, str] = {}
        self.with_short_part: list[int] = []
        self.with_keypoints: list[int] = []
        self.crowd_as_text: list[int] = []
        """Where `iscrowd` is "0"."""
        self.with_string: list[int] = []
        """Where the mask is a run-length string, which is yet to be checked."""
        self.strings: list[bytes] = []
        self.string_sizes: list[Size] = []

    @staticmethod
    def joined(batches: "list[Batch]") -> "Batch":
        whole = Batch(Objects.of_boxes([], [], []), [], any(b.has_fields for b in batches))
        images, categories, has_ids = Codes(), Codes(), any(batch.ids for batch in batches)
        for batch in batches:
            batch.objects.image = images(batch.image_ids)[batch.objects.image]
            batch.objects.label = categories(batch.category_ids)[batch.objects.label]
            first, whole.count = whole.count, whole.count + batch.count
            whole.ids += batch.ids or [None] * (batch.count * has_ids)
            whole.rejected |= {first + number: cause for number, cause in batch.rejected.items()}
            whole.with_short_part += map(first.__add__, batch.with_short_part)
            whole.with_keypoints += map(first.__add__, batch.with_keypoints)
            whole.crowd_as_text += map(first.__add__, batch.crowd_as_text)
            whole.with_string += map(first.__add__, batch.with_string)
            whole.strings += batch.strings
            whole.string_sizes += batch.string_sizes
        whole.objects = Objects.joined(*(batch.objects for batch in batches))
        whole.image_ids, whole.category_ids = images.values, categories.values
        return whole

    def reject(self, number: int, cause: str) -> None:
        """The first cause stays."""
        self.rejected.setdefault(number, cause)

    def drop_rejected(self) -> None:
        """Ids that only those records have are forgotten too."""
        if self.rejected:
            self.objects = objects = self.objects[
                np.delete(np.arange(self.count), [*self.rejected])
            ]
            objects.image, self.image_ids = _renumbered(objects.image, self.image_ids)
            objects.label, self.category_ids = _renumbered(objects.label, self.category_ids)


def _renumbered(codes: Ints, ids: list[Key]) -> tuple[Ints, list[Key]]:
    in_use = Codes()
    return in_use(map(int, codes)), [ids[code] for code in in_use.values]

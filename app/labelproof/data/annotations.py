"""An editable set of objects, indexed by image."""

from collections import defaultdict

import numpy as np

from labelproof.data.arrays import Ints, ranges, stable_order
from labelproof.data.objects import Flag, Objects


class Annotations:
    """One side's objects. Rows are only ever appended, and never change image."""

    def __init__(self, objects: Objects, image_count: int) -> None:
        self.objects = objects
        self._by_image = stable_order(objects.image)
        self.counts = np.bincount(objects.image, minlength=image_count)
        """Objects per image, as first read."""
        self._starts = np.cumsum(self.counts) - self.counts
        self._added: defaultdict[int, list[int]] = defaultdict(list)

    def rows(self, images: Ints | list[int] | None = None, label: int | None = None) -> Ints:
        """The objects that exist on ascending `images` (default: all), by image and then by id."""
        rows = self.all_rows(images)
        if label is not None:
            rows = rows[self.objects.label[rows] == label]
        return rows[~self.objects.has(Flag.DELETED, rows)]

    def all_rows(self, images: Ints | list[int] | None) -> Ints:
        """As `rows`, with the deleted objects too."""
        chosen = np.arange(len(self.counts)) if images is None else np.asarray(images, np.int64)
        rows = self._by_image
        if images is not None:
            rows = rows[ranges(self._starts[chosen], self.counts[chosen])]
        if added := [row for i in self._added.keys() & chosen.tolist() for row in self._added[i]]:
            rows = np.concatenate([rows, added])
            rows = rows[stable_order(self.objects.image[rows])]
        return rows

    def existing_rows(self, label: int | None = None) -> Ints:
        """The objects that exist, of one class or of all, by id."""
        exists = ~self.objects.has(Flag.DELETED)
        return (exists if label is None else exists & (self.objects.label == label)).nonzero()[0]

    def reserve(self, objects: Objects) -> Ints:
        """Give ids to new objects. They count as deleted until they are written."""
        rows = np.arange(len(self.objects), len(self.objects) + len(objects))
        self.objects.append(objects)
        self.objects.flags[rows] |= Flag.DELETED
        for row, image in zip(rows.tolist(), objects.image.tolist(), strict=True):
            self._added[image].append(row)
        return rows

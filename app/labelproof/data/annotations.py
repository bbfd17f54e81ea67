"""An editable set of objects, indexed by image."""

from collections import defaultdict
from copy import copy

import numpy as np

from labelproof.data.arrays import Ints, ranges, stable_order
from labelproof.data.objects import Flag, Objects


class _ImageIndex:
    """Rows by image. A few added rows are listed beside the sorted ones."""

    def __init__(self, images: Ints, image_count: int) -> None:
        self.counts = np.zeros(image_count, np.int64)
        self.rebuild(images)

    def rebuild(self, images: Ints) -> None:
        self.sorted = stable_order(images)
        self.counts = np.bincount(images, minlength=len(self.counts))
        self.starts = np.cumsum(self.counts) - self.counts
        self.added: defaultdict[int, list[int]] = defaultdict(list)


class Annotations:
    """One side's objects. Rows are only ever appended, and never change image."""

    def __init__(self, objects: Objects, image_count: int, is_map: bool = False) -> None:
        self.objects = objects
        self.is_map = is_map
        """Whether the objects are segments of label maps, so that no two share a pixel."""
        self.absent: int = Flag.DELETED
        """Flags of rows that are treated as not there."""
        self._index = _ImageIndex(objects.image, image_count)

    def things(self) -> "Annotations":
        """A live view of the same set without its stuff."""
        view = copy(self)
        view.absent |= Flag.STUFF
        return view

    @property
    def counts(self) -> Ints:
        """About how many objects each image has."""
        return self._index.counts

    def rows(self, images: Ints | list[int] | None = None, label: int | None = None) -> Ints:
        """The objects that exist on ascending `images` (default: all), by image and then by id."""
        rows = self.all_rows(images)
        if label is not None:
            rows = rows[self.objects.label[rows] == label]
        return rows[~self.objects.has(self.absent, rows)]

    def all_rows(self, images: Ints | list[int] | None) -> Ints:
        """As `rows`, with the absent objects too."""
        index = self._index
        rows, with_added = index.sorted, set(index.added)
        if images is not None:
            chosen = np.asarray(images, np.int64)
            rows = rows[ranges(index.starts[chosen], index.counts[chosen])]
            with_added.intersection_update(chosen.tolist())
        if with_added:
            rows = np.concatenate([rows, *(index.added[image] for image in with_added)])
            rows = rows[stable_order(self.objects.image[rows])]
        return rows

    def existing_rows(self, label: int | None = None) -> Ints:
        """The objects that exist, of one class or of all, by id."""
        exists = ~self.objects.has(self.absent)
        return (exists if label is None else exists & (self.objects.label == label)).nonzero()[0]

    def extend(self, objects: Objects) -> None:
        """Take in more objects from the files."""
        self.objects.append(objects)
        self._index.rebuild(self.objects.image)

    def reserve(self, objects: Objects) -> Ints:
        """Give ids to new objects. They count as deleted until they are written."""
        rows = np.arange(len(self.objects), len(self.objects) + len(objects))
        self.objects.append(objects)
        self.objects.flags[rows] |= Flag.DELETED
        for row, image in zip(rows.tolist(), objects.image.tolist(), strict=True):
            self._index.added[image].append(row)
        return rows

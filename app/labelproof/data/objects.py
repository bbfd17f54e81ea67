"""Objects as parallel columns, and a whole set of them indexed by image."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Final, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelproof.data import boxes
from labelproof.data.arrays import (
    Bools,
    Bytes,
    Floats,
    Ints,
    distinct,
    grown,
    joined,
    ranges,
    stable_order,
)
from labelproof.data.class_scores import ClassScores
from labelproof.data.columns import CORNERS, Cells, Columns, OpenColumn, Rows
from labelproof.data.masks import Mask, Polygons, rectangle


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
    extra: Columns = field(default_factory=Columns)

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

    @staticmethod
    def joined(*parts: "Objects") -> "Objects":
        extra = Columns.joined((part.extra, len(part)) for part in parts)
        return _with(joined(part.columns for part in parts), extra)

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        """Those that all objects have."""
        return self.image, self.label, self.xywh, self.score, self.area, self.flags, self.mask

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, rows: Ints) -> "Objects":
        """A copy of some rows."""
        return _with((column.take(rows, axis=0) for column in self.columns), self.extra.take(rows))

    def view(self, rows: slice) -> "Objects":
        return _with((column[rows] for column in self.columns), self.extra.take(rows))

    def __setitem__(self, rows: Ints, other: "Objects") -> None:
        for column, values in zip(self.columns, other.columns, strict=True):
            column[rows] = values
        for extra in self.extra | other.extra:
            self.put(extra, other.cells(extra), rows)

    def append(self, other: "Objects", spare: int = 0) -> None:
        self.extra.append(len(self), other.extra, len(other), spare)
        length, pairs = len(self) + len(other), zip(self.columns, other.columns, strict=True)
        longer = [grown(column, length, added, spare) for column, added in pairs]
        self.image, self.label, self.xywh, self.score, self.area, self.flags, self.mask = longer

    def copy(self) -> "Objects":
        """It has room for added objects."""
        extra = Columns((column, _roomy(cells)) for column, cells in self.extra.items())
        return _with(map(_roomy, self.columns), extra)

    def cells(self, column: OpenColumn) -> Cells:
        """An open column, to read."""
        return self.extra.cells(column, len(self))

    def put(self, column: OpenColumn, cells: Cells, rows: Rows = slice(None)) -> None:
        self.extra.put(column, rows, cells, len(self))

    def have(self, column: OpenColumn) -> Bools:
        return column.is_set(self.cells(column))

    def set_boxes(self, xywh: Floats) -> Bools:
        """A box per row, or one for all. Returns which changed. A mask keeps its area."""
        changed: Bools = (boxes.from_corners(boxes.corners(self.xywh)) != xywh).any(axis=1)
        self.xywh[changed] = np.broadcast_to(xywh, self.xywh.shape)[changed]
        plain = changed & ~self.has(Flag.MASKED)
        self.area[plain] = boxes.areas(self.xywh[plain])
        return changed

    def set_corners(self, points: Floats, rows: Rows = slice(None)) -> None:
        """Make rotated boxes, from four x, y points each. Box and area follow them."""
        self.put(CORNERS, points := points.round(boxes.DECIMALS), rows)
        x, y = (points - points[:, :1]).T
        self.area[rows] = abs(x[2] * (y[3] - y[1]) - y[2] * (x[3] - x[1])) / 2
        self.xywh[rows] = boxes.from_corners(np.hstack([points.min(axis=1), points.max(axis=1)]))

    def has(self, flag: int, rows: Ints | slice = slice(None)) -> Bools:
        """Which rows have any bit of `flag`."""
        return (self.flags[rows] & flag).astype(np.bool_)

    def set_flag(self, flag: int, on: bool | Bools) -> None:
        self.flags[:] = np.where(on, self.flags | flag, self.flags & (255 ^ flag))

    def differs(self, other: "Objects") -> Bools:
        """Which rows differ from the same row of `other`."""
        differs = self.extra.differs(other.extra, len(self))
        for own, theirs in zip(self.columns, other.columns, strict=True):
            for a, b in zip(np.atleast_2d(own.T), np.atleast_2d(theirs.T), strict=True):
                differs |= a != b
        return differs


def _with(columns: Iterable[Any], extra: Columns) -> Objects:
    objects = Objects(*columns)
    objects.extra = extra
    return objects


def _roomy(cells: Cells) -> Cells:
    return grown(cells[:0], len(cells), cells)


def outline_of(objects: Objects, row: int) -> Mask:
    """An object's mask, or else its rotated box, or else its box."""
    mask: Mask | None = objects.mask[row]
    if not mask and (corners := objects.extra.value(CORNERS, row)):
        return Polygons([np.ravel(corners).tolist()])
    return mask or rectangle(objects.xywh[row])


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


@dataclass(eq=False)
class Annotations:
    """One side's objects. Rows are only ever appended, and never change image."""

    objects: Objects
    image_count: int
    has_instances: bool = True
    """False for semantic maps, which do not tell the objects of a class apart."""
    cite: Callable[[int], str] = str
    """What users know an object by: its id in its file, or else its row there."""
    has_ids: bool = False
    """Whether its files give the objects ids."""
    held_flags: Callable[[], int] = field(default=lambda: 255)
    """The flags that its format can hold."""
    states_areas: bool = False
    """Whether its files give each object's area."""
    labels_images: bool = False
    """Whether each object is a class of its whole image."""
    tells_stuff: bool = True
    """False for panoptic files that do not say which classes are things."""
    class_scores: ClassScores | None = None
    absent: int = Flag.DELETED
    """Flags of rows that are treated as not there."""
    is_map: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self._index = _ImageIndex(self.objects.image, self.image_count)

    def holding(self, objects: Objects) -> "Annotations":
        """A set of the same kind, with other objects."""
        return replace(self, objects=objects)

    def things(self) -> "Annotations":
        """A live view of the same set without its stuff."""
        view = copy(self)
        view.absent |= Flag.STUFF
        return view

    @property
    def objects_are(self) -> Literal["shapes", "segments", "images"]:
        return "images" if self.labels_images else "shapes"

    @property
    def is_empty(self) -> bool:
        """So that it fits any task."""
        return not len(self.objects)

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

    def rows_on_each(self, images: Ints) -> tuple[Ints, Ints]:
        """Positions in `images`, which may repeat, each with an object of that image."""
        rows = self.rows(distinct(images))
        start, stop = self.objects.image[rows].searchsorted([images, images + 1])
        return np.arange(len(images)).repeat(stop - start), rows[ranges(start, stop - start)]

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

    def repairable_rows(self) -> Ints:
        return self.existing_rows()

    def repeatable(self, rows: Ints) -> Ints:
        """Those of some rows that could have been drawn twice."""
        return rows[~self.objects.has(Flag.CROWD, rows)]

    def units(self, rows: list[int]) -> list[list[int]]:
        """Some rows, each with those that it must stay with when versions are joined."""
        return [[row] for row in sorted(rows)]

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


class Segments(Annotations):
    """The objects of label maps. They share out the pixels of an image, and come as it is read."""

    is_map = True
    objects_are = "segments"
    is_empty = False

    def repairable_rows(self) -> Ints:
        """Ignored values are deleted rows, which a repair may bring back."""
        return np.arange(len(self.objects))

    def repeatable(self, rows: Ints) -> Ints:
        return rows[:0]

    def units(self, rows: list[int]) -> list[list[int]]:
        images = np.unique(self.objects.image[rows]).tolist()
        return [sorted(self.all_rows([image]).tolist()) for image in images]

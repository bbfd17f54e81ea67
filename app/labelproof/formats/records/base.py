"""What the formats that are read record by record have in common."""

import math
import os
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints
from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.formats import class_lists, geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.faults import Place
from labelproof.formats.format import Input
from labelproof.formats.source import Key, Numbering, Source
from labelproof.formats.syntax.text_rows import number

Handle = TypeVar("Handle")
"""What a format needs to find a record again in its files."""

MAX_FRACTION = 1000  # image sizes; keeps pixel coordinates near `boxes.MAX_COORDINATE`


class Invalid(Exception):
    """A record cannot be read. The message is the cause."""


class Unscored(Exception):
    """A record is sound, but not a box or a mask. The message names such records."""


class Shape(msgspec.Struct, frozen=True, gc=False):
    """One object as read. It has corners or a mask."""

    label: Key
    corners: Sequence[float] = (0, 0, 0, 0)
    mask: Mask | None = None
    score: float | None = None
    flags: int = 0


class RecordSource(Source, Generic[Handle]):
    """A reader calls `add` for each record, inside `reading`, and then `finish`."""

    capacity: Capacity
    numbers_classes_by: Numbering = "name"

    def __init__(self, format: str, path: Path) -> None:
        super().__init__(format, path)
        self.handles: list[Handle] = []
        self._places: list[Place] = []
        self._shapes: list[tuple[int, Shape]] = []
        self._declared: list[str] = []

    @abstractmethod
    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        """The new content of each annotation file that the changes touch."""

    @contextmanager
    def reading(self, path: Path, where: str) -> Iterator[None]:
        """Report a record that cannot be used, and go on."""
        self._here = str(path), where
        try:
            yield
        except Invalid as cause:
            self.faults.invalid(str(cause), self._here)
        except Unscored as shapes:
            self.faults.unscored(str(shapes), self._here)

    def add(self, image: int, shape: Shape, handle: Handle) -> None:
        if shape.label == "":
            raise Invalid("An object has no class")
        self._shapes.append((image, shape))
        self._places.append(self._here)
        self.handles.append(handle)

    def finish(self, given: Input, declared: Iterable[str] = ()) -> None:
        """Fill the columns. `declared` are the classes that the files list."""
        shapes = [shape for _, shape in self._shapes]
        keys = sorted({shape.label for shape in shapes}, key=lambda k: (isinstance(k, str), k))
        label = {key: index for index, key in enumerate(keys)}
        corners = np.reshape([shape.corners for shape in shapes], (-1, 4))
        objects = self.as_written = Objects.of_boxes(
            [image for image, _ in self._shapes],
            [label[shape.label] for shape in shapes],
            corners if self.normalised else boxes.from_corners(corners),  # see `in_pixels`
        )
        objects.flags[:] = [shape.flags for shape in shapes]
        objects.score[:] = [1 if shape.score is None else shape.score for shape in shapes]
        objects.set_flag(Flag.SCORED, np.array([s.score is not None for s in shapes], np.bool_))
        for row, shape in enumerate(shapes):
            if shape.mask:
                set_mask(objects, row, shape.mask)
        self.class_keys, self.records = keys, np.arange(len(shapes))
        self.holds_masks = self.capacity.masks != "none" and bool(objects.has(Flag.MASKED).any())
        self._shapes.clear()
        if self.numbers_classes_by == "name":
            self._name_classes(given, declared)

    def refuse_if_unreadable(self) -> None:
        """For formats with a file per image, of which any may be broken."""
        if self.files.originals and not self.images:
            found = self.faults.findings(0, self.records)
            cause = f" {found[0].place}: {found[0].message}" if found else ""
            raise InputError(f"{self.path} has no readable {self.capacity.title} file.{cause}")

    def place(self, record: int) -> Place:
        return self._places[record]

    def in_pixels(self, sizes: Ints) -> Objects:
        objects = self.as_written
        if self.normalised:
            sizes = sizes[objects.image]
            objects.xywh = boxes.from_corners(objects.xywh * np.tile(sizes, 2))
            objects.area = boxes.areas(objects.xywh)
            for row in np.flatnonzero(objects.has(Flag.MASKED)).tolist():
                points = geometry.rounded(objects.mask[row].outlines()[0] * sizes[row])
                set_mask(objects, row, Polygons([points.ravel().tolist()]))
        return objects

    def spelled(self, row: Row) -> Row:
        """`row` with its class as this set's files call it."""
        return row._replace(name=str(self.binding.key_of.get(row.name, row.name)))

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from self.capacity.obstacles(self.spelled(row))
        if isinstance(row.mask, Runs) and self.capacity.masks == "any":
            own = self.own_images.get(row.image)
            size = self.known_size(row.image) if own is None else self.images[own].size
            if row.mask.size != size:
                yield f"{self.capacity.title} cannot hold a mask of another size than its image"

    def render(self, changes: Changes) -> dict[Path, bytes]:
        return self._pinned_order(changes) | self.rewrite(changes)

    def _name_classes(self, given: Input, declared: Iterable[str]) -> None:
        """Sets that have only numbers take these names in order, so the order must be stable."""
        lists = [path for path in [self._order_file()] if path.is_file()]
        for path in [given.classes] if given.classes else lists:
            self._declared += class_lists.read_class_list(path, self.files).names.values()
        self._declared += declared
        self._order = list(dict.fromkeys([*self._declared, *map(str, self.class_keys)]))
        self.class_names = {name: name for name in self._order}

    def _pinned_order(self, changes: Changes) -> dict[Path, bytes]:
        """A list of the classes as first read, if the changes would shift one's position."""
        if self.numbers_classes_by != "name":
            return {}
        untouched = ~np.isin(self.records, [*changes.edited, *changes.deleted])
        kept = np.isin(self.binding.label_of, self.as_written.label[untouched])
        used = {str(self.class_keys[key]) for key in np.flatnonzero(kept)}
        used |= {self.spelled(row).name for row in changes.written}
        order = list(dict.fromkeys([*self._declared, *sorted(used)]))
        if order[: len(self._order)] == self._order:
            return {}
        path = self._order_file()
        if path not in self.files.originals and path.is_file():
            return {}
        return {path: class_lists.list_text(self._order)}

    def _order_file(self) -> Path:
        if not self.path.is_dir():
            return class_lists.order_file(self.path)
        folders = {entry.file.parent for entry in self.images if entry.file}
        return Path(os.path.commonpath(list(folders) or [self.path])) / class_lists.ORDER_SUFFIX


def set_mask(objects: Objects, row: int, mask: Mask) -> None:
    objects.mask[row], objects.xywh[row], objects.area[row] = mask, mask.bounds(), mask.area
    objects.flags[row] |= Flag.MASKED | Flag.BOX_FROM_MASK


def coordinates(values: Iterable[object], limit: float = boxes.MAX_COORDINATE) -> tuple[float, ...]:
    numbers = tuple(map(number, values))
    for value in numbers:
        if not abs(value) <= limit:
            raise Invalid("A coordinate is missing, not a finite number, or far outside the image")
    return numbers


def points_of(pairs: object, least: int, limit: float = boxes.MAX_COORDINATE) -> Floats:
    """Rows of x and y."""
    if not isinstance(pairs, list) or not all(type(p) is list and len(p) == 2 for p in pairs):
        raise Invalid("A shape's points are not pairs of numbers")
    if len(pairs) < least:
        raise Invalid("A shape has too few points")
    return np.reshape(coordinates((value for pair in pairs for value in pair), limit), (-1, 2))


def score_of(value: object) -> float | None:
    if value is None or str(value).strip() == "":
        return None
    if not math.isfinite(score := number(value)):
        raise Invalid("An object's confidence is not a finite number")
    return score


def label_of(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int) else ""

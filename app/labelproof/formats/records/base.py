"""What the formats that are read record by record have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Ints
from labelproof.data.masks import Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.rings import Rings
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.faults import Faults, Place
from labelproof.formats.format import Input
from labelproof.formats.geometry import set_masks, set_outlines
from labelproof.formats.records.class_order import ClassOrder
from labelproof.formats.records.values import Invalid, Shape, Unscored
from labelproof.formats.source import Key, Numbering, Source

Handle = TypeVar("Handle")
"""What a format needs to find a record again in its files."""


class _Reading:
    """A class, since entering a generator would take as long as reading a record."""

    def __init__(self, faults: Faults) -> None:
        self.faults, self.place = faults, ("", "")

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, Invalid):
            self.faults.invalid(str(error), self.place)
        elif isinstance(error, Unscored):
            self.faults.unscored(str(error), self.place)
        else:
            return False
        return True


class RecordSource(Source, Generic[Handle]):
    """A reader calls `add` for each record, inside `reading`, and then `finish`."""

    capacity: Capacity
    numbers_classes_by: Numbering = "name"

    def __init__(self, format: str, path: Path) -> None:
        super().__init__(format, path)
        self.handles: list[Handle] = []
        self._reading = _Reading(self.faults)
        self._places: list[Place] = []
        self._shapes: list[Shape] = []
        self._image_of: list[int] = []
        self._order: ClassOrder | None = None

    @abstractmethod
    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        """The new content of each annotation file that the changes touch."""

    def reading(self, path: Path | str, where: str) -> _Reading:
        """A context that reports a record that is `Invalid` or `Unscored`, and goes on."""
        self._reading.place = str(path), where
        return self._reading

    def add(self, image: int, shape: Shape, handle: Handle) -> None:
        if shape.label == "":
            raise Invalid("An object has no class")
        self._image_of.append(image)
        self._shapes.append(shape)
        self._places.append(self._reading.place)
        self.handles.append(handle)

    def finish(self, given: Input, declared: Iterable[str] = ()) -> None:
        """Fill the columns. `declared` are the classes that the files list."""
        keys, corners, masks, scores, flags = (
            list(map(attrgetter(field), self._shapes)) for field in Shape.__struct_fields__
        )
        self.class_keys = sorted(set[Key](keys), key=lambda key: (isinstance(key, str), key))
        label = {key: index for index, key in enumerate(self.class_keys)}
        xyxy = np.fromiter(chain.from_iterable(corners), np.float64).reshape(-1, 4)
        objects = self.as_written = Objects.of_boxes(
            self._image_of,
            list(map(label.__getitem__, keys)),
            xyxy if self.normalised else boxes.from_corners(xyxy),  # see `in_pixels`
        )
        objects.flags[:] = flags
        objects.score[:] = [1 if score is None else score for score in scores]
        objects.set_flag(Flag.SCORED, np.array([score is not None for score in scores], np.bool_))
        set_masks(objects, {row: mask for row, mask in enumerate(masks) if mask})
        self.records, self._shapes, self._image_of = np.arange(len(keys)), [], []
        self.holds_masks = self.capacity.masks != "none" and bool(objects.has(Flag.MASKED).any())
        if self.numbers_classes_by == "name":
            self._order = ClassOrder(self, given.classes, declared)
            self.class_names = {name: name for name in self._order.names}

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
            rows = np.flatnonzero(objects.has(Flag.MASKED))
            rings = Rings.of([mask.rings for mask in objects.mask[rows]])
            set_outlines(objects, rows, rings.points, rings.point_counts, sizes[rows])
        return objects

    def spelled(self, row: Row) -> Row:
        """`row` with its class as this set's files call it."""
        name = str(self.binding.key_of.get(row.name, row.name))
        return row if name == row.name else row._replace(name=name)

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from self.capacity.obstacles(self.spelled(row))
        if isinstance(row.mask, Runs) and self.capacity.masks == "any":
            own = self.own_images.get(row.image)
            size = self.known_size(row.image) if own is None else self.images[own].size
            if row.mask.size != size:
                yield f"{self.capacity.title} cannot hold a mask of another size than its image"

    def render(self, changes: Changes) -> dict[Path, bytes]:
        written = (self.spelled(row).name for row in changes.written)
        return (self._order.pinned(changes, written) if self._order else {}) | self.rewrite(changes)

"""What the formats that are read record by record have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints
from labelproof.data.columns import ATTRIBUTES, KEYPOINTS, LAYER, TRACK
from labelproof.data.declarations import Skeleton
from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.rings import Rings
from labelproof.data.words import tr
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Key, Row
from labelproof.formats.faults import Faults, Place
from labelproof.formats.fields import Fields, describes
from labelproof.formats.files import tracked
from labelproof.formats.format import Input
from labelproof.formats.geometry import rounded, set_masks, set_outlines
from labelproof.formats.records.orders import ClassOrder, PointOrder
from labelproof.formats.records.values import (
    LAYER_FIELD,
    TRACK_FIELD,
    Invalid,
    Shape,
    Unscored,
    Values,
)
from labelproof.formats.source import Numbering, Source

Handle = TypeVar("Handle")
"""What a format needs to find a record again in its files."""
Where = str | int | tuple[int | None, int] | None
"""A place in a file: in words, as a line, or as a line and the number of an object."""
_Place = tuple[Path | str, Where]
_Item = TypeVar("_Item")
_NO_BOX = 0, 0, 0, 0
_MOST_INSIDE_OUT = 0.2


class RecordEdit(NamedTuple):
    """What a save does to one object. Its class is spelled as in the files."""

    record: int | None
    """None if the files do not have it."""
    before: Row | None
    """None if it is written afresh."""
    after: Row | None
    """None if it is deleted."""
    text: str | None = None
    """Its record from before an earlier save. It stands in for the present one, as `before`."""


class _Reading:
    """A class, since entering a generator would take as long as reading a record."""

    def __init__(self, faults: Faults) -> None:
        self.faults = faults
        self.place: _Place = "", ""

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, Invalid):
            self.faults.invalid(str(error), _in_words(self.place))
        elif isinstance(error, Unscored):
            self.faults.unscored(str(error), _in_words(self.place))
        else:
            return False
        return True


class RecordSource(Source, Generic[Handle]):
    """A reader calls `add` for each record, inside `reading`, and then `finish`."""

    capacity: Capacity
    numbers_classes_by: Numbering = "name"

    def __init__(self, format: str, given: Input, file: Path | None = None) -> None:
        """`file` is the one that holds the set, if that was found in the given folder."""
        super().__init__(format, file or given.path)
        self.input, self.encoding = given, given.encoding
        self.handles: list[Handle] = []
        self.skeletons: dict[str, Skeleton] = {}
        """By class, those that the files declare."""
        self.declared_attributes: set[str] = set()
        """They describe objects, even if they are named like bookkeeping."""
        self._reading = _Reading(self.faults)
        self._places: list[_Place] = []
        self._shapes: list[Shape] = []
        self._image_of: list[int] = []
        self._tags: list[tuple[int, Shape, Handle, _Place]] = []
        self._order: ClassOrder | None = None

    def reading(self, path: Path | str, where: Where) -> _Reading:
        """A context that reports a record that is `Invalid` or `Unscored`, and goes on."""
        self._reading.place = path, where
        return self._reading

    def tracked(self, records: Sequence[_Item], progress: Progress) -> Iterator[_Item]:
        return tracked(records, tr("Reading {name}", name=self.path.name), progress)

    def add(self, image: int, shape: Shape, handle: Handle) -> None:
        if shape.label == "":
            raise Invalid(tr("An object has no class"))
        self._image_of.append(image)
        self._shapes.append(shape)
        self._places.append(self._reading.place)
        self.handles.append(handle)

    def add_tag(self, image: int, shape: Shape, handle: Handle) -> None:
        """A class of the whole image."""
        self._tags.append((image, shape, handle, self._reading.place))

    def choose_tags(self) -> None:
        """Make the tags the objects, if they are asked for or are all that there is."""
        tags, self._tags = self._tags, []
        if wanted := self.input.wants.image_classes:
            self.labels_images = bool(tags) or not self._shapes
        else:
            self.labels_images = wanted is None and bool(tags) and not self._shapes
        if not self.labels_images:
            if tags:
                self.faults.unscored(tr("Tags of whole images"), _in_words(tags[0][3]), len(tags))
            return
        if self._shapes:
            self.faults.unscored(tr("Shapes"), self.place(0), len(self._shapes))
        self._image_of, self._shapes, self._places, self.handles = [], [], [], []
        for image, shape, handle, place in tags:
            with self.reading(*place):
                self.add(image, shape, handle)

    def straighten_boxes(self) -> None:
        """Read a box that was drawn from its far corner as the box between its corners.

        If many are inside out, the numbers may be sizes instead, which is for the checks to find.
        """
        found = [
            (record, shape)
            for record, shape in enumerate(self._shapes)
            if (box := shape.box) and (box[2] < box[0] or box[3] < box[1])
        ]
        if found and len(found) <= _MOST_INSIDE_OUT * len(self._shapes):
            for _, shape in found:
                shape.box = np.sort(np.reshape(shape.box, (2, 2)), axis=0).ravel().tolist()
            message = tr("Boxes have their corners swapped. They are read as the box between them.")
            records = [record for record, _ in found]
            place = self.place(records[0])
            self.faults.add("degenerate-shape", "note", message, place, len(records), records)

    def finish(self, declared: Iterable[str] = ()) -> None:
        """Fill the columns. `declared` are the classes that the files list."""
        keys, xyxy, masks, scores, flags, self._fields, corners, points, ids = (
            list(map(attrgetter(field), self._shapes)) for field in Shape.__struct_fields__
        )
        self.class_keys = sorted(set[Key](keys), key=lambda key: (isinstance(key, str), key))
        label = {key: index for index, key in enumerate(self.class_keys)}
        poses = {row: (keys[row], own) for row, own in enumerate(points) if own is not None}
        unboxed = [row for row in poses if not self._shapes[row].has_outline]
        for row in unboxed:
            xyxy[row] = _bounds([point for point in points[row].values() if point[2] > 0])
        flat = np.fromiter(chain.from_iterable(box or _NO_BOX for box in xyxy), np.float64)
        objects = self.as_written = Objects.of_boxes(
            self._image_of,
            list(map(label.__getitem__, keys)),
            flat if self.normalised else boxes.from_corners(flat.reshape(-1, 4)),  # see `in_pixels`
        )
        objects.flags[:] = flags
        objects.flags[unboxed] |= Flag.BOX_FROM_MASK
        objects.score[:] = [1 if score is None else score for score in scores]
        objects.set_flag(Flag.SCORED, np.array([score is not None for score in scores], np.bool_))
        set_masks(objects, {row: mask for row, mask in enumerate(masks) if mask})
        if turned := [row for row, own in enumerate(corners) if own is not None]:
            objects.set_corners(np.array([corners[row] for row in turned]), np.array(turned))
        self._set_fields(objects)
        if ids.count(None) < len(ids):
            self.annotation_ids = ids
        self.records, self._shapes, self._image_of = np.arange(len(keys)), [], []
        self.holds_masks = self.capacity.masks != "none" and bool(objects.has(Flag.MASKED).any())
        if self.capacity.keypoints:
            self.points = PointOrder(self, self.skeletons, poses)
        if poses:
            objects.put(KEYPOINTS, KEYPOINTS.of(self.points.keypoints(len(objects))))
        if self.numbers_classes_by == "name":
            self._order = ClassOrder(self, self.input.classes, declared)
            self.class_names = {name: name for name in self._order.names}

    def _set_fields(self, objects: Objects) -> None:
        fields: list[Values | None] = self._fields
        distinct = {id(own): own for own in fields if own}  # readers share equal ones
        names = set[str]().union(*distinct.values())
        for column, name in (TRACK, TRACK_FIELD), (LAYER, LAYER_FIELD):
            if name in names:
                values = [own.get(name) if own else None for own in fields]
                kinds = (int, str) if column is TRACK else (int,)
                objects.put(column, column.of([v if type(v) in kinds else None for v in values]))
        declared = self.declared_attributes - {TRACK_FIELD, LAYER_FIELD}
        shown = {name for name in names if name in declared or describes(name)}
        if shown != names:
            kept = {at: {n: v for n, v in d.items() if n in shown} for at, d in distinct.items()}
            fields = [kept.get(id(own)) for own in fields]
        if shown:
            objects.put(ATTRIBUTES, ATTRIBUTES.of([own or None for own in fields]))

    def follow(self, truth: Source | None) -> None:
        objects = self.as_written
        if (
            isinstance(truth, RecordSource)
            and truth.capacity.keypoints
            and objects.have(KEYPOINTS).any()
        ):
            self.points.follow(truth.points)
            objects.extra[KEYPOINTS] = KEYPOINTS.of(self.points.keypoints(len(objects)))

    def refuse_if_unreadable(self) -> None:
        """For formats with a file per image, of which any may be broken."""
        if self.files.originals and not self.images:
            format = self.capacity.title
            message = tr("{path} has no readable {format} file.", path=self.path, format=format)
            causes = [f"{f.place}: {f.message}" for f in self.faults.findings(0, self.records)[:1]]
            raise InputError(" ".join([message, *causes]))

    def place(self, record: int) -> Place:
        return _in_words(self._places[record])

    def fields_of_record(self, record: int) -> Fields:
        return self._fields[record] or {}

    def skeleton_of(self, class_name: str) -> Skeleton | None:
        key = self.binding.key_of.get(class_name)
        return self.points.skeletons.get(str(key)) if self.capacity.keypoints else None

    def in_pixels(self, sizes: Ints) -> Objects:
        objects = self.as_written
        if self.labels_images:
            objects.xywh = np.hstack([np.zeros((len(objects), 2)), sizes[objects.image]])
            objects.area = boxes.areas(objects.xywh)
        elif self.normalised:
            sizes, masked = sizes[objects.image], objects.has(Flag.MASKED)
            scaled = boxes.from_corners(objects.xywh[~masked] * np.tile(sizes[~masked], 2))
            objects.xywh[~masked], objects.area[~masked] = scaled, boxes.areas(scaled)
            rows = np.flatnonzero(masked)
            rows = rows[[isinstance(mask, Polygons) for mask in objects.mask[rows]]]
            rings = Rings.of([mask.rings for mask in objects.mask[rows]])
            set_outlines(objects, rows, rings.points, rings.point_counts, sizes[rows])
            objects.extra.move(lambda points: points * sizes[:, None])
        return objects

    def spelled(self, row: Row) -> Row:
        """`row` with its class as this set's files call it, unless that class was renamed."""
        key = self.binding.key_of.get(row.name, row.name)
        if key == row.name or self._first_names.get(key, row.name) != row.name:
            return row
        return row._replace(name=str(key))

    @cached_property
    def _first_names(self) -> dict[Key, str]:
        """Of the classes that records name, so that renaming one rewrites them."""
        keys = self.binding.keys if self.numbers_classes_by == "name" else {}
        return {key: self.binding.first_names[label] for label, key in keys.items()}

    @cached_property
    def _first_keys(self) -> dict[str, str]:
        return {name: str(key) for key, name in self._first_names.items()}

    def edit(self, record: int | None, before: Row | None, after: Row) -> RecordEdit:
        if after.former and (text := after.former.record):  # its class may have had another name
            return RecordEdit(record, after.former._replace(name=""), self.spelled(after), text)
        if before and before.name in self._first_keys:  # which may be another class's name by now
            return RecordEdit(
                record, before._replace(name=self._first_keys[before.name]), self.spelled(after)
            )
        return RecordEdit(record, before and self.spelled(before), self.spelled(after))

    def edits(self, changes: Changes) -> list[RecordEdit]:
        return [
            *(RecordEdit(record, row, None) for record, row in changes.deleted.items()),
            *(self.edit(record, *states) for record, states in changes.edited.items()),
            *(self.edit(None, None, row) for row in changes.added),
        ]

    def record_text(self, object_id: int) -> str | None:
        known = object_id < len(self.records)
        return self.text_of_record(int(self.records[object_id])) if known else None

    def text_of_record(self, record: int) -> str | None:
        """What `Edit.text` will be."""
        return None

    def capacity_for(self, row: Row) -> Capacity:
        """What the files can hold of an object. A class name that they have already will do."""
        return replace(self.capacity, spelling=str) if row.name in self._keys else self.capacity

    @cached_property
    def _keys(self) -> set[Key]:
        return set(self.class_keys)

    def cannot_hold(self, row: Row) -> Iterator[str]:
        spelled, format = self.spelled(row), self.capacity.title
        yield from (capacity := self.capacity_for(spelled)).obstacles(spelled)
        if isinstance(row.mask, Runs) and capacity.masks == "any":
            own = self.own_images.get(row.image)
            size = (own is not None and self.images[own].size) or self.known_size(row.image)
            if row.mask.size != size:
                yield tr(
                    "{format} cannot hold a mask of another size than its image", format=format
                )
        skeleton = row.keypoints and self.skeleton_of(row.name)
        if skeleton and len(skeleton.names) != len(row.keypoints or ()):
            yield tr('The class "{name}" has another number of keypoints', name=row.name)

    def render(self, changes: Changes) -> dict[Path, bytes]:
        written = (self.spelled(row).name for row in changes.written)
        pinned = self._order.pinned(changes, written) if self._order else {}
        if self.capacity.keypoints:
            pinned |= self.points.pinned(changes)
        return pinned | self.rewrite(changes)

    @abstractmethod
    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        """The new content of each annotation file that the changes touch."""


def _in_words(place: _Place) -> Place:
    path, where = place
    if isinstance(where, tuple):
        return str(path), tr("line {line}, object {number}", line=where[0], number=where[1])
    return str(path), where if isinstance(where, str) else tr("line {line}", line=where)


def _bounds(points: list[list[float]]) -> list[float]:
    places: Floats = rounded(points or [_NO_BOX])[:, :2]
    return [*places.min(axis=0), *places.max(axis=0)]

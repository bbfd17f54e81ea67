"""What all label-map formats share: scanning maps into segments, and finding what edits changed."""

import os
import zlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, starmap
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.label_maps import LabelMap, Segment
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import Finding, InputError, SaveError
from labelproof.data.run_maps import RunMap
from labelproof.formats import files
from labelproof.formats.changes import Changes, Row
from labelproof.formats.faults import Place
from labelproof.formats.maps.limits import (
    MAX_CLASSES,
    MAX_SEGMENTS_IN_MAP,
    CannotHold,
)
from labelproof.formats.maps.repainting import EditedMap, Refusals, RowChange, changes_in
from labelproof.formats.maps.scans import Decoder, Scanned, StoredMap
from labelproof.formats.maps.tables import ClassTable, as_hex
from labelproof.formats.source import Key, Source, canonical


class Part(msgspec.Struct, frozen=True, gc=False):
    """The values of one map that make up one row."""

    values: tuple[int, ...]
    key: Key | None
    """The class as the files call it. None for pixels that are ignored."""
    flags: int
    score: float = 1.0


class _ScannedFile(NamedTuple):
    """What segments keep of their source.

    It must not lead back to them: a cycle through a NumPy array is never collected.
    """

    path: Path
    checksum: int
    decode: Decoder
    originals: dict[Path, bytes]
    """What the set's files held before a save replaced them."""

    def content(self, error: type[Exception] = InputError) -> bytes:
        if self.path.exists():
            data = self.originals.get(self.path) or files.read_bytes(
                self.path, files.MAX_FILE_BYTES
            )
            data = self.originals.get(self.path, data)  # a save may have overtaken the reading
            if zlib.crc32(data) == self.checksum:
                return data
        raise error(f"{self.path} was changed by another program. Open the set again.")

    def runs(self) -> RunMap:
        return self.decode(self.content())


class MapSource(Source):
    """A set whose objects are segments of label maps. `as_written` stays empty."""

    holds_masks = True
    is_map = True
    is_panoptic: bool
    most_values = MAX_SEGMENTS_IN_MAP

    def __init__(self, format: str, path: Path) -> None:
        super().__init__(format, path)
        self.ignore: int | None = None
        self.table = ClassTable()
        self.maps: list[Path] = []
        """The map of each of `images`."""
        self._rendered: dict[Path, bytes] = {}
        self._scans: dict[int, Scanned] = {}
        self._batches: list[tuple[int, Objects]] = []
        """The rows as first read, after the id of the first."""
        self._image_of_row: dict[int, int] = {}

    @abstractmethod
    def decoder(self, image: int) -> Decoder:
        """It may be sent to another process."""

    @abstractmethod
    def parts(self, scan: Scanned, first_id: int) -> list[Part]:
        """The rows of one map. Reports what is wrong with them."""

    @abstractmethod
    def contents(self, edited: list[EditedMap], refusals: Refusals) -> dict[Path, bytes]:
        """The new content of each file that the edits touch."""

    def use_table(self, table: ClassTable) -> None:
        self.table, self.class_names = table, dict(table.names)

    def map_of(self, image: int) -> Path | None:
        return self.maps[self.own_images[image]] if image in self.own_images else None

    def file_for(self, image: int) -> Path:
        return self.map_of(image) or self.path

    def stored(self, image: int) -> StoredMap:
        path = self.map_of(image)
        content = path and self.files.originals.get(path, path)
        return StoredMap(image, content, self.decoder(image), self.most_values)

    def segments(self, scans: Sequence[Scanned], classes: list[str], first_id: int) -> Objects:
        """The rows of scanned images, which will have ids from `first_id`. May add to `classes`."""
        labels = {name: label for label, name in enumerate(classes)}
        images: list[int] = []
        parts: list[Part] = []
        masks: list[Segment] = []
        members: list[int] = []  # for each value of each part, its row in all the scans' bounds
        values_before = 0
        for scan in scans:
            if scan.problem:
                self.faults.invalid(scan.problem, (str(self.file_for(scan.image)), ""))
            if not scan.areas:
                continue
            self._scans[scan.image] = scan
            label_map, area_of = LabelMap(self._file_of(scan).runs), scan.areas.__getitem__
            own = self.parts(scan, first_id + len(parts))
            row_of = dict(zip(scan.areas, count(values_before)))
            members += [row_of[value] for part in own for value in part.values]
            masks += [
                Segment(label_map, part.values, scan.size, sum(map(area_of, part.values)))
                for part in own
            ]
            parts += own
            images += [scan.image] * len(own)
            values_before += len(scan.areas)
        label_of: dict[Key | None, int] = {None: 0}
        for part in parts:
            if part.key is not None and part.key not in label_of:
                label_of[part.key] = self._label(part.key, labels, classes)
        if parts and not classes:  # ignored pixels, too, need a valid label
            classes.append(self.name_of(0))
        self._image_of_row.update(enumerate(images, first_id))
        bounds = np.concatenate([np.empty((0, 4)), *(scan.bounds for scan in scans)])[members]
        boxes = _around(bounds, np.array([len(part.values) for part in parts], np.int64))
        objects = Objects.of_boxes(images, [label_of[part.key] for part in parts], boxes)
        objects.flags[:] = [part.flags | Flag.MASKED | Flag.BOX_FROM_MASK for part in parts]
        objects.score[:] = [part.score for part in parts]
        objects.area[:] = [mask.area for mask in masks]
        objects.mask[:] = np.fromiter(masks, object)
        self._batches.append((first_id, objects.copy()))
        return objects

    @property
    def has_instances(self) -> bool:
        return self.is_panoptic

    def is_stuff(self, class_name: str) -> bool:
        return not self.is_panoptic or self.key_of(class_name) in self.table.stuff

    def colour(self, class_name: str) -> str | None:
        key = self.key_of(class_name)
        return as_hex(self.table.colours[key]) if key in self.table.colours else None

    def findings(self, side: int) -> list[Finding]:
        return self.faults.findings(side, np.arange(max(self._image_of_row, default=-1) + 1))

    def name_of(self, key: Key) -> str:
        if key in self._names:
            return self._names[key]
        return f"{key} (unlisted)" if str(key) in self.binding.key_of else str(key)

    def key_of(self, class_name: str) -> Key | None:
        """The inverse of `name_of`."""
        if class_name in self.binding.key_of:
            return self.binding.key_of[class_name]
        key = canonical(class_name.removesuffix(" (unlisted)"))
        return key if isinstance(key, int) and key not in self._names else None

    def place(self, record: int) -> Place:
        return str(self.file_for(self._image_of_row[record])), ""

    def locate(self, object_id: int) -> Place:
        if object_id in self._image_of_row:
            return self.place(object_id)
        return str(self.path), "added in this review"

    def value_of(self, class_name: str) -> int:
        if not isinstance(key := self.key_of(class_name), int):
            raise CannotHold(f'The class table has no value for the class "{class_name}"')
        return key

    def owns(self, path: Path) -> bool:
        real = os.path.realpath(path)
        return super().owns(path) or real in map(os.path.realpath, filter(None, self.maps))

    def cannot_place(self, row: Row) -> Iterator[str]:
        if row.image not in self._scans:
            yield "The set has no readable map for an image"

    def cannot_hold(self, row: Row) -> Iterator[str]:
        if row.mask is None:
            yield "A label map cannot hold a box without a mask"

    def render(self, changes: Changes) -> dict[Path, bytes]:
        return self._rendered  # a save has just asked for the losses of the same changes

    def _changes(self, objects: Objects, classes: list[str]) -> Changes:
        return changes_in(self._batches, objects, classes)

    def _losses(self, changes: Changes) -> list[str]:
        """Only repainting a map shows whether it can hold its edits."""
        if losses := super()._losses(changes):
            return losses
        refusals, edited = Refusals(), list(starmap(self._edited_map, changes.by_image()))
        self._rendered = self.contents(edited, refusals) if edited else {}
        return refusals.sentences(self.binding.images.names)

    def _edited_map(self, image: int, changes: Changes) -> EditedMap:
        file = self._file_of(self._scans[image])
        data = self.files.originals[file.path] = file.content(SaveError)  # for after the save
        rows = [*starmap(RowChange, changes.edited.values())]
        rows += [RowChange(None, row) for row in changes.added]
        return EditedMap(image, file.path, data, file.runs, rows)

    @cached_property
    def _names(self) -> dict[Key, str]:
        return {key: name for name, key in self.binding.key_of.items()}

    def _label(self, key: Key, labels: dict[str, int], classes: list[str]) -> int:
        name = self.name_of(key)
        if name not in labels:
            if len(classes) >= MAX_CLASSES:
                limit = f"the limit of {MAX_CLASSES:,} classes"
                raise InputError(f"{self.path} has more than {limit}. Are these label maps?")
            labels[name] = len(classes)
            classes.append(name)
        return labels[name]

    def _file_of(self, scan: Scanned) -> _ScannedFile:
        path, decode = self.file_for(scan.image), self.decoder(scan.image)
        return _ScannedFile(path, scan.checksum, decode, self.files.originals)


def _around(boxes: Floats, counts: Ints) -> Floats:
    """The box around each group of consecutive boxes."""
    first = counts.cumsum() - counts
    corner = np.minimum.reduceat(boxes[:, :2], first)
    return np.hstack([corner, np.maximum.reduceat(boxes[:, :2] + boxes[:, 2:], first) - corner])

"""What all label-map formats share: scanning maps into segments, and finding what edits changed."""

import os
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import count, starmap
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.label_maps import LabelMap, Segment
from labelproof.data.objects import Flag, Objects, Segments
from labelproof.data.problems import Finding, InputError, SaveError
from labelproof.data.progress import Progress
from labelproof.data.run_maps import RunMap
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.changes import Changes, Key, Row
from labelproof.formats.faults import Place
from labelproof.formats.files import tracked
from labelproof.formats.format import Input
from labelproof.formats.maps.map_folders import MapFile, names_of, size_of
from labelproof.formats.maps.repainting import EditedMap, Refusals, RowChange, changes_in
from labelproof.formats.maps.scans import (
    MAX_CLASSES,
    MAX_SEGMENTS_IN_MAP,
    CannotHold,
    Decoder,
    HoldsFractions,
    Scanned,
    StoredMap,
)
from labelproof.formats.maps.value_tables import STRAY, ClassTable, as_hex, given_table, with_names
from labelproof.formats.source import Binding, ImageEntry, Source, canonical

_CACHED_SCAN = "label map scan 1"


class SegmentValues(msgspec.Struct, frozen=True, gc=False):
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
        raise error(
            tr("{path} was changed by another program. Open the set again.", path=self.path)
        )

    def runs(self) -> RunMap:
        return self.decode(self.content())


class MapSource(Source, ABC):
    """A set whose objects are segments of label maps. `as_written` stays empty."""

    holds_masks = True
    is_map, annotations_type = True, Segments
    split_lists, format_of_pictures = "Segmentation", "maps"
    is_panoptic: bool
    most_values = MAX_SEGMENTS_IN_MAP
    guesses_values = False
    """Whether the classes have their values only by a custom, which the files do not confirm."""
    holds_probabilities = False

    def __init__(self, format: str, path: Path, given: Input) -> None:
        super().__init__(format, path)
        self.given, self.encoding = given, given.encoding
        self.table = ClassTable()
        self.maps: list[Path] = []
        """The file of each of `images`."""
        self.areas = Counter[int]()
        """The pixels of each value, in the maps that were scanned."""
        self._rendered: dict[Path, bytes] = {}
        self._scans: dict[int, Scanned] = {}
        self._unreadable: list[Scanned] = []
        self._batches: list[tuple[int, Objects]] = []
        """The rows as first read, after the id of the first."""
        self._origins: dict[int, tuple[int, int]] = {}
        """By row: its image, and its first value there."""
        self._pixels = 0

    @abstractmethod
    def decoder(self, image: int) -> Decoder:
        """It may be sent to another process."""

    @abstractmethod
    def parts(self, scan: Scanned, first_id: int) -> list[SegmentValues]:
        """The rows of one map. Reports what is wrong with them."""

    def contents(
        self, edited: list[EditedMap], renamed: dict[Key, str], refusals: Refusals
    ) -> dict[Path, bytes]:
        """The new content of each file that the edits touch, in a set that can be written."""
        raise NotImplementedError

    def use_table(self, table: ClassTable, file: Path | None = None) -> None:
        self.table, self.class_names = table, dict(table.names)
        if file and file.is_file():
            self.class_file = file
            self.files.read(file)

    def use_given_table(self) -> None:
        if self.given.classes:
            self.use_table(given_table(self.given.classes, self.encoding), self.given.classes)

    def list_maps(self, maps: list[MapFile], truth: Source | None, progress: Progress) -> None:
        """Fill in the images. Headers are read only for sizes that the ground truth lacks."""
        if not maps:
            raise InputError(tr("{path} holds no label maps of this kind.", path=self.path))
        names = names_of(maps)
        if truth and self.path.is_file() and truth.path.is_file() and len(truth.images) == 1:
            names = [truth.images[0].name or names[0]]  # two single files pair up under any names
        sized = truth is not None and all(entry.size for entry in truth.images)
        for file, name in zip(tracked(maps, tr("Reading map sizes"), progress), names, strict=True):
            size = None if sized else size_of(file.path)
            self.images.append(ImageEntry(name, size=size, file=file.path))
        self.use_files([file.path for file in maps])

    def use_files(self, maps: list[Path]) -> None:
        self.maps = self.files.others = maps
        self.pictures = set(maps)

    # Scanning

    def file_for(self, image: int) -> Path:
        own = self.own_images.get(image)
        return self.path if own is None or not self.maps else self.maps[own]

    def content(self, image: int) -> object:
        """What an image's map is decoded from, if the set has one."""
        if image not in self.own_images:
            return None
        return self.files.originals.get(path := self.file_for(image), path)

    def stored(self, image: int) -> StoredMap:
        return StoredMap(image, self.content(image), self.decoder(image), self.most_values)

    def cache_key(self, image: int) -> bytes | None:
        """For the scan of an image's file, as it is now and as this set decodes it."""
        from labelproof.data.cache import file_key  # small sets do without the cache

        path = self.content(image)
        if not isinstance(path, Path):
            return None
        return file_key(path, _CACHED_SCAN, self._decoding, self.known_size(image))

    @cached_property
    def _decoding(self) -> tuple[int, int]:
        """All that decides a map's values, besides its file."""
        facts = self.format, self.table.colours, [*self.table.names], self.holds_probabilities
        text = ascii(facts).encode()
        return zlib.crc32(text), zlib.adler32(text)

    def segments(self, scans: Sequence[Scanned], classes: list[str], first_id: int) -> Objects:
        """The rows of scanned images, which will have ids from `first_id`. May add to `classes`."""
        images: list[int] = []
        parts: list[SegmentValues] = []
        masks: list[Segment] = []
        members: list[int] = []  # for each value of each part, its row in all the scans' bounds
        values_before = 0
        for scan in scans:
            if scan.problem:
                self._unreadable.append(scan)
                self.faults.invalid(str(scan.problem), (str(self.file_for(scan.image)), ""))
            if not scan.areas:
                continue
            self._scans[scan.image] = scan
            label_map, area_of = LabelMap(self._reader(scan)), scan.areas.__getitem__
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
            self._pixels += scan.size[0] * scan.size[1]
        self._add_classes([part.key for part in parts], classes)
        origins = zip(images, (part.values[0] for part in parts), strict=True)
        self._origins.update(enumerate(origins, first_id))
        bounds = np.concatenate([np.empty((0, 4)), *(scan.bounds for scan in scans)])[members]
        boxes = _around(bounds, np.array([len(part.values) for part in parts], np.int64))
        labels = [0 if part.key is None else self.labels[part.key] for part in parts]
        objects = Objects.of_boxes(images, labels, boxes)
        objects.flags[:] = [part.flags | Flag.MASKED | Flag.BOX_FROM_MASK for part in parts]
        objects.score[:] = [part.score for part in parts]
        objects.area[:] = [mask.area for mask in masks]
        objects.mask[:] = np.fromiter(masks, object)
        self._batches.append((first_id, objects.copy()))
        return objects

    def _reader(self, scan: Scanned) -> Callable[[], RunMap]:
        if self.maps:
            return self._file_of(scan).runs
        return partial(self.decoder(scan.image), self.content(scan.image))

    def _file_of(self, scan: Scanned) -> _ScannedFile:
        path, decode = self.file_for(scan.image), self.decoder(scan.image)
        return _ScannedFile(path, scan.checksum, decode, self.files.originals)

    def _add_classes(self, keys: list[Key | None], classes: list[str]) -> None:
        """Values that no table lists become classes of the project, and of the binding."""
        new = [key for key in dict.fromkeys(keys) if key is not None and key not in self.labels]
        labels = {name: label for label, name in enumerate(classes)} if new else {}
        for key in new:
            if (name := self._unlisted_name(key)) not in labels:
                if len(classes) >= MAX_CLASSES:
                    raise InputError(
                        tr(
                            "{path} has more than the limit of {most:,} classes. Are these label "
                            "maps?",
                            path=self.path,
                            most=MAX_CLASSES,
                        )
                    )
                labels[name] = len(classes)
                classes.append(name)
            self.labels[key] = labels[name]
        if keys and not classes:  # ignored pixels, too, need a valid label
            classes.append(self.name_of(0))
        if new:
            old, keys_by_label = self.binding, {label: key for key, label in self.labels.items()}
            first_names = old.first_names + classes[len(old.first_names) :]
            own = old.image_of, old.image_ids, old.label_of
            self.binding = Binding(old.images, *own, keys_by_label, old.classes, first_names)

    # Classes

    @cached_property
    def labels(self) -> dict[Key, int]:
        """The project's class for each value that is listed, or that scanning has met."""
        return {key: label for label, key in self.binding.keys.items()}

    def name_of(self, key: Key) -> str:
        """The present name of a class, whether or not it is among the project's yet."""
        label = self.labels.get(key)
        return self._unlisted_name(key) if label is None else self.binding.classes[label]

    def _unlisted_name(self, key: Key) -> str:
        return f"{key} (unlisted)" if str(key) in self.binding.key_of else str(key)

    def key_of(self, class_name: str) -> Key | None:
        """The inverse of `name_of`."""
        if class_name in self.binding.key_of:
            return self.binding.key_of[class_name]
        key = canonical(class_name.removesuffix(" (unlisted)"))
        return key if isinstance(key, int) and key not in self.labels else None

    def value_of(self, class_name: str) -> int:
        if not isinstance(key := self.key_of(class_name), int):
            message = tr('The class table has no value for the class "{name}"', name=class_name)
            raise CannotHold(message)
        return key

    def is_stuff(self, class_name: str) -> bool:
        return not self.is_panoptic or self.key_of(class_name) in self.table.stuff

    def colour(self, class_name: str) -> str | None:
        key = self.key_of(class_name)
        return as_hex(self.table.colours[key]) if key in self.table.colours else None

    # What the set says of itself

    @property
    def has_instances(self) -> bool:
        return self.is_panoptic

    @property
    def richest_format(self) -> str:
        return "coco-panoptic" if self.is_panoptic else "maps"

    @property
    def ignored_share(self) -> float | None:
        """Of the pixels that are scanned so far, as edits and repairs leave them."""
        scored = self._latest.area[~self._latest.has(Flag.DELETED)].sum()
        return max(1 - float(scored) / self._pixels, 0) if self._pixels else None

    def least_objects(self, image_of: Ints, count: int) -> Ints:
        return np.ones(count, np.int64)

    def doubt_about_void(self, areas: Mapping[int, int], predicted: float = 0) -> str | None:
        """Why 255 may be a class among these pixels, unless something settles it.

        `predicted` is its share in a model's maps.
        """
        return None

    def findings(self, side: int) -> list[Finding]:
        found = self.faults.findings(side, np.arange(max(self._origins, default=-1) + 1))
        unfit = [scan for scan in self._unreadable if isinstance(scan.problem, HoldsFractions)]
        if unfit:
            advice = tr("Save labels, or one channel of scores for each class.")
        elif 2 * len(unfit := self._unreadable) > len(self.own_images):
            advice = tr("Most maps of this set cannot be read.")
        else:
            return found
        message, file = f"{unfit[0].problem}. {advice}", str(self.file_for(unfit[0].image))
        blocking = Finding("mask-values", "error", message, file, "", len(unfit), True, side)
        return [*found, blocking]

    def place(self, record: int) -> Place:
        return str(self.file_for(self._origins[record][0])), ""

    def locate(self, object_id: int) -> Place:
        if object_id in self._origins:
            return self.place(object_id)
        return str(self.path), tr("added in this review")

    def cite(self, object_id: int) -> str:
        """A segment's value in its map, which in a panoptic map is its id."""
        if object_id not in self._origins:
            return f"new-{object_id - sum(row < object_id for row in self._origins) + 1}"
        value = self._origins[object_id][1]
        return as_hex(value - STRAY) if value >= STRAY else str(value)

    def checksum(self) -> int:
        """Of the sizes alone, as reading every map would take too long."""
        return sum(path.stat().st_size for path in self.maps if path.exists())

    def checksum_of(self, path: Path) -> int:
        is_known = path in self.files.saved or path in self.files.originals or not path.is_file()
        return super().checksum_of(path) if is_known else zlib.crc32(path.read_bytes())

    def owns(self, path: Path) -> bool:
        return super().owns(path) or os.path.realpath(path) in map(os.path.realpath, self.maps)

    # Saving

    def cannot_place(self, row: Row) -> Iterator[str]:
        if row.image not in self._scans:
            yield tr("The set has no readable map for an image")

    def cannot_hold(self, row: Row) -> Iterator[str]:
        if row.mask is None:
            yield tr("A label map cannot hold a box without a mask")
        if row.attributes or row.keypoints:
            yield tr("A label map cannot hold attributes or keypoints")

    def render(self, changes: Changes) -> dict[Path, bytes]:
        return self._rendered  # a save has just asked for the losses of the same changes

    def edited_file(self, objects: Objects, classes: list[str]) -> bytes | None:
        return None

    def restore_backups(self, checksum: int) -> list[Path]:
        """Pixels have no order to get back."""
        return []

    def renamed_table(self, renamed: dict[Key, str]) -> dict[Path, bytes]:
        if not (path := self.class_file):
            raise CannotHold(tr("The set has no class table of its own to hold new names"))
        return {path: with_names(path, self.files.originals[path], renamed, self.encoding)}

    def _changes(self, objects: Objects, classes: list[str]) -> Changes:
        return changes_in(self._batches, objects, classes)

    def _losses(self, changes: Changes) -> list[str]:
        """Only repainting a map shows whether it can hold its edits."""
        if losses := super()._losses(changes):
            return losses
        refusals, edited = Refusals(), list(starmap(self._edited_map, changes.by_image()))
        try:
            self._rendered = self.contents(edited, changes.renamed, refusals) if changes else {}
        except CannotHold as reason:  # of the whole set
            return [f"{reason}."]
        return refusals.sentences(self.binding.images.names)

    def _edited_map(self, image: int, changes: Changes) -> EditedMap:
        file = self._file_of(self._scans[image])
        data = self.files.originals[file.path] = file.content(SaveError)  # for after the save
        rows = [*starmap(RowChange, changes.edited.values())]
        rows += [RowChange(None, row) for row in changes.added]
        return EditedMap(image, file.path, data, file.runs, rows)


def _around(boxes: Floats, counts: Ints) -> Floats:
    """The box around each group of consecutive boxes."""
    first = counts.cumsum() - counts
    corner = np.minimum.reduceat(boxes[:, :2], first)
    return np.hstack([corner, np.maximum.reduceat(boxes[:, :2] + boxes[:, 2:], first) - corner])

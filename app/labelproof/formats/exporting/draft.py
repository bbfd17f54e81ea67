"""A set made ready for another format: what is written, under which numbers and file names."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from labelproof.data.arrays import Bools, Ints, stable_order
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS, LAYER, SPLIT, TRACK
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity, Lack, Loss
from labelproof.formats.changes import Row
from labelproof.formats.names import (
    as_on_disk,
    made_unique,
    number_in,
    readable,
    stem_of,
    telling_folders,
)
from labelproof.formats.source import Key, Numbering, Source, canonical
from labelproof.formats.splits import spellings
from labelproof.formats.syntax.text_rows import words

_MOST_POSITIONS = 10_000
_IMAGES_AT_ONCE = 64


class Export(Struct, frozen=True):
    """How to write a format afresh, and what it holds beyond single objects."""

    suffix: str
    """Empty for a folder."""
    capacity: Capacity
    render: Callable[["Draft"], dict[str, bytes]]
    """Content by file name inside the folder, or under "" for a single file."""
    labels: Callable[[Path], bool] | None = None
    """Whether a file in the folder is a label file of this format."""
    classes_by: Numbering = "name"
    normalised: bool = False
    sizes: bool = True
    fields: bool = False
    """Whether it writes `Draft.fields`."""
    pixel_losses: Callable[["Draft"], Iterable[Loss]] | None = None
    """For label maps: what giving each pixel one value changes."""
    own_losses: Callable[["Draft"], Iterable[Loss]] | None = None
    splits: bool = False
    """Of a single file: whether it names each image's split. A folder has one inside per split."""
    split_lists: str = ""
    """The folder for a list of images per split, if the format has those instead."""
    photo_folder: str = "images"
    """Where its tools look for photos: inside its folder, or beside its file."""
    photo_place: Callable[["Draft", int], str] | None = None
    """For a format that is nothing but placed photos: where an image's goes, inside the folder."""
    image_labels: bool = False
    """Whether it holds the classes of whole images as such."""
    verbatim: bool = False
    """Whether a set that is in this format already is written as its own file, with the edits."""
    name: str = ""
    description: str = ""
    """The table gives these two."""


class FreeIds(NamedTuple):
    """Ids that never collide."""

    keys: list[Key]
    generated: int
    """How many had no usable id of their own."""

    @classmethod
    def keeping(cls, own: Sequence[Key | None], first: int = 1) -> "FreeIds":
        last = max([first - 1, *(k for k in map(canonical, filter(None, own)) if type(k) is int)])
        last = max(last, 0) if 0 in own or "0" in own else last
        as_text = any(isinstance(key, str) for key in own)
        keys, seen, generated = list[Key](), set[Key](), 0
        for key in own:
            if key is None or canonical(key) in seen:
                generated += 1
                key = last + generated
            seen.add(canonical(key))
            keys.append(str(key) if as_text else key)
        return cls(keys, generated)


class Draft:
    """It has a copy of the objects, changed to what the format can hold."""

    def __init__(
        self,
        export: Export,
        source: Source,
        objects: Objects,
        classes: list[str],
        progress: Progress,
        shapes: Sequence[str] | None = None,
    ) -> None:
        """`shapes` are those to keep beside boxes, of "masks", "corners" and "keypoints"."""
        self.progress, self.given = progress, (objects, classes)
        self.folder, self.brings_photos = Path(), False
        """Where it is being written, and how."""
        self.export, self.source, self.images = export, source, source.binding.images
        self.objects = objects.copy()
        self.names = list(map(export.capacity.spelling, classes))
        """By label."""
        exists = ~objects.has(Flag.DELETED)
        unsized = ~self.images.size_known[objects.image]
        self.unplaceable = exists & unsized & (export.normalised and not source.normalised)
        """Objects in pixels that cannot become fractions."""
        self.left_out = 0 if shapes is None else self._keep_only(shapes, exists)
        """How many objects lose a shape that was not asked for."""
        self.lacks = Counter[Lack]()
        self.empty = 0
        """How many masks have no pixels, and so no place in a label map."""
        self.upright = 0
        """How many plain boxes are given four corners."""
        self.ids = self._fit(np.flatnonzero(exists & ~self.unplaceable), classes)
        """Of the objects that are written."""

        used, key_of = set(np.unique(objects.label[exists]).tolist()), source.binding.key_of
        own = {n: self.names[at] for at, n in enumerate(classes) if at in used or n in key_of}
        numbered = key_of if source.numbers_classes_by != "name" else {}
        self.own_numbers = {new: numbered[name] for name, new in own.items() if name in numbered}
        self.classes = list(dict.fromkeys(own.values()))
        self.splits: list[str] = list(filter(None, dict.fromkeys(self.images.cells(SPLIT))))

    def _keep_only(self, shapes: Sequence[str], exists: Bools) -> int:
        objects = self.objects
        had = np.zeros(len(objects), np.bool_)
        if "masks" not in shapes:
            had |= objects.has(Flag.MASKED)
            objects.mask[:] = None
            objects.set_flag(Flag.MASKED | Flag.BOX_FROM_MASK, False)
        for shape, column in ("corners", CORNERS), ("keypoints", KEYPOINTS):
            if shape not in shapes:
                had |= objects.have(column)
                objects.extra.pop(column, None)
        return int(np.count_nonzero(had & exists))

    def _fit(self, ids: Ints, classes: list[str]) -> Ints:
        """Plain boxes of one class and with the same flags lose the same, so one stands for all."""
        objects, capacity, empty = self.objects, self.export.capacity, []
        is_plain = ~objects.has(Flag.MASKED)
        for column in CORNERS, KEYPOINTS, ATTRIBUTES, TRACK, LAYER:
            if column in objects.extra:
                is_plain &= ~objects.have(column)
        kinds = np.where(is_plain[ids], objects.label[ids] << 8 | objects.flags[ids], ~ids)
        _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
        order = firsts.argsort()
        weights = files.tracked(counts[order].tolist(), tr("Preparing objects"), self.progress)
        for count, row in zip(weights, Row.each(objects, ids[firsts[order]], classes), strict=True):
            if row.mask and not isinstance(row.mask, Runs | Polygons):  # a segment of a label map
                row = row._replace(mask=row.mask.runs(self.images.size(row.image)))
            if self.export.pixel_losses and isinstance(row.mask, Runs) and not row.mask.area:
                empty.append(row.id)
                continue
            for lack in capacity.lacks(row):
                self.lacks[lack] += count
            if row.mask or row.corners:
                capacity.fit_shape(objects, row)
        kept, self.empty = np.delete(ids, ids.searchsorted(empty)), len(empty)
        if capacity.masks == "four corners":
            self.upright = int(np.count_nonzero(~objects.have(CORNERS)[kept]))
        capacity.fit_columns(objects, kept)
        return kept

    def split_of(self, image: int) -> str:
        return self.images.extra.value(SPLIT, image) or ""

    def written_names(self) -> list[str]:
        """The images' names, which are those of their photos if these are brought along."""
        if not self.brings_photos:
            return self.images.names
        return [
            readable(self._photo_name(image)) if photo else self.images.names[image]
            for image, photo in enumerate(self.images.photos)
        ]

    def brought_photo(self, image: int) -> Path:
        if self.export.photo_place:
            return self.folder / self.export.photo_place(self, image)
        return self.folder / self.export.photo_folder / self._photo_name(image)

    def path_to_photo(self, image: int) -> str:
        """From an image's label file: to its photo as brought along, or else as it was found."""
        if photo := self.images.photos[image]:
            photo = self.brought_photo(image) if self.brings_photos else photo
            start = (self.folder / self.file_stems[image]).parent
            with suppress(ValueError):  # on another drive
                if self.brings_photos or not self.source.unpacked:
                    return Path(os.path.relpath(photo, start)).as_posix()
        return self.images.names[image].rpartition("/")[2]

    def _photo_name(self, image: int) -> str:
        photo, stem = self.images.photos[image], self.file_stems[image]
        return (readable(stem) if self.export.suffix else stem) + (photo.suffix if photo else "")

    def size(self, image: int) -> Size | None:
        """The size to declare: the real one, or the stand-in that fractions were scaled to."""
        stands_in = self.source.normalised and not self.export.normalised
        return self.images.size(image) if self.images.size_known[image] or stands_in else None

    def rows(self) -> Iterator[Row]:
        """In the order of their ids."""
        return Row.each(self.objects, self.ids, self.names)

    def by_image(self) -> Iterator[list[Row]]:
        """The rows of each image in turn."""
        images = self.objects.image[self.ids]
        rows = Row.each(self.objects, self.ids[stable_order(images)], self.names)
        counts = np.bincount(images, minlength=len(self.images)).tolist()
        for count in files.tracked(counts, tr("Writing objects"), self.progress):
            yield list(islice(rows, count))

    def in_batches(self) -> Iterator[list[list[Row]]]:
        """`by_image`, for work that is quicker on the rows of several images at once."""
        images = self.by_image()
        while batch := list(islice(images, _IMAGES_AT_ONCE)):
            yield batch

    def count(self, flag: int) -> int:
        """How many of the objects have a flag."""
        return int(np.count_nonzero(self.objects.has(flag, self.ids)))

    def fields(self, object_id: int) -> dict[str, str]:
        """What an object's record said beside its attributes, such as who made it."""
        if object_id >= len(self.source.records):
            return {}
        attributes = self.source.as_written.extra.value(ATTRIBUTES, object_id) or ()
        return {
            name: value
            for name, column in self.source.object_fields().items()
            if (value := column[object_id]) is not None and name not in attributes
        }

    @cached_property
    def class_numbers(self) -> dict[str, Key]:
        own = [self.own_numbers.get(name) for name in self.classes]
        by_position = self.export.classes_by == "position"
        if by_position:
            own = [key if key in range(_MOST_POSITIONS) else None for key in own]
        return dict(zip(self.classes, FreeIds.keeping(own, 1 - by_position).keys, strict=True))

    @cached_property
    def image_ids(self) -> FreeIds:
        """The set's own, or else the numbers that the files are named by."""
        own, ids = self.source.own_images, self.source.binding.image_ids
        if any(entry.id is not None for entry in self.source.images):
            keys = [
                self.source.images[own[at]].id if at in own else key for at, key in enumerate(ids)
            ]
            if any(entry.name for entry in self.source.images):  # so `ids` are only stems
                keys = [key if at in own else None for at, key in enumerate(keys)]
            return FreeIds.keeping(keys)
        return FreeIds.keeping(list(map(number_in, self.images.names)))

    @cached_property
    def annotation_ids(self) -> FreeIds:
        """Only whole numbers from 1 are kept, since pycocotools scores any other id wrongly."""
        own, records = self.source.annotation_ids, self.source.records
        found = records[self.ids[self.ids < len(records)]].tolist() if own else []
        stated = (canonical(k) if isinstance(k := own[at], int | str) else None for at in found)
        keys = [key if isinstance(key, int) and key > 0 else None for key in stated]
        return FreeIds.keeping(keys + [None] * (len(self.ids) - len(keys)))

    @cached_property
    def file_stems(self) -> list[str]:
        """For each image, a distinct relative path that any file system accepts.

        It begins with the image's split, unless the format lists those and the stems differ.
        """
        names = map(as_on_disk, self.images.names, self.images.photos)
        splits = [split and split_folder(split) for split in self.images.cells(SPLIT)]
        stems = list(map(_natural_stem, names, splits))
        in_folders = not (self.export.suffix or self.export.split_lists)
        if in_folders or len(set(stems)) < len(stems):
            stems = [f"{s}/{stem}" if s else stem for s, stem in zip(splits, stems, strict=True)]
        folded = [stem.casefold() for stem in stems]
        unique = made_unique(folded, range(1, len(stems) + 1))
        return [s + u.removeprefix(f) for s, f, u in zip(stems, folded, unique, strict=True)]

    def per_image(
        self, suffix: str, contents: Iterable[bytes], folder: str = ""
    ) -> dict[str, bytes]:
        """The files for a content per image."""
        names = (folder + stem + suffix for stem in self.file_stems)
        return dict(zip(names, contents, strict=True))


def split_folder(split: str) -> str:
    return _natural_stem(split.replace("/", "_"), None)


def _natural_stem(name: str, split: str | None) -> str:
    safe = re.sub(r'[<>:"|?*\\\x00-\x1f]', "_", name)
    own = spellings([split or ""])
    parts = [*(folder for folder in telling_folders(safe) if folder not in own), stem_of(safe)]
    return "/".join(re.sub(r"^\.|^$", "_", part) for part in parts)


def text_labels(fits: Callable[[list[str]], bool]) -> Callable[[Path], bool]:
    """Tells label files of text by their lines. An empty one is an empty image."""

    def is_label_file(path: Path) -> bool:
        if path.suffix.lower() != ".txt":
            return False
        rows = list(filter(None, map(words, files.peek(path).splitlines())))
        return not rows or any(map(fits, rows))

    return is_label_file

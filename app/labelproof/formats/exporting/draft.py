"""A set made ready for another format: what is written, under which numbers and file names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from labelproof.data.arrays import Ints, stable_order
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress, quietly
from labelproof.formats import files
from labelproof.formats.capacity import Capacity, Loss
from labelproof.formats.changes import Row
from labelproof.formats.exporting import losses, target
from labelproof.formats.names import made_unique, number_in, stem_of, telling_folders
from labelproof.formats.source import Key, Numbering, Source, canonical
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
    """Whether it holds the attributes of objects."""
    pixel_losses: Callable[["Draft"], Iterable[str]] | None = None
    """For label maps: sentences about what giving each pixel one value changes."""
    name: str = ""
    description: str = ""
    """The table gives these two."""

    def draft(
        self, source: Source, objects: Objects, classes: list[str], progress: Progress
    ) -> "Draft":
        return Draft(self, source, objects, classes, progress)


class Numbers(NamedTuple):
    """Ids that never collide."""

    keys: list[Key]
    generated: int
    """How many had no usable id of their own."""

    @classmethod
    def keeping(cls, own: Sequence[Key | None], first: int = 1) -> "Numbers":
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
    ) -> None:
        self.progress = progress
        self.export, self.source, self.images = export, source, source.binding.images
        self.objects = objects.copy()
        self.names = list(map(export.capacity.spelling, classes))
        """By label."""
        exists = ~objects.has(Flag.DELETED)
        unsized = ~self.images.size_known[objects.image]
        self.unplaceable = exists & unsized & (export.normalised and not source.normalised)
        """Objects in pixels that cannot become fractions."""
        self.object_losses = Counter[Loss]()
        self.ids = self._fit(np.flatnonzero(exists & ~self.unplaceable), classes)
        """Of the objects that are written."""

        used, key_of = set(np.unique(objects.label[exists]).tolist()), source.binding.key_of
        own = {n: self.names[at] for at, n in enumerate(classes) if at in used or n in key_of}
        numbered = key_of if source.numbers_classes_by != "name" else {}
        self.own_numbers = {new: numbered[name] for name, new in own.items() if name in numbered}
        self.classes = list(dict.fromkeys(own.values()))

    def _fit(self, ids: Ints, classes: list[str]) -> Ints:
        """Boxes of one class and with the same flags lose the same, so one stands for all."""
        objects, capacity, empty = self.objects, self.export.capacity, []
        alike = objects.label[ids] << 8 | objects.flags[ids]
        kinds = np.where(objects.has(Flag.MASKED, ids), ~ids, alike)
        _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
        order = firsts.argsort()
        weights = files.tracked(counts[order].tolist(), "Preparing objects", self.progress)
        for count, row in zip(weights, Row.each(objects, ids[firsts[order]], classes), strict=True):
            if row.mask and not isinstance(row.mask, Runs | Polygons):  # a segment of a label map
                row = row._replace(mask=row.mask.runs(self.images.size(row.image)))
            if self.export.pixel_losses and isinstance(row.mask, Runs) and not row.mask.area:
                self.object_losses[Loss("Empty masks have no pixels", "are not written")] += 1
                empty.append(row.id)
                continue
            for loss in capacity.losses(row):
                self.object_losses[loss] += count
            if row.mask:
                capacity.fit_mask(objects, row.id, row.mask)
        capacity.fit_columns(objects, kept := np.delete(ids, ids.searchsorted(empty)))
        return kept

    @cached_property
    def losses(self) -> list[str]:
        """Sentences, with counts, about everything that writing would lose or change."""
        return losses.describe(self)

    def write(self, path: Path, replace: bool = False, progress: Progress = quietly) -> list[Path]:
        """Returns the files. What `replace` displaces is backed up."""
        self.progress = progress
        return target.write(self, path, replace)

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
        for count in files.tracked(counts, "Writing objects", self.progress):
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
        if object_id >= len(self.source.records):
            return {}
        columns = self.source.object_fields().items()
        return {name: value for name, column in columns if (value := column[object_id]) is not None}

    @cached_property
    def class_numbers(self) -> dict[str, Key]:
        own = [self.own_numbers.get(name) for name in self.classes]
        by_position = self.export.classes_by == "position"
        if by_position:
            own = [key if key in range(_MOST_POSITIONS) else None for key in own]
        return dict(zip(self.classes, Numbers.keeping(own, 1 - by_position).keys, strict=True))

    @cached_property
    def image_ids(self) -> Numbers:
        """The set's own, or else the numbers that the files are named by."""
        own, ids = self.source.own_images, self.source.binding.image_ids
        if any(entry.id is not None for entry in self.source.images):
            keys = [
                self.source.images[own[at]].id if at in own else key for at, key in enumerate(ids)
            ]
            if any(entry.name for entry in self.source.images):  # so `ids` are only stems
                keys = [key if at in own else None for at, key in enumerate(keys)]
            return Numbers.keeping(keys)
        return Numbers.keeping(list(map(number_in, self.images.names)))

    @cached_property
    def annotation_ids(self) -> Numbers:
        own, records = self.source.annotation_ids, self.source.records
        found = records[self.ids[self.ids < len(records)]].tolist() if own else []
        keys = [key if isinstance(key := own[record], int | str) else None for record in found]
        return Numbers.keeping(keys + [None] * (len(self.ids) - len(keys)))

    @cached_property
    def file_stems(self) -> list[str]:
        """For each image, a distinct relative path that any file system accepts."""
        stems = list(map(natural_stem, self.images.names))
        folded = [stem.casefold() for stem in stems]
        unique = made_unique(folded, range(1, len(stems) + 1))
        return [s + u.removeprefix(f) for s, f, u in zip(stems, folded, unique, strict=True)]

    def per_image(
        self, suffix: str, contents: Iterable[bytes], folder: str = ""
    ) -> dict[str, bytes]:
        """The files for a content per image."""
        names = (folder + stem + suffix for stem in self.file_stems)
        return dict(zip(names, contents, strict=True))


def natural_stem(name: str) -> str:
    safe = re.sub(r'[<>:"|?*\\\x00-\x1f]', "_", name)
    parts = [*telling_folders(safe), stem_of(safe)]
    return "/".join(re.sub(r"^\.|^$", "_", part) for part in parts)


def text_labels(fits: Callable[[list[str]], bool]) -> Callable[[Path], bool]:
    """Tells label files of text by their lines. An empty one is an empty image."""

    def is_label_file(path: Path) -> bool:
        if path.suffix.lower() != ".txt":
            return False
        rows = list(filter(None, map(words, files.peek(path).splitlines())))
        return not rows or any(map(fits, rows))

    return is_label_file

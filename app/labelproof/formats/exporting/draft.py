"""A set made ready for another format: what is written, under which numbers and file names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from labelproof.data.images import Images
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
        self.rows: dict[int, Row] = {}
        """By object id."""
        self.object_losses = Counter[Loss]()
        exists = ~objects.has(Flag.DELETED)
        unsized = ~self.images.size_known[objects.image]
        self.unplaceable = exists & unsized & (export.normalised and not source.normalised)
        """Objects in pixels that cannot become fractions."""
        ids = np.flatnonzero(exists & ~self.unplaceable)
        tracked = files.tracked(ids.tolist(), "Preparing objects", progress)
        for object_id, own_row in zip(tracked, Row.each(objects, ids, classes), strict=True):
            row = portable(own_row, self.images)
            if export.pixel_losses and isinstance(row.mask, Runs) and not row.mask.area:
                self.object_losses[Loss("Empty masks have no pixels", "are not written")] += 1
                continue
            self.rows[object_id], lost = export.capacity.fit(row)
            if lost:
                self.object_losses.update(lost)
        used = set(objects.label[exists].tolist())
        key_of = source.binding.key_of
        own = [name for label, name in enumerate(classes) if label in used or name in key_of]
        self.own_numbers = {
            export.capacity.spelling(name): key_of[name]
            for name in own
            if name in key_of and source.numbers_classes_by != "name"
        }
        self.classes = list(dict.fromkeys(map(export.capacity.spelling, own)))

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

    def fields(self, object_id: int) -> dict[str, str]:
        if object_id >= len(self.source.records):
            return {}
        columns = self.source.object_fields().items()
        return {name: value for name, column in columns if (value := column[object_id]) is not None}

    @cached_property
    def ids_by_image(self) -> list[list[int]]:
        grouped: list[list[int]] = [[] for _ in self.images.names]
        for object_id, row in self.rows.items():
            grouped[row.image].append(object_id)
        return grouped

    def rows_on(self, image: int) -> list[Row]:
        return [self.rows[object_id] for object_id in self.ids_by_image[image]]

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
        keys = (own[records[at]] if own and at < len(records) else None for at in self.rows)
        return Numbers.keeping([key if isinstance(key, int | str) else None for key in keys])

    @cached_property
    def file_stems(self) -> list[str]:
        """For each image, a distinct relative path that any file system accepts."""
        stems = list(map(natural_stem, self.images.names))
        folded = [stem.casefold() for stem in stems]
        unique = made_unique(folded, range(1, len(stems) + 1))
        return [s + u.removeprefix(f) for s, f, u in zip(stems, folded, unique, strict=True)]

    def per_image(
        self, suffix: str, content: Callable[[int, list[Row]], bytes], folder: str = ""
    ) -> dict[str, bytes]:
        stems = enumerate(files.tracked(self.file_stems, "Writing images", self.progress))
        return {folder + stem + suffix: content(at, self.rows_on(at)) for at, stem in stems}


def portable(row: Row, images: Images) -> Row:
    """A segment of a label map becomes a mask of its own."""
    if row.mask is None or isinstance(row.mask, Runs | Polygons):
        return row
    return row._replace(mask=row.mask.runs(images.size(row.image)))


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

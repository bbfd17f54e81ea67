"""The images, classes and objects of a review. Every change to them passes through here."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Protocol
from weakref import WeakSet

import numpy as np
from msgspec.structs import replace

from labelproof.data.arrays import Ints
from labelproof.data.columns import OpenColumn
from labelproof.data.objects import Annotations, Objects
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import loose_name, tr
from labelproof.formats import EXPORTS, Project, Side
from labelproof.formats.maps.scans import ImageScan
from labelproof.formats.names import readable
from labelproof.review.history import Change
from labelproof.review.scanning import Scanner


class Watcher(Protocol):
    def touch(self, number: int, rows: Ints, states: Sequence[Objects]) -> None:
        """Some rows of a set came, or changed from one of these states to the next."""


class Dataset:
    def __init__(self, project: Project, scanner: Scanner | None = None) -> None:
        self.project, self.images, self.classes = project, project.images, project.classes
        self.names = _set_names(project.sides)
        self.annotations = [_annotations(side, len(self.images)) for side in project.sides]
        self.scanner = scanner or Scanner(project.sides, self.annotations, self.images)
        self.watchers: WeakSet[Watcher] = WeakSet()
        self.added_classes: list[int] = []
        """Those that edits have named. Undo leaves them their numbers, for redo."""
        self._in_source: dict[int, Objects] = {}

    def copy(self) -> "Dataset":
        self.read_maps()
        sides = [replace(side, objects=side.objects.copy()) for side in self.project.sides]
        return Dataset(replace(self.project, classes=[*self.classes], sides=sides), self.scanner)

    def image_index(self, image: str | int) -> int:
        """An image's number, from its name or, if that is unique, its file name or stem."""
        if not isinstance(image, str):
            return range(len(self.images))[image]
        if (image := readable(image)) in self._image_numbers:
            return self._image_numbers[image]
        paths = map(PurePosixPath, self.images.names)
        found = [index for index, path in enumerate(paths) if image in (path.name, path.stem)]
        if not found:
            raise KeyError(tr("No images are called {name!r}.", name=image))
        if len(found) > 1:
            raise KeyError(tr("{count} images are called {name!r}.", count=len(found), name=image))
        return found[0]

    def find_class(self, name: str) -> int | None:
        """The class of that name, whatever its case and spacing."""
        if name in self.classes:
            return self.classes.index(name)
        if not name.strip() or not name.isprintable():
            raise ValueError(tr("A class name is one line of text, not {name!r}.", name=name))
        keys = [loose_name(known) for known in self.classes]
        return keys.index(loose_name(name)) if loose_name(name) in keys else None

    def label_number(self, name: str) -> int:
        """As `find_class`, but a name that is new adds a class."""
        if (known := self.find_class(name)) is not None:
            return known
        self.added_classes.append(len(self.classes))
        self.classes.append(name.strip())
        return len(self.classes) - 1

    # Changes

    def apply(self, change: Change) -> None:
        self.in_source(change.set)
        self.annotations[change.set].objects[change.rows] = change.after
        self._tell(change.set, change.rows, change.before, change.after)

    def name_class(self, label: int, name: str) -> None:
        """Undo can give a class back a name that a later one took. The two then exchange names."""
        if name in self.classes:
            self.classes[self.classes.index(name)] = self.classes[label]
        self.classes[label] = name
        for number, annotations in enumerate(self.annotations):
            self._tell(number, rows := np.empty(0, np.int64), annotations.objects[rows])

    def set_image_cell(self, key: tuple[str, int], value: Any) -> None:
        """`key` is the name of a column and the number of an image."""
        column = OpenColumn.named[key[0]]
        self.images.extra.put(column, np.array(key[1:]), column.of([value]), len(self.images))

    def in_source(self, number: int) -> Objects:
        """A set's objects as its files hold them."""
        held = self._in_source.setdefault(number, Objects.of_boxes([], [], []))
        if len(held) < len(objects := self.annotations[number].objects):
            held.append(objects.view(slice(len(held), None)))  # new rows are not changed yet
        return held

    def note_written(self, number: int) -> None:
        self._in_source.pop(number, None)

    # Label maps are read image by image

    def read_maps(self, images: Iterable[int] | None = None, progress: Progress = quietly) -> None:
        """Read the maps of some images (default: all), unless that is done."""
        pending = self.scanner.pending
        wanted = [image for image in (pending if images is None else images) if image in pending]
        scans: list[ImageScan] = []
        for done, scan in enumerate(self.scanner.scan(wanted), 1):
            scans.append(scan)
            if done == len(wanted) or len(scans) > max(32, len(wanted) // 32):
                self.absorb(scans)  # while the next ones are being decoded
                scans.clear()
            if len(wanted) > 1:
                progress(tr("Scoring label maps"), done / len(wanted))

    def absorb(self, scans: Sequence[ImageScan]) -> None:
        """Take in maps that `scanner.scan` has decoded, perhaps on another thread."""
        for number, rows in self.scanner.absorb(scans, self.classes).items():
            self._tell(number, rows, self.annotations[number].objects[rows])

    def _tell(self, number: int, rows: Ints, *states: Objects) -> None:
        for watcher in self.watchers:
            watcher.touch(number, rows, states)

    @cached_property
    def _image_numbers(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.images.names)}


def _annotations(side: Side, image_count: int) -> Annotations:
    source = side.source
    return source.annotations_type(
        side.objects,
        image_count,
        has_instances=source.has_instances,
        cite=source.cite,
        has_ids=any(own is not None for own in source.annotation_ids),
        held_flags=lambda: (
            EXPORTS[source.format].capacity.flags if source.format in EXPORTS else 255
        ),
        states_areas=source.states_areas,
        labels_images=source.labels_images,
        tells_stuff=source.tells_stuff,
        class_scores=source.class_scores(),
    )


def _set_names(sides: Sequence[Side]) -> list[str]:
    """File names, with as many of their folders as it takes to tell them apart."""
    parts = [side.source.path.absolute().parts for side in sides]
    for depth in range(1, max(map(len, parts)) + 1):
        names = [side.name or "/".join(p[-depth:]) for side, p in zip(sides, parts, strict=True)]
        if len(set(names)) == len(names):
            return names
    return [f"{s.name or s.source.path.name} ({n})" for n, s in enumerate(sides, 1)]

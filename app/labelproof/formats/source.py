"""What a format provides: a `Source`, which reads its files in their own terms and edits them."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from labelproof.data.arrays import Ints
from labelproof.data.class_scores import ClassScores
from labelproof.data.columns import ATTRIBUTES
from labelproof.data.declarations import Attribute, Federation, Skeleton
from labelproof.data.images import Images
from labelproof.data.masks import Size
from labelproof.data.objects import Annotations, Flag, Objects
from labelproof.data.problems import Finding, LossySave
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats.capacity import object_count
from labelproof.formats.changes import Changes, Row
from labelproof.formats.changes import Key as Key
from labelproof.formats.faults import Faults, Place
from labelproof.formats.fields import Fields, as_columns, attributes_in_use, scalars
from labelproof.formats.files import tracked
from labelproof.formats.names import comparable, number_in, stem_of
from labelproof.formats.safe_writing import FileSet

Numbering = Literal["id", "position", "name"]
"""How records refer to classes."""


class ImageEntry(NamedTuple):
    """An image as one source knows it."""

    name: str | None
    """With forward slashes. The extension may be missing."""
    id: Key | None = None
    size: Size | None = None
    file: Path | None = None
    """The annotation file, in formats that have one per image."""
    alias: str | None = None
    """A less reliable name, tried when the names lead nowhere."""
    listed: bool = True
    """False for an id that only annotations mention."""
    split: str = ""
    """The part of a dataset, such as `val`, in formats that open several at once."""
    photo: Path | None = None
    """Where the files declare it to be."""


class Binding(Struct):
    """How a source's images and classes relate to the project's."""

    images: Images
    image_of: Ints
    """The project's image for each of the source's own, or -1."""
    image_ids: Sequence[Key]
    """For each image of the project, the id that would pair with it."""
    label_of: Ints
    """The project's class for each of the source's `class_keys`."""
    keys: dict[int, Key]
    """By label, what the source's files call each class that they can name as they are."""
    classes: list[str]
    """The project's own list, so it shows the names that classes have now."""
    first_names: list[str]
    """`classes`, as first read."""
    _known: tuple[list[str], dict[str, Key]] = ([], {})

    @property
    def key_of(self) -> dict[str, Key]:
        """`keys`, by the present names of the classes."""
        if self._known[0] != self.classes:
            by_name = {self.classes[label]: key for label, key in self.keys.items()}
            self._known = self.classes.copy(), by_name
        return self._known[1]


class PendingSave(Struct, frozen=True):
    losses: list[str]
    """Sentences about the edits that the format cannot hold."""
    write: Callable[[], list[Path]]
    """Returns the files that changed. Cancelling it leaves them all as they were."""

    def checked(self, path: Path) -> "PendingSave":
        if self.losses:
            message = tr(
                "Nothing was saved to {path}. {losses} Undo those edits, or write another format "
                "with save_as.",
                path=path,
                losses=" ".join(self.losses),
            )
            raise LossySave(message, self.losses)
        return self


class Source:
    """A set as it was read. A reader fills the attributes in its own terms; `load` binds them.

    Writing back is optional: a source that can do it has `render`.
    """

    description = ""
    """For a set whose format is not in the table."""
    holds_masks = False
    labels_images = False
    """Whether each object is a class of its whole image."""
    is_map = False
    """Whether its objects are the segments of label maps."""
    annotations_type = Annotations
    split_lists = "Main"
    """The folder in VOC's `ImageSets` that lists its splits."""
    format_of_pictures: str | None = None
    """What a folder of pictures is read as beside this ground truth, however they look."""
    normalised = False
    """Whether coordinates are fractions of the image's size."""
    lists_every_image = True
    """False if an image without objects need not appear in the files."""
    numbers_classes_by: Numbering = "id"
    classless = False
    """Whether its files name no class, so that all its objects are of one."""
    encoding: str | None = None
    """Of its text, as the user named it."""
    tells_stuff = True
    """False if its files do not say which classes are things, and which are stuff."""
    states_areas = False
    """Whether records give areas of their own, which OKS is scaled by."""
    unpacked: Path | None = None
    """Of an archive: the temporary file or folder that was read in place of `path`."""
    annotator_field: str | None = None
    """The field that tells people apart, in a file where several labelled the same image."""
    rival_format: str | None = None
    """A less usual reading that the files leave open, and that another set may speak for."""
    writes_signatures = False
    """Whether `render` heeds `Row.signature`, and copes with an image that is listed repeatedly."""

    def __init__(self, format: str, path: Path) -> None:
        self.format = format
        self.path = path
        self.files = FileSet()
        self.faults = Faults()
        self.images: list[ImageEntry] = []
        self.splits: list[str] = []
        """All that are on offer, from a reader that reads only those of `Input.splits`."""
        self.reads_splits_apart = False
        """Whether its reader does so."""
        self.chosen_splits: frozenset[str] | None = None
        self.listed_in: dict[str, str] = {}
        """By image name, the split whose list has it."""
        self.passed_over: set[int] = set()
        """Positions in `images` that were not chosen. Leaving out their objects is no fault."""
        self.opened_folder, self.listing = path, list[str]()
        """The folder that was named, and the files below it."""
        self.left_aside: list[str] = []
        """Files that might hold labels but were not read, other than text files of `listing`."""
        self.class_file: Path | None = None
        """The file that names the classes, if that is not the annotation file."""
        self.class_names: dict[Key, str] = {}
        """The classes that the files declare."""
        self.model_classes: dict[Key, str] = {}
        """For results, the model's list from 0. Their ids need not be its numbers."""
        self.class_keys: list[Key] = []
        """The classes that the records use."""
        self.as_written = Objects.of_boxes([], [], [])
        """The valid records. `image` indexes `images`, and `label` indexes `class_keys`."""
        self.records: Ints = np.empty(0, np.int64)
        """For each row of `as_written`, the number by which the reader knows its record."""
        self.pictures: set[Path] = set()
        """Image files that are labels, and must not be taken for photos."""
        self.annotation_ids: list[object] = []
        """By record, in formats that give objects ids."""
        self.earlier_rows: dict[int, Row] = {}
        """By id, how the files first had the objects that a resumed review's saves have changed."""
        self.left_out = 0
        """Valid objects that are on no image of the project."""
        self.writable = type(self).render is not Source.render
        """False for data in memory and for archives. Such a set is saved by exporting it."""

    def opened_like(self, other: "Source") -> None:
        """For a set that stands in for `other`: take over where that is, and what was chosen."""
        self.splits, self.chosen_splits = other.splits, other.chosen_splits
        self.listed_in, self.passed_over = other.listed_in, set(other.passed_over)
        self.opened_folder, self.listing = other.opened_folder, other.listing
        self.files, self.class_file = other.files, other.class_file
        self.encoding, self.unpacked = other.encoding, other.unpacked

    def place(self, record: int) -> Place:
        return str(self.path), tr("object {number}", number=self.row_in_file(record))

    def row_in_file(self, record: int) -> int:
        """Counted from 1."""
        return record + 1

    def cannot_hold(self, row: Row) -> Iterator[str]:
        """Why an edited or added object cannot be written, if there is a reason."""
        return iter(())

    def cannot_rename(self, key: Key, name: str) -> Iterator[str]:
        """Why a class's new name cannot be written, if there is a reason. As whole sentences."""
        return iter(())

    def follow(self, truth: "Source | None") -> None:
        """Finish reading, with the ground truth to go by. It is None for the ground truth."""

    def cannot_place(self, row: Row) -> Iterator[str]:
        """Why there is no file for an object's image, if there is a reason."""
        return iter(())

    def render(self, changes: Changes) -> dict[Path, bytes]:
        """The new content of each file that the changes touch."""
        raise NotImplementedError

    def in_pixels(self, sizes: Ints) -> Objects:
        """`as_written`, given the size of each of `images`."""
        return self.as_written

    def attributes_of(self, class_name: str) -> list[Attribute]:
        """Those that the files declare for a class, or else those that its objects have."""
        objects, classes = self.as_written, self.binding.classes
        if ATTRIBUTES not in objects.extra or class_name not in classes:
            return []
        cells = objects.cells(ATTRIBUTES)
        own = cells[objects.label == classes.index(class_name)]
        return attributes_in_use(filter(None, own if len(own) else cells))

    def class_scores(self) -> ClassScores | None:
        """Of a classifier whose files score every class. For a set that is bound."""
        return None

    def federation(self) -> Federation | None:
        """The classes that each image was checked for, if the files say. Once it is bound."""
        return None

    def skeleton_of(self, class_name: str) -> Skeleton | None:
        return None

    def colour(self, class_name: str) -> str | None:
        """As `#rrggbb`, if the files give the class one."""
        return None

    def is_stuff(self, class_name: str) -> bool:
        """Whether all pixels of that class on an image are one segment."""
        return False

    @cached_property
    def splits_in_use(self) -> list[str]:
        """Once the set is bound."""
        used = {entry.split for at, entry in enumerate(self.images) if at not in self.passed_over}
        return sorted(used - {""})

    @property
    def ignored_values(self) -> tuple[int, ...]:
        """The values of label maps that are left out of the scores."""
        return ()

    @property
    def ignored_share(self) -> float | None:
        """Of the pixels of the label maps that have been scanned."""
        return None

    @property
    def richest_format(self) -> str:
        """The format that holds whatever the set may contain."""
        return "coco"

    def findings(self, side: int) -> list[Finding]:
        """What reading has found so far."""
        return self.faults.findings(side, self.records)

    def checksum(self) -> int:
        """Of the files as they were last read or written."""
        paths = set(map(self.file_for, range(len(self.binding.images))))
        return sum(map(self.checksum_of, paths))

    def checksum_of(self, path: Path) -> int:
        return self.files.checksum(path)

    def restore_backups(self, checksum: int) -> list[Path]:
        """Put back the files as first read, if the backups are those."""
        return self.files.restore({*map(self.file_for, range(len(self.binding.images)))}, checksum)

    def record_text(self, object_id: int) -> str | None:
        """An object's whole record as first read, from which a writer can restore it."""
        return None

    def fields_of_record(self, record: int) -> Fields:
        return {}

    def fields_of_image(self, own_image: int) -> Fields:
        return {}

    def fields_of_class(self, key: Key) -> Fields:
        return {}

    def other_fields(self) -> list[str]:
        """The names of data that is neither scored nor among the fields, and that exports lose."""
        return []

    def object_fields(self) -> dict[str, list[str | None]]:
        """Extra scalar fields, such as who made it, with an entry per object as first read."""
        return self._object_fields

    def image_fields(self) -> dict[str, list[object]]:
        """Extra fields, with an entry per image of the project."""
        return self._image_fields

    @cached_property
    def _object_fields(self) -> dict[str, list[str | None]]:
        found = enumerate(map(self.fields_of_record, self.records.tolist()))
        return as_columns(((row, scalars(own)) for row, own in found if own), len(self.records))

    @cached_property
    def _image_fields(self) -> dict[str, list[object]]:
        found = ((image, self.fields_of_image(own)) for image, own in self.own_images.items())
        return as_columns(found, len(self.binding.images))

    @cached_property
    def own_images(self) -> dict[int, int]:
        """The position in `images` of each of the project's images that this set has."""
        return {
            image: own for own, image in enumerate(self.binding.image_of.tolist()) if image >= 0
        }

    def place_of(self, split: str) -> Path:
        """The file or folder near which the photos of a split may be."""
        return self.unpacked or self.path

    def split_by_list(self, name: str | None) -> str:
        own = comparable(name or "")
        return self.listed_in.get(own) or self.listed_in.get(stem_of(own), "")

    def known_size(self, image: int) -> Size | None:
        images = self.binding.images
        return images.size(image) if images.size_known[image] else None

    def file_for(self, image: int) -> Path:
        """The file that holds, or would hold, the objects of one of the project's images."""
        return self.path

    def least_objects(self, image_of: Ints, count: int) -> Ints:
        """Before binding: how many objects each of the project's images is known to have."""
        return np.bincount(image_of[self.as_written.image] + 1, minlength=count + 1)[1:]

    def strays(self, image_of: Ints) -> Ints:
        """Before binding: the rows that are on no image of the project, though they were chosen."""
        is_stray = image_of < 0
        is_stray[list(self.passed_over)] = False
        return np.flatnonzero(is_stray[self.as_written.image])

    def bind(self, binding: Binding) -> Objects:
        """The objects on the project's images, in the project's terms."""
        self.binding = binding
        self.left_out = len(self.strays(binding.image_of))
        objects = self.in_pixels(binding.images.sizes[binding.image_of])
        objects.image = binding.image_of[objects.image]
        objects.label = binding.label_of[objects.label]
        kept = np.flatnonzero(objects.image >= 0)
        if len(kept) < len(objects):
            objects, self.records = objects[kept], self.records[kept]
        self.as_written = objects
        self._latest = objects.copy()
        return self._latest

    def locate(self, object_id: int) -> Place:
        if object_id < len(self.records):
            file, where = self.place(int(self.records[object_id]))
            return self.faults.shown(file), where
        if object_id < len(self._latest):
            file = str(self.file_for(int(self._latest.image[object_id])))
            return self.faults.shown(file), tr("added in this review")
        return str(self.path), tr("added in this review")

    def cite(self, object_id: int) -> str:
        """What users know an object by: its id in its file, or else its row there."""
        if object_id >= len(self.records):
            return f"new-{object_id - len(self.records) + 1}"
        record = int(self.records[object_id])
        own_id = self.annotation_ids[record] if self.annotation_ids else None
        return str(own_id if isinstance(own_id, int | str) else self.row_in_file(record))

    @property
    def has_instances(self) -> bool:
        """Whether it tells the objects of a class apart."""
        return True

    @property
    def names_files_as_ultralytics(self) -> bool:
        """Its results have a `file_name`, and that name's stem as their `image_id`."""
        return bool(self.images) and all(
            own.name and not own.listed and own.id in (stem_of(own.name), number_in(own.name))
            for own in self.images
        )

    def owns(self, path: Path) -> bool:
        is_archive = self.unpacked and path.exists() and path.samefile(self.path)
        return bool(is_archive) or self.files.owns(path)

    def pending(
        self, objects: Objects, classes: list[str], progress: Progress = quietly
    ) -> PendingSave:
        """The differences from the set as first read, which are yet to be written."""
        if not self.writable:
            return PendingSave([tr("This set has no files that can be changed in place.")], list)
        progress(tr("Finding the edits"), None)
        changes = self._changes(objects, classes)
        changes.progress, changes.renamed = progress, self._renamed(classes)
        names = [why for new in changes.renamed.items() for why in self.cannot_rename(*new)]
        return PendingSave(names + self._losses(changes), partial(self._write, changes))

    def moves(self, objects: Objects, classes: list[str]) -> list[tuple[Path, Path]]:
        """The files that saving would move, each from where to where."""
        return []

    def edited_file(self, objects: Objects, classes: list[str]) -> bytes | None:
        """With the edits, if the set is the whole of one file and that can hold them all."""
        is_whole = len(self.own_images) == len(self.images) == len(self.binding.images)
        if not (is_whole and (self.writable or self.unpacked)) or len(self.files.originals) != 1:
            return None
        changes = self._changes(objects, classes)
        changes.renamed = self._renamed(classes)
        if self._losses(changes):
            return None
        ((path, original),) = self.files.originals.items()
        return self.render(changes).get(path, original) if changes else original

    def _renamed(self, classes: list[str]) -> dict[Key, str]:
        """Names that were only borrowed from another set are not this set's to write."""
        first = self.binding.first_names
        return {
            key: classes[label]
            for label, key in self.binding.keys.items()
            if classes[label] != first[label]
            and (key in self.class_names or first[label] == str(key))
        }

    def _write(self, changes: Changes) -> list[Path]:
        return self.files.save(self.render(changes) if changes else {}, changes.progress)

    def _losses(self, changes: Changes) -> list[str]:
        images: dict[str, list[int]] = {}
        for row in tracked(changes.written, tr("Checking the edits"), changes.progress):
            for reason in (*self.cannot_place(row), *self.cannot_hold(row)):
                images.setdefault(reason, []).append(row.image)
        return [
            tr(
                "{reason} ({objects}, first on {image}).",
                reason=reason,
                objects=object_count(len(on)),
                image=self.binding.images.names[on[0]],
            )
            for reason, on in images.items()
        ]

    def _changes(self, objects: Objects, classes: list[str]) -> Changes:
        first, count = self.as_written, len(self.as_written)
        changes = Changes({}, {}, [])
        differs, names = first.differs(objects.view(slice(count))), classes
        if self.numbers_classes_by == "name":
            names = self.binding.first_names
            renamed = [label for label, name in enumerate(names) if name != classes[label]]
            differs |= np.isin(first.label, renamed)
        rows = np.flatnonzero(differs)
        states = Row.each(first, rows, names), Row.each(objects, rows, classes)
        for row, before, after in zip(rows.tolist(), *states, strict=True):
            if after.has(Flag.DELETED):
                changes.deleted[int(self.records[row])] = before
            else:
                former = self.earlier_rows.get(row)
                changes.edited[int(self.records[row])] = before, after._replace(former=former)
        added = Row.each(objects, np.arange(count, len(objects)), classes)
        changes.added = [
            row._replace(former=self.earlier_rows.get(row.id))
            for row in added
            if not row.has(Flag.DELETED)
        ]
        return changes


def canonical(key: Key) -> Key:
    """One spelling for 12 and "12"."""
    return int(key) if isinstance(key, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,30}", key) else key

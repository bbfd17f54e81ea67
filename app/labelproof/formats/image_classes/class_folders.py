"""A folder of photos per class, perhaps inside a folder per split. Saving moves the photos."""

import json
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath
from weakref import WeakKeyDictionary

import numpy as np

from labelproof.data.arrays import distinct
from labelproof.data.objects import Objects
from labelproof.data.problems import InputError, SaveError
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count
from labelproof.formats import files
from labelproof.formats.capacity import Capacity, Loss, one_line
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_lists import ORDER_SUFFIX
from labelproof.formats.exporting.draft import Draft, Export, split_folder
from labelproof.formats.faults import Place
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.image_classes.class_source import (
    ClassSource,
    class_losses,
    classes_by_image,
)
from labelproof.formats.maps import map_folders
from labelproof.formats.names import MAP_FOLDER, PHOTO_FOLDERS, is_photo, readable, split_of_folder
from labelproof.formats.safe_writing import explained, flush_folders, replace_file, write_atomically
from labelproof.formats.source import ImageEntry

MOVES_FILE = ".labelproof.moves"
"""For each photo that a save has moved, its present path and its first one."""

_UNLABELLED = "unlabeled", "unlabelled"
_MOST_MAP_VALUES = 32


def _folder_name(name: str) -> str:
    """The nearest to a class name that every system takes, and that is not hidden."""
    return re.sub(r'[<>:"/\\|?*]', "_", one_line(name)).strip(". ") or "unnamed"


_CAPACITY = Capacity(tr("A folder per class"), scores=False, spelling=_folder_name)


def _parts(name: str, has_splits: bool) -> tuple[str, str, str]:
    """A photo's split folder, its class folder and the rest. The first two may be empty."""
    split = ""
    if has_splits:
        split, _, name = name.partition("/")
    label, slash, rest = name.partition("/")
    return (split, label, rest) if slash else (split, "", name)


def _photos(listing: list[str]) -> tuple[list[str], bool]:
    """And whether they lie in a folder per split."""
    photos = [name for name in listing if "/" in name and is_photo(name)]
    tops = {name.partition("/")[0] for name in photos}
    has_splits = all(map(split_of_folder, tops)) or (
        any(map(split_of_folder, tops)) and all(name.count("/") > 1 for name in photos)
    )
    return photos, has_splits


class FolderSource(ClassSource):
    """An image keeps the name that its photo first had, so that predictions still pair with it."""

    capacity = _CAPACITY

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("class-folders", given.path, given, progress)
        self.writable = True
        self._read_at, self._has_splits = _photos(listing)
        self._moves_file = self.path / MOVES_FILE

    def read(self) -> None:
        parts = [_parts(name, self._has_splits) for name in self._read_at]
        is_labelled = [label.lower() not in ("", *_UNLABELLED) for _, label, _ in parts]
        if not any(is_labelled):
            raise InputError(tr("{path} has no folder of photos per class.", path=self.path))
        if not all(is_labelled):
            place = str(self.path / self._read_at[is_labelled.index(False)]), ""
            message = tr("Photos are in no folder of a class, and are left out.")
            self.faults.add("image-pairing", "note", message, place, is_labelled.count(False))
        order = sorted(np.flatnonzero(is_labelled).tolist(), key=lambda at: _as_listed(parts[at]))
        self._read_at, parts = [self._read_at[at] for at in order], [parts[at] for at in order]
        self._now = self._read_at.copy()
        moved = self._read_moves()
        self._first = [moved.get(name, name) for name in self._read_at] if moved else self._read_at
        bare = [name.rpartition("/")[2] for name in self._first]
        is_bare = len(set(bare)) == len(bare)
        self.images = [
            ImageEntry(
                name,
                alias=None if now == first else now,
                split=split_of_folder(split) or split if split else "",
                photo=self.path / now,
            )
            for name, now, first, (split, _, _) in zip(
                bare if is_bare else self._first, self._now, self._first, parts, strict=True
            )
        ]
        names = {label: readable(label) for _, label, _ in parts}
        self._folder_of = {name: label for label, name in names.items()}
        labels = [names[label] for _, label, _ in parts]
        self.take_labels(np.arange(len(labels)), labels, declared=())

    def _read_moves(self) -> dict[str, str]:
        if not self._moves_file.is_file():
            return {}
        with suppress(ValueError, AttributeError):
            moved = json.loads(files.read_bytes(self._moves_file, files.MAX_FILE_BYTES))
            return {now: first for now, first in moved.items() if isinstance(first, str)}
        raise InputError(tr("{path} is damaged. Delete it to go on.", path=self._moves_file))

    def in_order_for(self, rows: Path) -> list[ImageEntry]:
        """As torchvision lists them: from before the moves, if the rows are older than those."""
        if self._first == self._read_at or not rows.is_file():
            return self.images
        if rows.stat().st_mtime > self._moves_file.stat().st_mtime:
            return self.images
        message = tr(
            "Saves have moved photos since {name} was written, so its rows are taken in the order "
            "that the photos had at first.",
            name=rows.name,
        )
        self.faults.add("image-pairing", "note", message, (str(self._moves_file), ""))
        keys = [_as_listed(_parts(name, self._has_splits)) for name in self._first]
        return [self.images[at] for at in sorted(range(len(keys)), key=keys.__getitem__)]

    def place(self, record: int) -> Place:
        return str(self.path / self._now[record]), ""

    def row_in_file(self, record: int) -> int:
        return 1

    def file_for(self, image: int) -> Path:
        own = self.own_images.get(image)
        return self.path if own is None else self.path / self._now[own]

    def checksum(self) -> int:
        return zlib.crc32(os.fsencode("\n".join(sorted(self._now))))

    def checksum_of(self, path: Path) -> int:
        """A photo's place is all of its label."""
        return zlib.crc32(os.fsencode(path.relative_to(self.path).as_posix()))

    def owns(self, path: Path) -> bool:
        return is_photo(path.name) and path.resolve().is_relative_to(self.path.resolve())

    # Saving

    def cannot_hold(self, row: Row) -> Iterator[str]:
        is_listed = row.name in self._folder_of
        yield from self.capacity.obstacles(row._replace(name="listed") if is_listed else row)
        if row.name.lower() in _UNLABELLED:
            yield tr('A folder called "{name}" holds photos without a class', name=row.name)

    def _losses(self, changes: Changes) -> list[str]:
        odd = [own for own, labels in self.labels_after(changes) if len(labels) != 1]
        sentence = tr_count(
            "A folder per class gives each image exactly one class ({count:,} image, {name}).",
            "A folder per class gives each image exactly one class ({count:,} images, first "
            "{name}).",
            len(odd),
            name=readable(self._now[odd[0]]) if odd else "",
        )
        return super()._losses(changes) + [sentence] * bool(odd)

    def moves(self, objects: Objects, classes: list[str]) -> list[tuple[Path, Path]]:
        due = self._due(self._changes(objects, classes))
        return [(self.path / self._now[own], self.path / name) for own, name in due.items()]

    def _due(self, changes: Changes) -> dict[int, str]:
        """Where each photo that is out of place goes. None takes the place of another file."""
        wanted = {
            own: self._folder_of.get(labels[0].row.name, labels[0].row.name)
            for own, labels in self.labels_after(changes)
            if len(labels) == 1
        }
        due, taken = {}, set[str]()
        for own, (now, read_at) in enumerate(zip(self._now, self._read_at, strict=True)):
            if own not in wanted and now == read_at:
                continue
            label = wanted.get(own, _parts(read_at, self._has_splits)[1])
            if label != _parts(now, self._has_splits)[1]:
                names = self._names_in(label, self._first[own])
                free = (n for n in names if n.lower() not in taken)
                due[own] = next(n for n in free if not os.path.lexists(self.path / n))
                taken.add(due[own].lower())
        return due

    def _names_in(self, label: str, first: str) -> Iterator[str]:
        split, old, rest = _parts(first, self._has_splits)
        path = PurePosixPath(split, label, rest)
        yield str(path)
        for number in count(1):
            yield str(path.with_stem(f"{path.stem}-{old}{number if number > 1 else ''}"))

    def _write(self, changes: Changes) -> list[Path]:
        """The list of moves is written first, and holds at each moment, so a kill loses nothing."""
        due = self._due(changes)
        for name in (self._now[own] for own in due):
            if not os.path.lexists(self.path / name):
                raise SaveError(
                    tr(
                        "{path} was moved or removed by another program, so nothing was saved. "
                        "Open the folder again.",
                        path=self.path / name,
                    )
                )
        self.files.save(self.keys_for(changes)[1], changes.progress)
        if not due:
            return []
        self._note_moves({name: self._first[own] for own, name in due.items()})
        folders = {
            (self.path / name).parent for name in (*due.values(), *map(self._now.__getitem__, due))
        }
        for own, name in due.items():
            with explained(target := self.path / name):
                target.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self.path / self._now[own], target)
            self._now[own] = name
            self.binding.images.photos[self.binding.image_of[own]] = target
        for folder in folders:
            with suppress(OSError):  # torchvision refuses a class without photos
                os.removedirs(folder)
        flush_folders([*folders, *(folder.parent for folder in folders)])
        self._note_moves({})
        return [self.path / name for name in due.values()]

    def _note_moves(self, coming: dict[str, str]) -> None:
        pairs = (*zip(self._now, self._first, strict=True), *coming.items())
        if moved := {now: first for now, first in pairs if now != first}:
            write_atomically(self._moves_file, json.dumps(moved, indent=0).encode())
        else:
            with explained(self._moves_file):
                self._moves_file.unlink(missing_ok=True)


def _as_listed(parts: tuple[str, str, str]) -> tuple[str, ...]:
    return *parts[:2], *parts[2].rpartition("/")


def is_laid_out(listing: list[str]) -> bool:
    """Whether most of some files are photos in a folder per class."""
    photos, has_splits = _photos(listing)
    labels = {_parts(name, has_splits)[1] for name in photos} - {""}
    plain = (name.lower() in PHOTO_FOLDERS or split_of_folder(name) for name in labels)
    return bool(labels) and not any(plain) and 2 * len(photos) > len(listing)


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    photos, has_splits = _photos(listing)
    labels = {_parts(name, has_splits)[1] for name in photos} - {""}
    if len(labels) < 2 and not (path / MOVES_FILE).exists() and not (path / ORDER_SUFFIX).exists():
        return None
    if not is_laid_out(listing) or _may_be_maps(path, photos, labels):
        return None
    description = tr_count(
        "A folder per class, {count:,} photo", "A folder per class, {count:,} photos", len(photos)
    )
    return Recognised(description, "ground_truth")


def _may_be_maps(path: Path, photos: list[str], labels: set[str]) -> bool:
    """Small grey photos, such as digits, pass for label maps in all but their many values."""
    if path.absolute().name.lower() == "leftimg8bit":
        return True
    maps = map_folders.chosen(map_folders.candidates(path, photos[:: len(photos) // 200 + 1]), True)
    if not maps or not map_folders.are_maps(maps):
        return False
    if len(labels) > 1 and any(map(MAP_FOLDER.fullmatch, labels)) and not maps[0].is_lossless:
        return False  # "mask" is a class as often as not
    pictures = map_folders.sampled_pictures(maps)
    few = (len(distinct(picture.runs().values)) <= _MOST_MAP_VALUES for picture in pictures)
    return bool(maps[0].role) or maps[0].folder_says > 0 or all(few)


# Exporting


def _export_losses(draft: Draft) -> Iterator[Loss]:
    yield from class_losses(draft)
    counts = [len(rows) for rows in classes_by_image(draft)]
    if several := sum(count > 1 for count in counts):
        sentence = tr_count(
            "{count:,} image has several classes, and is put with its first.",
            "{count:,} images have several classes, and are put with their first.",
            several,
        )
        yield Loss("several-classes", sentence)
    if missing := draft.images.photos.count(None):
        sentence = tr_count(
            "{count:,} image has no photo, and is not written. Give the folder of photos.",
            "{count:,} images have no photo, and are not written. Give the folder of photos.",
            missing,
        )
        yield Loss("photos", sentence)


def _photo_places(draft: Draft) -> list[str]:
    places, taken = [], defaultdict[str, int](int)
    for image, rows in enumerate(classes_by_image(draft)):
        split, photo = draft.split_of(image), draft.images.photos[image]
        folders = [split_folder(split or "other")] * bool(draft.splits)
        path = PurePosixPath(
            *folders, rows[0].name if rows else _UNLABELLED[0], (photo or Path("none")).name
        )
        taken[key := str(path).lower()] += 1
        places.append(str(path.with_stem(f"{path.stem}-{image}") if taken[key] > 1 else path))
    return places


_PLACES = WeakKeyDictionary[Draft, list[str]]()


def _photo_place(draft: Draft, image: int) -> str:
    if draft not in _PLACES:
        _PLACES[draft] = _photo_places(draft)
    return _PLACES[draft][image]


def _render(draft: Draft) -> dict[str, bytes]:
    """Photos that an earlier export left in other classes would be read as labels."""
    if any(files.list_folder(draft.folder)[1]):
        raise SaveError(tr("{path} is not empty.", path=draft.folder))
    if not any(draft.images.photos):
        raise SaveError(tr("No image has a photo. Give the folder of photos."))
    return {}


FOLDERS = Format("a folder of photos per class", FolderSource, _recognise)
EXPORT = Export(
    "",
    _CAPACITY,
    _render,
    normalised=True,
    own_losses=_export_losses,
    image_labels=True,
    photo_place=_photo_place,
)

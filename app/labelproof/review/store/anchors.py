"""Finding stored classes and objects again in files that keep none of our ids, and may change."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.columns import CORNERS, Numbers
from labelproof.data.objects import Flag, Objects
from labelproof.formats.source import canonical
from labelproof.review.sets import ObjectSet
from labelproof.review.store.encoding import cells_of, column_named, objects_of
from labelproof.review.store.records import Anchor, Cells, State, Tracked, Work

_NEAR = 1.5  # pixels: an object that moved no further is still the same one
_SAME = 0.02  # and one that moved no further was only rounded by its format
_OWN_FLAGS = Flag.CROWD | Flag.DIFFICULT | Flag.IGNORED
_UNKNOWN = -1

Stored = dict[int, Tracked]
"""By id."""


def anchors_of(owner: ObjectSet, objects: Objects, ids: list[int]) -> list[Anchor]:
    """For some objects, if the files held `objects`."""
    images = objects.image[ids].tolist()
    held, found = _held_rows(owner, objects, images), []
    for row, image in zip(ids, images, strict=True):
        among, place = len(held[image]), int(held[image].searchsorted(row))
        is_held = place < among and held[image][place] == row
        found.append(_anchor_of(owner, objects, row, among, place) if is_held else Anchor(among))
    return found


def file_checksum(owner: ObjectSet, image: int) -> int:
    return owner.source.checksum_of(owner.source.file_for(image))


def _anchor_of(owner: ObjectSet, objects: Objects, row: int, among: int, place: int) -> Anchor:
    looks = objects.label.item(row), tuple(objects.xywh[row].tolist()), objects.score.item(row)
    return Anchor(among, place, *looks, _rest(owner, objects, row), cells_of(objects, row))


def _held_rows(owner: ObjectSet, objects: Objects, images: Iterable[int]) -> dict[int, Ints]:
    """For each of some images, the objects that exist on it, by id."""
    wanted = sorted(set(images))
    rows = owner.annotations.all_rows(wanted)
    rows = rows[~objects.has(Flag.DELETED, rows)]
    ends = objects.image[rows].searchsorted(wanted, "right").tolist()
    return {image: rows[a:b] for image, (a, b) in zip(wanted, pairwise([0, *ends]), strict=True)}


def _rest(owner: ObjectSet, objects: Objects, row: int) -> int:
    mask, size = objects.mask[row], owner.images.size(objects.image[row])
    pixels = b"" if mask is None else mask.runs(size).counts
    return zlib.crc32(pixels, int(objects.flags[row]) & _OWN_FLAGS)


class ClassFinder:
    """A class is its id or index in a set's files. Its name serves where that cannot."""

    def __init__(
        self, work: Work, classes: list[str], owners: Mapping[int, ObjectSet], changed: set[int]
    ) -> None:
        """Where another program has `changed` a set's files, it may have renumbered them."""
        self._classes, self._first_names = classes, work.settings.classes
        self.names = names_over_time(work)
        present = {name: label for label, name in enumerate(classes)}
        self._by_key = {
            number: dict(self._keyed(work, number, owner, present, number in changed))
            for number, owner in owners.items()
        }
        unchanged = owners.keys() - changed
        self._stored_keys = [
            (owners[n].source.binding, work.settings.sets[n].keys) for n in unchanged
        ]
        self.labels: dict[int, int] = {}
        """The present class of each stored one that was found."""
        for own in reversed(self._by_key.values()):
            self.labels |= own
        taken = set(self.labels.values())
        for stored, names in enumerate(self.names):
            free = (present[n] for n in names if n in present and present[n] not in taken)
            if stored not in self.labels and (label := next(free, None)) is not None:
                self.labels[stored] = label
                taken.add(label)
        self.new = [label for label in range(len(classes)) if label not in taken]
        """A class that was not found may be one of these, under another name."""

    def _keyed(
        self, work: Work, number: int, owner: ObjectSet, present: dict[str, int], changed: bool
    ) -> Iterator[tuple[int, int]]:
        keys = work.settings.sets[number].keys
        labels = {key: label for label, key in owner.source.binding.keys.items()}
        for stored, names in enumerate(self.names):
            key = keys.get(stored, canonical(names[0]))  # one that had no name showed its number
            is_trusted = (stored in keys and not changed) or present.keys().isdisjoint(names)
            if is_trusted and key in labels:
                yield stored, labels[key]

    def find(self, number: int, stored: int) -> int:
        return self._by_key.get(number, {}).get(stored, self.labels.get(stored, _UNKNOWN))

    def label(self, number: int, stored: int) -> int:
        """As `find`, but a class that the files no longer use is added, with its old key."""
        if self.find(number, stored) == _UNKNOWN:
            self._classes.append(self._first_names[stored])
            self.labels[stored] = label = len(self._classes) - 1
            for binding, keys in self._stored_keys:
                if stored in keys and keys[stored] not in binding.keys.values():
                    binding.keys[label] = keys[stored]
                    binding.first_names = [
                        *binding.first_names,
                        *self._classes[len(binding.first_names) :],
                    ]
        return self.find(number, stored)


def names_over_time(work: Work) -> list[list[str]]:
    """For each class, the name that the labels' files were left with, and then its other names."""
    names = [[name] for name in work.settings.classes]
    for mark in (mark for edit in work.edits for mark in edit.marks):
        if mark.table == "classes" and mark.label is not None:
            names[mark.label].append(mark.after)
    for number, each in enumerate(work.settings.sets):
        for label, name in each.held.names.items():
            names[label].insert(0 if number == 0 else len(names[label]), name)
    return names


class Found(NamedTuple):
    row: int
    is_intact: bool
    """Whether it is beyond doubt the same object, and nobody else has changed it."""


class ObjectFinder:
    """Which object of a freshly read set each stored one is."""

    def __init__(
        self,
        owner: ObjectSet,
        number: int,
        work: Work,
        by_image: dict[int, Stored],
        classes: ClassFinder,
    ) -> None:
        self._owner, self._number, self._classes = owner, number, classes
        self._by_image, self._is_version_1 = by_image, work.settings.from_version_1
        self._saving = work.settings.sets[number].saving
        self._states: defaultdict[int, list[State]] = defaultdict(list)
        for id_, state in work.states(number):
            self._states[id_].append(state)
        self.found: dict[int, Found] = {}
        """By stored id. Objects that the files lack have been given rows."""
        self.foreign: set[int] = set()
        """The images whose files another program has changed."""
        self.lacks_edits = False
        """Whether a file that was to be edited is still as it was."""

    def run(self, is_fresh_copy: bool) -> None:
        absent: list[tuple[int, int]] = []
        for image, stored in self._by_image.items():
            if not self._fit_frame(image, stored):
                continue
            chosen, checksum = _anchors(stored), file_checksum(self._owner, image)
            if is_fresh_copy or all(each.checksum == checksum for each in stored.values()):
                found = self._by_place(image, chosen)
                self.lacks_edits |= any(each.state for each in stored.values())
            elif self._saving and (saved := self._as_saved(image, stored)) is not None:
                found, chosen = saved, _anchors(stored, after_saving=True)
            else:
                self.foreign.add(image)
                found = self._locate(image, chosen | dict(self._arrivals(image, stored)))
                if self._owner.annotations.is_map:  # its segments only fit each other
                    self.found |= {id_: Found(row, False) for id_, (row, _) in found.items()}
                    continue
            self.found |= found
            for id_ in found.keys() & (i for i, a in chosen.items() if a.place is not None):
                label = self._owner.in_source().label.item(found[id_].row)
                self._classes.labels.setdefault(chosen[id_].label, label)
            absent += [(i, image) for i, a in chosen.items() if a.place is None and i not in found]
        if absent:
            ids, images = zip(*sorted(absent), strict=True)
            blanks = Objects.of_boxes(images, np.zeros(len(ids)), np.zeros((len(ids), 4)))
            rows = self._owner.annotations.reserve(blanks).tolist()
            self.found |= {id_: Found(row, True) for id_, row in zip(ids, rows, strict=True)}

    @cached_property
    def _held(self) -> dict[int, Ints]:
        return _held_rows(self._owner, self._owner.in_source(), self._by_image)

    def _fit_frame(self, image: int, stored: Stored) -> bool:
        """Normalised labels have other pixels once their photo is found, or lost."""
        old, new = next(iter(stored.values())).size, self._owner.images.size(image)
        if old == new or not self._owner.source.normalised:
            return True
        scale, states = np.divide(new, old), [s for id_ in stored for s in self._states[id_]]
        boxed: list[State | Anchor] = [*states]
        boxed += [a for each in stored.values() for a in (each.anchor, each.next_anchor) if a]
        for record in boxed:
            record.xywh = tuple(np.multiply(record.xywh, np.tile(scale, 2)).round(6).tolist())
            for column in map(column_named, record.extra):
                moved = column.moved(column.of([record.extra[column.name]]), scale.__mul__)
                record.extra[column.name] = column.value(moved[0])
        for state in states:
            state.area *= float(scale.prod())
            rings = (np.reshape(ring, (-1, 2)) * scale for ring in state.polygons or [])
            state.polygons = [ring.ravel().tolist() for ring in rings] or None
        return not any(state.rle for state in states)

    def _by_place(self, image: int, wanted: dict[int, Anchor]) -> dict[int, Found]:
        """The file is the same, but a save may have written its objects in another order."""
        held = self._held[image]
        rows = {id_: row for id_, (row, _) in self._locate(image, wanted).items()}
        taken = set(rows.values())
        for id_, anchor in wanted.items():  # such as one that its format has rounded far
            counted = anchor.place is not None and anchor.among == len(held)
            if counted and id_ not in rows and held[anchor.place] not in taken:
                rows[id_] = int(held[anchor.place])
        return {id_: Found(row, True) for id_, row in rows.items()}

    def _as_saved(self, image: int, stored: Stored) -> dict[int, Found] | None:
        """If the file is just what the save was going to make of it."""
        wanted = _anchors(stored, after_saving=True)
        found, count = self._locate(image, wanted), len(self._held[image])
        if all(a.among == count and (a.place is None or i in found) for i, a in wanted.items()):
            return {id_: Found(row, True) for id_, (row, _) in found.items()}
        return None

    def _arrivals(self, image: int, stored: Stored) -> Iterator[tuple[int, Anchor]]:
        """An object that the file lacked may have come into it, by a backup or a copy."""
        count = len(self._held[image])
        for id_, tracked in stored.items():
            existing = [state for state in self._states[id_] if not state.flags & Flag.DELETED]
            if existing and tracked.anchor.place is None and tracked.anchor.among != count:
                for state in existing[-1], existing[0]:
                    anchor = _anchor_of(self._owner, objects_of([state], [image], int), 0, count, 0)
                    if any(each.is_intact for each in self._locate(image, {id_: anchor}).values()):
                        yield id_, anchor

    def _locate(self, image: int, anchors: Mapping[int, Anchor]) -> dict[int, Found]:
        """Each anchored object that is among those which the files now hold for an image."""
        objects, held = self._owner.in_source(), self._held[image]
        labels, free, found = objects.label[held], np.ones(len(held), bool), {}
        for id_, anchor in anchors.items():
            if anchor.place is None:
                continue
            apart = np.abs(objects.xywh[held] - anchor.xywh).max(axis=1, initial=0)
            apart += 100 * np.abs(objects.score[held] - anchor.score)
            label = self._classes.find(self._number, anchor.label)
            alike = np.isin(labels, self._classes.new) if label == _UNKNOWN else labels == label
            if len(fits := (free & alike & (apart <= _NEAR)).nonzero()[0]):
                best = fits[np.lexsort((np.abs(fits - anchor.place), apart[fits].round(4)))[0]]
                free[best], row = False, int(held[best])
                # Of twins, only its place tells which it is, and that may have shifted.
                twins = np.count_nonzero(alike & (apart <= _SAME)) > 1
                is_sure = apart[best] <= _SAME and not (twins and len(held) != anchor.among)
                found[id_] = Found(row, bool(is_sure and self._agrees(anchor, objects, row)))
        return found

    def _agrees(self, anchor: Anchor, objects: Objects, row: int) -> bool:
        """In all but class, box and confidence."""
        same_rest = _rest(self._owner, objects, row) == anchor.rest
        if self._is_version_1:  # it had no open columns, and a rotated box was a mask
            return same_rest or objects.extra.value(CORNERS, row) is not None
        return same_rest and _are_alike(anchor.extra, cells_of(objects, row))


def _are_alike(first: Cells, second: Cells) -> bool:
    def alike(name: str) -> bool:
        a, b = first[name], second[name]
        if isinstance(column_named(name), Numbers):
            return np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=0, atol=_SAME)
        return bool(a == b)

    return first.keys() == second.keys() and all(map(alike, first))


def _anchors(stored: Stored, after_saving: bool = False) -> dict[int, Anchor]:
    return {
        id_: each.next_anchor if after_saving and each.next_anchor else each.anchor
        for id_, each in stored.items()
    }

"""Which object of the freshly read sources each stored one is."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.objects import Flag, Objects
from labelproof.formats.changes import Row
from labelproof.formats.names import match_names
from labelproof.review.sets import ObjectSet
from labelproof.review.store import anchors, records
from labelproof.review.store.anchors import Found
from labelproof.review.store.encoding import objects_of

Stored = dict[int, records.Tracked]


def image_numbers(names: list[str], wanted: set[str]) -> dict[str, int]:
    """By name or, since photos give names their folders and extensions, by what is left of it."""
    exact = {name: number for number, name in enumerate(names)}
    others = sorted(wanted - exact.keys())
    loosely = zip(others, match_names(others, names) if others else [], strict=True)
    return exact | {name: number for name, number in loosely if number >= 0}


class Search:
    """For one set."""

    def __init__(
        self, owner: ObjectSet, number: int, contents: records.Contents, images: dict[str, int]
    ) -> None:
        self._owner, self._state = owner, contents.settings.sets[number]
        self._by_image: dict[int, Stored] = defaultdict(dict)
        self._states: dict[int, list[records.State]] = defaultdict(list)
        self._first_states: dict[int, records.State] = {}
        for (set_, id_), tracked in contents.objects.items():
            if set_ == number and tracked.image in images:
                self._by_image[images[tracked.image]][id_] = tracked
                self._states[id_] += [tracked.state] if tracked.state else []
        for change in (c for edit in contents.edits for c in edit.changes if c.set == number):
            for id_, *states in change.objects:
                self._states[id_] += states
                self._first_states.setdefault(id_, states[0])
        owner.review.read_maps(self._by_image)
        self._checksums = owner.review.journal.checksums_of(owner)
        self.found: dict[int, Found] = {}
        """By stored id."""
        self.is_changed = self._checksums.whole != self._state.held.checksum
        """Whether another program has changed its files."""
        self.was_saved = self._state.saving and self.is_changed
        """Whether a save that was cut short had written everything."""
        self._run()

    @cached_property
    def _held(self) -> dict[int, Ints]:
        return anchors.held_rows(self._owner, self._owner.in_source(), self._by_image)

    def _run(self) -> None:
        absent: list[tuple[int, int]] = []
        foreign = False
        for image, stored in self._by_image.items():
            if not self._fit_frame(image, stored):
                continue
            if all(each.checksum == self._checksums.of_image(image) for each in stored.values()):
                found, chosen = self._by_place(image, stored), _anchors(stored)
                self.was_saved &= not any(each.state for each in stored.values())
            elif self._state.saving and (saved := self._as_saved(image, stored)) is not None:
                found, chosen = saved, _anchors(stored, after_saving=True)
            else:
                found, chosen, foreign = self._by_looks(image, stored), _anchors(stored), True
                if self._owner.annotations.is_map:  # its segments only fit each other
                    self.found |= {id_: Found(row, False) for id_, (row, _) in found.items()}
                    continue
            self.found |= found
            absent += [(i, image) for i, a in chosen.items() if a.place is None and i not in found]
        self.was_saved &= not foreign
        self.is_changed = foreign or (self.is_changed and not self._state.saving)
        if absent:
            ids, images = zip(*sorted(absent), strict=True)
            blanks = Objects.of_boxes(images, np.zeros(len(ids)), np.zeros((len(ids), 4)))
            rows = self._owner.annotations.reserve(blanks).tolist()
            for id_, image, row in zip(ids, images, rows, strict=True):
                self.found[id_] = Found(row, True)
                self._note_if_deleted(id_, image, row)

    def _note_if_deleted(self, id_: int, image: int, row: int) -> None:
        """An object that the files lack was either added, or in them at first."""
        review, first = self._owner.review, self._first_states.get(id_)
        if first and not first.flags & Flag.DELETED:
            former = Row.of(objects_of(review, [image], [first]), 0, review.classes)
            self._owner.source.deleted_earlier[row] = former

    def _fit_frame(self, image: int, stored: Stored) -> bool:
        """Normalised labels have other pixels once their photo is found, or lost."""
        old, new = next(iter(stored.values())).size, self._owner.review.images.size(image)
        if old == new or not self._owner.source.normalised:
            return True
        scale, states = np.divide(new, old), [s for id_ in stored for s in self._states[id_]]
        boxed: list[records.State | records.Anchor] = [*states]
        boxed += [a for each in stored.values() for a in (each.anchor, each.next_anchor) if a]
        for record in boxed:
            record.xywh = tuple(np.multiply(record.xywh, np.tile(scale, 2)).round(6).tolist())
        for state in states:
            state.area *= float(scale.prod())
            rings = (np.reshape(ring, (-1, 2)) * scale for ring in state.polygons or [])
            state.polygons = [ring.ravel().tolist() for ring in rings] or None
        return not any(state.rle for state in states)

    def _by_place(self, image: int, stored: Stored) -> dict[int, Found]:
        """The file is the same, but a save may have written its objects in another order."""
        held = self._held[image]
        found = anchors.locate(self._owner, held, _anchors(stored))
        taken = {row for row, _ in found.values()}
        for id_, anchor in _anchors(stored).items():  # such as one whose class list has changed
            counted = anchor.place is not None and anchor.among == len(held)
            if counted and id_ not in found and held[anchor.place] not in taken:
                found[id_] = Found(int(held[anchor.place]), True)
        return {id_: Found(row, True) for id_, (row, _) in found.items()}

    def _as_saved(self, image: int, stored: Stored) -> dict[int, Found] | None:
        """If the file is just what the save was going to make of it."""
        wanted = _anchors(stored, after_saving=True)
        found = anchors.locate(self._owner, self._held[image], wanted)
        count = len(self._held[image])
        if all(a.among == count and (a.place is None or i in found) for i, a in wanted.items()):
            return {id_: Found(row, True) for id_, (row, _) in found.items()}
        return None

    def _by_looks(self, image: int, stored: Stored) -> dict[int, Found]:
        """An object that the file lacked may have come into it, by a backup or a copy."""
        wanted = _anchors(stored) | dict(self._arrivals(image, stored))
        return anchors.locate(self._owner, self._held[image], wanted)

    def _arrivals(self, image: int, stored: Stored) -> Iterator[tuple[int, records.Anchor]]:
        owner = self._owner
        count = len(self._held[image])
        for id_, tracked in stored.items():
            existing = [state for state in self._states[id_] if not state.flags & Flag.DELETED]
            if existing and tracked.anchor.place is None and tracked.anchor.among != count:
                last = objects_of(owner.review, [image], existing[-1:])
                anchor = anchors.anchor_of(owner, last, 0, count, count)
                found = anchors.locate(owner, self._held[image], {id_: anchor})
                if id_ in found and found[id_].is_intact:
                    yield id_, anchor


def _anchors(stored: Stored, after_saving: bool = False) -> dict[int, records.Anchor]:
    return {
        id_: each.next_anchor if after_saving and each.next_anchor else each.anchor
        for id_, each in stored.items()
    }

"""Finding objects again in source files, which keep none of our ids and may have changed."""

import zlib
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.objects import Flag, Objects
from labelproof.formats.maps import MapSource
from labelproof.review.sets import ObjectSet
from labelproof.review.store.records import Anchor

_NEAR = 1.5  # pixels: an object that moved no further is still the same one
_SAME = 0.02  # and one that moved no further was only rounded by its format
_OWN_FLAGS = Flag.CROWD | Flag.DIFFICULT | Flag.IGNORED


class Found(NamedTuple):
    row: int
    is_intact: bool
    """Whether it is beyond doubt the same object, and nobody else has changed it."""


class Checksums:
    """Of a set's files as it last read or wrote them."""

    def __init__(self, owner: ObjectSet) -> None:
        self._source, self._images = owner.source, range(len(owner.review.images))
        self._known: dict[Path, int] = {}
        self.whole = self._of_all()

    def of_image(self, image: int) -> int:
        files, path = self._source.files, self._source.file_for(image)
        if path not in self._known:
            data = files.saved.get(path, files.originals.get(path))
            if data is None and isinstance(self._source, MapSource) and path.is_file():
                data = path.read_bytes()
            self._known[path] = zlib.crc32(data or b"")
        return self._known[path]

    def _of_all(self) -> int:
        if isinstance(self._source, MapSource):  # reading every map would take too long
            return sum(path.stat().st_size for path in self._source.maps if path.exists())
        for image in self._images:
            self.of_image(image)
        return sum(self._known.values())


def anchors_of(owner: ObjectSet, objects: Objects, ids: list[int]) -> list[Anchor]:
    """For some objects, if the files held `objects`."""
    images = objects.image[ids].tolist()
    held, found = held_rows(owner, objects, images), []
    for row, image in zip(ids, images, strict=True):
        among, place = len(held[image]), int(held[image].searchsorted(row))
        is_held = place < among and held[image][place] == row
        found.append(anchor_of(owner, objects, row, among, place) if is_held else Anchor(among))
    return found


def anchor_of(owner: ObjectSet, objects: Objects, row: int, among: int, place: int) -> Anchor:
    label, xywh = owner.review.classes[objects.label[row]], tuple(objects.xywh[row].tolist())
    return Anchor(among, place, label, xywh, objects.score.item(row), _rest(owner, objects, row))


def locate(owner: ObjectSet, held: Ints, anchors: Mapping[int, Anchor]) -> dict[int, Found]:
    """Each anchored object that is among those which a file now holds for its image."""
    objects = owner.in_source()
    names = np.array([owner.review.classes[label] for label in objects.label[held].tolist()], str)
    free, found = np.ones(len(held), bool), {}
    for key, anchor in anchors.items():
        if anchor.place is None:
            continue
        apart = np.abs(objects.xywh[held] - anchor.xywh).max(axis=1, initial=0)
        apart += 100 * np.abs(objects.score[held] - anchor.score)
        alike = names == anchor.label
        if len(fits := (free & alike & (apart <= _NEAR)).nonzero()[0]):
            best = fits[np.lexsort((np.abs(fits - anchor.place), apart[fits].round(4)))[0]]
            free[best], row = False, int(held[best])
            # Of twins, only its place tells which it is, and that may have shifted.
            doubtful = np.count_nonzero(alike & (apart <= _SAME)) > 1 and len(held) != anchor.among
            same = apart[best] <= _SAME and _rest(owner, objects, row) == anchor.rest
            found[key] = Found(row, bool(same and not doubtful))
    return found


def held_rows(owner: ObjectSet, objects: Objects, images: Iterable[int]) -> dict[int, Ints]:
    """For each of some images, the objects that exist on it, by id."""
    wanted = sorted(set(images))
    rows = owner.annotations.all_rows(wanted)
    rows = rows[~objects.has(Flag.DELETED, rows)]
    ends = objects.image[rows].searchsorted(wanted, "right").tolist()
    return {image: rows[a:b] for image, (a, b) in zip(wanted, pairwise([0, *ends]), strict=True)}


def _rest(owner: ObjectSet, objects: Objects, row: int) -> int:
    mask, size = objects.mask[row], owner.review.images.size(objects.image[row])
    pixels = b"" if mask is None else mask.runs(size).counts
    return zlib.crc32(pixels, int(objects.flags[row]) & _OWN_FLAGS)

"""Finding objects again in source files, which keep none of our ids and may have changed."""

import math
import zlib
from collections.abc import Mapping

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.objects import Flag, Objects
from labelproof.formats.maps import MapSource
from labelproof.review.sets import ObjectSet
from labelproof.review.store.records import Anchor

_ROUNDING = 0.51  # pixels: the most that a format changes a coordinate by


def anchors_of(owner: ObjectSet, objects: Objects, image: int, ids: list[int]) -> list[Anchor]:
    """For some objects of one image, if the files held `objects`."""
    held = _held(owner, objects, image).tolist()
    places, classes = {row: place for place, row in enumerate(held)}, owner.review.classes
    return [
        Anchor(
            len(held),
            places[row],
            classes[objects.label[row]],
            tuple(objects.xywh[row].tolist()),
            objects.score.item(row),
        )
        if row in places
        else Anchor(len(held))
        for row in ids
    ]


def locate(owner: ObjectSet, image: int, anchors: Mapping[int, Anchor]) -> dict[int, int]:
    """The present row of each anchored object of an image that is still there."""
    objects = owner.in_source()
    held = _held(owner, objects, image)
    names = np.array([owner.review.classes[label] for label in objects.label[held].tolist()], str)
    free, found = np.ones(len(held), bool), {}
    for key, anchor in anchors.items():
        if anchor.place is None:
            continue
        apart = np.abs(objects.xywh[held] - anchor.xywh).max(axis=1, initial=0)
        apart += 100 * np.abs(objects.score[held] - anchor.score)
        fits = (free & (names == anchor.label) & (apart <= 2 * _ROUNDING)).nonzero()[0]
        if len(fits):  # of twins, the one nearest its old place in the file
            best = fits[np.lexsort((np.abs(fits - anchor.place), apart[fits].round(4)))[0]]
            free[best], found[key] = False, int(held[best])
    return found


def all_fit(owner: ObjectSet, image: int, anchors: Mapping[int, Anchor]) -> bool:
    """Whether the files have an image just as the anchors describe it."""
    count = len(_held(owner, owner.in_source(), image))
    expected = sum(anchor.place is not None for anchor in anchors.values())
    counted = all(anchor.among == count for anchor in anchors.values())
    return counted and len(locate(owner, image, anchors)) == expected


def fingerprint(owner: ObjectSet) -> list[float]:
    """Sums that change when the annotations in the files do."""
    if isinstance(owner.source, MapSource):  # most maps may be unread
        return [sum(path.stat().st_size for path in owner.source.maps if path.exists())]
    objects = owner.in_source()
    held = ~objects.has(Flag.DELETED)
    names = np.array([zlib.crc32(ascii(name).encode()) % 1009 for name in owner.review.classes])
    parts = held, names[objects.label[held]], objects.xywh[held], 100 * objects.score[held]
    return [float(part.sum()) for part in parts]


def is_unchanged(owner: ObjectSet, earlier: list[float]) -> bool:
    now = fingerprint(owner)
    pairs = zip(now, earlier, strict=False)
    return all(math.isclose(a, b, rel_tol=1e-12, abs_tol=_ROUNDING) for a, b in pairs)


def _held(owner: ObjectSet, objects: Objects, image: int) -> Ints:
    rows = owner.annotations.all_rows([image])
    return rows[~objects.has(Flag.DELETED, rows)]

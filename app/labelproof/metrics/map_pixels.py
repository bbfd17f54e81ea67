"""Which segments of two label maps share pixels.

An image's table is kept, and made again only when its masks have changed.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from labelproof.data import arrays
from labelproof.data.arrays import Floats, Ints, Scalar, distinct, stable_order
from labelproof.data.boxes import Intersections
from labelproof.data.images import Images
from labelproof.data.label_maps import LabelMap, Segment, composed
from labelproof.data.masks import Size
from labelproof.data.objects import Annotations, Flag, Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.data.run_maps import VOID, Patches, RunMap, Shared
from labelproof.data.words import tr
from labelproof.metrics.similarity import Geometry, Overlaps, Selection, Wanted, by_iou

Sides = Sequence[Annotations]


Pairs = TypeVar("Pairs", Shared, Patches)

_NONE = np.empty(0, np.int64)
NO_PATCHES = Patches(_NONE, _NONE, _NONE, np.empty((0, 4)), _NONE)

_recently_composed = lru_cache(maxsize=4)(composed)  # figures and canvas ask for the same maps


class _Segments(NamedTuple):
    """Those that one side has on an image."""

    ids: list[int]
    masks: tuple[object, ...]
    size: Size

    def positions(self) -> RunMap:
        return _recently_composed(self.masks, self.size)

    def as_map(self) -> RunMap:
        runs = self.positions()
        return runs.with_values(np.array([*self.ids, VOID])[runs.values])


class _Tables(Generic[Pairs]):
    """One kind of table, by image."""

    def __init__(self, between: Callable[[RunMap, RunMap], Pairs], empty: Pairs) -> None:
        self.empty: Pairs = empty
        self.as_read: dict[int, Pairs] = {}
        self._between: Callable[[RunMap, RunMap], Pairs] = between
        self._latest: dict[int, tuple[list[_Segments], Pairs]] = {}

    def of(self, wanted: dict[int, list[_Segments]], progress: Progress) -> list[Pairs]:
        """For images whose tables did not come with the files, or no longer hold."""

        def compare(image: int) -> Pairs:
            table = self._between(*(side.positions() for side in wanted[image]))
            return by_id(table, *(side.ids for side in wanted[image]))

        tables = {
            image: latest[1]
            for image, sides in wanted.items()
            if (latest := self._latest.get(image)) and latest[0] == sides
        }
        stale = [image for image in wanted if image not in tables]
        made = in_parallel(compare, stale, tr("Comparing maps"), progress)
        for image, table in zip(stale, made, strict=True):
            tables[image], self._latest[image] = table, (wanted[image], table)
        return [tables[image] for image in wanted]


class MapPixels:
    """Tables name segments by their ids, and VOID where a side has none."""

    def __init__(self, images: Images, maps: set[LabelMap]) -> None:
        """`maps` are those that the remembered tables come from."""
        self._images, self._maps = images, maps
        self._shared = _Tables(Shared.between, Shared(_NONE, _NONE, _NONE))
        self._patches = _Tables(Patches.between, NO_PATCHES)

    def remember(self, image: int, shared: Shared, patches: Patches | None) -> None:
        """Keep the tables of an image as read."""
        self._shared.as_read[image] = shared
        if patches is not None:
            self._patches.as_read[image] = patches

    def shared(self, sides: Sides, images: Ints, progress: Progress = quietly) -> Shared:
        return self._table(sides, images, self._shared, progress).summed()

    def patches(self, sides: Sides, images: Ints, progress: Progress = quietly) -> Patches:
        return self._table(sides, images, self._patches, progress)

    def maps(self, sides: Sides, image: int) -> list[RunMap]:
        """The present maps of an image, holding ids."""
        return [self._segments(side, image).as_map() for side in sides]

    def _segments(self, side: Annotations, image: int) -> _Segments:
        rows = _segment_rows(side, [image])
        return _Segments(rows.tolist(), tuple(side.objects.mask[rows]), self._images.size(image))

    def _table(
        self, sides: Sides, images: Ints, known: _Tables[Pairs], progress: Progress
    ) -> Pairs:
        used, edited = set[int](), set[int]()
        for side in sides:
            rows = _segment_rows(side, images)
            for image, mask in zip(
                side.objects.image[rows].tolist(), side.objects.mask[rows], strict=True
            ):
                used.add(image)
                if not (isinstance(mask, Segment) and mask.map in self._maps):
                    edited.add(image)
        others: dict[int, list[_Segments]] = {
            image: [self._segments(side, image) for side in sides]
            for image in sorted(edited | (used - known.as_read.keys()))
        }
        tables: list[Pairs] = [known.empty]
        tables += [known.as_read[image] for image in sorted(used.difference(others))]
        tables += known.of(others, progress)
        table = joined(tables)
        for ids, side in zip((table.first, table.second), sides, strict=True):
            ids[values_at(side.objects.has(Flag.DELETED), ids, True)] = VOID
        return table


def _segment_rows(side: Annotations, images: Ints | list[int]) -> Ints:
    """Stuff too, even where the side shows only things."""
    rows = side.all_rows(images)
    return rows[~side.objects.has(Flag.DELETED, rows)]


def by_id(table: Pairs, first: Sequence[int], second: Sequence[int] = ()) -> Pairs:
    """A table of positions as one of the ids that each side has there."""
    return table._replace(
        first=np.array([*first, VOID])[table.first], second=np.array([*second, VOID])[table.second]
    )


def joined(tables: Sequence[Pairs]) -> Pairs:
    return type(tables[0])(*arrays.joined(tables))


def values_at(column: NDArray[Scalar], ids: Ints, of_void: int) -> NDArray[Scalar]:
    """`column[ids]`, with `of_void` where an id is VOID."""
    found = np.full(len(ids), of_void, column.dtype)
    found[ids != VOID] = column[ids[ids != VOID]]
    return found


class MapGeometry(Geometry):
    """Segments as instance masks, without decoding their maps again."""

    by_outline = True

    def __init__(self, pixels: MapPixels, sides: Sides) -> None:
        self._pixels, self._sides = pixels, sides

    def predicted_areas(self, objects: Objects, rows: Ints) -> Floats:
        return objects.area[rows]

    def similarities(self, first: Selection, second: Selection, wanted: Wanted) -> Overlaps:
        sides = self._sides
        ids, ids2, pixels = self._pixels.shared(sides, distinct(first.objects.image[first.rows]))
        if first.objects is not sides[0].objects:
            ids, ids2 = ids2, ids
        a, b = first.places(ids), second.places(ids2)
        kept = (np.minimum(ids, ids2) != VOID) & (np.minimum(a, b) >= 0)
        pairs = (kept & (first.group[a] == second.group[b])).nonzero()[0]
        pairs = pairs[stable_order(a[pairs])]
        areas = first.objects.area[ids[pairs]], second.objects.area[ids2[pairs]]
        found = Intersections(a[pairs], b[pairs], pixels[pairs].astype(np.float64), *areas)
        return by_iou(found, wanted.crowds(first))

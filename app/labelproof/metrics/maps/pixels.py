"""Which segments of two label maps share pixels.

What the files gave is kept, so that only an image with edited masks is compared again.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from labelproof.data.annotations import Annotations
from labelproof.data.arrays import Bools, Floats, Ints, Scalar, descending_order, stable_order
from labelproof.data.images import Images
from labelproof.data.label_maps import LabelMap, Segment, composed
from labelproof.data.objects import Flag, Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.data.run_maps import VOID, RunMap, Shared
from labelproof.metrics.overlaps import Geometry, Intersections, Selection

SMALLEST_PATCH = 16  # pixels
MOST_PATCHES = 200  # per image

Sides = Sequence[Annotations]


class Patches(NamedTuple):
    """The larger connected areas in which the same two segments lie on each other."""

    first: Ints
    second: Ints
    pixels: Ints
    xywh: Floats
    seed: Ints
    """One of its pixels, counted column by column."""

    def where(self, kept: Bools | Ints) -> "Patches":
        columns: list[Any] = [column[kept] for column in self]
        return Patches(*columns)

    @staticmethod
    def between(first: RunMap, second: RunMap) -> "Patches":
        first, second = first.aligned(second)
        pairs = (first.values - VOID) * (second.values.max() + 2) + second.values - VOID
        regions = first.with_values(pairs).regions()
        numbers, areas, bounds = regions.measure()
        kept = descending_order(areas.astype(np.float64))[:MOST_PATCHES]
        kept = kept[areas[kept] >= SMALLEST_PATCH]
        run = np.zeros(len(numbers), np.int64)
        np.maximum.at(run, regions.values, np.arange(len(pairs)))
        run = run[kept]
        return Patches(
            first.values[run], second.values[run], areas[kept], bounds[kept], first.starts[run]
        )


Pairs = TypeVar("Pairs", Shared, Patches)

_NONE = np.empty(0, np.int64)
NO_PATCHES = Patches(_NONE, _NONE, _NONE, np.empty((0, 4)), _NONE)

_recently_composed = lru_cache(maxsize=4)(composed)  # figures and canvas ask for the same maps


class MapPixels:
    """Tables name segments by their ids, and VOID where a side has none."""

    def __init__(self, images: Images, maps: set[LabelMap]) -> None:
        """`maps` are those that the remembered tables come from."""
        self._images, self._maps = images, maps
        self._shared: dict[int, Shared] = {}
        self._patches: dict[int, Patches] = {}

    def remember(self, image: int, shared: Shared, patches: Patches | None) -> None:
        """Keep the tables of an image as read."""
        self._shared[image] = shared
        if patches is not None:
            self._patches[image] = patches

    def shared(self, sides: Sides, images: Ints, progress: Progress = quietly) -> Shared:
        empty = Shared(_NONE, _NONE, _NONE)
        return self._table(sides, images, self._shared, Shared.between, empty, progress).summed()

    def patches(self, sides: Sides, images: Ints, progress: Progress = quietly) -> Patches:
        return self._table(sides, images, self._patches, Patches.between, NO_PATCHES, progress)

    def maps(self, sides: Sides, image: int) -> list[RunMap]:
        """The present maps of an image, holding ids."""
        maps = []
        for side in sides:
            rows = side.all_rows([image])
            rows = rows[~side.objects.has(Flag.DELETED, rows)]
            runs = _recently_composed(tuple(side.objects.mask[rows]), self._images.size(image))
            maps.append(runs.with_values(np.append(rows, VOID)[runs.values]))
        return maps

    def _table(
        self,
        sides: Sides,
        images: Ints,
        as_read: dict[int, Pairs],
        between: Callable[[RunMap, RunMap], Pairs],
        empty: Pairs,
        progress: Progress,
    ) -> Pairs:
        used, edited = set[int](), set[int]()
        for side in sides:
            rows = side.all_rows(images)
            rows = rows[~side.objects.has(Flag.DELETED, rows)]
            for image, mask in zip(
                side.objects.image[rows].tolist(), side.objects.mask[rows], strict=True
            ):
                used.add(image)
                if not (isinstance(mask, Segment) and mask.map in self._maps):
                    edited.add(image)
        afresh = sorted(edited | (used - as_read.keys()))
        tables: list[Pairs] = [empty]
        tables += [as_read[image] for image in sorted(used.difference(afresh))]
        tables += in_parallel(
            lambda image: between(*self.maps(sides, image)), afresh, "Comparing maps", progress
        )
        table = joined(tables)
        for ids, side in zip((table.first, table.second), sides, strict=True):
            ids[values_at(side.objects.has(Flag.DELETED), ids, True)] = VOID
        return table


def joined(tables: Sequence[Pairs]) -> Pairs:
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def values_at(column: NDArray[Scalar], ids: Ints, of_void: int) -> NDArray[Scalar]:
    """`column[ids]`, with `of_void` where an id is VOID."""
    found = np.full(len(ids), of_void, column.dtype)
    found[ids != VOID] = column[ids[ids != VOID]]
    return found


class MapGeometry(Geometry):
    """Segments as instance masks, without decoding their maps again."""

    def __init__(self, pixels: MapPixels, sides: Sides) -> None:
        self._pixels, self._sides = pixels, sides

    def predicted_areas(self, objects: Objects, rows: Ints) -> Floats:
        return objects.area[rows]

    def intersections(self, first: Selection, second: Selection) -> Intersections:
        shared = self._pixels.shared(self._sides, np.unique(first.objects.image[first.rows]))
        a, b = _places(first, shared.first), _places(second, shared.second)
        kept = ((a != VOID) & (b != VOID) & (first.group[a] == second.group[b])).nonzero()[0]
        kept = kept[stable_order(a[kept])]
        areas = first.objects.area[shared.first[kept]], second.objects.area[shared.second[kept]]
        return Intersections(a[kept], b[kept], shared.pixels[kept].astype(np.float64), *areas)


def _places(selection: Selection, ids: Ints) -> Ints:
    places = np.full(len(selection.objects), VOID)
    places[selection.rows] = np.arange(len(selection.rows))
    return values_at(places, ids, VOID)

"""Many masks at once, and the pixels that pairs share. Pixels are worked out only when needed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data import extents, rle
from labelproof.data.arrays import Bools, Floats, Ints, batches, run_starts, stable_order
from labelproof.data.extents import AREA, CORNERS, KIND, SIZE, UNCOUNTED
from labelproof.data.masks import Runs, look_at, remember
from labelproof.data.objects import Flag, Objects, outline_of
from labelproof.data.rings import Rings
from labelproof.data.spans import BATCH, Spans

_FEW = 16  # with fewer polygons than this, filling each by itself is quicker


class MaskColumns:
    """The masks of some objects, with the columns of their `extents`. A box stands in for none."""

    def __init__(self, objects: Objects, rows: Ints, image_sizes: Ints) -> None:
        self._masks: NDArray[Any] = objects.mask[rows]
        for place in (~objects.has(Flag.MASKED, rows)).nonzero()[0].tolist():
            self._masks[place] = outline_of(objects, rows[place])
        order = stable_order(rows)  # masks lie in memory by row, and are read quickest that way
        self._table = table = np.empty((len(rows), extents.COLUMNS), np.int64)
        table[order] = extents.table(self._masks[order].tolist())
        self.sizes, self.areas = table[:, SIZE], table[:, AREA]
        sizes = image_sizes.take(objects.image[rows], axis=0)
        if len(places := (table[:, KIND] == extents.OTHER).nonzero()[0]):
            self._masks[places] = _encoded(self._masks[places], sizes[places])
            table[places] = extents.table(self._masks[places])
        if len(places := (table[:, KIND] == extents.UNSEEN).nonzero()[0]):
            look_at(self._masks[places].tolist(), seen := table[places])
            table[places] = seen
        self._is_polygon = table[:, KIND] == extents.POLYGONS
        differs = (self.sizes[:, 0] != sizes[:, 0]) | (self.sizes[:, 1] != sizes[:, 1])
        places = (self._is_polygon & differs).nonzero()[0]
        self.sizes[places], self.areas[places] = sizes[places], UNCOUNTED

    @cached_property
    def corners(self) -> Ints:
        return np.minimum(self._table[:, CORNERS], np.tile(self.sizes, 2))

    @property
    def bounds(self) -> Floats:
        xywh = self.corners.astype(np.float64)
        xywh[:, 2:] -= xywh[:, :2]
        return xywh

    @property
    def frames(self) -> Ints:
        """One number for each size of frame."""
        return self.sizes[:, 0] << 32 | self.sizes[:, 1]

    @property
    def widths(self) -> Ints:
        return self.corners[:, 2] - self.corners[:, 0]

    def count_pixels(self) -> None:
        """Leave no area uncounted."""
        places = (self.areas == UNCOUNTED).nonzero()[0]
        if len(places):
            for batch in batches(self.widths[places], BATCH):
                self.spans(places[batch])

    def spans(self, places: Ints) -> Spans:
        """The pixels of some masks. Their areas are known afterwards."""
        masks, sizes, is_polygon = self._masks[places], self.sizes[places], self._is_polygon[places]
        if np.count_nonzero(is_polygon) < _FEW:
            masks[is_polygon] = _encoded(masks[is_polygon], sizes[is_polygon])
            spans = rle.spans([runs.counts for runs in masks.tolist()], sizes)
        elif is_polygon.all():
            spans = Rings.of([mask.rings for mask in masks.tolist()]).filled(sizes)
        else:
            polygons, runs = self.spans(places[is_polygon]), self.spans(places[~is_polygon])
            return polygons.followed_by(runs, (~is_polygon).argsort(kind="stable").argsort())
        uncounted = (self.areas[places] == UNCOUNTED).nonzero()[0]
        if len(places := places[uncounted]):
            self.areas[places] = spans.areas()[uncounted]
            remember(self._masks[places].tolist(), self._table[places])
        return spans


def _encoded(masks: NDArray[Any], sizes: Ints) -> list[Runs]:
    pairs = zip(masks.tolist(), zip(*sizes.T.tolist(), strict=True), strict=True)
    return [mask.runs(size) for mask, size in pairs]


def shared_pixels(
    masks: MaskColumns,
    a: Ints,
    masks2: MaskColumns,
    b: Ints,
    group: Ints,
    matter: Callable[[Ints], Bools],
) -> Floats:
    """For each pair `a`, `b` whose bounds overlap; 0 for those that do not `matter`.

    `matter` is given positions of pairs, and is asked again as areas become known.
    Masks with frames of different sizes share nothing.
    """
    shared = np.zeros(len(a))

    def count(pairs: Ints) -> None:
        places, own = np.unique(a[pairs], return_inverse=True)
        spans = masks.spans(places)
        kept = matter(pairs)
        if kept.any():
            pairs = pairs[kept]
            places, theirs = np.unique(b[pairs], return_inverse=True)
            spans2 = masks2.spans(places)
            shared[pairs] = spans.shared(own[kept], spans2, theirs, left[pairs], right[pairs])

    pairs = (masks.frames[a] == masks2.frames[b]).nonzero()[0]
    pairs = pairs[matter(pairs)]
    if len(pairs):
        left = np.maximum(masks.corners[:, 0][a], masks2.corners[:, 0][b])
        right = np.minimum(masks.corners[:, 2][a], masks2.corners[:, 2][b])
        # Callers spread their batches over the cores; more threads here would only wait.
        for batch in _whole_groups(pairs, group[pairs], (right - left)[pairs]):
            count(batch)
    return shared


def _whole_groups(pairs: Ints, group: Ints, weights: Ints) -> list[Ints]:
    """Batches that split no group, so that each mask is worked out only once."""
    if weights.sum() <= BATCH:
        return [pairs]
    order = stable_order(group)
    starts = run_starts(group[order]).nonzero()[0]
    parts = batches(np.add.reduceat(weights[order], starts), BATCH)
    return np.split(pairs[order], [starts[part[0]] for part in parts[1:]])

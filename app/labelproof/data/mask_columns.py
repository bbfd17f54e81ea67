"""Many masks at once. Their pixels are worked out only where they are asked for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data import extents, rle
from labelproof.data.arrays import Floats, Ints, batches, stable_order
from labelproof.data.extents import AREA, CORNERS, SIZE, UNCOUNTED
from labelproof.data.masks import Polygons, Runs, rectangle
from labelproof.data.objects import Flag, Objects
from labelproof.data.rings import Rings
from labelproof.data.spans import BATCH, Spans

_FEW = 16  # with fewer polygons than this, filling each by itself is quicker


class MaskColumns:
    """The masks of some objects, with the columns of their `extents`. A box stands in for none."""

    def __init__(self, objects: Objects, rows: Ints, image_sizes: Ints) -> None:
        self._masks: NDArray[Any] = objects.mask[rows]
        for place in (~objects.has(Flag.MASKED, rows)).nonzero()[0].tolist():
            self._masks[place] = rectangle(objects.xywh[rows[place]])
        order = stable_order(rows)  # masks lie in memory by row, and are read quickest that way
        self._table = table = np.empty((len(rows), extents.COLUMNS), np.int64)
        table[order] = extents.table(
            [getattr(mask, "extent", extents.UNKNOWN) for mask in self._masks[order].tolist()]
        )
        self.corners, self.sizes, self.areas = table[:, CORNERS], table[:, SIZE], table[:, AREA]
        sizes = image_sizes.take(objects.image[rows], axis=0)
        unsure = (self.sizes[:, 0] != sizes[:, 0]) | (self.sizes[:, 1] != sizes[:, 1])
        if unsure.any():
            self._look_at(unsure.nonzero()[0], sizes)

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
        masks, sizes = self._masks[places], self.sizes[places]
        in_bulk = _polygons_if_many(masks)
        if in_bulk.all():
            spans = Rings.of([mask.rings for mask in masks]).filled(sizes)
        elif in_bulk.any():
            order = (~in_bulk).argsort(kind="stable").argsort()
            return self.spans(places[in_bulk]).followed_by(self.spans(places[~in_bulk]), order)
        else:
            spans = rle.spans([runs.counts for runs in _encoded(masks, sizes)], sizes)
        uncounted = (self.areas[places] == UNCOUNTED).nonzero()[0]
        if len(uncounted):
            self.areas[places[uncounted]] = spans.areas()[uncounted]
            self._remember(places[uncounted])
        return spans

    def _look_at(self, places: Ints, image_sizes: Ints) -> None:
        """Find the extents of masks that know none for their image's size."""
        in_bulk = _polygons_if_many(self._masks[places])
        singly, places = places[~in_bulk], places[in_bulk]
        self._masks[singly] = _encoded(self._masks[singly], image_sizes[singly])
        self._table[singly] = extents.table([runs.extent for runs in self._masks[singly]])
        if len(places):
            corners = Rings.of([mask.rings for mask in self._masks[places]]).pixel_corners()
            self.sizes[places], self.areas[places] = image_sizes[places], UNCOUNTED
            self.corners[places] = corners.clip(0, np.tile(image_sizes[places], 2))
            self._remember(places)

    def _remember(self, places: Ints) -> None:
        records = extents.packed(self._table[places])
        for polygons, record in zip(self._masks[places].tolist(), records, strict=True):
            polygons.extent = record


def _polygons_if_many(masks: NDArray[Any]) -> NDArray[np.bool_]:
    is_polygon = np.array([type(mask) is Polygons for mask in masks.tolist()], np.bool_)
    return is_polygon & (np.count_nonzero(is_polygon) >= _FEW)


def _encoded(masks: NDArray[Any], sizes: Ints) -> list[Runs]:
    pairs = zip(masks.tolist(), zip(*sizes.T.tolist(), strict=True), strict=True)
    return [mask.runs(size) for mask, size in pairs]

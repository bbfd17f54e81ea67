"""The one primitive: which objects of two sets overlap, and by how much."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Bytes, Floats, Ints, descending_order, joined
from labelproof.data.boxes import Intersections, box_intersections
from labelproof.data.extents import UNCOUNTED
from labelproof.data.images import Images
from labelproof.data.mask_columns import MaskColumns, shared_pixels
from labelproof.data.objects import Flag, Objects


class Overlaps(NamedTuple):
    """A sparse table of pairs. One prediction's pairs come in the ground truth's order."""

    truth: Ints
    prediction: Ints
    iou: Floats

    def where(self, kept: Bools | Ints | slice) -> "Overlaps":
        return Overlaps(self.truth[kept], self.prediction[kept], self.iou[kept])

    def between(self, truth: "Selection", predictions: "Selection", least: float) -> "Overlaps":
        """From a table by id, the pairs of two selections as `Geometry.overlaps` gives them."""
        pairs = Overlaps(truth.places(self.truth), self.prediction, self.iou)
        pairs = pairs.where(((pairs.truth >= 0) & (pairs.iou >= least)).nonzero()[0])
        pairs = pairs._replace(prediction=predictions.places(pairs.prediction))
        return pairs.where((pairs.prediction >= 0).nonzero()[0])

    def one_to_one(self) -> Ints:
        """The positions of the pairs that win when the highest IoU chooses first."""
        won = self.uncontested()
        rivals = (~won).nonzero()[0]
        rivals = rivals[descending_order(self.iou[rivals])]
        taken, taken2 = set[int](), set[int]()
        ends = self.truth[rivals].tolist(), self.prediction[rivals].tolist()
        for pair, first, second in zip(rivals.tolist(), *ends, strict=True):
            if first not in taken and second not in taken2:
                won[pair] = True
                taken.add(first)
                taken2.add(second)
        return won.nonzero()[0]

    def uncontested(self) -> Bools:
        """Which pairs share neither object with another."""
        first, second = (np.bincount(rows)[rows] == 1 for rows in (self.truth, self.prediction))
        return np.asarray(first & second)

    @staticmethod
    def joined(tables: Sequence["Overlaps"]) -> "Overlaps":
        return Overlaps(*joined([NO_OVERLAPS, *tables]))


NO_OVERLAPS = Overlaps(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


class Selection(NamedTuple):
    """Some rows of a set. Only rows of the same group are compared."""

    objects: Objects
    rows: Ints
    group: Ints

    @staticmethod
    def by_image(objects: Objects, rows: Ints) -> "Selection":
        return Selection(objects, rows, objects.image[rows])

    def where(self, kept: Bools | Ints | slice) -> "Selection":
        return Selection(self.objects, self.rows[kept], self.group[kept])

    def places(self, ids: Ints) -> Ints:
        """Where each id is in `rows`, or -1."""
        if len(self.rows) and len(ids) < len(self.objects) // 256:  # spares a table of all ids
            order = self.rows.argsort()
            nearest = order.take(self.rows.searchsorted(ids, sorter=order), mode="clip")
            return np.where(self.rows[nearest] == ids, nearest, -1)
        place = np.zeros(len(self.objects), np.int32)
        place[self.rows] = np.arange(1, len(self.rows) + 1)
        return place[ids].astype(np.int64) - 1


class Wanted(NamedTuple):
    """The pairs that a caller has a use for."""

    least: float = 0
    least_across: float = 0
    """Pairs of two classes may be left out if they are less alike than this."""
    later_first: bool = False
    symmetric: bool = False
    """Whether neither side is the ground truth, so that swapping them changes nothing."""

    def among(self, pairs: Overlaps) -> Bools:
        reached = pairs.iou >= self.least
        return reached & (pairs.truth > pairs.prediction) if self.later_first else reached

    def crowds(self, first: Selection) -> Bools:
        """The objects that are measured by the share of the other one that lies on them."""
        return first.objects.has(0 if self.symmetric else Flag.CROWD, first.rows)


class Geometry(ABC):
    """What objects are compared by: a similarity from 0 to 1, which the code calls IoU."""

    effort: ClassVar = 1
    """The work on one object, in boxes. It decides how many are measured together."""
    related: ClassVar = 0.1
    """The similarity from which two shapes may be of one object."""
    by_points: ClassVar = False
    by_outline: ClassVar = False
    """Whether it looks at masks."""

    @abstractmethod
    def similarities(self, first: Selection, second: Selection, wanted: Wanted) -> Overlaps:
        """The pairs that are alike at all. Those that are not wanted may be left out."""

    @abstractmethod
    def predicted_areas(self, objects: Objects, rows: Ints) -> Floats:
        """The areas that sort predictions into small, medium and large."""

    def labelled_areas(self, objects: Objects, rows: Ints) -> Floats:
        return objects.area[rows]

    def boxes(self, objects: Objects, rows: Ints) -> Floats:
        """Around what is compared."""
        return objects.xywh.take(rows, axis=0)

    def unscored(self, objects: Objects, rows: Ints) -> Bools | bool:
        """The labels that lack what is compared, and are ignored."""
        return False

    @property
    def notes(self) -> list[str]:
        """Sentences on the choices behind the similarity."""
        return []

    def point_kinds(self, truth_rows: Ints, rows: Ints) -> Bytes:
        """Where it compares points: a `PointKind` by pair of label and prediction, and by point."""
        return np.empty((len(rows), 0), np.uint8)

    def point_names(self, label: int, count: int) -> list[str]:
        return [str(number + 1) for number in range(count)]

    def overlaps(
        self, truth: Selection, predictions: Selection, least: float = 0, least_across: float = 0
    ) -> Overlaps:
        """Every pair with a similarity of at least `least`, as positions in the selections."""
        return self._overlaps(truth, predictions, Wanted(least, least_across))

    def overlaps_of_peers(self, first: Selection, second: Selection, least: float) -> Overlaps:
        return self._overlaps(first, second, Wanted(least, symmetric=True))

    def overlaps_within(
        self, selection: Selection, least: float = 0, peers: bool = False
    ) -> Overlaps:
        """The same for one selection with itself: each pair once, the later position first."""
        return self._overlaps(selection, selection, Wanted(least, 0, True, peers))

    def _overlaps(self, first: Selection, second: Selection, wanted: Wanted) -> Overlaps:
        if not len(first.rows) or not len(second.rows):
            return NO_OVERLAPS
        found = self.similarities(first, second, wanted)
        is_choosy = wanted.least or wanted.later_first
        return found.where(wanted.among(found).nonzero()[0]) if is_choosy else found


def iou_of(shared: Floats, area: Floats, own_area: Floats, crowd: Bools | bool = False) -> Floats:
    """Against a crowd, the share of the second shape that lies on it."""
    return shared / np.where(crowd, own_area, own_area + area - shared)


def by_iou(found: Intersections, crowds: Bools) -> Overlaps:
    first, second, shared, area, own_area = found
    return Overlaps(first, second, iou_of(shared, area, own_area, crowds[first]))


class BoxGeometry(Geometry):
    def __init__(self, padding: float = 0) -> None:
        self._padding = padding

    def predicted_areas(self, objects: Objects, rows: Ints) -> Floats:
        areas = boxes.areas(objects.xywh.take(rows, axis=0))
        from_mask = objects.has(Flag.BOX_FROM_MASK, rows)
        areas[from_mask] = objects.area[rows[from_mask]]
        return areas

    def similarities(self, first: Selection, second: Selection, wanted: Wanted) -> Overlaps:
        xywh, xywh2 = (side.objects.xywh.take(side.rows, axis=0) for side in (first, second))
        if self._padding:
            xywh[:, 2:] += self._padding
            xywh2[:, 2:] += self._padding
        found = box_intersections(xywh, first.group, xywh2, second.group)
        return by_iou(found, wanted.crowds(first))


class MaskGeometry(Geometry):
    """Bounds and areas rule out most pairs, so that few masks have to be decoded or filled."""

    effort = 6
    by_outline = True

    def __init__(self, images: Images) -> None:
        self._sizes = images.sizes

    def predicted_areas(self, objects: Objects, rows: Ints) -> Floats:
        masks = MaskColumns(objects, rows, self._sizes)
        masks.count_pixels()
        return masks.areas.astype(np.float64)

    def similarities(self, first: Selection, second: Selection, wanted: Wanted) -> Overlaps:
        masks = masks2 = MaskColumns(first.objects, first.rows, self._sizes)
        if second is not first:
            masks2 = MaskColumns(second.objects, second.rows, self._sizes)
        a, b, most, _, _ = box_intersections(masks.bounds, first.group, masks2.bounds, second.group)
        crowd = wanted.crowds(first)[a]
        across: Bools = first.objects.label[first.rows[a]] != second.objects.label[second.rows[b]]

        def matter(pairs: Ints) -> Bools:
            if not (wanted.least or wanted.least_across):
                return np.ones(len(pairs), np.bool_)
            own, theirs = a[pairs], b[pairs]
            iou = _highest_iou(most[pairs], masks.areas[own], masks2.areas[theirs], crowd[pairs])
            is_faint = across[pairs] & (iou < wanted.least_across)
            return wanted.among(Overlaps(own, theirs, iou)) & ~is_faint

        shared = shared_pixels(masks, a, masks2, b, first.group[a], matter)
        met = shared.nonzero()[0]
        a, b, shared = a[met], b[met], shared[met]
        area, own_area = (own.astype(np.float64) for own in (masks.areas[a], masks2.areas[b]))
        return Overlaps(a, b, iou_of(shared, area, own_area, crowd[met]))


def _highest_iou(most: Floats, truth_area: Ints, own_area: Ints, crowd: Bools) -> Floats:
    """The IoU that masks would have if they shared as much as their bounds and areas allow."""
    for area in truth_area, own_area:
        most = np.where(area == UNCOUNTED, most, np.minimum(most, area))
    # An uncounted mask does best by having nothing but the shared pixels.
    own = np.maximum(own_area, np.maximum(most, 1))
    return iou_of(most, np.maximum(truth_area, most), own, crowd)

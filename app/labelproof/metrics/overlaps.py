"""The one primitive: which objects of two sets overlap, and by how much."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints, ranges, run_starts, stable_order
from labelproof.data.images import Images
from labelproof.data.masks import Runs, rectangle
from labelproof.data.objects import Flag, Objects


class Overlaps(NamedTuple):
    """A sparse table of pairs. One prediction's pairs come in the ground truth's order."""

    truth: Ints
    prediction: Ints
    iou: Floats

    def where(self, kept: Bools | Ints | slice) -> "Overlaps":
        return Overlaps(self.truth[kept], self.prediction[kept], self.iou[kept])

    @staticmethod
    def joined(tables: Sequence["Overlaps"]) -> "Overlaps":
        return Overlaps(*map(np.concatenate, zip(NO_OVERLAPS, *tables, strict=True)))


NO_OVERLAPS = Overlaps(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


class Selection(NamedTuple):
    """Some rows of a set. Only rows of the same group are compared."""

    objects: Objects
    rows: Ints
    group: Ints


class Intersections(NamedTuple):
    """Pairs as positions in two selections, with their shared area and the area of each."""

    first: Ints
    second: Ints
    shared: Floats
    first_area: Floats
    second_area: Floats


class Geometry(ABC):
    """What objects are compared by. A new kind of shape needs only these two methods."""

    @abstractmethod
    def intersections(self, first: Selection, second: Selection) -> Intersections: ...

    @abstractmethod
    def predicted_areas(self, objects: Objects, rows: Ints) -> Floats:
        """The areas that sort predictions into small, medium and large."""

    def overlaps(self, truth: Selection, predictions: Selection) -> Overlaps:
        """Every pair that shares area, as positions in the selections.

        Against a crowd, the IoU is the share of the prediction that lies on it.
        """
        if not len(truth.rows) or not len(predictions.rows):
            return NO_OVERLAPS
        first, second, shared, truth_area, own_area = self.intersections(truth, predictions)
        crowd = truth.objects.has(Flag.CROWD, truth.rows)[first]
        return Overlaps(
            first, second, shared / np.where(crowd, own_area, own_area + truth_area - shared)
        )


class BoxGeometry(Geometry):
    def __init__(self, padding: float = 0) -> None:
        self._padding = padding

    def predicted_areas(self, objects: Objects, rows: Ints) -> Floats:
        areas = boxes.areas(objects.xywh.take(rows, axis=0))
        from_mask = objects.has(Flag.BOX_FROM_MASK, rows)
        areas[from_mask] = objects.area[rows[from_mask]]
        return areas

    def intersections(self, first: Selection, second: Selection) -> Intersections:
        # With `second` sorted by left edge, each box's candidates are one stretch of it.
        order = stable_order(_sweep_keys(second.group, second.objects.xywh[:, 0][second.rows]))
        left, top, right, bottom, area = self._edges(first.objects, first.rows)
        left2, top2, right2, bottom2, area2 = self._edges(second.objects, second.rows[order])
        group2 = second.group[order]
        furthest_right = np.maximum.accumulate(_sweep_keys(group2, right2))
        start = furthest_right.searchsorted(_sweep_keys(first.group, left))
        stop = _sweep_keys(group2, left2).searchsorted(_sweep_keys(first.group, right), "right")
        counts = np.maximum(stop - start, 0)

        b = ranges(start, counts)
        height = np.minimum(bottom.repeat(counts), bottom2[b])
        height -= np.maximum(top.repeat(counts), top2[b])
        level = (height > 0).nonzero()[0]
        a, b = np.arange(len(counts)).repeat(counts)[level], b[level]
        width = np.minimum(right[a], right2[b]) - np.maximum(left[a], left2[b])
        shared = width * height[level]
        touching = (shared > 0).nonzero()[0]
        a, b = a[touching], b[touching]
        return Intersections(a, order[b], shared[touching], area[a], area2[b])

    def _edges(self, objects: Objects, rows: Ints) -> tuple[Floats, ...]:
        left, top, width, height = objects.xywh.take(rows, axis=0).T.copy()
        width += self._padding
        height += self._padding
        return left, top, left + width, top + height, width * height


def _sweep_keys(group: Ints, x: Floats) -> Ints:
    """Integers that sort by group and then, to the pixel, by x."""
    pixel: Ints = np.minimum(np.maximum(x, 0), 0xFFFF).astype(np.int64)
    return group << 16 | pixel


class MaskGeometry(Geometry):
    def __init__(self, images: Images) -> None:
        self._sizes = [(width, height) for width, height in images.sizes.tolist()]

    def predicted_areas(self, objects: Objects, rows: Ints) -> Floats:
        return np.array([runs.area for runs in self._runs(objects, rows)], np.float64)

    def intersections(self, first: Selection, second: Selection) -> Intersections:
        order, order2 = stable_order(first.group), stable_order(second.group)
        order2 = order2[np.isin(second.group[order2], first.group)]
        group, group2 = first.group[order], second.group[order2]
        runs = self._runs(first.objects, first.rows[order])
        runs2 = self._runs(second.objects, second.rows[order2])
        encoded, encoded2 = [r.as_coco() for r in runs], [r.as_coco() for r in runs2]

        groups = group2[run_starts(group2)]
        start, stop = group.searchsorted(groups), group.searchsorted(groups, "right")
        start2, stop2 = group2.searchsorted(groups), group2.searchsorted(groups, "right")
        # Against a "crowd", pycocotools gives the shared area as a fraction of the first mask.
        blocks = [
            coco_mask.iou(encoded[i:j], encoded2[k:m], [1] * (m - k)).ravel()
            for i, j, k, m in np.column_stack([start, stop, start2, stop2]).tolist()
        ]
        fractions = np.concatenate([NO_OVERLAPS.iou, *blocks])
        cells = (fractions > 0).nonzero()[0]
        sizes = (stop - start) * (stop2 - start2)
        block = sizes.cumsum().searchsorted(cells, "right")
        row, column = np.divmod(cells - (sizes.cumsum() - sizes)[block], (stop2 - start2)[block])
        a, b = start[block] + row, start2[block] + column

        area = np.array([r.area for r in runs], np.float64)[a]
        area2 = np.array([r.area for r in runs2], np.float64)[b]
        return Intersections(order[a], order2[b], np.rint(fractions[cells] * area), area, area2)

    def _runs(self, objects: Objects, rows: Ints) -> list[Runs]:
        return [
            (mask or rectangle(objects.xywh[row])).runs(self._sizes[image])
            for row, image, mask in zip(
                rows.tolist(), objects.image[rows].tolist(), objects.mask[rows], strict=True
            )
        ]

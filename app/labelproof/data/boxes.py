"""Boxes. They are stored as x, y, width, height, which reproduces COCO's arithmetic bit for bit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from labelproof.data.arrays import Floats, Ints, batches, joined, ranges, stable_order

Box = tuple[float, float, float, float]
"""Pixel corners: left, top, right, bottom."""

DECIMALS = 6
"""Computed coordinates are rounded to this, so that every format can write them back exactly."""

MAX_COORDINATE = 1e6


def from_corners(xyxy: ArrayLike) -> Floats:
    """Stored boxes for corners, along the last axis."""
    rounded = np.round(np.asarray(xyxy, np.float64), DECIMALS)
    size = np.round(rounded[..., 2:] - rounded[..., :2], DECIMALS)
    return np.concatenate([rounded[..., :2], size], axis=-1)


def corners(xywh: Floats) -> Floats:
    """The corners of stored boxes, for showing and writing."""
    start = xywh[..., :2]
    return np.concatenate([start, start + xywh[..., 2:]], axis=-1).round(9)


def areas(xywh: Floats) -> Floats:
    """Width times height, or 0 for a box that is inside out."""
    return np.maximum(xywh[..., 2], 0) * np.maximum(xywh[..., 3], 0)


_BATCH = 500_000  # candidate pairs tried together


class Intersections(NamedTuple):
    """Pairs as positions in two selections, with their shared area and the area of each."""

    first: Ints
    second: Ints
    shared: Floats
    first_area: Floats
    second_area: Floats

    @property
    def iou(self) -> Floats:
        return self.shared / (self.first_area + self.second_area - self.shared)


def box_intersections(xywh: Floats, group: Ints, xywh2: Floats, group2: Ints) -> Intersections:
    """Only boxes of the same group are compared. Pairs come in the order of the first boxes."""
    parts = list(in_batches(xywh, group, xywh2, group2))
    return parts[0] if len(parts) == 1 else Intersections(*joined(parts))


def in_batches(xywh: Floats, group: Ints, xywh2: Floats, group2: Ints) -> Iterator[Intersections]:
    # With the second boxes sorted by left edge, each first box's candidates are one stretch.
    order = stable_order(_sweep_keys(group2, xywh2[:, 0]))
    left, top, right, bottom, area = _edges(xywh)
    left2, top2, right2, bottom2, area2 = _edges(xywh2.take(order, axis=0))
    group2 = group2[order]
    furthest_right = np.maximum.accumulate(_sweep_keys(group2, right2))
    start = furthest_right.searchsorted(_sweep_keys(group, left))
    stop = _sweep_keys(group2, left2).searchsorted(_sweep_keys(group, right), "right")
    candidates = np.maximum(stop - start, 0)

    few = candidates.sum() <= _BATCH
    for own in [np.arange(len(candidates))] if few else batches(candidates, _BATCH):
        counts = candidates[own]
        b = ranges(start[own], counts)
        height = np.minimum(bottom[own].repeat(counts), bottom2[b])
        height -= np.maximum(top[own].repeat(counts), top2[b])
        level = (height > 0).nonzero()[0]
        a, b = own.repeat(counts)[level], b[level]
        width = np.minimum(right[a], right2[b]) - np.maximum(left[a], left2[b])
        shared = width * height[level]
        touching = (shared > 0).nonzero()[0]
        a, b = a[touching], b[touching]
        yield Intersections(a, order[b], shared[touching], area[a], area2[b])


def _edges(xywh: Floats) -> tuple[Floats, ...]:
    left, top, width, height = xywh.T.copy()
    return left, top, left + width, top + height, width * height


def _sweep_keys(group: Ints, x: Floats) -> Ints:
    """Integers that sort by group and then, to the pixel, by x."""
    pixel: Ints = np.minimum(np.maximum(x, 0), 0xFFFF).astype(np.int64)
    return group << 16 | pixel

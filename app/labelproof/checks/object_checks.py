"""Checks that look at one object at a time, so that an edit repeats them on its own rows only."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from labelproof.data import boxes, masks
from labelproof.data.arrays import Bools, Floats
from labelproof.data.columns import CORNERS, KEYPOINTS, OpenColumn
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import Severity
from labelproof.data.words import tr_later


@dataclass
class Batch:
    """The objects to check."""

    objects: Objects
    images: Images

    @cached_property
    def of_masks(self) -> tuple[Floats, Floats]:
        """The bounds and area of each mask; NaN for objects without one."""
        bounds, areas = np.full((len(self.objects), 4), np.nan), np.full(len(self.objects), np.nan)
        masked = self.objects.has(Flag.MASKED)
        bounds[masked], areas[masked] = masks.measure(self.objects.mask[masked].tolist())
        return bounds, areas


class ObjectCheck(NamedTuple):
    code: str
    severity: Severity
    message: str
    fails: Callable[[Batch], Bools]
    truth_only: bool = False
    column: OpenColumn | None = None
    """An open column without which there is nothing to check."""
    blocks_pixels: bool = False
    """Whether it makes a score of masks or label maps meaningless."""


def _has_no_area(batch: Batch) -> Bools:
    _, _, width, height = batch.objects.xywh.T
    return np.asarray((width <= 0) | (height <= 0))


def _corners_are_in_line(batch: Batch) -> Bools:
    is_flat = batch.objects.have(CORNERS) & (batch.objects.area <= 0)
    return is_flat & ~sides_cross(batch) & ~_has_no_area(batch)


def sides_cross(batch: Batch) -> Bools:
    """A simple outline of four corners turns the same way at three of them, at least."""
    corners = batch.objects.cells(CORNERS)
    sides = np.roll(corners, -1, axis=1) - corners
    (x, y), (next_x, next_y) = sides.T, np.roll(sides, -1, axis=1).T
    turns = x * next_y - y * next_x
    return np.asarray(((turns > 0).sum(axis=0) == 2) & ((turns < 0).sum(axis=0) == 2))


def _leaves_the_image(batch: Batch) -> Bools:
    """A rotated box near the edge has corners outside, so its centre is what counts."""
    objects, images = batch.objects, batch.images
    outside, rotated = np.zeros(len(objects), bool), objects.have(CORNERS)
    for axis in 0, 1:
        side, start = images.sizes[:, axis][objects.image], objects.xywh[:, axis]
        length = objects.xywh[:, axis + 2]
        leeway = 1 + side / 500 + rotated * length / 2
        outside |= (start < -leeway) | (start + length > side + leeway)
    return outside & (images.size_known | ~images.in_pixels)[objects.image]


def _area_cannot_fit_box(batch: Batch) -> Bools:
    objects = batch.objects
    too_large = objects.area > 1.05 * boxes.areas(objects.xywh + np.array([0, 0, 2, 2]))
    is_plain = ~objects.has(Flag.MASKED) & ~objects.have(CORNERS)
    return (too_large | (objects.area <= 0)) & is_plain & ~_has_no_area(batch)


def _area_contradicts_mask(batch: Batch) -> Bools:
    bounds, areas = batch.of_masks
    # Tools measure a polygon by formula or by filling it, which differ along its edge.
    leeway = 0.1 * areas + bounds[:, 2] + bounds[:, 3]
    return np.asarray(np.abs(batch.objects.area - areas) > leeway)


def _box_contradicts_mask(batch: Batch) -> Bools:
    bounds, _ = batch.of_masks
    leeway = 2 + 0.05 * np.tile(bounds[:, 2:], 2)
    gaps = np.abs(boxes.corners(batch.objects.xywh) - boxes.corners(bounds))
    return np.asarray((gaps > leeway).any(axis=1))


def _mask_has_another_size(batch: Batch) -> Bools:
    """Polygons have no size, and fit any image."""
    objects = batch.objects
    rows = objects.has(Flag.MASKED).nonzero()[0]
    sizes = [getattr(mask, "size", (0, 0)) for mask in objects.mask[rows].tolist()]
    width, height = np.fromiter(chain.from_iterable(sizes), np.int64).reshape(-1, 2).T
    wanted = batch.images.sizes[objects.image[rows]]
    differs = np.zeros(len(objects), bool)
    differs[rows] = (width > 0) & ((width != wanted[:, 0]) | (height != wanted[:, 1]))
    return differs


def _points_beyond(objects: Objects, xywh: Floats, leeway: Floats) -> Bools:
    """Which objects have a labelled keypoint outside a box of theirs."""
    points = objects.cells(KEYPOINTS)
    offsets = np.abs(points[..., :2] - (xywh[:, :2] + xywh[:, 2:] / 2)[:, None])
    is_outside = (offsets > (xywh[:, 2:] / 2 + leeway)[:, None]).any(axis=2)
    return np.asarray((is_outside & (points[..., 2] > 0)).any(axis=1))


def _point_leaves_the_image(batch: Batch) -> Bools:
    sizes, on = batch.images.sizes[batch.objects.image], batch.objects.image
    outside = _points_beyond(batch.objects, np.hstack([0.0 * sizes, sizes]), 1 + sizes / 500)
    return outside & (batch.images.size_known | ~batch.images.in_pixels)[on]


def _point_is_far_from_its_box(batch: Batch) -> Bools:
    """Hidden points often lie a little outside a box that holds only what is seen."""
    xywh = batch.objects.xywh
    return _points_beyond(batch.objects, xywh, xywh[:, 2:].max(axis=1, keepdims=True))


def _visibility_is_odd(batch: Batch) -> Bools:
    visibility = np.nan_to_num(batch.objects.cells(KEYPOINTS)[..., 2])
    return np.asarray(~np.isin(visibility, (0, 1, 2)).all(axis=1))


OBJECT_CHECKS = (
    ObjectCheck(
        "degenerate-shape",
        "warning",
        tr_later("The box has no area or a negative size. It counts, and cannot match."),
        _has_no_area,
    ),
    ObjectCheck(
        "degenerate-shape",
        "warning",
        tr_later("The corners of the rotated box are out of order, so that its sides cross."),
        sides_cross,
        column=CORNERS,
    ),
    ObjectCheck(
        "out-of-bounds", "warning", tr_later("The box reaches beyond its image."), _leaves_the_image
    ),
    ObjectCheck(
        "stale-area",
        "warning",
        tr_later(
            "The stated area cannot be true of the box. It still decides small, medium or large."
        ),
        _area_cannot_fit_box,
        truth_only=True,
    ),
    ObjectCheck(
        "stale-area",
        "warning",
        tr_later("The stated area contradicts the mask. It still decides small, medium or large."),
        _area_contradicts_mask,
        truth_only=True,
    ),
    ObjectCheck(
        "stale-area",
        "warning",
        tr_later("The box does not fit the object's mask."),
        _box_contradicts_mask,
        truth_only=True,
    ),
    ObjectCheck(
        "degenerate-shape",
        "warning",
        tr_later("The corners of the rotated box lie on a line. It counts, and cannot match."),
        _corners_are_in_line,
        column=CORNERS,
    ),
    ObjectCheck(
        "out-of-bounds",
        "warning",
        tr_later("A labelled keypoint lies beyond its image. It still counts."),
        _point_leaves_the_image,
        truth_only=True,
        column=KEYPOINTS,
    ),
    ObjectCheck(
        "keypoints",
        "warning",
        tr_later("A labelled keypoint lies far from its object's box. It still counts."),
        _point_is_far_from_its_box,
        truth_only=True,
        column=KEYPOINTS,
    ),
    ObjectCheck(
        "keypoints",
        "warning",
        tr_later("A keypoint's visibility is not 0, 1 or 2. Any above 0 counts as labelled."),
        _visibility_is_odd,
        truth_only=True,
        column=KEYPOINTS,
    ),
    ObjectCheck(
        "image-size",
        "error",
        tr_later(
            "The mask is not the size of its image, so it cannot be compared with other masks."
        ),
        _mask_has_another_size,
        blocks_pixels=True,
    ),
)

"""Checks that look at one object at a time, so that an edit repeats them on its own rows only."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from labelproof.data import boxes, masks
from labelproof.data.arrays import Bools, Floats
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import Severity


@dataclass
class Sample:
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
    fails: Callable[[Sample], Bools]
    truth_only: bool = False
    blocks_pixels: bool = False
    """Whether it makes a score of masks or label maps meaningless."""


def _has_no_area(sample: Sample) -> Bools:
    _, _, width, height = sample.objects.xywh.T
    return np.asarray((width <= 0) | (height <= 0))


def _leaves_the_image(sample: Sample) -> Bools:
    objects, images = sample.objects, sample.images
    outside = np.zeros(len(objects), bool)
    for axis in 0, 1:
        side, start = images.sizes[:, axis][objects.image], objects.xywh[:, axis]
        rounding = 1 + side / 500
        outside |= (start < -rounding) | (start + objects.xywh[:, axis + 2] > side + rounding)
    return outside & (images.size_known | ~images.in_pixels)[objects.image]


def _area_cannot_fit_box(sample: Sample) -> Bools:
    objects = sample.objects
    too_large = objects.area > 1.05 * boxes.areas(objects.xywh + np.array([0, 0, 2, 2]))
    return (too_large | (objects.area <= 0)) & ~objects.has(Flag.MASKED) & ~_has_no_area(sample)


def _area_contradicts_mask(sample: Sample) -> Bools:
    bounds, areas = sample.of_masks
    # Tools measure a polygon by formula or by filling it, which differ along its edge.
    leeway = 0.1 * areas + bounds[:, 2] + bounds[:, 3]
    return np.asarray(np.abs(sample.objects.area - areas) > leeway)


def _box_contradicts_mask(sample: Sample) -> Bools:
    bounds, _ = sample.of_masks
    leeway = 2 + 0.05 * np.tile(bounds[:, 2:], 2)
    gaps = np.abs(boxes.corners(sample.objects.xywh) - boxes.corners(bounds))
    return np.asarray((gaps > leeway).any(axis=1))


def _mask_has_another_size(sample: Sample) -> Bools:
    """Polygons have no size, and fit any image."""
    objects = sample.objects
    rows = objects.has(Flag.MASKED).nonzero()[0]
    sizes = [getattr(mask, "size", (0, 0)) for mask in objects.mask[rows].tolist()]
    width, height = np.fromiter(chain.from_iterable(sizes), np.int64).reshape(-1, 2).T
    wanted = sample.images.sizes[objects.image[rows]]
    differs = np.zeros(len(objects), bool)
    differs[rows] = (width > 0) & ((width != wanted[:, 0]) | (height != wanted[:, 1]))
    return differs


OBJECT_CHECKS = (
    ObjectCheck(
        "degenerate-shape",
        "warning",
        "The box has no area or a negative size. It counts, and cannot match.",
        _has_no_area,
    ),
    ObjectCheck("out-of-bounds", "warning", "The box reaches beyond its image.", _leaves_the_image),
    ObjectCheck(
        "stale-area",
        "warning",
        "The stated area cannot be true of the box. It still decides small, medium or large.",
        _area_cannot_fit_box,
        truth_only=True,
    ),
    ObjectCheck(
        "stale-area",
        "warning",
        "The stated area contradicts the mask. It still decides small, medium or large.",
        _area_contradicts_mask,
        truth_only=True,
    ),
    ObjectCheck(
        "stale-area",
        "warning",
        "The box does not fit the object's mask.",
        _box_contradicts_mask,
        truth_only=True,
    ),
    ObjectCheck(
        "image-size",
        "error",
        "The mask is not the size of its image, so it cannot be compared with other masks.",
        _mask_has_another_size,
        blocks_pixels=True,
    ),
)

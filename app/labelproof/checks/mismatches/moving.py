"""Moving objects and their masks from a frame back into their image."""

import numpy as np

from labelproof.checks.mismatches.frames import Frame, corners_of, paired_iou, stored
from labelproof.data import boxes, masks
from labelproof.data.arrays import Floats, Ints
from labelproof.data.images import Images
from labelproof.data.masks import Mask, Polygons, Runs, Size
from labelproof.data.objects import Flag, Objects

SAME_OBJECT_IOU = 0.7
"""From here on, a box and a mask's bounds agree."""


def set_boxes(objects: Objects, corners: Floats) -> None:
    """The area of an object without a mask follows its box."""
    xywh = stored(corners)
    changed = (xywh != stored(corners_of(objects.xywh))).any(axis=1)
    objects.xywh[changed] = xywh[changed]
    changed &= ~objects.has(Flag.MASKED)
    objects.area[changed] = boxes.areas(xywh[changed])


def move_masks(objects: Objects, rows: Ints, frame: Frame, images: Images) -> None:
    """Areas follow, and so do the boxes that were taken from the masks."""
    for row in rows.tolist():
        mask, size = objects.mask[row], images.size(objects.image[row])
        if isinstance(mask, Runs) and not mask.counts:  # emptied for a sample
            objects.mask[row] = Runs(b"", size, 0)
        elif mask is not None:
            mask = objects.mask[row] = _in_image(mask, frame.of_row(row), size)
            objects.area[row] = mask.area
            if objects.flags[row] & Flag.BOX_FROM_MASK:
                objects.xywh[row] = mask.bounds()


def mask_corners(objects: Objects) -> Floats:
    """The bounds of each mask, or the box where there is none."""
    xywh, masked = objects.xywh.copy(), objects.has(Flag.MASKED)
    xywh[masked] = masks.measure(objects.mask[masked].tolist())[0]
    return corners_of(xywh)


def agreement(first: Floats, second: Floats) -> float:
    """How well two lists of boxes agree, from 0 to 1."""
    return float(paired_iou(first, second).mean())


def _in_image(mask: Mask, frame: Frame, size: Size) -> Mask:
    if isinstance(mask, Runs):
        return _resampled(mask, frame, size)
    rings = (frame.points_to_image(ring[..., None]) for ring in mask.outlines())
    return Polygons([ring.round(boxes.DECIMALS).ravel().tolist() for ring in rings])


def _resampled(mask: Runs, frame: Frame, size: Size) -> Runs:
    """Nearest neighbour: each pixel of the image takes the frame's pixel under its centre."""
    patch, *origin = mask.patch()
    turned = bool(frame.turned[0])
    starts, picks = [], []
    for axis, length in enumerate(size[::-1] if turned else size):
        centres = (np.arange(length) + 0.5) * frame.scale[axis] + frame.shift[axis]
        source = np.floor(centres).astype(np.int64) - origin[axis]
        covered = (source >= 0) & (source < patch.shape[1 - axis])
        starts.append(int(covered.argmax()))
        picks.append(source[covered])
    patch = patch[picks[1]][:, picks[0]]
    left, top = starts[::-1] if turned else starts
    return Runs.from_patch(patch.T if turned else patch, left, top, size)

"""What each edit does to objects. The functions change the copies they are given."""

from collections.abc import Sequence

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.masks import Mask, Runs
from labelproof.data.objects import Flag, Objects


def checked_box(corners: Sequence[float]) -> Floats:
    """The stored form of pixel corners."""
    values = np.asarray(corners, np.float64)
    if values.shape != (4,) or not (np.abs(values) <= boxes.MAX_COORDINATE).all():
        raise ValueError(f"A box is four pixel coordinates (x1, y1, x2, y2), not {corners}.")
    xywh = boxes.from_corners(values)
    if xywh[2:].min() <= 0:
        raise ValueError(f"A box needs x1 < x2 and y1 < y2, which {corners} does not have.")
    return xywh


def set_box(objects: Objects, xywh: Floats) -> None:
    """A mask and its area stay as they are. Without a mask, the area follows the box."""
    changed = (boxes.from_corners(boxes.corners(objects.xywh)) != xywh).any(axis=1)
    objects.xywh[changed] = xywh
    objects.area[changed & ~objects.has(Flag.MASKED)] = boxes.areas(xywh)
    objects.set_flag(Flag.BOX_FROM_MASK, objects.has(Flag.BOX_FROM_MASK) & ~changed)


def move(objects: Objects, dx: float, dy: float) -> None:
    """Masks go along. Run-length masks move by whole pixels, and lose what leaves the image."""
    if not (np.abs(objects.xywh[:, :2] + np.array([dx, dy])) <= boxes.MAX_COORDINATE).all():
        raise ValueError(f"Cannot move by ({dx}, {dy}).")
    for row, mask in enumerate(objects.mask):
        shift = (round(dx), round(dy)) if isinstance(mask, Runs) else (dx, dy)
        if not any(shift):
            continue
        objects.xywh[row, :2] = np.round(objects.xywh[row, :2] + shift, boxes.DECIMALS)
        if mask:
            objects.mask[row] = moved = mask.moved(*shift)
            cut_off = isinstance(mask, Runs) and moved.area != mask.area
            if cut_off or objects.flags[row] & Flag.BOX_FROM_MASK:
                set_mask(objects, row, moved)


def set_mask(objects: Objects, row: int, mask: Mask) -> None:
    """Box and area follow the mask."""
    objects.mask[row], objects.xywh[row], objects.area[row] = mask, mask.bounds(), mask.area
    objects.flags[row] |= Flag.MASKED


def as_ground_truth(predictions: Objects, with_masks: bool) -> Objects:
    """Labels that say what the predictions say."""
    xywh = boxes.from_corners(boxes.corners(predictions.xywh))
    labels = Objects.of_boxes(predictions.image, predictions.label, xywh)
    if with_masks:
        for row in predictions.has(Flag.MASKED).nonzero()[0].tolist():
            set_mask(labels, row, predictions.mask[row])
            if not predictions.flags[row] & Flag.BOX_FROM_MASK:
                labels.xywh[row] = xywh[row]
    return labels

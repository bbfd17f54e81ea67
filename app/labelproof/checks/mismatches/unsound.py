"""Boxes that show by themselves that they are misread: they fit neither image nor mask."""

from functools import partial

import numpy as np

from labelproof.checks.mismatches.case import Case
from labelproof.checks.mismatches.correction import Correction
from labelproof.checks.mismatches.evidence import busiest_image, is_significant
from labelproof.checks.mismatches.frames import corners_of, paired_iou, sizes_of
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.checks.mismatches.moving import SAME_OBJECT_IOU, mask_corners
from labelproof.checks.mismatches.photo_sizes import photos_disagree
from labelproof.checks.mismatches.readings import FRACTION_REACH, Units, readings
from labelproof.data.arrays import Bools, Floats
from labelproof.data.objects import Flag

_OBJECTS_TRIED = 300
_SLACK = 0.02  # of the image's size
_MOST_SOUND_BEFORE, _LEAST_SOUND_AFTER = 0.9, 0.95


def unsound_boxes(case: Case, side: int) -> Mismatch | None:
    framed = case.images.size_known | ~case.images.in_pixels
    among = True if framed.all() else framed[case.sides[side].objects.image]
    objects = case.spread(side, _OBJECTS_TRIED, among)
    if not len(objects):
        return None
    sizes, masked = sizes_of(objects, case.images), objects.has(Flag.MASKED)
    options = readings(case.sides[side].source, objects, case.images)
    bounds = mask_corners(objects)
    outlines = bounds, bounds * sizes ** options[0].units.value
    are_sound = partial(_are_sound, sizes=sizes, outlines=outlines, masked=masked)

    before = are_sound(corners_of(objects.xywh))
    if before.mean() > _MOST_SOUND_BEFORE:
        return None
    after, reading = max(
        ((are_sound(reading.corners(objects, sizes)), reading) for reading in options),
        key=lambda option: option[0].sum(),
    )
    gains = after.astype(np.int64) - before
    is_certain = reading.units is not Units.AS_READ and not reading.is_reordered
    if after.mean() < _LEAST_SOUND_AFTER or not (is_certain or is_significant(gains)):
        return None

    sampled = " sampled" if len(objects) < case.present(side).sum() else ""
    evidence = (
        f"{after.sum():,} of {len(objects):,}{sampled} boxes fit their image"
        f"{' and mask' if masked.any() else ''} instead of {before.sum():,}"
    )
    example = busiest_image(objects.image, gains)
    only_swapped = reading.meant == reading.taken_for and reading.units is Units.AS_READ
    if only_swapped and photos_disagree(case):  # that is the cause, and is reported as such
        return None
    if only_swapped and not masked.any() and not any(case.images.photos):
        message = f"With width and height swapped, {evidence}. Either the declared sizes are "
        message += f"swapped, or the boxes are {reading.name}."
        return Mismatch(("image-size",), message, side, None, None, example, blocking=False)
    correction = Correction(case.images, reading).minding_masks(case, side)
    message = f"{correction.condition}, {evidence}."
    return Mismatch(correction.codes, message, side, correction.repair, correction.apply, example)


def _are_sound(
    corners: Floats, sizes: Floats, outlines: tuple[Floats, ...], masked: Bools
) -> Bools:
    """`outlines` are the bounds of the masks, in each unit that they may have."""
    start, end = corners
    inside = (start >= -_SLACK * sizes) & (start < end) & (end <= (1 + _SLACK) * sizes)
    on_mask = np.max([paired_iou(corners, bounds) for bounds in outlines], axis=0)
    beyond_first_pixels = (end > FRACTION_REACH).any(axis=0)
    fits_mask = ~masked | (on_mask >= SAME_OBJECT_IOU)
    return np.asarray(inside.all(axis=0) & beyond_first_pixels & fits_mask)

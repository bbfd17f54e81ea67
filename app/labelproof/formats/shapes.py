"""Giving objects the masks that files state in place of a box."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from labelproof.data import masks
from labelproof.data.arrays import Floats, Ints
from labelproof.data.masks import Mask, Polygons
from labelproof.data.objects import Flag, Objects
from labelproof.formats import geometry

MAX_FRACTION = 1000  # image sizes; keeps pixel coordinates near `boxes.MAX_COORDINATE`
_MASKS_AT_ONCE = 2048


def measured(objects: Objects, rows: Ints) -> tuple[Floats, Floats]:
    """The bounds and areas of some objects' masks."""
    own, bounds, areas = objects.mask[rows].tolist(), np.empty((len(rows), 4)), np.empty(len(rows))
    for start in range(0, len(own), _MASKS_AT_ONCE):
        part = slice(start, start + _MASKS_AT_ONCE)
        bounds[part], areas[part] = masks.measure(own[part])
    for at in np.flatnonzero(np.isnan(areas)).tolist():  # run lengths that were never decoded
        bounds[at], areas[at] = own[at].bounds(), own[at].area
    return bounds, areas


def set_masks(objects: Objects, by_row: Mapping[int, Mask]) -> None:
    rows = np.fromiter(by_row, np.int64, len(by_row))
    objects.mask[rows] = np.fromiter(by_row.values(), object, len(by_row))
    objects.xywh[rows], objects.area[rows] = measured(objects, rows)
    objects.flags[rows] |= Flag.MASKED | Flag.BOX_FROM_MASK


def set_outlines(objects: Objects, rows: Ints, points: Floats, counts: Ints, sizes: Ints) -> None:
    """Each of `rows` has so many of the `points`, which are fractions of an image of that size."""
    pixels = geometry.rounded(points * sizes.repeat(counts, axis=0)).ravel()
    spans = pairwise([0, *(2 * counts).cumsum().tolist()])
    outlines = (Polygons([pixels[start:end].tolist()]) for start, end in spans)
    set_masks(objects, dict(zip(rows.tolist(), outlines, strict=True)))

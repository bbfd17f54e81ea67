"""Turning the shapes of one format into those of another."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from labelproof.data import boxes, masks
from labelproof.data.arrays import Floats, Ints
from labelproof.data.masks import Mask, Polygons
from labelproof.data.objects import Flag, Objects

_ELLIPSE_POINTS = 48
_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float64)
_OFF_SQUARE = 0.02  # pixels by which rounding may move a rectangle's corner
_MOST_COMPARED = 500  # points per ring, in the search for a short seam


def rounded(coordinates: ArrayLike) -> Floats:
    return np.asarray(coordinates, np.float64).round(boxes.DECIMALS)


def corner_points(xywh: Floats) -> Floats:
    return rounded(xywh[..., :2] + _UNIT_SQUARE * xywh[..., 2:])


def rotated_corners(xywh: Floats, degrees: ArrayLike, pivot: float) -> Floats:
    """Of one box or many, turned clockwise about the top left (`pivot` 0) or the centre (0.5)."""
    size = xywh[..., None, 2:]
    offsets = ((_UNIT_SQUARE - pivot) * size) @ _rotation(degrees) + pivot * size
    return rounded(rounded(xywh[..., None, :2]) + rounded(offsets))


def as_rotated_box(corners: ArrayLike, pivot: float) -> tuple[Floats, float] | None:
    """The inverse of `rotated_corners`, with degrees from 0 to 360. None unless a rectangle."""
    points = np.asarray(corners, np.float64)
    if not _is_clockwise(points):
        points = points[[0, 3, 2, 1]]
    across = (points[1] - points[0] + points[2] - points[3]) / 2
    down = (points[3] - points[0] + points[2] - points[1]) / 2
    size = np.hypot(*np.transpose([across, down]))
    x, y = across if size[0] >= size[1] else (down[1], -down[0])  # the longer side is the surer
    degrees = round(float(np.degrees(np.arctan2(y, x))), boxes.DECIMALS) % 360
    anchor = points.mean(axis=0) + ((pivot - 0.5) * size) @ _rotation(degrees)
    xywh = rounded([*(anchor - pivot * size), *size])
    fits = abs(rotated_corners(xywh, degrees, pivot) - points).max() <= _OFF_SQUARE
    return (xywh, degrees) if fits else None


def ellipse(centre: ArrayLike, radii: ArrayLike, degrees: float = 0) -> Polygons:
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_POINTS, endpoint=False)
    offsets = np.column_stack([np.cos(angles), np.sin(angles)]) * np.asarray(radii)
    return _placed(centre, offsets @ _rotation(degrees))


def shift_between(before: Mask | None, after: Mask | None) -> Floats | None:
    """How far a polygon was moved, if nothing else happened to it."""
    if not (isinstance(before, Polygons) and isinstance(after, Polygons)):
        return None
    shift = rounded(np.subtract(after.parts[0][:2], before.parts[0][:2]))
    return shift if before.moved(*shift) == after else None


def rotated_bounds(mask: Mask) -> Polygons:
    """The smallest rectangle around a mask, to the nearest degree."""
    points = np.concatenate(mask.outlines())
    rotation = min(map(_rotation, range(90)), key=lambda r: np.ptp(points @ r.T, axis=0).prod())
    upright = points @ rotation.T
    corners = upright.min(axis=0) + _UNIT_SQUARE * np.ptp(upright, axis=0)
    return _placed((0, 0), corners @ rotation)


def single_outline(mask: Mask) -> Polygons:
    """One ring that goes out to each part and hole, and back along the same seam."""
    rings = mask.outlines()
    if isinstance(mask, Polygons):  # parts that wind opposite ways would cancel in the area
        if len(rings) == 1:
            return mask
        rings = [ring if _is_clockwise(ring) else ring[::-1] for ring in rings]
    joined = rings[0]
    for ring in rings[1:]:
        steps = [len(points) // _MOST_COMPARED + 1 for points in (joined, ring)]
        gaps = np.linalg.norm(joined[:: steps[0], None] - ring[:: steps[1]], axis=2)
        here, there = np.multiply(np.unravel_index(gaps.argmin(), gaps.shape), steps)
        joined = np.vstack([joined[: here + 1], ring[there:], ring[: there + 1], joined[here:]])
    return Polygons([joined.ravel().tolist()])


def _rotation(degrees: ArrayLike) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.stack([cos, sin, -sin, cos], axis=-1).reshape(*np.shape(cos), 2, 2)


def _placed(anchor: ArrayLike, offsets: Floats) -> Polygons:
    """Rounded apart, so that moving the anchor moves every point by exactly as much."""
    return Polygons([rounded(rounded(anchor) + rounded(offsets)).ravel().tolist()])


def _is_clockwise(ring: Floats) -> bool:
    x, y = ring.T
    return bool(x @ np.roll(y, -1) >= y @ np.roll(x, -1))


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
    pixels = rounded(points * sizes.repeat(counts, axis=0)).ravel()
    spans = pairwise([0, *(2 * counts).cumsum().tolist()])
    outlines = (Polygons([pixels[start:end].tolist()]) for start, end in spans)
    set_masks(objects, dict(zip(rows.tolist(), outlines, strict=True)))

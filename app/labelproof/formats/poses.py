"""Keypoints as files of numbers give them, and skeletons from what such files declare."""

from typing import Any

import numpy as np

from labelproof.data.arrays import Floats, Ints, ranges
from labelproof.data.columns import KEYPOINTS
from labelproof.data.declarations import Skeleton
from labelproof.data.objects import Objects
from labelproof.data.problems import InputError
from labelproof.data.words import tr

MAX_POINTS = 1000
"""Of one object."""
MAX_POINTS_IN_SET = 100_000_000
"""Every object counts with as many as the largest skeleton has."""
_VISIBLE = 2
_PARTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_PERSON_NAMES = ("nose", *(f"{side}_{part}" for part in _PARTS for side in ("left", "right")))
_ACROSS = (0, 1), (0, 2), (1, 2), (5, 6), (11, 12), (5, 11), (6, 12)
_DOWN = tuple((at, at + 2) for at in (1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 13, 14))
_PERSON_MIRRORED = (0, *(at + (1 if at % 2 else -1) for at in range(1, 17)))


def with_visibility(points: Floats) -> Floats:
    """Rows of x, y, v. Without a v, a point is visible unless it is at 0, 0."""
    if points.shape[1] == 3:
        return points
    return np.column_stack([points, _VISIBLE * points.any(axis=1)])


def cells(points: Floats, rows: Ints, counts: Ints, row_count: int) -> Floats:
    """The column of keypoints, if each of `rows` has so many of the `points`."""
    longest = int(counts.max(initial=0))
    if row_count * longest > MAX_POINTS_IN_SET:
        message = tr(
            "A set has more than the limit of {limit:,} keypoints.", limit=MAX_POINTS_IN_SET
        )
        raise InputError(message)
    if len(points) != row_count * longest:
        padded = np.full((row_count * longest, 3), np.nan)
        padded[ranges(rows * longest, counts)] = points
        points = padded
    return points.reshape(row_count, longest, 3)


def point_counts(objects: Objects) -> Ints:
    """How many keypoints each object has, labelled or not."""
    return KEYPOINTS.counts(objects.cells(KEYPOINTS))


def bounds(poses: Floats) -> Floats:
    """The box around all points of each pose, labelled or not. NaN where there are none."""
    x, y = poses[..., 0], poses[..., 1]
    left, top = np.fmin.reduce(x, axis=1), np.fmin.reduce(y, axis=1)
    right, bottom = np.fmax.reduce(x, axis=1), np.fmax.reduce(y, axis=1)
    return np.column_stack([left, top, right - left, bottom - top])


def skeleton(
    count: int, names: Any = None, limbs: Any = None, sigmas: Any = None, mirrored: Any = None
) -> Skeleton:
    """From a file's values, of which those that do not fit `count` points are passed over.

    Limbs count from 1, as COCO's do, unless one of them has a 0. Seventeen points with no names
    are COCO's person, unless they mirror otherwise.
    """
    names = tuple(map(str, _list_of(names, count, str, int)))
    sigmas = tuple(map(float, _list_of(sigmas, count, int, float)))
    mirrored = tuple(_list_of(mirrored, count, int))
    if sorted(mirrored) != list(range(count)):
        mirrored = ()
    if not names and count == len(_PERSON_NAMES) and mirrored in ((), _PERSON_MIRRORED):
        names = _PERSON_NAMES
    pairs = [pair for pair in (limbs if type(limbs) is list else []) if _list_of(pair, 2, int)]
    first = 0 if any(0 in pair for pair in pairs) else 1
    own = [
        (a - first, b - first) for a, b in pairs if first <= min(a, b) <= max(a, b) < count + first
    ]
    return Skeleton(
        names or tuple(map(str, range(1, count + 1))),
        tuple(own) or ((*_ACROSS, *_DOWN) if names == _PERSON_NAMES else ()),
        sigmas if all(0 < sigma < np.inf for sigma in sigmas) else (),
        mirrored,
    )


def _list_of(values: Any, length: int, *kinds: type) -> list[Any]:
    fits = type(values) is list and len(values) == length
    return values if fits and all(type(value) in kinds for value in values) else []

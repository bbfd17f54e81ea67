"""The areas that drawing tools cover."""

import numpy as np
from numpy.typing import ArrayLike

from labelproof.data import boxes
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.words import tr

Point = tuple[float, float]


def stroke(start: Point, end: Point, radius: float, size: Size) -> Runs:
    """The pixels whose centre a round brush passes over."""
    left, top = np.maximum(np.floor(np.minimum(start, end) - radius), 0).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(np.maximum(start, end) + radius), size).astype(int).tolist()
    x = (np.arange(left, right, dtype=np.float32) + 0.5 - start[0])[:, None]
    y = np.arange(top, bottom, dtype=np.float32) + 0.5 - start[1]
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = ((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-9)).clip(0, 1)
    covered = (x - along * dx) ** 2 + (y - along * dy) ** 2 <= radius**2
    return Runs.from_patch(covered.T, left, top, size)


def left_of(start: Point, end: Point, size: Size) -> Runs:
    """The pixels on one side of the endless line through two points."""
    x, y = np.arange(size[0])[:, None] + 0.5 - start[0], np.arange(size[1]) + 0.5 - start[1]
    return Runs.from_patch((x * (end[1] - start[1]) > y * (end[0] - start[0])).T, 0, 0, size)


def polygon(points: ArrayLike) -> Polygons:
    """From a list of x, y points."""
    ring = np.round(np.asarray(points, np.float64), boxes.DECIMALS)
    if (
        ring.ndim != 2
        or ring.shape[1] != 2
        or len(ring) < 3
        or not (abs(ring) <= boxes.MAX_COORDINATE).all()
    ):
        raise ValueError(tr("A polygon is a list of at least three x, y points."))
    return Polygons([ring.ravel().tolist()])

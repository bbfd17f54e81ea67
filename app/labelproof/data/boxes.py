"""Boxes. They are stored as x, y, width, height, which reproduces COCO's arithmetic bit for bit."""

import numpy as np
from numpy.typing import ArrayLike

from labelproof.data.arrays import Floats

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
